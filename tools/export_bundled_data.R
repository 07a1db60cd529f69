# Writes the two datasets that featstab ships. Run it from the repository's root:
#   apt-get install r-bioc-multtest r-bioc-all && Rscript tools/export_bundled_data.R
suppressMessages(library(Biobase))

export <- function(name, values, labels, features = NULL) {
  folder <- file.path("src", "featstab", "datasets", "bundled", name)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  matrix_file <- gzfile(file.path(folder, "expression.csv.gz"), "w", compression = 9)
  write.csv(data.frame(feature = rownames(values), values, check.names = FALSE), matrix_file,
            row.names = FALSE, quote = FALSE)
  close(matrix_file)
  write.csv(data.frame(sample = colnames(values), label = labels), file.path(folder, "labels.csv"),
            row.names = FALSE, quote = FALSE)
  if (!is.null(features)) write.csv(features, file.path(folder, "features.csv"), row.names = FALSE)
}

data(golub, package = "multtest")
dimnames(golub) <- list(golub.gnames[, 3], sprintf("S%02d", seq_len(ncol(golub))))
export("golub_train", golub, c("ALL", "AML")[golub.cl + 1],
       data.frame(feature = golub.gnames[, 3], description = golub.gnames[, 2]))

data(ALL, package = "ALL")
chosen <- startsWith(as.character(ALL$BT), "B") & ALL$mol.biol %in% c("BCR/ABL", "NEG")
values <- round(exprs(ALL)[, chosen], 2)
colnames(values) <- paste0("P", colnames(values))
# Its features.csv is not written here: bundled/README.md names the source of the symbols.
# All probes stay, so that nothing is chosen before the data are split.
export("all_bcr_abl", values, as.character(ALL$mol.biol[chosen]))
