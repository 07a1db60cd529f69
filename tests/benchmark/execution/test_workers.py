"""Workers keep fits apart, and serve the next run only if they are as good as new."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace

import cloudpickle
import numpy as np
import psutil
import pytest

from featstab.benchmark.execution.pool import LocalPool, Order
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers import guard, launch, sharing
from featstab.benchmark.execution.workers.handle import Worker
from featstab.support.compiling import on_compilation

PAYLOAD = Payload("data", X=None, features=None, gaps=None)
PACKAGE = "VERSION = {}\nseen = []\ndef count():\n    seen.append(1)\n    return len(seen)\n"


def task(expression, isolated=False):
    @dataclass
    class Evaluate:
        isolated: bool

        def run(self, payload: Payload):
            def use(name):
                return __import__("importlib").import_module(name)

            names = {"os": os, "sys": sys, "use": use, "payload": payload}
            return Reply({"value": pickle.dumps(eval(expression, names))})

    return cloudpickle.dumps(Evaluate(isolated))


def value(reply):
    assert reply.lost is None, reply.lost
    return pickle.loads(reply.entries["value"])


def one_run(*expressions, isolated=False):
    pool = LocalPool(1, limit=1)
    try:
        order = Order(None, PAYLOAD, None, timeout=60)
        return [value(pool.submit(order, task(text, isolated)).result()) for text in expressions]
    finally:
        pool.close()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder of installed packages."""
    folder = tmp_path_factory.mktemp("environment") / "site-packages"
    folder.mkdir()
    (folder / "remembering.py").write_text(PACKAGE.format(1))
    (folder / "compiled.py").write_text("import numba\n@numba.njit\ndef twice(x):\n    return 2 * x\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.mark.parametrize("forks", [True, False])
def test_an_installed_package_remembers_nothing_from_fit_to_fit(site, monkeypatch, forks):
    if forks and not launch.FORKS:
        pytest.skip("this system does not fork")
    monkeypatch.setattr(launch, "FORKS", forks)
    worker = Worker()
    try:
        counts = [value(worker.run(PAYLOAD, task("use('remembering').count()", True), 60)) for _ in range(2)]
    finally:
        worker.close()
    assert counts == [1, 1]


@pytest.mark.skipif(not launch.FORKS, reason="this system does not fork")
def test_later_fits_find_the_imports_and_the_machine_code_ready(site):
    probe = "('compiled' in sys.modules, len(use('compiled').twice.signatures), use('compiled').twice(2))"
    first, _, third = one_run(probe, probe, probe, isolated=True)
    assert (first, third) == ((False, 0, 4), (True, 1, 4))


def test_the_next_run_has_the_same_worker_in_the_new_surroundings(site, monkeypatch, tmp_path):
    probe = "os.getpid(), os.environ.get('MY_SETTING'), os.getcwd()"
    [(pid, unset, _)] = one_run(probe)
    monkeypatch.setenv("MY_SETTING", "on")
    monkeypatch.chdir(tmp_path)
    assert unset is None and one_run(probe) == [(pid, "on", str(tmp_path))]
    monkeypatch.delenv("MY_SETTING")
    assert one_run(probe) == [(pid, None, str(tmp_path))]
    monkeypatch.setenv("NUMBA_OPT", "1")
    assert one_run("int(use('numba').config.OPT)") == [1]


@pytest.mark.parametrize("isolated", [True, False])
def test_the_next_run_sees_an_edit(site, isolated):
    for version in (1, 200):
        (site / "edited.py").write_text(PACKAGE.format(version))
        assert one_run(*["use('edited').VERSION"] * 2, isolated=isolated) == [version] * 2


def test_a_resting_worker_that_died_is_replaced(site):
    [pid] = one_run("os.getpid()")
    psutil.Process(pid).kill()
    assert one_run("os.getpid()") != [pid]


def test_resting_workers_do_not_outlive_a_script_or_hold_it_up(tmp_path):
    script = "import featstab, psutil\n"
    script += "featstab.run(featstab.simulate(12, 20), 'variance', sizes=[3], permutations=0, jobs=1)\n"
    script += "print(*(child.pid for child in psutil.Process().children(recursive=True)))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=120)
    pids = [int(pid) for pid in done.stdout.split()]
    assert done.returncode == 0 and len(pids) >= 2
    for process in psutil.wait_procs([p for p in psutil.process_iter() if p.pid in pids], timeout=1)[1]:
        assert process.status() == psutil.STATUS_ZOMBIE


def test_on_windows_the_parent_itself_is_watched(monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(guard, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(guard, "os", SimpleNamespace(getpid=os.getpid, _exit=lambda status: ended.set()))
    monkeypatch.setattr(guard, "kill_descendants", lambda pid: None)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        guard.guard(None, parent.pid)
        assert not ended.wait(0.3)
        parent.kill()
    assert ended.wait(10)


REFUSED_AS_THE_TEMPLATE_STARTS = """
import os, sys, time
from featstab.cli.app import main

os.register_at_fork(after_in_child=lambda: time.sleep(3))
sys.argv = ["featstab", "run", "--data", "golub_train", "--resampling", "bootstrap,repeats=20000"]
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_command_that_is_refused_while_its_workers_start_still_ends(tmp_path):
    command = [sys.executable, "-c", REFUSED_AS_THE_TEMPLATE_STARTS]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2
    assert ended.stderr.startswith("featstab: ") and "SystemExit" not in ended.stderr


IN_A_POOL = """
import multiprocessing, featstab

def summary(seed):
    data = featstab.simulate(12, 20, seed=seed)
    results = featstab.run(data, "anova", sizes=[3], permutations=0, halves=0, jobs=1, progress=False)
    return results.summary().to_csv(), multiprocessing.current_process().daemon

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        assert pool.map(summary, [0, 1]) == [(summary(seed)[0], True) for seed in (0, 1)]
"""


def test_a_run_works_inside_a_multiprocessing_pool(tmp_path):
    (tmp_path / "script.py").write_text(IN_A_POOL)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr


def test_workers_share_a_large_matrix_and_a_write_reaches_nobody_else(monkeypatch):
    if not hasattr(os, "memfd_create"):
        pytest.skip("this system has no files in memory")
    monkeypatch.setattr(sharing, "FEWEST_CELLS", 6)
    payload = Payload("large", np.arange(6.0).reshape(2, 3), features=None, gaps=None)
    mapped = "'memfd:featstab' in open('/proc/self/maps').read()"
    expression = f"({mapped}, payload.X.sum(), payload.X.fill(0))"
    for _ in range(2):
        with closing(Worker()) as worker:
            assert value(worker.run(payload, task(expression), 60)) == (True, 15, None)
    assert payload.X.sum() == 15
    handle = sharing.shared_file(payload)
    del payload
    with pytest.raises(OSError):
        os.fstat(handle)


def test_a_worker_tells_its_parent_when_it_compiles(tmp_path):
    (tmp_path / "mine.py").write_text("def twice(x):\n    return 2 * x\n")
    function = f"use('runpy').run_path({str(tmp_path / 'mine.py')!r})['twice']"
    heard = []
    with on_compilation(lambda: heard.append(1)):
        assert one_run(f"use('featstab.support.kernels').kernel()({function})(4)", "1") == [8, 1]
    assert heard == [1]
