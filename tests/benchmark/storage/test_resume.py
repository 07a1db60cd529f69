"""A second run does what is missing or changed, and nothing else."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import featstab
from featstab.benchmark.estimate.total import missing_jobs
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite

PLUGIN = "def score(X, y):\n    return abs(X[y == 0].{0}(0) - X[y == 1].{0}(0))\n"
SETTINGS = {"sizes": [5], "resampling": {"folds": 3}, "permutations": 1, "repeats": 2, "random_sets": 2}
SETTINGS["halves"] = 0
QUIET = {"report": False, "tracking": False, "jobs": 1}


@pytest.fixture(scope="module")
def data():
    return featstab.simulate(24, 50)


@pytest.fixture(scope="module")
def first(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("first")
    (folder / "mine.py").write_text(PLUGIN.format("mean"))
    selectors = ["relieff", "hub", f"{folder / 'mine.py'}:score"]
    return folder, featstab.run(data, selectors, out=folder / "out", **SETTINGS, **QUIET)


@pytest.fixture
def moved(first, tmp_path, monkeypatch):
    shutil.copytree(first[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return ["relieff", "hub", "mine.py:score"]


def to_do(data, selectors, **changes):
    suite = Suite.build({"datasets": [data], "selectors": selectors} | SETTINGS | changes)
    return list(map(len, missing_jobs(make_plan(suite), StoredFits(Store(Folder("out")))).values()))


def test_a_moved_folder_opens_and_needs_no_fit(first, moved, data, assert_same_tables):
    assert_same_tables(featstab.load_results("out"), first[1])
    again = featstab.run(data, moved, out="out", **SETTINGS, **QUIET)
    assert again.fits["cached"].all()
    assert_same_tables(again, first[1])


def test_a_new_size_measure_selector_or_dataset_name_refits_nothing(moved, data):
    more = {"sizes": [5, 9], "measures": ["spearman"]}
    assert to_do(replace(data, name="other"), [*moved, "anova"], **more) == [0, 0, 0, 7]


@pytest.mark.filterwarnings("ignore:The results that were")
def test_a_large_run_stores_less_and_gives_the_same_tables(tmp_path, monkeypatch, assert_same_tables):
    monkeypatch.chdir(tmp_path)
    wide, settings = featstab.simulate(24, 3000), {"sizes": [5, 500], "halves": 3}
    selectors = {
        "anova": "anova",
        "coarse": lambda X, y: np.round(abs(X[y == 0].mean(0) - X[y == 1].mean(0)), 1),
    }

    def run(out, **changes):
        results = featstab.run(wide, selectors, out=out, **(SETTINGS | settings | changes), **QUIET)
        return results, sum(file.stat().st_size for file in Path(out).rglob("*.bin"))

    whole, room = run("whole")
    monkeypatch.setattr("featstab.benchmark.execution.executor.WHOLE_BYTES", 0)
    brief, less = run("out")
    assert less < room / 2
    assert_same_tables(whole, brief)
    assert run("out")[0].fits["cached"].all()
    for deeper in ({"sizes": [600]}, {"measures": ["spearman"]}):
        assert_same_tables(run("whole", **deeper)[0], run("out", **deeper)[0])


def test_each_change_recomputes_just_what_it_touches(moved, data):
    assert to_do(data, [{"name": "relieff", "n_neighbors": 2}, *moved[1:]]) == [7, 0, 0]
    assert to_do(replace(data, network=data.network * 2), moved) == [0, 7, 0]
    assert to_do(replace(data, variance_filter=30), moved) == [7, 7, 8]
    assert to_do(data, moved, seed=1) == [7, 7, 8]
    assert to_do(data, moved, permutations=2) == [3, 3, 3]
    assert to_do(data, moved, halves=2) == [6, 6, 6]
    assert to_do(replace(data, X=data.X.add_prefix("x")), moved) == [7, 7, 8]
    edited = data.X.copy()
    edited.iloc[0, 0] += 1e-9
    # The fold that holds this sample out never saw it, under either labelling.
    assert to_do(replace(data, X=edited), moved) == [5, 5, 6]
    Path("mine.py").write_text(PLUGIN.format("max"))
    assert to_do(data, moved) == [0, 0, 8]


def test_damaged_entries_are_recomputed(first, moved, data, assert_same_tables):
    for index, file in enumerate(sorted(Path("out").rglob("*.bin"))[::2]):
        file.write_bytes(file.read_bytes()[: index * 20])
    again = featstab.run(data, moved, out="out", **SETTINGS, **QUIET)
    assert 0 < again.fits["cached"].sum() < len(again.fits)
    assert_same_tables(again, first[1])


def test_a_users_file_under_one_of_our_names_stops_the_run_before_any_fit(tmp_path, data):
    (tmp_path / "stability.csv").write_text("mine")
    with pytest.raises(featstab.InputError, match=r"stability\.csv was not written by featstab"):
        featstab.run(data, "anova", out=tmp_path, **SETTINGS, **QUIET)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("stability.csv", "mine")]


def test_outputs_of_a_dropped_selector_go_and_other_files_stay(moved, data):
    Path("out/matrices/notes.txt").write_text("mine")
    Folder("out").write({"report.html": b"numbers of the first run"})
    featstab.run(data, "hub", out="out", **SETTINGS, **QUIET)
    assert Path("out/matrices/notes.txt").read_text() == "mine"
    assert not list(Path("out/matrices").rglob("*relieff*")) and not Path("out/report.html").exists()


def test_a_plugin_that_follows_its_environment_is_refitted_only_when_that_changes(
    tmp_path, data, monkeypatch
):
    def gap(X, y):
        import os

        return abs(X[y == 0].mean(0) - X[y == 1].mean(0)) * float(os.environ["GAP_SIGN"])

    def run(sign, **changes):
        monkeypatch.setenv("GAP_SIGN", sign)
        results = featstab.run(data, gap, out=tmp_path, **(SETTINGS | changes), **QUIET)
        return results.fits["cached"].mean(), set(results.signatures["feature"])

    (_, best), (cached, same) = run("1", permutations=2), run("1")
    assert cached == 1 and same == best
    cached, worst = run("-1")
    assert cached == 0 and not worst & best
    # The second shuffling was stored before the change, and is not taken for a fit made after it.
    assert run("-1", permutations=2)[0] == 8 / 11


def test_a_quantity_that_changes_within_its_whole_part_is_refitted(tmp_path):
    data = featstab.simulate(24, 50, outcome="continuous")
    data = replace(data, y=data.y.abs() / 1000)
    featstab.run(data, "correlation", out=tmp_path, **SETTINGS, **QUIET)
    again = featstab.run(replace(data, y=data.y**2), "correlation", out=tmp_path, **SETTINGS, **QUIET)
    assert not again.fits["cached"].any()


def test_pruning_keeps_just_what_the_latest_run_used(moved, data):
    featstab.run(data, moved[:2], out="out", **SETTINGS, **QUIET)
    assert Store(Folder("out")).prune()[0] >= 8
    assert to_do(data, moved) == [0, 0, 8] and Store(Folder("out")).prune() == (0, 0)


def test_the_store_can_be_deleted(first, moved, data, assert_same_tables):
    shutil.rmtree("out/featstab-store")
    assert_same_tables(featstab.run(data, moved, out="out", **SETTINGS, **QUIET), first[1])


@pytest.mark.filterwarnings("ignore:The results that were")
def test_a_notebook_value_that_changes_only_some_fits_makes_all_stale(tmp_path, data, assert_same_tables):
    # Only the fits on all 24 samples use SIGN, so repeating a resample's fit could not show the change.
    cell = (
        "def score(X, y): return abs(X[y == 0].mean(0) - X[y == 1].mean(0)) * (SIGN if len(y) == 24 else 1)"
    )
    exec(cell, notebook := {"__name__": "__main__", "SIGN": 1})
    featstab.run(data, notebook["score"], out=tmp_path, **SETTINGS, **QUIET)
    notebook["SIGN"] = -1
    again = featstab.run(data, notebook["score"], out=tmp_path, **SETTINGS, **QUIET)
    assert not again.fits["cached"].any()
    assert_same_tables(again, featstab.run(data, notebook["score"], **SETTINGS, **QUIET))


@pytest.mark.filterwarnings("ignore:The results that were")
def test_a_plugin_that_reads_a_file_as_it_runs_is_refitted_when_the_file_changes(tmp_path, data):
    sign = tmp_path / "sign.txt"

    def score(X, y):
        return abs(X[y == 0].mean(0) - X[y == 1].mean(0)) * float(sign.read_text())

    cached = []
    for text in ("1", "1", "-1"):
        sign.write_text(text)
        cached.append(
            featstab.run(data, score, out=tmp_path / "out", **SETTINGS, **QUIET).fits["cached"].mean()
        )
    assert cached == [0, 1, 0]
