import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import featstab
from featstab.cli.app import main

QUICK = "--resampling kfold,folds=3 --halves 2 --repeats 2 --no-report --no-tracking --out out"


@pytest.fixture
def in_process(tmp_path, small_data, monkeypatch, capsys):
    """A function from a command line to its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setenv("COLUMNS", "200")

    def run(line):
        monkeypatch.setattr("sys.argv", ["featstab", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data absent.csv --labels data/labels.csv", "absent.csv"),
        ("--data data --selectors lima", 'did you mean "limma"'),
        ("--data data --selectors limma,limma", "two selectors are labelled"),
        ("--data data --sizes 0", "at least 1"),
        ("--data data --sizes ten", "at least 1"),
        ("--data data --sizes 500", "60 features"),
        ("--data data --classes a", "class"),
        ("--data data --covariates age --covariates sex", "--covariates is given 2 times for one dataset"),
        ("--data data --data golub_train --ignore a --ignore b", "put each --ignore after the --data"),
        ("--data data --measures jacard", 'did you mean "jaccard"'),
        ("--data data --resampling loo", "kfold"),
        ("--data data --resampling kfold,fold=3", 'did you mean "folds"'),
        ("--data data --resampling cross_cohort", "two or more datasets"),
        ("--data data --permutations -1", "permutations"),
        ("--data data --permutations 1000000", "1000"),
        ("--data data --resampling bootstrap,repeats=20000", "at most 2,000"),
        ("--data data --resampling leave_out", "column=centre"),
        ("--data data --resampling leave_out,column=site", 'unknown column "site"'),
        ("--data data --classifier logistc", 'did you mean "logistic"'),
        ("--data data --classifier ridge_cox", "survival"),
        ("--data data --where label", "er=positive"),
        ("--name a --data data --data data --data data --name b", "after the --data"),
        ("--data data --jobs 0", "the option --jobs: it should be at least 1"),
        ("--data data --k 0", "the option --k: it should be greater"),
        ("--data data --collapse mean", "the option --features"),
        ("--data data --time-column t --label-column label", "the options --time-column and --event-column"),
        ("--data data --timeout 0", "timeout"),
        ("--data text.csv --labels data/labels.csv", "high"),
        ("absent.toml", "cannot read the suite"),
        ("suite.toml --data data", "cannot be combined"),
        ("", "no data"),
    ],
)
def test_bad_input_gets_one_message_and_status_2_before_any_fit(in_process, arguments, message):
    matrix = pd.read_csv("data/expression.csv.gz", index_col=0).astype(object)
    matrix.iloc[3, 4] = "high"
    matrix.to_csv("text.csv")
    status, _, errors = in_process(f"run {arguments} --out out")
    assert status == 2 and message in errors and len(errors.splitlines()) == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("top", "bottom", "message"),
    [
        ("size = [5]", "", 'unknown option "size" (did you mean "sizes"?)'),
        ("", "lables = 'x'", 'did you mean "labels"'),
        ("", "sizes = [5]", "above the first [table]"),
        ("selectors = [{ name = 'rf_gini', trees = 5 }]", "", "n_trees"),
        ("selectors = [{ name = 'rf_gini', n_trees = 0 }]", "", "rf_gini: n_trees"),
        ("selectors = [{ name = 'limma', k = 5 }]", "", "use sizes"),
        ("selectors = [{ label = 'x' }]", "", "name"),
        ("selectors = [{ name = 'limma', datasets = ['x'] }]", "", 'unknown dataset "x"'),
        ("", "[[datasets]]\ndata = ''", "at least 1 character"),
        ("sizes = [5", "", "not a TOML file"),
        ("halves = -1", "", "suite.toml: halves: it should be greater"),
        ("", "collapse = 'mean'", "the option features"),
    ],
)
def test_a_bad_suite_is_refused_by_key(in_process, top, bottom, message):
    Path("suite.toml").write_text(f"{top}\n[[datasets]]\ndata = 'data'\n{bottom}\n")
    status, _, errors = in_process("run suite.toml --out out")
    assert status == 2 and message in errors


def test_a_suite_finds_its_files_beside_it_and_flags_override_it(in_process):
    Path("suites").mkdir()
    Path("suites/mine.py").write_text("def score(X, y):\n    return X.mean(0)\n")
    Path("suites/s.toml").write_text(
        "sizes = [9]\nselectors = [{ name = 'mine.py:score', label = 'M', permutations = 0 }, "
        "'hub', 'variance']\n"
        "[[datasets]]\nname = 'd'\ndata = '../data'\n"
    )
    assert "30 fits to do, 0 already stored" in in_process(f"run suites/s.toml {QUICK} --dry-run")[1]
    assert not Path("out").exists()
    status, output, _ = in_process(f"run suites/s.toml --sizes 5 {QUICK}")
    assert status == 0 and "the option network" in output
    results = featstab.load_results("out")
    assert set(results.stability["k"]) == {5}
    assert results.fits.groupby("selector")["status"].agg(set).to_dict() == {
        "M": {"ok"},
        "hub": {"skipped"},
        "variance": {"ok"},
    }
    assert "0 fits to do, 30 already stored" in in_process(f"run suites/s.toml {QUICK} --dry-run")[1]


def test_compare_gives_a_verdict_and_after_an_edit_refits_only_the_new_selector(in_process):
    line = f"compare mine.py:score --data data --selectors anova,variance --sizes 10 {QUICK}"
    for statistic in ("mean", "max"):
        Path("mine.py").write_text(
            f"def score(X, y):\n    return abs(X[y == 0].{statistic}(0) - X[y == 1].mean(0))\n"
        )
        status, output, _ = in_process(line)
        assert status == 0 and "Verdict on score, top 10 genes" in output
    results = featstab.load_results("out")
    assert results.fits.groupby("selector")["cached"].mean().to_dict() == {
        "anova": 1,
        "score": 0,
        "variance": 1,
    }
    assert (results.replicates["quantity"] == "random_sets").sum() == 10
    assert {"anova", "variance"} <= set(pd.read_csv("out/comparison.csv")["versus"])


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_is_all_that_is_printed_whatever_a_plug_in_or_a_worker_prints(cli, small_data, tmp_path):
    (tmp_path / "loud.py").write_text(
        "import os\nprint('imported')\n"
        "def score(X, y):\n    os.write(1, b'fitted')\n"
        "    return abs(X[y == 0].mean(0) - X[y == 1].mean(0))\n"
    )
    done = cli(f"compare loud.py:score --data data --name β --selectors anova,hub --sizes 5 {QUICK} --json")
    record, results = strict_json(done.stdout), featstab.load_results(tmp_path / "out")
    assert done.stdout.isascii() and "imported" in done.stderr
    keys = "version notices warnings out k verdict findings summary genes comparison"
    assert list(record) == keys.split() and "the option --network" in record["warnings"][0]
    assert record["verdict"] == results.manifest.verdict.sentences
    assert record["findings"] == json.loads((tmp_path / "out/manifest.json").read_bytes())["findings"]
    assert [row["confirmed"] for row in record["summary"]] == [*results.summary()["confirmed"][:2], None]
    listed = results.signatures.query("selector == 'score'")
    assert [row["feature"] for row in record["genes"]] == listed["feature"].tolist()


def test_each_command_can_be_quiet_or_print_its_record(in_process):
    keys = {
        "inspect --data golub_train": "datasets",
        f"run --data data --selectors anova --sizes 5 {QUICK} --dry-run": "fits",
        f"run --data data --selectors anova --sizes 5 {QUICK}": "out k verdict findings summary genes",
        "panel --data data --selector anova --k 5 --halves 2": "out verdict selector genes expected",
        "apply panel.json --data data": "out verdict calls performance genes",
    }
    records = []
    for line, own in keys.items():
        assert in_process(f"{line} --quiet") == (0, "", "")
        status, output, _ = in_process(f"{line} --json")
        records.append(strict_json(output))
        assert status == 0 and {"version", "notices", "warnings", *own.split()} <= records[-1].keys()
    inspected, _, run, panel, applied = records
    assert inspected["datasets"][0]["classes"] == {"ALL": 27, "AML": 11}
    assert "the option --ignore" in inspected["notices"][0]
    assert run["verdict"][0] == "Use anova." and len(panel["genes"]) == 5 and len(applied["calls"]) == 24
    assert in_process("inspect --data absent.csv --json")[:2] == (2, "")
    assert "24 samples" in in_process("inspect --data data")[1]


def test_a_panel_pools_the_cohorts_of_a_suite_or_of_several_flags(in_process, planted):
    X, y = planted(samples=20, features=60, seed=1)
    frame = pd.DataFrame(X).add_prefix("g").add_prefix("t", axis=0)
    frame.assign(label=["ab"[code] for code in y]).to_csv("other.csv")
    Path("two.toml").write_text("datasets = ['data', 'other.csv']\nresampling = 'pooled'\n")
    first, second = (
        strict_json(in_process(f"panel {cohorts} --selector anova --k 5 --halves 2 --json")[1])
        for cohorts in ("--suite two.toml", "--data data --data other.csv --resampling pooled")
    )
    assert first["samples"] == 44 and first["genes"] == second["genes"]


def test_check_passes_a_sound_selector_and_fails_a_backwards_one(in_process):
    Path("mine.py").write_text(
        "def backwards(X, y):\n    return -abs(X[y == 0].mean(0) - X[y == 1].mean(0))\n"
    )
    assert in_process("check anova")[0] == 0
    status, output, _ = in_process("check mine.py:backwards")
    assert status == 1 and "FAILED" in output


def test_inspect_and_list_print_without_writing(in_process):
    assert "24 samples" in in_process("inspect --data data")[1]
    output = in_process("list")[1]
    assert "gcnn_shap" in output and "zucknick" in output and "-1 to 1" in output
    assert [path.name for path in Path().iterdir()] == ["data"]


def test_similarity_gives_the_overlap_and_its_chance_level(in_process):
    Path("a.txt").write_text("TP53\nMYC\nEGFR\nKRAS\n")
    Path("b.txt").write_text("TP53\nMYC\nESR1\nBRCA1\n")
    status, output, _ = in_process("similarity a.txt b.txt --universe 100")
    assert status == 0 and "0.500" in output and "0.04" in output
    assert list(Path("similarity").glob("*.png"))


def test_names_and_labels_go_with_their_own_data(in_process):
    line = "inspect --data golub_train --data data/expression.csv.gz --name mine --labels data/labels.csv"
    status, output, _ = in_process(line)
    assert status == 0 and output.index("golub_train") < output.index("mine") < output.index("24 samples")


def test_a_flag_with_several_values_gives_each_to_the_data_before_it(in_process):
    line = "inspect --json --data golub_train --positive ALL --data golub_train --positive AML --name second"
    first, second = json.loads(in_process(line)[1])["datasets"]
    assert (set(first["classes"]), set(second["classes"])) == ({"ALL", "rest"}, {"AML", "rest"})


def test_a_dry_run_gives_the_notices_on_the_data(in_process):
    output = in_process(f"run --data data --selectors anova --sizes 5,500 --dry-run --json {QUICK}")[1]
    assert "data: Sizes above the dataset's 60 features are left out: 500." in json.loads(output)["notices"]


def test_a_closed_pipe_and_a_narrow_encoding_lose_no_output(tmp_path, small_data):
    line = f"run --data data --name β --selectors anova --sizes 5 {QUICK.replace('--no-report', '')}"
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "featstab", *line.split()]
    assert (
        subprocess.run(command, cwd=tmp_path, env=environment, stdout=writer, stderr=writer).returncode == 0
    )
    os.close(writer)
    assert "β" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_help_starts_with_the_common_flags_and_shows_switches_without_a_value(in_process):
    status, output, _ = in_process("run -h")
    places = [
        output.index(text)
        for text in ("--data ", "--selectors", "--out", "--json", "--batch", "--sheet", "--seed")
    ]
    assert status == 0 and places == sorted(places)
    assert "bool" not in output.lower() and "--no-report" in output
    assert "as a control for stability. Default: 3." in output


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "featstab", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "sklearn", "numba", "torch", "mlflow", "altair"}


def test_a_commands_workers_have_one_thread_and_none_of_its_data(cli, small_data, tmp_path, monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    (tmp_path / "probe.py").write_text(
        "import gc, os, threadpoolctl\n"
        "def score(X, y):\n"
        "    assert {pool['num_threads'] for pool in threadpoolctl.threadpool_info()} == {1}\n"
        "    assert os.environ['OMP_NUM_THREADS'] == '1'\n"
        "    gc.unfreeze()\n"
        "    assert not any(type(each).__name__ == 'Dataset' for each in gc.get_objects())\n"
        "    return X.std(axis=0)\n"
    )
    lean = "--halves 0 --permutations 0 --repeats 1 --resampling kfold,folds=2 --no-report --no-tracking"
    cli(f"run --data data --selectors probe.py:score --sizes 5 {lean}")
