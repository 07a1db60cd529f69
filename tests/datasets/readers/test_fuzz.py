"""Whatever is done to a file, its reader gives a result or a message, and never a traceback."""

import re

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from featstab.datasets.load import load_dataset
from featstab.datasets.networks.read import read_graph
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.gene_lists import read_gene_lists
from featstab.datasets.readers.sheets import read_labels
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError


def matrix(path):
    return read_grid(path, DatasetOptions())


def labels(path):
    return read_labels(path, {"S1", "S2"}, None, None)


def lists(path):
    return read_gene_lists([path])


def is_read(read, path):
    """Whether a file is read or refused. Any other error fails the test."""
    try:
        read(path)
    except InputError:
        return False
    return True


TABLE = "ID\tS1\tS2\ng1\t1.5\t2\ng2\t3\tNA\n"
SERIES = '!Sample_geo_accession\t"S1"\t"S2"\n!Sample_characteristics_ch1\t"a: b; c: 1"\t"a: c"\n'
SUBSET = "^SUBSET = x\n!subset_description = a\n!subset_sample_id = S1\n!subset_type = t\n"
FILES = {
    "m.csv": (matrix, 'gene;a;b\n"x";1,5;2.000,5\ny;1;2\n'),
    "m.gct": (matrix, f"#1.3\n2\t2\t0\t0\n{TABLE}"),
    "m.res": (matrix, "Description\tAccession\tS1\t\tS2\n\tx\n1\nd\tg\t1\tP\t2\tA\n"),
    "m.arff": (
        matrix,
        "@relation x\n@attribute a real\n@attribute k {u,'v w'}\n@data\n1,u\n{0 1, 1 'v w'}\n",
    ),
    "matrix.mtx": (matrix, "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 5\n2 2 1\n"),
    "series.txt": (matrix, f"{SERIES}!series_matrix_table_begin\n{TABLE}!series_matrix_table_end\n"),
    "gds.soft": (matrix, f"{SUBSET}!dataset_table_begin\n{TABLE}!dataset_table_end\n"),
    "l.tsv": (labels, "#SampleID\tgroup\n#q2:types\tcategorical\nS1\ta\nS2\tb\n"),
    "l.cls": (labels, "4 2 1\n# a b\n0 1 0 1\n"),
    "n.csv": (read_graph, "from,to,weight\nTP53,MYC,0.5\nMYC,ESR1,1\n"),
    "n.sif": (read_graph, "TP53 pp MYC ESR1\nAR\n"),
    "adjacency.csv": (read_graph, ",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n"),
    "a.csv": (lists, "method,gene,selected\na,TP53,1\na,MYC,0\nb,AR,1\n"),
    "a.gmx": (lists, "one\ttwo\nna\tna\nTP53\tMYC\nAR\n"),
}
PIECES = ["", *"\n\t\r ,;\"'#%{}.²\x1f", "-1", "0", "NA", "1e999", "9" * 25, "9" * 5000]
SEEDED = settings(max_examples=25, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "features.tsv").write_text("a\nb\n")
    (folder / "barcodes.tsv").write_text("S1\nS2\n")
    return folder


@pytest.mark.parametrize("name", FILES)
@SEEDED
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), st.sampled_from(PIECES)), max_size=3))
def test_edited_text_is_read_or_refused(folder, name, edits):
    read, content = FILES[name]
    pieces = re.findall(r"\w+|\W", content)
    for at, length, piece in edits:
        start = at * len(pieces) // 100
        pieces[start : start + length] = [piece]
    (folder / name).write_text("".join(pieces), "utf-8")
    assert is_read(read, folder / name) or edits


@SEEDED
@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), max_size=3))
def test_an_edited_rds_is_read_or_refused(folder, edits):
    table = pd.DataFrame(
        {"id": pd.array(["S1", "S2"], "string[python]"), "label": pd.Categorical(["a", "b"])}
    )
    rdata.write_rds(folder / "m.rds", {"x": np.ones((3, 2)), "about": table}, compression=None)
    content = bytearray((folder / "m.rds").read_bytes())
    for at, byte in edits:
        content[at % len(content)] = byte
    (folder / "m.rds").write_bytes(content)
    assert is_read(matrix, folder / "m.rds") or edits


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("l.cls", "4 2", "9" * 5000 + " 2"),
        ("m.gct", "2\t2\t0", "9" * 5000 + "\t2\t0"),
        ("m.res", "\n1\n", "\n" + "9" * 5000 + "\n"),
        ("m.arff", "{0 1", "{-2 1"),
    ],
    ids=["cls", "gct", "res", "arff"],
)
def test_an_impossible_number_is_refused_with_its_line(name, old, new, write):
    read, content = FILES[name]
    with pytest.raises(InputError, match=f"{name}, line"):
        read(write(name, content.replace(old, new)))


@pytest.mark.parametrize(("part", "values"), [("indptr", [0, 10**9, 0]), ("indices", [0, 10**9])])
def test_an_h5ad_matrix_that_points_outside_itself_is_refused(part, values, tmp_path):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    anndata.AnnData(sparse.csr_matrix(np.eye(2))).write_h5ad(tmp_path / "m.h5ad")
    with h5py.File(tmp_path / "m.h5ad", "a") as file:
        file["X"][part][:] = values
    with pytest.raises(InputError, match="cannot be read"):
        load_dataset(tmp_path / "m.h5ad", ["a", "b"])
