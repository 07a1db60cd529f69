"""A real SLURM with one node, in a network namespace that has only loopback: `make test-slurm`."""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

import featstab

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""
PLUGIN = """
import os, time
from pathlib import Path

def gap(X, y):
    job = os.environ.get("SLURM_JOB_ID")
    if job:
        Path(f"busy-{job}").touch()
    while job and Path("hold").exists():
        time.sleep(0.2)
    return abs(X[y == 0].mean(0) - X[y == 1].mean(0))
"""
SUITE = """
datasets = ["data"]
selectors = ["mine.py:gap", "limma"]
sizes = [5]
permutations = 1
halves = 2
resampling = {folds = 3}

[cluster]
system = "slurm"
jobs = 2
cores = 2
memory = "4GB"
walltime = "00:30:00"
interface = "lo"
log_directory = "logs"
"""
RUN = "run suite.toml --no-report --no-tracking --out"
ONE_JOB = "slurm,jobs=1,cores=1,memory=2GB,interface=lo,log_directory=logs"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def queue():
    return output("squeue", "--noheader", "--format=%i")


@pytest.fixture(scope="module", autouse=True)
def slurm(asked_for, tmp_path_factory, start, eventually):
    assert not output("ip", "address", "show", "up"), "run this under `unshare --net`"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # SLURM looks up addresses only where an interface has another one than 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    folder = tmp_path_factory.mktemp("slurm")
    (file := folder / "slurm.conf").write_text(
        CONFIGURATION.format(folder=folder, host=socket.gethostname().partition(".")[0])
    )
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        patch.setenv("SLURM_CONF", str(file))
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files, stderr=log)
        eventually((folder / "munge.socket").exists)
        for daemon in ("slurmctld", "slurmd"):
            start(daemon, "-D", stdout=log, stderr=log)
        eventually(lambda: "idle" in output("sinfo", "--noheader", "--format=%t"), 60)
        yield
        subprocess.run(["scancel", "--user=root"])
        eventually(lambda: not queue())


@pytest.fixture
def launch(tmp_path, small_data, start):
    """A function that starts a run in the background. What it prints goes to the file `log`."""
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "suite.toml").write_text(SUITE)

    def in_background(*arguments):
        with (tmp_path / "log").open("w") as log:
            command = [sys.executable, "-m", "featstab", *RUN.split(), *arguments]
            return start(*command, cwd=tmp_path, stdout=log, stderr=log)

    return in_background


def test_a_run_outlives_the_walltime_of_all_its_jobs(tmp_path, launch, cli, eventually, assert_same_tables):
    def busy():
        return {file.name.removeprefix("busy-") for file in tmp_path.glob("busy-*")}

    (tmp_path / "hold").touch()
    run = launch("remote")
    eventually(busy)
    first = set(queue())
    assert len(first) == 2
    for job in first:
        subprocess.run(["scontrol", "update", f"JobId={job}", "TimeLimit=1"], check=True)
    eventually(lambda: busy() - first)
    (tmp_path / "hold").unlink()
    status, said = run.wait(240), (tmp_path / "log").read_text()
    assert status == 0 and "Traceback" not in said, said
    assert "Fitting: " in said
    assert sum("DUE TO TIME LIMIT" in log.read_text() for log in tmp_path.glob("logs/*/*.err")) == 2
    eventually(lambda: not queue())
    commands = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
    assert not [command for command in commands if str(tmp_path) in command]
    assert [folder.stat().st_mode & 0o777 for folder in tmp_path.glob("logs/*")] == [0o700]
    cli(RUN, "local", "--cluster", "none")
    remote, local = (featstab.load_results(tmp_path / name) for name in ("remote", "local"))
    assert_same_tables(remote, local)
    assert remote.manifest.results_id == local.manifest.results_id


def test_a_run_says_that_it_waits_and_takes_its_jobs_with_it(tmp_path, launch, eventually):
    run = launch("out", "--cluster", f"{ONE_JOB},queue=closed")
    (job,) = eventually(queue)
    eventually(lambda: f"The run waits for 1 job ({job})" in (tmp_path / "log").read_text())
    run.send_signal(signal.SIGTERM)
    run.wait(60)
    assert "Traceback" not in (tmp_path / "log").read_text()
    eventually(lambda: not queue(), 10)


def test_a_run_ends_if_its_jobs_are_cancelled_in_the_queue(tmp_path, launch, eventually):
    run = launch("out", "--cluster", f"{ONE_JOB},queue=closed")
    eventually(lambda: "Submitted to SLURM" in (tmp_path / "log").read_text())
    subprocess.run(["scancel", *queue()], check=True)
    assert run.wait(120) == 2
    assert "cancelled before they started" in " ".join((tmp_path / "log").read_text().split())


def test_a_job_that_is_cancelled_in_the_queue_is_replaced_once_another_has_worked(
    tmp_path, launch, eventually
):
    def waiting():
        return set(output("squeue", "--noheader", "--format=%i", "--states=PENDING"))

    (tmp_path / "hold").touch()
    # The node has room for one such job.
    run = launch("out", "--cluster", "slurm,jobs=2,cores=5,memory=4GB,interface=lo,log_directory=logs")
    eventually(lambda: list(tmp_path.glob("busy-*")))
    (cancelled,) = waiting()
    subprocess.run(["scancel", cancelled], check=True)
    eventually(lambda: waiting() - {cancelled})
    (tmp_path / "hold").unlink()
    assert run.wait(240) == 0


def test_what_slurm_refuses_is_bad_input(launch, cli):
    said = cli(RUN, "out", "--cluster", f"{ONE_JOB},queue=nowhere", status=2).stderr
    assert "invalid partition specified: nowhere" in said


def test_jobs_that_cannot_start_end_the_run_with_their_log(tmp_path, small_data, monkeypatch):
    monkeypatch.setattr("featstab.benchmark.execution.batch.STARTING_SECONDS", 2)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(featstab.InputError, match=r"none reached.*/missing/python: No such file"):
        featstab.run(small_data, "limma", sizes=[5], cluster=f"{ONE_JOB},python=/missing/python")
