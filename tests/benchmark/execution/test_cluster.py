"""A real scheduler and two worker processes on loopback, in folders that hold none of the user's files."""

import json
import os
import queue
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import featstab

distributed = pytest.importorskip("distributed")

# The first fit of `gap` hangs, on whichever node the scheduler gives it to.
PLUGIN = """
import contextlib, ctypes, os, time

def gap(X, y):
    with contextlib.suppress(FileExistsError), open({marker!r}, "x") as file:
        print(os.getpid(), file=file, flush=True)
        time.sleep(600)
    return abs(X[y == 0].mean(0) - X[y == 1].mean(0))

def segfaults(X, y):
    if len(y) == 24:
        ctypes.string_at(0)
    return X.mean(0)
"""
RUN = "run --data data --sizes 5 --resampling kfold,folds=4 --permutations 2 --repeats 2"
RUN += " --no-report --no-tracking"


def wait_for(file):
    deadline = time.monotonic() + 120
    while not (file.exists() and file.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return file.read_text()


@pytest.fixture
def cluster(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("node") for _ in range(3)]
    file = folders[0] / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *loopback, "--scheduler-file", file],
            cwd=folder,
            stderr=subprocess.DEVNULL,
        )
        for folder, role in zip(folders, (["scheduler", "--port", "0"], worker, worker), strict=True)
    ]
    try:
        address = json.loads(wait_for(file))["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_tables(
    tmp_path, small_data, cli, cluster, assert_same_tables
):
    address, nodes = cluster
    marker = tmp_path / "busy"
    (tmp_path / "mine.py").write_text(PLUGIN.format(marker=str(marker)))
    line = f"{RUN} --selectors mine.py:gap,mine.py:segfaults,random --out"
    with ThreadPoolExecutor(1) as background:
        running = background.submit(cli, line, "remote", "--scheduler", address, status=1, timeout=240)
        child = psutil.Process(int(wait_for(marker)))
        [victim] = [node for node in nodes if psutil.Process(node.pid) in child.parents()]
        victim.kill()
        running.result()
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    cli(line, "local", status=1)
    assert_same_tables(*(featstab.load_results(tmp_path / name) for name in ("remote", "local")))


def test_a_client_is_waited_for_while_it_has_no_workers_and_stays_open(
    small_data, assert_same_tables, monkeypatch
):
    said = queue.Queue()
    monkeypatch.setattr("featstab.benchmark.execution.cluster.FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr("featstab.benchmark.execution.progress.Reporter.say", lambda _, text: said.put(text))
    options = {"sizes": [5], "permutations": 0, "resampling": {"folds": 3}}
    local = {"n_workers": 0, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**local) as nodes, distributed.Client(nodes) as client:
        with ThreadPoolExecutor(1) as background:
            running = background.submit(featstab.run, small_data, "variance", scheduler=client, **options)
            try:
                while not said.get(timeout=60).startswith("The cluster has had no workers for"):
                    pass
            finally:
                nodes.scale(1)
            remote = running.result()
        assert client.submit(os.getpid).result() != os.getpid()
    assert_same_tables(remote, featstab.run(small_data, "variance", jobs=1, **options))


def test_a_scheduler_that_is_down_is_bad_input(small_data, monkeypatch):
    monkeypatch.setattr("featstab.benchmark.execution.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as ours, pytest.raises(featstab.InputError, match="no Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        featstab.run(small_data, "variance", sizes=[5], scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
