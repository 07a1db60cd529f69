"""No name leaves the tables, and no value of a single patient leaves the results folder."""

import base64
import gzip
import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.benchmark.tables.schema import table
from featstab.reports.privacy import numbered
from featstab.reports.tracking import local

QUICK = {"sizes": [5], "permutations": 0, "halves": 0, "random_sets": 2, "jobs": 1, "progress": False}
HIGHEST = 97.31


def readable(folder):
    """All the text below a folder, with the data that a page holds in compressed form."""
    contents = [file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.suffix != ".png"]
    packed = [found for content in contents for found in re.findall(rb"H4sI[\w+/=]{100,}", content)]
    return b" ".join([*contents, *(gzip.decompress(base64.b64decode(each)) for each in packed)]).decode(
        "latin-1"
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A run that leaves out each of 8 subjects in turn, logged to its folder and to a lab's store."""
    home, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    names = [f"Quixote-{number}" for number in range(17)]
    level = np.r_[HIGHEST, rng.uniform(20, 60, 15).round(2), np.nan]
    X = pd.DataFrame(rng.normal(8, 1, (17, 30)).round(2), pd.Index(names, name="sample")).add_prefix("g")
    X["g0"] += np.nan_to_num(level) / 10
    X.loc["Quixote-0", "g0"] = 18.76
    X.T.to_csv(home / "expression.csv")
    labels = pd.DataFrame({"level": level, "patient": [f"Sancho_{n // 2}" for n in range(17)]}, X.index)
    labels.loc["Quixote-absent"] = [30.0, "Sancho_absent"]
    labels.to_csv(home / "labels.csv")

    def quoting(X, y):
        raise ValueError(f"Quixote-0 has the level {HIGHEST}")

    quoting.outcomes = ["continuous"]
    data = {"data": home / "expression.csv", "labels": home / "labels.csv", "label_column": "level"}
    data |= {"name": "expression", "groups": "patient", "transform": "none"}
    resampling = {"scheme": "leave_out", "column": "patient"}
    lab = local.sqlite_uri(home / "lab/runs.db")
    with pytest.warns(UserWarning, match="fits failed"):
        results = featstab.run(
            data, ["limma", quoting], resampling=resampling, out=home / "out", tracking_uri=lab, **QUICK
        )
    return home, results


def test_only_the_tables_name_samples_and_subjects(study):
    home, results = study
    said = " ".join(results.manifest.notices["expression"])
    assert "Quixote-16" in said and "Quixote-absent" in said
    assert "without Sancho_0" in set(results.splits["run"])
    shown = {file.name: file.read_text() for file in home.glob("out/summary.*")}
    for place in ("out/mlflow-artifacts", "out/figures", "out/tables", "lab"):
        shown[place] = readable(home / place)
    shown["out/mlflow.db"] = (home / "out/mlflow.db").read_bytes().decode("latin-1")
    assert [place for place, text in shown.items() if "Quixote" in text or "Sancho" in text] == []
    (copy,) = home.glob("out/mlflow-artifacts/*/artifacts/report.html")
    assert copy.read_bytes() == (home / "out/report.html").read_bytes()
    for text in ("sample 16", "without subject 8", f"sample 1 has the level {HIGHEST}", "ID 1"):
        assert text in shown["out/mlflow-artifacts"]


def test_the_numbers_lead_back_to_the_names(study):
    key = study[1].sample_numbers.set_index(["kind", "number"])["name"]
    assert (key["sample", 1], key["sample", 16], key["subject", 8]) == ("Quixote-0", "Quixote-15", "Sancho_7")
    assert list(key["ID"]) == ["Quixote-16", "Quixote-absent"]


def test_a_store_outside_the_folder_gets_a_report_but_no_value_of_a_patient(study):
    home = study[0]
    inside, outside = readable(home / "out/mlflow-artifacts"), readable(home / "lab")
    for value in (r"\b97\.31?\b", r"\b18\.76\b", r'"sample 1"'):
        assert re.search(value, inside) and not re.search(value, outside)
    (page,) = home.glob("lab/mlflow-artifacts/*/artifacts/report.html")
    packed = re.search(r"H4sI[\w+/=]{100,}", page.read_text())[0]
    figures = set(json.loads(gzip.decompress(base64.b64decode(packed)))["figures"])
    pictures = {file.stem for file in home.glob("lab/**/*.png")}
    assert "overview" in figures & pictures and not {"heatmap", "gene", "observed"} & (figures | pictures)
    assert list(home.glob("out/mlflow-artifacts/**/observed.png"))


def with_notices(results, notices, names):
    key = [
        {"dataset": "golub", "kind": "sample", "name": name, "number": n} for n, name in enumerate(names, 1)
    ]
    manifest = results.manifest.model_copy(update={"notices": {"golub": notices}})
    return numbered(replace(results, manifest=manifest, sample_numbers=table("sample_numbers", key)))


@pytest.mark.parametrize(
    ("names", "notice", "expected"),
    [
        (
            ["P1", "P10"],
            "Copies: P10 = P1, XP1, P1_R1.txt.",
            "Copies: sample 2 = sample 1, XP1, sample 1_R1.txt.",
        ),
        (["a+b (c)"], "Left out: a+b (c).", "Left out: sample 1."),
        (["p" * 90], f"Left out: {'p' * 77}....", "Left out: sample 1."),
        (
            ["2", "17"],
            "Left out 2 samples: 17, 2. See why.",
            "Left out 2 samples (manifest.json has the details). See why.",
        ),
        (["2", "17"], "Left out 2 features: age, BRCA2.", "Left out 2 features: age, BRCA2."),
        ([], "Left out 1 sample: P7.", "Left out 1 sample (manifest.json has the details)."),
    ],
)
def test_a_notice_loses_its_names_and_nothing_becomes_false(make_results, names, notice, expected):
    results = make_results(selectors=("sam",), sizes=(10,), splits=2)
    assert with_notices(results, [notice], names).manifest.notices["golub"] == [expected]


def test_a_run_never_writes_into_the_folder_that_began_a_shared_experiment(tmp_path):
    lab, places = tmp_path / "lab/runs.db", "SELECT artifact_uri FROM runs"
    settings = QUICK | {"report": False, "tracking_uri": local.sqlite_uri(lab), "experiment": "shared"}
    featstab.run(featstab.simulate(12, 20), "anova", out=tmp_path / "first", **settings)
    # This is how a database server, which has no folder of its own, holds the experiment.
    with closing(sqlite3.connect(lab)) as database, database:
        first = (tmp_path / "first" / local.ARTIFACTS).as_uri()
        database.execute("UPDATE experiments SET artifact_location = ?", [first])
    before = set((tmp_path / "first").rglob("*"))
    featstab.run(featstab.simulate(12, 20, seed=1), "anova", out=tmp_path / "second", **settings)
    assert set((tmp_path / "first").rglob("*")) == before
    assert len(list(tmp_path.glob("lab/mlflow-artifacts/*/artifacts/summary.csv"))) == 2
    with closing(sqlite3.connect(lab)) as database:
        assert all(place.startswith(lab.parent.as_uri()) for (place,) in database.execute(places))


def test_mlflows_copy_of_a_private_file_is_private(tmp_path):
    data, settings = featstab.simulate(12, 20), QUICK | {"report": False, "out": tmp_path}
    featstab.run(data, "anova", tracking=False, **settings)
    (tmp_path / "summary.csv").chmod(0o600)
    featstab.run(data, "anova", **settings)
    (copy,) = tmp_path.glob("mlflow-artifacts/*/artifacts/summary.csv")
    assert copy.stat().st_mode & 0o777 == 0o600


def test_two_cohorts_are_numbered_each_by_itself_and_together():
    def cohort(name, seed):
        data = featstab.simulate(12, 20, seed=seed)
        ids = pd.Index([f"Quixote{name}{number}" for number in range(12)])
        return featstab.load_dataset(data.X.set_axis(ids), data.y.set_axis(ids), name=name)

    cohorts = [cohort("a", 0), cohort("b", 1)]
    for resampling, samples in (({"folds": 2}, 12), ("cross_cohort", 24)):
        shown = numbered(featstab.run(cohorts, "anova", resampling=resampling, **QUICK))
        expected = {f"sample {number + 1}" for number in range(samples)}
        assert set(shown.gene_samples["sample"]) <= set(shown.predictions["sample"]) == expected
