"""Interruptions and faulty selectors, with real processes."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import featstab

RUN = "run --data data --sizes 5,all --resampling kfold,folds=3 --permutations 1 --repeats 1"
RUN += " --halves 0 --no-report --no-tracking"
PLUGINS = """
import ctypes, os, subprocess, sys
from pathlib import Path

def gap(X, y):
    return abs(X[y == 0].mean(0) - X[y == 1].mean(0))

def hang():
    ctypes.PyDLL(None).sleep(600)  # native code that keeps the interpreter lock

def stalls(X, y):
    if len(y) == 24 and Path("trouble").exists():
        subprocess.Popen(["sleep", "600"])
        Path("stalled").touch()
        hang()
    return gap(X, y)

def raises(X, y):
    if Path("trouble").exists():
        raise RuntimeError("no luck")
    return gap(X, y)

def segfaults_once(X, y):
    if Path("trouble").exists() and not Path("crashed").exists() and len(y) < 24:
        Path("crashed").touch()
        if os.fork() == 0:
            hang()  # keeps the worker's pipe open
        ctypes.string_at(0)
    return gap(X, y)

def exits(X, y):
    if Path("trouble").exists():
        sys.exit(3)
    return gap(X, y)

def always_quits(X, y):
    os._exit(4)
"""


@pytest.fixture
def trouble(tmp_path, small_data):
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "trouble").touch()
    return tmp_path / "trouble"


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_a_signal_leaves_no_worker_and_the_resumed_run_is_the_same(
    tmp_path, trouble, cli, sent, assert_same_tables
):
    line = f"{RUN} --jobs 2 --selectors mine.py:stalls,random --out"
    command = [sys.executable, "-m", "featstab", *line.split(), "out"]
    with subprocess.Popen(
        command, cwd=tmp_path, start_new_session=True, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_for(lambda: (tmp_path / "stalled").exists() and any(tmp_path.rglob("*.bin")))
            if sent == signal.SIGINT:
                assert "in use by another" in cli(line, "out", status=2).stderr
            children = psutil.Process(run.pid).children(recursive=True)
            # A terminal sends Ctrl-C to the whole group; a job scheduler may signal the parent alone.
            (os.killpg if sent == signal.SIGINT else os.kill)(run.pid, sent)
            assert run.wait(30) == (-sent if sent == signal.SIGKILL else 128 + sent)
            assert len(children) >= 2
            wait_for(lambda: not any(map(alive, children)), seconds=10)
            said = run.stderr.read()
            assert "Traceback" not in said and ("finished fits are kept" in said) == (sent != signal.SIGKILL)
        finally:
            run.kill()
    trouble.unlink()
    cli(line, "out")
    cli(line, "undisturbed")
    resumed = featstab.load_results(tmp_path / "out")
    assert resumed.fits["cached"].any() and not resumed.fits["cached"].all()
    assert_same_tables(resumed, featstab.load_results(tmp_path / "undisturbed"))


def test_a_faulty_selector_fails_alone_and_is_retried(tmp_path, trouble, cli):
    faulty = {
        "raises": "no luck (mine.py, line",
        "exits": "SystemExit",
        "segfaults_once": "SIGSEGV",
        "stalls": "timed out",
    }
    line = f"{RUN} --permutations 0 --timeout 8 --out out --selectors variance," + ",".join(
        f"mine.py:{n}" for n in faulty
    )
    assert "no luck" in cli(line, status=1).stdout
    results = featstab.load_results(tmp_path / "out")
    reasons = results.fits.query("status == 'failed'").groupby("selector")["reason"].first()
    assert set(reasons.index) == set(faulty) and all(text in reasons[name] for name, text in faulty.items())
    # One lost resample leaves no stability; a lost whole-data fit leaves no signature.
    assert (
        set(results.stability["selector"]) == set(results.performance["selector"]) == {"variance", "stalls"}
    )
    assert set(results.signatures["selector"]) == {"variance", "segfaults_once"}

    trouble.unlink()
    cli(line)
    again = featstab.load_results(tmp_path / "out").fits
    assert (~again["cached"]).tolist() == (results.fits["status"] == "failed").tolist()


def test_a_selector_that_only_ever_crashes_is_given_up(tmp_path, trouble, cli):
    cli(f"{RUN} --jobs 1 --out out --selectors mine.py:always_quits", status=1)
    reasons = featstab.load_results(tmp_path / "out").fits["reason"]
    assert reasons.str.contains("quit with status 4").all() and reasons.str.startswith("not tried").any()


def test_a_selector_that_raises_the_same_error_three_times_is_stopped(small_data):
    def broken(X, y):
        raise RuntimeError("no luck")

    with pytest.warns(UserWarning, match="no luck"):
        reasons = featstab.run(small_data, broken, sizes=5, jobs=1).fits["reason"]
    assert reasons.str.contains("no luck").all() and 3 <= (~reasons.str.startswith("not tried")).sum() <= 5


def test_a_failed_control_fit_leaves_the_null_empty(small_data):
    def needs_signal(X, y):
        gap = abs(X[y == 0].mean(0) - X[y == 1].mean(0))
        assert np.sort(gap)[-10:].mean() > 1.6
        return gap

    with pytest.warns(UserWarning, match="fits failed"):
        results = featstab.run(small_data, needs_signal, sizes=[5], halves=0, jobs=1)
    assert results.stability["value"].notna().all()
    assert results.stability[["null", "excess"]].isna().all(axis=None)


def test_a_write_that_does_not_fit_gives_a_message_and_loses_nothing(tmp_path, small_data, cli):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    line = f"{RUN} --selectors random --out out"
    assert "stays valid" in cli(line, status=1, preexec_fn=limit_files).stderr
    with pytest.raises(featstab.InputError, match="no finished"):
        featstab.load_results(tmp_path / "out")
    cli(line)
    assert featstab.load_results(tmp_path / "out").fits["cached"].all()


def test_an_r_function_that_quits_fails_alone(tmp_path, small_data, cli):
    if (reason := featstab.get_selector("r_limma").unavailable()) and not os.environ.get(
        "FEATSTAB_REQUIRE_R"
    ):
        pytest.skip(reason)
    (tmp_path / "mine.R").write_text(
        'score <- function(X, y) if (nrow(X) == 24) quit("no") else apply(X, 2, sd)\n'
    )
    cli(f"{RUN} --permutations 0 --out out --selectors variance,mine.R:score", status=1)
    results = featstab.load_results(tmp_path / "out")
    assert results.fits.query("status == 'failed'")[["selector", "run"]].to_numpy().tolist() == [
        ["score", "whole"]
    ]
    assert results.stability.query("measure == 'nogueira' and k == 5")["value"].notna().sum() == 2
