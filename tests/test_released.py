"""Folders written by released versions open whole. They are never rewritten."""

import html
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import featstab
from featstab.benchmark.tables.manifest import FORMAT_VERSION

RELEASED = Path(__file__).parent / "released"
LAST_RELEASED = 3


@pytest.fixture(params=range(1, LAST_RELEASED + 1))
def folder(request, tmp_path):
    return shutil.copytree(RELEASED / f"format{request.param}", tmp_path / "old")


def written(folder):
    return {file.name: file.read_bytes() for file in (*folder.glob("*.csv"), folder / "manifest.json")}


def test_every_table_opens_with_all_its_rows(folder):
    results = featstab.load_results(folder)
    files = list(folder.glob("*.csv"))
    assert len(files) >= 15
    for file in (file for file in files if file.stem != "summary"):
        assert len(getattr(results, file.stem)) == len(file.read_text().splitlines()) - 1 > 0


def test_format_1_gives_the_numbers_that_were_written():
    results = featstab.load_results(RELEASED / "format1")
    row = results.stability.query("selector == 'limma' and k == 5 and measure == 'nogueira'").iloc[0]
    assert row[["value", "null", "excess"]].tolist() == pytest.approx([0.6, 0.24, 9 / 19])
    assert (results.manifest.verdict.selector, results.manifest.verdict.k) == ("=mine", 5)
    assert list(results.matrix().columns) == ["=mine", "limma", "random"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_format_gives_every_number_and_sentence_that_was_written(version):
    folder = RELEASED / f"format{version}"
    results, written = featstab.load_results(folder), json.loads((folder / "manifest.json").read_text())
    assert [each.sentences for each in results.manifest.findings] == [
        each["sentences"] for each in written["findings"]
    ]
    for name in written["tables"]:
        numbers = pd.read_csv(folder / f"{name}.csv", float_precision="round_trip").select_dtypes("number")
        numbers = numbers.dropna(axis=1, how="all")
        assert getattr(results, name)[numbers.columns].astype(float).equals(numbers.astype(float))
    assert results.datasets["least_signal"].isna().all() == (version == 2)


def test_the_report_and_the_mlflow_runs_can_be_made_from_it(folder, cli):
    before = written(folder)
    cli("report old")
    cli("log old")
    assert "=mine" in (folder / "report.html").read_text() and (folder / "mlflow.db").exists()
    # The report makes summary.csv again, with today's columns.
    if summary := before.pop("summary.csv", None):
        old = pd.read_csv(io.BytesIO(summary))
        assert pd.read_csv(folder / "summary.csv")[old.columns].equals(old)
    assert written(folder).items() >= before.items()
    page = html.unescape((folder / "report.html").read_text())
    caveats = featstab.load_results(folder).manifest.headline_comparison.caveats
    for sentence in json.loads((folder / "manifest.json").read_text())["verdict"]["sentences"]:
        assert (
            sentence if sentence in caveats else f"<li>{sentence.removeprefix('simulated: ')}</li>"
        ) in page


def test_a_folder_from_a_later_release_is_refused(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(featstab.InputError, match="newer featstab"):
        featstab.load_results(folder)


def test_format_1_gains_what_it_took_for_granted_and_is_blank_in_the_rest():
    results = featstab.load_results(RELEASED / "format1")
    assert set(results.performance["classifier"]) == {"logistic"}
    assert set(results.datasets["outcome"]) == {"classes"}
    assert results.replication.empty and results.signatures["fdr"].isna().all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: b"".join(text.splitlines(True)[:-3]),
        lambda text: text.replace(b",0.6", b",0.9", 1),
    ],
)
def test_a_table_that_was_cut_short_or_edited_is_refused(folder, damage):
    file = folder / "stability.csv"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(featstab.InputError, match=r"stability\.csv.*To restore it"):
        featstab.load_results(folder)


def test_a_run_into_it_keeps_the_old_results_as_they_were(folder):
    before = written(folder)
    quick = {"sizes": [5], "resampling": {"folds": 3}, "permutations": 0, "report": False, "tracking": False}
    featstab.run(featstab.simulate(18, 30), "anova", out=folder, jobs=1, **quick)
    assert set(featstab.load_results(folder).stability["selector"]) == {"anova"}
    assert written(folder / "earlier/1") == before
    assert "=mine" in set(featstab.load_results(folder / "earlier/1").stability["selector"])
