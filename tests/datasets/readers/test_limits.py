import gzip
import zipfile

import pytest

from featstab.datasets import limits
from featstab.datasets.load import load_dataset
from featstab.datasets.readers import delimited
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
