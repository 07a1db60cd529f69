"""The real cohorts and formats, against the shapes that their sources state and a plain pandas reading."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.suite import Suite
from featstab.datasets.cohorts import shared_genes
from featstab.datasets.load import load_dataset
from featstab.datasets.networks.read import read_graph
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

COHORTS = {
    "alon_colon": (62, 2000, "log2"),
    "chiaretti_all": (128, 12625, "none"),
    "chowdary_breast_colon": (104, 22283, "log2"),
    "golub": (72, 7129, "asinh"),
    "gse1297_alzheimer": (16, 22283, "none"),
    "gse3325_prostate": (19, 54675, "log2"),
    "khan_srbct": (88, 2308, "none"),
    "nakayama_sarcoma": (105, 22283, "log2"),
    "scanb": (400, 10000, "none"),
    "singh_prostate": (102, 12600, "asinh"),
    "tcga_brca": (978, 19578, "none"),
    "tcga_brca_paired_counts": (224, 19578, "tmm"),
}


@pytest.mark.parametrize("name", COHORTS)
def test_each_cohort_has_its_shape_and_gets_the_right_transform(name, data_dir):
    dataset = load_dataset(data_dir / name)
    assert (*dataset.X.shape, dataset.transform) == COHORTS[name]
    assert (
        dataset.y.to_dict()
        == pd.read_csv(data_dir / name / "labels.csv", index_col="sample")["label"].to_dict()
    )
    assert np.abs(dataset.X.to_numpy()).max() < 25
    assert (None if dataset.groups is None else dataset.groups.nunique()) == {
        "tcga_brca_paired_counts": 112,
        "khan_srbct": 86,  # Two samples are there twice, with correlations of 0.997 and 0.99999999.
    }.get(name)
    assert "class codes" not in " ".join(dataset.notices)


def test_tcga_and_scanb_on_hprd(data_dir):
    tcga = load_dataset(data_dir / "tcga_brca", network=data_dir / "networks/hprd.tsv.gz")
    assert (tcga.X.shape[1], tcga.network.nnz // 2) == (8481, 33892)
    suite = Suite.build({"datasets": [tcga, load_dataset(data_dir / "scanb")], "resampling": "cross_cohort"})
    [both] = plan_datasets(suite)
    assert both.X.shape == (978 + 400, 4920)


def test_golub_on_hprd(data_dir):
    golub = load_dataset(data_dir / "golub", network=data_dir / "networks/hprd.tsv.gz")
    assert (golub.X.shape[1], golub.network.nnz // 2) == (2967, 11501)


CBIO = "cbioportal/"
# Each file with its labels, options, shape, and the arguments with which pandas reads it.
FILES = [
    ("GSE42872_series_matrix.txt.gz", None, {"label_pattern": "Control|Vem"}, (6, 33297), {"comment": "!"}),
    ("GDS507.soft.gz", None, {}, (17, 22645), {}),
    ("all_aml_train.gct", "all_aml_train.cls", {}, (38, 7129), {"skiprows": 2}),
    ("all_aml_test.gct", "all_aml_test.cls", {}, (35, 7129), {"skiprows": 2}),
    ("golub_broad/data_set_ALL_AML_train.txt", "../golub/labels.csv", {}, (38, 7129), {"index_col": 1}),
    ("golub_broad/data_set_ALL_AML_independent.txt", "../golub/labels.csv", {}, (34, 7129), {"index_col": 1}),
    ("featureCounts.txt", None, {"label_pattern": "HBR|UHR"}, (6, 1378), {"skiprows": 1}),
    (CBIO + "data_expression_median.txt", CBIO + "data_clinical_samples.txt", {}, (501, 6), {}),
    (
        CBIO + "data_expression_median.txt",
        CBIO + "data_clinical_patients.txt",
        {"label_column": "OS_STATUS"},
        (524, 6),
        {},
    ),
    (
        CBIO + "data_expression_median.txt",
        CBIO + "brca_tcga_pan_can_atlas_2018_clinical_data.tsv",
        {},
        (490, 6),
        {},
    ),
    (
        CBIO + "prad_su2c_2015_removed_data_RNA_Seq_expression_median.txt",
        CBIO + "prad_su2c_2015_data_clinical_sample.txt",
        {"label_column": "SITE_SEQUENCED"},
        (118, 1654),
        {},
    ),
]


@pytest.mark.parametrize(("name", "labels", "options", "shape", "arguments"), FILES)
def test_each_format_has_its_shape_and_values(name, labels, options, shape, arguments, data_dir):
    path = data_dir / "formats" / name
    dataset = load_dataset(path, labels and data_dir / "formats" / labels, transform="none", **options)
    if name.startswith("GDS"):
        lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        arguments = {"skiprows": lines.index("!dataset_table_begin") + 1, "nrows": shape[1]}
    table = pd.read_csv(path, sep="\t", float_precision="round_trip", **{"index_col": 0, **arguments})
    assert dataset.X.shape == shape
    assert [id.partition("#")[0] for id in dataset.X] == [str(id) for id in table.index]
    np.testing.assert_array_equal(dataset.X, table[dataset.X.index].T)


def test_gct_and_res_of_golub_are_one_dataset(data_dir, check):
    gct, res = (
        load_dataset(data_dir / f"formats/all_aml_train.{kind}", data_dir / "formats/all_aml_train.cls")
        for kind in ("gct", "res")
    )
    check(res, gct.X, gct.y)
    assert list(gct.y) == [sample[:3] for sample in gct.y.index]
    test = load_dataset(data_dir / "formats/all_aml_test.gct", data_dir / "formats/all_aml_test.cls")
    assert set(test.X.index) - set(shared_genes(gct, test)[1].X.index) == {"ALL 19769 TA+ Norel"}


def test_the_symbols_of_a_gds_are_those_of_its_platform(data_dir):
    own = load_dataset(data_dir / "formats/GDS507.soft.gz").symbols
    annotated = load_dataset(
        data_dir / "formats/GDS507.soft.gz", features=data_dir / "formats/GPL97.annot.gz"
    )
    table = pd.read_csv(data_dir / "formats/GPL97.annot.gz", sep="\t", skiprows=27, index_col=0, dtype=str)
    assert annotated.symbols.to_dict() == table["Gene symbol"].fillna("").loc[own.index].to_dict()
    assert not own.isin(table["GenBank Accession"]).any()
    assert (own == annotated.symbols).mean() > 0.95


def test_the_mat_file_of_scikit_feature(data_dir):
    expected, dataset = loadmat(data_dir / "formats/colon.mat"), load_dataset(data_dir / "formats/colon.mat")
    np.testing.assert_array_equal(
        np.c_[dataset.X, dataset.y.astype(int)], np.c_[expected["X"], expected["Y"]]
    )


def test_the_files_of_htseq(data_dir):
    folder = data_dir / "formats/htseq_per_sample"
    files = [pd.read_csv(file, sep="\t", header=None, index_col=0) for file in sorted(folder.iterdir())]
    expected = pd.concat(files, axis=1)[:-5].T
    dataset = load_dataset(folder, label_pattern="WT|Snf2", transform="none")
    assert (list(dataset.X), list(dataset.y)) == (list(expected), ["Snf2"] * 4 + ["WT"] * 4)
    np.testing.assert_array_equal(dataset.X, expected)


def test_the_arff_of_weka(data_dir):
    path = data_dir / "formats/SRBCT.arff"
    rows = np.loadtxt(path.read_text().partition("@data")[2].split(), delimiter=",")
    dataset = load_dataset(path, transform="none")
    assert dataset.X.shape == (83, 2308)
    np.testing.assert_array_equal(np.c_[dataset.X, dataset.y.astype(int)], rows)
    assert load_dataset(path).transform == "log2"


def test_the_h5ad_of_scanpy(data_dir):
    anndata = pytest.importorskip("anndata")
    path = data_dir / "formats/10x_pbmc68k_reduced.h5ad"
    with warnings.catch_warnings(action="ignore"):
        expected = anndata.read_h5ad(path)
    dataset = load_dataset(path, label_column="bulk_labels")
    assert dataset.X.shape == (700, 765)
    np.testing.assert_array_equal(dataset.X, expected.X)
    assert dataset.y.to_dict() == expected.obs["bulk_labels"].to_dict()


def test_the_expression_set_of_biobase(data_dir):
    path = data_dir / "formats/sample.ExpressionSet.rda"
    dataset = load_dataset(path, label_column="type", transform="none")
    assert (dataset.X.shape, dataset.y.value_counts().to_dict()) == ((26, 500), {"Case": 15, "Control": 11})
    assert dataset.X.loc["A", "AFFX-MurIL2_at"] == 192.742


def test_the_single_cell_experiment_of_muscat(data_dir):
    grid = read_grid(data_dir / "formats/kang_example_sce.rda", DatasetOptions())
    assert (grid.values.shape, grid.values.sum()) == ((1267, 1556), 2338396)
    assert list(grid.samples) == ["cluster_id", "sample_id", "group_id"]
    assert grid.features.loc["ISG15", "ENSEMBL"] == "ENSG00000187608"


def test_a_patient_file_of_another_study_matches_nothing(data_dir):
    folder = data_dir / "formats/cbioportal"
    with pytest.raises(InputError, match=r"none of its sample IDs \(TCGA-"):
        load_dataset(folder / "data_expression_median.txt", folder / "kirc_pancan_data_clinical_patient.txt")


@pytest.mark.parametrize(
    ("name", "arguments", "ends", "scale"),
    [
        ("9606.protein.links.detailed.v12.0.txt.gz", {"sep": " "}, [0, 1], 1000),
        ("string_human_ppi_v12.0.txt.gz", {"sep": " "}, [0, 1], 1000),
        ("string_interactions.tsv", {"sep": "\t"}, [0, 1], 1),
        ("BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt", {"sep": "\t", "header": None}, [0, 3], None),
        ("galFiltered.sif", {"sep": " ", "header": None}, [0, 2], None),
    ],
)
def test_each_network_has_its_edges(name, arguments, ends, scale, data_dir):
    table = pd.read_csv(data_dir / "formats" / name, **arguments).dropna()
    graph = read_graph(data_dir / "formats" / name)
    np.testing.assert_array_equal(np.array(graph.names)[np.c_[graph.a, graph.b]], table.iloc[:, ends])
    np.testing.assert_allclose(graph.weights, table["combined_score"] / scale if scale else 1)
