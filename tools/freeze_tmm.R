# Writes made-up counts and edgeR's factors for them, which the tests of TMM compare with.
# Run it from the repository's root: Rscript tools/freeze_tmm.R
suppressMessages(library(edgeR))
set.seed(1)
means <- outer(rlnorm(300, 3, 2), c(1, 0.3, 2, 1, 4, 0.05, 1, 1.5))
means[1:30, 5:8] <- means[1:30, 5:8] * 20
counts <- matrix(rnbinom(length(means), mu = means, size = 5), nrow(means),
                 dimnames = list(sprintf("G%03d", 1:300), paste0("S", 1:8)))
counts[291:300, ] <- 0
length <- sample(300:9000, 300)
# Where most upper quartiles are 0, edgeR picks its reference sample in another way.
sparse <- counts * (row(counts) <= 30 | row(counts) %% 8 == col(counts) - 1)
write.csv(data.frame(feature = rownames(counts), length, counts), "tests/reference/tmm_counts.csv",
          row.names = FALSE, quote = FALSE)
write.csv(data.frame(sample = colnames(counts), tmm = calcNormFactors(counts),
                     getmm = calcNormFactors(counts / (length / 1000)), sparse = calcNormFactors(sparse),
                     edgeR = as.character(packageVersion("edgeR"))),
          "tests/reference/tmm_factors.csv", row.names = FALSE, quote = FALSE)
