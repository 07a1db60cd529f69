"""The option `cluster`, against a stand-in for `sbatch`. tests/services has the tests on a real SLURM."""

import os
from pathlib import Path

import pytest

import featstab

pytest.importorskip("dask_jobqueue")

SBATCH = '#!/bin/sh\ncp "$1" script\necho "sbatch: error: Invalid account" >&2\nexit 1\n'
SUITE = """
datasets = ["data"]
selectors = ["variance"]
sizes = [5]
halves = 0
permutations = 0
resampling = {folds = 2}

[cluster]
system = "slurm"
cores = 6
walltime = "01:00:00"
job_script_prologue = "module load python"
log_directory = "logs"
scheduler_options = {host = "127.0.0.1"}
"""


@pytest.fixture(autouse=True)
def suite(tmp_path, small_data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("suite.toml").write_text(SUITE)
    Path("sbatch").write_text(SBATCH)
    Path("sbatch").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_a_job_asks_for_what_the_suite_says_and_its_refusal_is_bad_input():
    with pytest.raises(featstab.InputError, match="cannot submit its jobs: sbatch: error: Invalid account"):
        featstab.run_suite("suite.toml")
    script = Path("script").read_text()
    for part in ("--cpus-per-task=6", "-t 01:00:00", "\nmodule load python\n", "--nthreads 6", " tls://"):
        assert part in script


def test_a_job_gets_no_more_workers_than_its_memory_holds(capsys):
    Path("suite.toml").write_text(SUITE + 'memory = "400MB"')
    with pytest.raises(featstab.InputError, match="Invalid account"):
        featstab.run_suite("suite.toml")
    assert "--cpus-per-task=1\n#SBATCH --mem=382M" in Path("script").read_text()
    assert "Using 1 of the 6 workers" in capsys.readouterr().err


def test_none_runs_the_suite_here_and_the_cluster_is_not_in_the_results():
    results = featstab.run_suite("suite.toml", cluster="none", progress=False)
    assert "cluster" not in results.manifest.suite and not Path("script").exists()


@pytest.mark.parametrize(
    "cluster, message",
    [
        ("slurn", "it should be 'slurm'"),
        ("slurm,cores=0", r"cluster \(cores\)"),
        ("slurm,memory=32", "give it a unit"),
        ("slurm,log_directory=logs,partition=short", "unexpected keyword argument 'partition'"),
    ],
)
def test_a_wrong_setting_is_named(cluster, message):
    with pytest.raises(featstab.InputError, match=message):
        featstab.run_suite("suite.toml", cluster=cluster)
