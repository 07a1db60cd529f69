import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import featstab
from featstab import InputError, load_dataset
from featstab.datasets import limits
from featstab.datasets.readers import sparse as sparse_reader
from featstab.datasets.readers.formats import matrix_market, r_objects

BY = {"pseudobulk": ["ind", "condition"], "label_column": "condition", "where": {"cell_type": "B"}}
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sparse_reader, "BLOCK_ENTRIES", 1000)
    monkeypatch.setattr(matrix_market, "BLOCK_BYTES", 20_000)


@pytest.fixture(scope="module")
def cells():
    """Four donors in two conditions, with two cell types. The B cells of p4 under stim are three."""
    rng = np.random.default_rng(0)
    keys = [(f"p{n}", state, kind) for n in range(1, 5) for state in ("ctrl", "stim") for kind in "BT"]
    table = pd.DataFrame(keys, columns=["ind", "condition", "cell_type"])
    table = table.loc[table.index.repeat([3 if key == ("p4", "stim", "B") else 25 for key in keys])]
    table = table.sample(frac=1, random_state=0).set_axis([f"AAAC{n}-1" for n in range(len(table))])
    return table.assign(age=30 + table["ind"].str[1].astype(int), mito=rng.random(len(table)))


@pytest.fixture(scope="module")
def counts(cells):
    rng = np.random.default_rng(1)
    values = rng.poisson(rng.lognormal(-0.5, 1, 60), (len(cells), 60))
    return pd.DataFrame(values, cells.index, [f"GENE{n}" for n in range(60)])


@pytest.fixture
def assert_sums(cells, counts):
    def check(dataset):
        kept = cells.query("cell_type == 'B'")
        sums = counts.loc[kept.index].groupby(kept["ind"] + "_" + kept["condition"]).sum().drop("p4_stim")
        assert list(dataset.counts.index) == list(sums.index)
        np.testing.assert_array_equal(dataset.counts, sums)
        assert list(dataset.groups) == [id[:2] for id in sums.index]
        assert list(dataset.y) == [id[3:] for id in sums.index]
        assert list(dataset.samples["age"]) == [30 + int(id[1]) for id in sums.index]
        assert "mito" not in dataset.samples and "p4_stim" in dataset.seen_ids
        assert "Left out 1 sum of fewer than 10 cells: p4_stim (3)." in dataset.notices

    return check


@pytest.fixture
def annotated(cells, counts):
    anndata = pytest.importorskip("anndata")
    return lambda X, obs=cells, **more: anndata.AnnData(X, obs.copy(), counts.T[[]], **more)


@pytest.fixture
def folder(tmp_path, cells, counts):
    """What Cell Ranger writes, with an antibody among the genes, and the cells' table in another order."""
    (folder := tmp_path / "filtered").mkdir()
    with gzip.open(folder / "matrix.mtx.gz", "wb") as file:
        mmwrite(file, sparse.coo_array(np.vstack([np.full(len(cells), 9), counts.T])))
    genes = "".join(f"{gene}\t{gene}\tGene Expression\n" for gene in counts)
    (folder / "features.tsv").write_text(f"CD3\tCD3\tAntibody Capture\n{genes}")
    (folder / "barcodes.tsv").write_text("\n".join(cells.index))
    cells[::-1].to_csv(tmp_path / "cells.csv")
    return folder


@pytest.mark.parametrize("store", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_h5ad_gives_the_plain_sums(store, annotated, counts, tmp_path, assert_sums):
    data = annotated(store(counts.to_numpy(np.float32)))
    assert_sums(load_dataset(data, **BY))
    data.write_h5ad(tmp_path / "cells.h5ad")
    assert_sums(load_dataset(tmp_path / "cells.h5ad", **BY))


def test_a_10x_folder_gives_the_plain_sums_where_it_could_not_be_dense(folder, assert_sums, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10_000)
    assert_sums(load_dataset(folder, folder.parent / "cells.csv", **BY))
    with pytest.raises(InputError, match="the option pseudobulk"):
        load_dataset(folder, folder.parent / "cells.csv", label_column="condition")


def test_any_other_matrix_gives_the_plain_sums(cells, counts, tmp_path, assert_sums):
    counts.T.to_csv(tmp_path / "cells.csv")
    for data in (tmp_path / "cells.csv", counts, counts.to_numpy(), sparse.coo_array(counts.to_numpy())):
        assert_sums(load_dataset(data, cells, **BY))
    assert_sums(load_dataset(counts.assign(percent=0.5), cells, ignore="percent", **BY))
    numbered = cells.assign(donor=cells["ind"].str[1])
    assert load_dataset(counts, numbered, **BY).groups.nunique() == 4


@needs_r
@pytest.mark.parametrize("spooled", [False, True])
def test_r_files_give_the_plain_sums(spooled, cells, counts, tmp_path, assert_sums, monkeypatch):
    counts.T.to_csv(tmp_path / "counts.csv")
    cells.to_csv(tmp_path / "cells.csv")
    script = """m <- as.matrix(read.csv("counts.csv", row.names = 1, check.names = FALSE))
    saveRDS(m, "dense.rds"); saveRDS(Matrix::Matrix(m, sparse = TRUE), "sparse.rds")"""
    subprocess.run(["Rscript", "-"], input=script, text=True, cwd=tmp_path, check=True)
    if spooled:
        monkeypatch.setattr(r_objects, "SPOOLED_LENGTH", 1000)
    for name in ("dense.rds", "sparse.rds"):
        assert_sums(load_dataset(tmp_path / name, tmp_path / "cells.csv", **BY))


def test_raw_counts_are_found_in_an_h5ad_and_other_values_refused(annotated, counts, tmp_path, assert_sums):
    raw = sparse.csr_matrix(counts.to_numpy(float))
    in_layer, in_raw = annotated(raw.log1p(), layers={"counts": raw}), annotated(raw.log1p())
    in_raw.raw = annotated(raw)
    for data in (in_layer, in_raw):
        data.write_h5ad(tmp_path / "cells.h5ad")
        assert_sums(load_dataset(tmp_path / "cells.h5ad", **BY))
    late = raw.copy()
    late.data[-1] = 0.5
    for data, options in ((annotated(raw.log1p()), {}), (annotated(late), {}), (in_layer, {"sheet": "X"})):
        with pytest.raises(InputError, match=r"sums raw counts, but GENE\d+ has the value"):
            load_dataset(data, **BY, **options)


def test_labels_may_describe_the_donors_or_the_sums(annotated, cells, counts, write):
    data = annotated(sparse.csr_matrix(counts), cells[["ind", "condition"]])
    by_donor = write("donors.csv", "ind,disease\np4,yes\np3,no\np2,yes\np1,no\n")
    dataset = load_dataset(data, by_donor, pseudobulk=["condition", "ind"])
    assert list(dataset.y) == ["no", "yes"] * 4 and list(dataset.groups) == ["p1", "p2", "p3", "p4"] * 2
    assert list(load_dataset(data, dataset.y[::-1], pseudobulk="condition, ind").y) == list(dataset.y)


def test_doubts_about_the_study_are_refused(cells, counts):
    with pytest.raises(InputError, match='differ in "condition"; add that column'):
        load_dataset(counts, cells, pseudobulk="ind", label_column="condition")
    with pytest.raises(InputError, match='no 10 cells have the same "mito"'):
        load_dataset(counts, cells, pseudobulk="mito", label_column="condition")
    options = {"pseudobulk": ["cell_type", "ind", "condition"], "label_column": "condition"}
    with pytest.raises(InputError, match=r"ind or cell_type.*the option groups"):
        load_dataset(counts, cells, **options)
    assert load_dataset(counts, cells, groups="ind", **options).groups.nunique() == 4


def test_a_panel_calls_the_sums_of_new_cells(cells, counts):
    counts = counts.add(np.outer(cells["condition"] == "stim", np.arange(60) < 5) * 3)
    folds = {"scheme": "kfold", "folds": 2}
    dataset = load_dataset(counts, cells, **BY)
    panel = featstab.build_panel(dataset, "voom", 5, resampling=folds, halves=0, jobs=1, progress=False)
    calls = featstab.apply_panel(panel, counts, cells, **BY | {"where": {"cell_type": "T"}})
    assert list(calls.table["predicted"]) == list(calls.table["label"]) == ["ctrl", "stim"] * 4
    assert calls.genes["confirmed"].all()


@needs_r
def test_voom_on_kangs_cells_is_rs(data_dir, tmp_path):
    file = data_dir / "formats/kang_example_sce.rda"
    # Slots are attributes, so R needs no Bioconductor classes to reach the counts.
    script = f"""load("{file}"); sce <- attributes(example_sce)
    counts <- attributes(attributes(sce$assays)$data)$listData$counts
    cells <- attributes(sce$colData)$listData
    b <- cells$cluster_id == "B cells"
    sums <- t(rowsum(t(as.matrix(Matrix::drop0(counts))[, b]), as.character(cells$sample_id[b])))
    write.csv(sums, "sums.csv")
    design <- model.matrix(~ startsWith(colnames(sums), "stim"))
    reads <- edgeR::DGEList(sums)
    reads <- edgeR::calcNormFactors(reads[edgeR::filterByExpr(reads, design), , keep.lib.sizes = FALSE])
    write.csv(limma::eBayes(limma::lmFit(limma::voom(reads, design), design))$t, "t.csv")"""
    subprocess.run(["Rscript", "-"], input=script, text=True, cwd=tmp_path, check=True)
    sums, t = (pd.read_csv(tmp_path / name, index_col=0) for name in ("sums.csv", "t.csv"))
    dataset = load_dataset(
        file, pseudobulk="sample_id", label_column="group_id", where={"cluster_id": "B cells"}
    )
    np.testing.assert_array_equal(dataset.counts.T, sums)
    scores = pd.Series(
        featstab.get_selector("voom").fit(dataset.counts, dataset.y).scores_, dataset.X.columns
    )
    np.testing.assert_allclose(scores.dropna(), t.iloc[:, 1].abs(), rtol=1e-6)


def test_a_nameless_column_of_cell_ids_is_not_reported_as_left_out(cells, counts, tmp_path):
    cells.to_csv(tmp_path / "cells.csv")
    notices = load_dataset(counts, tmp_path / "cells.csv", **BY).notices
    assert "Left out the columns that differ among the cells of a sum: mito." in notices
