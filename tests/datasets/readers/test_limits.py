import gzip
import struct
import zipfile

import psutil
import pytest

from featstab.datasets import limits
from featstab.datasets.load import load_dataset
from featstab.datasets.readers import delimited
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.gene_lists import read_gene_lists
from featstab.datasets.readers.gene_sets import read_gene_sets
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError


def test_a_pan_cancer_matrix_is_within_the_limits():
    cells = 60_000 * 11_000
    limits.check_cells("pancan", cells, allowance=limits.MAX_CELLS)
    limits.check_text_size("pancan", 20 * cells)


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "frame", "array"])
def test_too_many_cells_are_refused_in_every_form(form, X, y, tmp_path, monkeypatch):
    data = {"frame": X, "array": X.to_numpy()}.get(form, tmp_path / f"m.{form}")
    if form in ("csv", "xlsx", "parquet"):
        getattr(X, "to_excel" if form == "xlsx" else f"to_{form}")(data)
    monkeypatch.setattr(limits, "MAX_CELLS", 40)
    with pytest.raises(InputError, match="limit of 40 cells"):
        load_dataset(data, y)


def test_a_file_past_the_memory_is_refused_before_its_values_are_parsed(matrix, labels, monkeypatch):
    monkeypatch.setattr(limits, "memory_at_hand", lambda: 40 * limits.BYTES_PER_CELL)
    monkeypatch.delattr(delimited, "parse")
    with pytest.raises(InputError, match="memory at hand can load 40;"):
        load_dataset(matrix, labels)


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/slurmstepd.scope/job_7/step_0/task_0", "slurmstepd.scope/job_7/memory.max"),
        ("5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("4:memory:/docker/hidden_inside", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_container_or_a_job_lowers_the_memory_at_hand(tmp_path, monkeypatch, membership, file):
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    assert limits.memory_at_hand() > 0
    (tmp_path / "own").write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("1000\n")
    assert limits.memory_at_hand() == 0
    (tmp_path / file).write_text("max\n")
    assert limits.memory_at_hand() > 0


def test_what_unpacks_too_far_is_refused(matrix, labels, write, tmp_path, monkeypatch):
    content = matrix.read_bytes() + b"\n" * 20_000
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("m.csv", content)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 10_000)
    for path in (tmp_path / "m.zip", write("m.csv.gz", gzip.compress(content))):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            load_dataset(path, labels)


def test_an_endless_line_is_refused(write, labels, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="line past the limit"):
        load_dataset(write("m.csv", "1," * 1000), labels)


def rds(*numbers):
    """The start of an rds file of format 2, with these whole numbers after it."""
    return gzip.compress(b"X\n" + struct.pack(f">{3 + len(numbers)}i", 2, 0x40202, 0x20300, *numbers))


@pytest.mark.parametrize("kind", [10, 13, 14, 16, 19], ids=["logical", "integer", "double", "text", "list"])
@pytest.mark.parametrize("length", [40_000**2, -1])
def test_r_is_refused_by_the_length_that_it_declares(kind, length, write, labels):
    with pytest.raises(InputError, match="more than the limit"):
        load_dataset(write("m.rds", rds(kind, length)), labels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2 100000000000\n1 1 1\n", "declares 100,000,000,000 entries but has 1"),
        ("2 2 1\n99999999999999999999 1 1\n", "cannot be read"),
        ("2 2 1\n4000000000 1 1\n", "cannot be read"),
        ("2 2 1\n0 1 1\n", "cannot be read"),
        ("2000000000 2000000000 1\n1 1 1\n", "the files beside it name 2 features"),
        ("2 2 3\n1 1 1\n", "declares 3 entries but has 1"),
        ("2 2 1\n1 1 1\n2 2 1\n", "declares 1 entries but has 2"),
        ("2 2 2\n1 1 1\n2 2", "cannot be read"),
    ],
)
def test_matrix_market_is_not_trusted_with_its_numbers(content, message, write, labels):
    write("features.tsv", "a\nb\n")
    write("barcodes.tsv", "S1\nS2\n")
    path = write("matrix.mtx", f"%%MatrixMarket matrix coordinate integer general\n{content}")
    with pytest.raises(InputError, match=message):
        load_dataset(path, labels)


def test_a_layer_of_h5ad_is_refused_by_the_size_that_it_declares(X, y, tmp_path):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    anndata.AnnData(X).write_h5ad(tmp_path / "m.h5ad")
    with h5py.File(tmp_path / "m.h5ad", "a") as file:
        file.create_dataset("layers/vast", (40_000, 40_000), float, chunks=True)
    with pytest.raises(InputError, match="more than the limit"):
        load_dataset(tmp_path / "m.h5ad", y)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(limits, "memory_at_hand", lambda: 30 * 10**6)


@pytest.mark.parametrize("content", ["A\t" * 10**6, "A\tB\tC\n" * 10**5], ids=["long", "many"])
@pytest.mark.parametrize("name", ["a.gmt.gz", "a.gmx.gz", "a.txt.gz", "a.cls.gz", "a.sif.gz"])
def test_text_that_is_kept_whole_is_refused_before_it_fills_the_memory(
    name, content, X, y, write, little_memory
):
    path = write(name, gzip.compress(content.encode()))
    readers = {
        "a.cls.gz": lambda: load_dataset(X, path),
        "a.sif.gz": lambda: load_dataset(X, y, network=path),
    }
    with pytest.raises(InputError, match=r"would take more than the limit of 0\.03 GB"):
        readers.get(name, lambda: read_gene_lists([path]))()


def test_a_matrix_is_not_charged_for_the_text_that_it_has_parsed(write, little_memory):
    content = "gene,a,b,c,d\n" + "".join(f"g{n},1.5,2.5,3.5,4.5\n" for n in range(10**5))
    assert read_grid(write("m.csv", content), DatasetOptions()).values.shape == (10**5, 5)


def test_one_long_row_above_many_short_ones_is_not_padded(X, write, little_memory):
    content = "\t".join(f"set{n}" for n in range(10_000)) + "\n" + "TP53\n" * 10_000
    assert read_gene_sets(write("a.gmx", content)) == {"set0": ["TP53"]}
    for read in (lambda path: load_dataset(X, path), lambda path: read_gene_lists([path])):
        with pytest.raises(InputError, match=r"0\.03 GB of memory"):
            read(write("a.tsv", content.replace("TP53", "TP53\tMYC")))


def test_a_limit_on_the_address_space_lowers_the_memory_at_hand(monkeypatch):
    if not hasattr(psutil.Process, "rlimit"):
        pytest.skip("this system does not tell a process its limits")
    monkeypatch.setattr(psutil.Process, "rlimit", lambda process, _: (process.memory_info().vms + 10**6, -1))
    assert 0 < limits.memory_at_hand() < 10**7
