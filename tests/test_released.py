"""Folders written by released versions open whole. They are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest

import featstab
from featstab.benchmark.tables.manifest import FORMAT_VERSION

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(RELEASED / f"format{request.param}", tmp_path / "old")


def test_every_table_opens_with_all_its_rows(folder):
    results = featstab.load_results(folder)
    files = list(folder.glob("*.csv"))
    assert len(files) >= 15
    for file in files:
        assert len(getattr(results, file.stem)) == len(file.read_text().splitlines()) - 1 > 0


def test_format_1_gives_the_numbers_that_were_written():
    results = featstab.load_results(RELEASED / "format1")
    row = results.stability.query("selector == 'limma' and k == 5 and measure == 'nogueira'").iloc[0]
    assert row[["value", "null", "excess"]].tolist() == pytest.approx([0.6, 0.24, 9 / 19])
    assert (results.manifest.verdict.selector, results.manifest.verdict.k) == ("=mine", 5)
    assert list(results.matrix().columns) == ["=mine", "limma", "random"]


def test_the_report_and_the_mlflow_runs_can_be_made_from_it(folder, cli):
    cli("report old")
    cli("log old")
    assert "=mine" in (folder / "report.html").read_text() and (folder / "mlflow.db").exists()


def test_a_folder_from_a_later_release_is_refused(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(featstab.InputError, match="newer featstab"):
        featstab.load_results(folder)
