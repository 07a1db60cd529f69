"""The files of MATLAB, and those that R itself writes."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from featstab.datasets.load import load_dataset
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

SCRIPT = """
m <- matrix((1:48 * 37) %% 101 / 10 + 3, 8, dimnames = list(paste0("g", 1:8), paste0("S", 1:6)))
y <- factor(c("b", "a", "b", "b", "a", "a"))
about <- data.frame(kind = y, row.names = colnames(m))
saveRDS(m, "matrix.rds")
saveRDS(t(m), "turned.rds")
saveRDS(as.data.frame(m), "frame.rds", compress = "xz")
saveRDS(data.frame(gene = rownames(m), m, row.names = NULL), "tibble.rds")
saveRDS(about[6:1, , drop = FALSE], "labels.rds")
saveRDS(list(x = t(m), y = y), "xy.rds")
saveRDS(list(m, setNames(y, colnames(m))[6:1]), "named.rds")
saveRDS(data.frame(t(m), class = y), "classed.rds")
saveRDS(list(counts = m, samples = about[6:1, , drop = FALSE],
             genes = data.frame(symbol = LETTERS[1:8], row.names = rownames(m))), "list.rds")
pheno <- data.frame(id = c("S9", colnames(m)[6:1]), kind = c("a", as.character(y)[6:1]))
save(m, pheno, file = "workspace.RData")
saveRDS(Matrix::Matrix(m, sparse = TRUE), "sparse.rds")
saveRDS(list(m = m, about = data.frame(cage = letters[1:6], kind = y)), "ordered.rds")
saveRDS(list(m = m, about = data.frame(id = letters[1:6], kind = y)), "other_ids.rds")
saveRDS(list(m, y = setNames(as.character(y), colnames(m))[6:1]), "named_texts.rds")
helper <- function(x) x + 1
save(m, pheno, helper, file = "with_function.RData")
save(m, pheno, file = "ascii.RData", ascii = TRUE)

numbered <- function(ids, about) list(x = `colnames<-`(m, ids), about = about)
mixed <- c(3, 1, 6, 2, 5, 4)
saveRDS(numbered(101:106, data.frame(id = 101:106, kind = y)[mixed, ]), "ids_column.rds")
saveRDS(numbered(101:106, data.frame(mouse = 100 + mixed, kind = y[mixed])), "ids_any_column.rds")
saveRDS(numbered(101:106, data.frame(kind = y[mixed], row.names = 100L + as.integer(mixed))), "ids_rows.rds")
saveRDS(numbered(1:6, data.frame(rank = 6:1, id = mixed, kind = y[mixed])), "ids_from_one.rds")
saveRDS(numbered(paste0("X", 101:106), data.frame(id = 100 + mixed, kind = y[mixed])), "ids_read_csv.rds")
saveRDS(list(x = data.frame(id = 101:106, t(m), row.names = NULL),
             about = data.frame(id = 100 + mixed, kind = y[mixed])), "ids_tibble.rds")
saveRDS(numbered(201:206, data.frame(id = 101:106, kind = y)), "ids_differ.rds")
saveRDS(numbered(201:206, data.frame(kind = y, row.names = 101:106)), "ids_rows_differ.rds")
saveRDS(numbered(mixed, data.frame(kind = y)), "ids_shuffled.rds")
saveRDS(numbered(1:6, data.frame(mouse = mixed, kind = y[mixed])), "ids_or_ranks.rds")
entrez <- data.frame(`colnames<-`(m, 101:106), row.names = c(7157L, 672L, 106:101), check.names = FALSE)
saveRDS(list(x = entrez, about = data.frame(id = 100 + mixed, kind = y[mixed]),
             genes = data.frame(symbol = LETTERS[8:1], row.names = c(101:106, 672L, 7157L))), "entrez.rds")

rich <- about
rich$age <- scale(c(1, 1, 2, 2, 3, 3), scale = FALSE)
rich$pc <- matrix(1:12, 6)
rich$notes <- as.list(letters[1:6])
rich$seen <- as.Date("2020-02-28") + 0:5
saveRDS(list(x = m, samples = rich), "rich.rds")
saveRDS(data.frame(class = y, x = I(t(m)), row.names = colnames(m)), "matrix_column.rds")

library(Matrix)
for (class in c("TsparseMatrix", "RsparseMatrix", "denseMatrix"))
  saveRDS(as(Matrix(m, sparse = TRUE), class), paste0(class, ".rds"))
saveRDS(Matrix(m > 8, sparse = TRUE), "lMatrix.rds")
saveRDS(as(Matrix(m > 8, sparse = TRUE), "nMatrix"), "nMatrix.rds")
saveRDS(sparseMatrix(1, 1, x = 1, dims = c(40000, 40000)), "vast_sparse.rds")
saveRDS(1:1600000000, "vast_sequence.rds")

# Stand-ins with the slots of Bioconductor's classes, which need not be installed.
s4 <- function(class, ...) {
  setClass(class, slots = sapply(list(...), function(slot) "ANY"))
  new(class, ...)
}
frame <- function(rows, names, ...) s4("DFrame", rownames = names, nrows = rows, listData = list(...))
genes <- frame(8L, NULL, symbol = LETTERS[1:8])
assays <- s4("SimpleAssays", data = s4("SimpleList", listData = list(
  counts = Matrix(unname(m), sparse = TRUE), twice = 2 * m)))
samples <- frame(6L, colnames(m), kind = s4("Rle", values = y[-c(4, 6)], lengths = c(1L, 1L, 2L, 2L)))
saveRDS(s4("SummarizedExperiment", colData = samples, assays = assays, NAMES = rownames(m),
           elementMetadata = genes), "summarized.rds")
saveRDS(s4("SingleCellExperiment", colData = samples, assays = assays, NAMES = NULL,
           elementMetadata = frame(8L, NULL), rowRanges = s4("GRanges", elementMetadata = genes,
           ranges = s4("IRanges", NAMES = rownames(m)))), "single_cell.rds")
saveRDS(s4("ExpressionSet", assayData = list2env(list(twice = 2 * m, exprs = m)),
           phenoData = s4("AnnotatedDataFrame", data = about), featureData = s4("AnnotatedDataFrame",
           data = data.frame(symbol = LETTERS[1:8], row.names = rownames(m)))), "expression_set.rds")
twice <- 2 * m
save(m, twice, file = "two.rda")
whole <- matrix(c(NA, 2:48), 8, dimnames = dimnames(m))
saveRDS(whole, "gap.rds")
saveRDS(setNames(as.data.frame(t(m)), c(rownames(m)[-8], "g1")), "repeated.rds")
saveRDS(list(m, as.raw(1)), "raw.rds")
saveRDS(function(x) x, "function.rds")
"""
VALUES = (np.arange(1, 49) * 37 % 101 / 10 + 3).reshape(6, 8)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    if shutil.which("Rscript") is None and not os.environ.get("FEATSTAB_REQUIRE_R"):
        pytest.skip("R writes these files, and is not installed")
    folder = tmp_path_factory.mktemp("r")
    (folder / "save.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "save.R"], cwd=folder, check=True)
    return folder


@pytest.fixture
def X():
    return pd.DataFrame(VALUES, [f"S{n}" for n in range(1, 7)], [f"g{n}" for n in range(1, 9)])


@pytest.fixture
def y(X):
    return pd.Series(list("babbaa"), X.index)


@pytest.mark.parametrize(
    "name",
    ["matrix.rds", "turned.rds", "frame.rds", "tibble.rds", "list.rds", "sparse.rds"]
    + [f"{kind}Matrix.rds" for kind in ("Tsparse", "Rsparse", "dense")],
)
def test_a_matrix_or_data_frame_takes_its_labels_from_another_file(name, saved, check):
    check(load_dataset(saved / name, saved / "labels.rds"))


@pytest.mark.parametrize(
    "name",
    [
        "xy.rds",
        "named.rds",
        "classed.rds",
        "list.rds",
        "workspace.RData",
        "named_texts.rds",
        "with_function.RData",
        "ascii.RData",
        "matrix_column.rds",
    ],
)
def test_labels_that_were_saved_with_the_matrix_are_joined_by_name_if_they_have_one(name, saved, check):
    dataset = load_dataset(saved / name)
    check(dataset)
    assert name != "list.rds" or list(dataset.symbols) == list("ABCDEFGH")


def test_a_table_whose_ids_are_not_in_the_matrix_is_taken_in_order_with_a_notice(saved, check):
    assert 'No ID in "about" of ordered.rds' in check(
        load_dataset(saved / "ordered.rds", label_column="kind")
    )


def test_sheet_chooses_between_matrices(saved, X, y, check):
    with pytest.raises(InputError, match="set the option sheet to one of m, twice"):
        load_dataset(saved / "two.rda", y)
    check(load_dataset(saved / "two.rda", y, sheet="twice", transform="none"), 2 * X)


def test_a_missing_whole_number_is_missing(saved, y):
    X = load_dataset(saved / "gap.rds", y, transform="none").X
    np.testing.assert_array_equal(X.to_numpy().ravel(), [np.nan, *range(2, 49)])


@pytest.mark.parametrize("name", ["lMatrix.rds", "nMatrix.rds"])
def test_a_sparse_matrix_of_marks_is_zeros_and_ones(name, saved, X, y, check):
    check(load_dataset(saved / name, y, transform="none"), X > 8)


def test_a_repeated_column_is_kept(saved, X, y, check):
    check(load_dataset(saved / "repeated.rds", y), X.rename(columns={"g8": "g1#2"}))


@pytest.mark.parametrize("name", ["column", "any_column", "rows", "from_one", "read_csv", "tibble"])
def test_numbered_samples_are_joined_by_their_numbers(name, saved, y):
    dataset = load_dataset(saved / f"ids_{name}.rds", label_column="kind")
    assert (dataset.X.to_numpy().tolist(), list(dataset.y)) == (VALUES.tolist(), list(y))


@pytest.mark.parametrize(
    "name", ["other_ids", "ids_differ", "ids_rows_differ", "ids_shuffled", "ids_or_ranks"]
)
def test_a_table_is_not_taken_in_order_against_its_ids(name, saved):
    with pytest.raises(InputError, match=r'the IDs of "about" .* do not say which sample'):
        load_dataset(saved / f"{name}.rds", label_column="kind")


def test_entrez_ids_stay_even_where_they_are_the_numbers_of_the_samples(saved, y):
    dataset = load_dataset(saved / "entrez.rds")
    assert list(dataset.X)[:3] == ["7157", "672", "106"]
    assert (list(dataset.symbols), list(dataset.y)) == (list("ABCDEFGH"), list(y))


def test_matrix_columns_and_dates_are_columns_of_the_samples(saved):
    samples = read_grid(saved / "rich.rds", DatasetOptions()).samples
    assert samples.loc["S2"].to_dict() == {
        "kind": "a",
        "age": "-1",
        "pc.1": "2",
        "pc.2": "8",
        "seen": "2020-02-29",
    }


@pytest.mark.parametrize("name", ["expression_set.rds", "summarized.rds", "single_cell.rds"])
def test_an_experiment_of_bioconductor_gives_its_first_assay_and_both_its_tables(name, saved, X, check):
    dataset = load_dataset(saved / name)
    assert "twice" in check(dataset)
    assert list(dataset.symbols) == list("ABCDEFGH")
    check(load_dataset(saved / name, sheet="twice", transform="none"), 2 * X)
    check(load_dataset(X, saved / name))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("function", "holds no matrix"),
        ("raw", "only R can"),
        ("vast_sparse", "limit of 1,000,000,000 cells"),
        ("vast_sequence", "limit of"),
    ],
)
def test_what_is_no_matrix_or_too_large_is_refused(name, message, saved, y):
    with pytest.raises(InputError, match=message):
        load_dataset(saved / f"{name}.rds", y)


@pytest.mark.parametrize(
    "content",
    [
        {"X": VALUES, "Y": [[2], [1], [2], [2], [1], [1]]},
        {"X": VALUES.T, "Y": [2, 1, 2, 2, 1, 1]},
        {"fea": sparse.csc_array(VALUES), "gnd": [2.0, 1, 2, 2, 1, 1]},
        {"study": {"data": VALUES, "labels": np.array(list("212211"), dtype=object)}},
    ],
    ids=["X and Y", "turned", "sparse", "struct"],
)
def test_a_mat_file(content, tmp_path, check):
    savemat(tmp_path / "m.mat", content)
    numbered = pd.DataFrame(VALUES, list("123456"), [f"V{n}" for n in range(1, 9)])
    check(load_dataset(tmp_path / "m.mat"), numbered, "212211")


def test_a_square_matrix_has_its_samples_in_rows_if_it_is_called_x(tmp_path):
    savemat(tmp_path / "x.mat", {"X": VALUES[:, :6], "Y": [2, 1, 2, 2, 1, 1]})
    savemat(tmp_path / "m.mat", {"M": VALUES[:, :6], "Y": [2, 1, 2, 2, 1, 1]})
    np.testing.assert_array_equal(load_dataset(tmp_path / "x.mat").X, VALUES[:, :6])
    with pytest.raises(InputError, match="square; set the option samples_in"):
        load_dataset(tmp_path / "m.mat")
    np.testing.assert_array_equal(load_dataset(tmp_path / "m.mat", samples_in="columns").X, VALUES[:, :6].T)
