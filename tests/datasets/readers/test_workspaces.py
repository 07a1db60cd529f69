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
saveRDS(list(m = m, about = data.frame(id = letters[1:6], kind = y)), "ordered.rds")
twice <- 2 * m
save(m, twice, file = "two.rda")
whole <- matrix(c(NA, 2:48), 8, dimnames = dimnames(m))
saveRDS(whole, "gap.rds")
saveRDS(data.frame(a = 1:3, a = 4:6, b = 7:9, check.names = FALSE), "repeated.rds")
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
    "name", ["matrix.rds", "turned.rds", "frame.rds", "tibble.rds", "list.rds", "sparse.rds"]
)
def test_a_matrix_or_data_frame_takes_its_labels_from_another_file(name, saved, check):
    check(load_dataset(saved / name, saved / "labels.rds"))


@pytest.mark.parametrize("name", ["xy.rds", "named.rds", "classed.rds", "list.rds", "workspace.RData"])
def test_labels_that_were_saved_with_the_matrix_are_joined_by_name_if_they_have_one(name, saved, check):
    dataset = load_dataset(saved / name)
    check(dataset)
    assert name != "list.rds" or list(dataset.symbols) == list("ABCDEFGH")


def test_a_table_whose_ids_are_not_in_the_matrix_is_taken_in_order_with_a_notice(saved, check):
    assert 'No ID in "about" of ordered.rds' in check(load_dataset(saved / "ordered.rds"))


def test_sheet_chooses_between_matrices(saved, X, y, check):
    with pytest.raises(InputError, match="set the option sheet to one of m, twice"):
        load_dataset(saved / "two.rda", y)
    check(load_dataset(saved / "two.rda", y, sheet="twice", transform="none"), 2 * X)


def test_a_missing_whole_number_is_missing(saved, y):
    X = load_dataset(saved / "gap.rds", y, transform="none").X
    np.testing.assert_array_equal(X.to_numpy().ravel(), [np.nan, *range(2, 49)])


@pytest.mark.parametrize(("name", "message"), [("repeated", "repeats a column"), ("function", "only R can")])
def test_what_cannot_be_read_whole_is_refused(name, message, saved, y):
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
