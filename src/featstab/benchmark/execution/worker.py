"""A child process that runs one task at a time, so that a crash or a hang costs that task alone."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import time
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import psutil

from featstab.benchmark.execution.task import Payload, Reply, describe_error

# One thread each: the workers fill the cores, and sums come out the same however many there are.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}


def _guard(connection: Connection, parent: int) -> None:
    """See to it that this process and all that it starts end with the parent, and with each other."""
    worker = psutil.Process()

    def wait_for_a_death() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE and worker.ppid() == parent:
                time.sleep(0.2)

    if sys.platform == "win32":
        threading.Thread(target=lambda: (wait_for_a_death(), os._exit(1)), daemon=True).start()
        return
    os.setsid()
    # A process rather than a thread, which native code could starve by keeping the interpreter lock.
    if os.fork() == 0:
        try:
            connection.close()
            wait_for_a_death()
        finally:
            os.killpg(0, signal.SIGKILL)


def _serve(connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _guard(connection, parent)
    # Loaded now, so that it does not count towards the first task's timeout.
    import_module("featstab.selectors.base")

    with contextlib.suppress(EOFError, ConnectionError):
        _answer(connection)


def _answer(connection: Connection) -> None:
    payloads = {}
    while True:
        message = connection.recv()
        if isinstance(message, Payload):
            payloads[message.key] = message
            connection.send(None)
            continue
        key, task = message
        try:
            reply = pickle.loads(task).run(payloads[key])
        except Exception as error:
            reply = Reply(lost=describe_error(error))
        sys.stdout.flush()
        connection.send(reply)


class Worker:
    """Starts its process on first use, and again after losing it. Use it from one thread."""

    def __init__(self) -> None:
        self._process: Any = None
        self._holds: set[str] = set()
        self._closed = False
        self._lock = threading.Lock()

    def _start(self) -> None:
        from joblib.externals.loky.backend.context import get_context

        context = get_context("loky")
        with self._lock:
            if self._closed:
                raise EOFError
            self._connection, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, os.getpid()), env=ONE_THREAD)
            process.start()
            theirs.close()
            self._process, self._holds = process, set()

    def run(self, payload: Payload, task: bytes, timeout: float | None) -> Reply:
        """Run a pickled task. A dead or overdue process gives a reply that says so."""
        try:
            if self._process is None:
                self._start()
            if payload.key not in self._holds:
                self._connection.send(payload)
                self._connection.recv()
                self._holds.add(payload.key)
            self._connection.send((payload.key, task))
            if self._connection.poll(timeout):
                return self._connection.recv()
            self._stop()
            return Reply(lost=f"timed out after {timeout:g} s")
        except (EOFError, OSError):
            return Reply(lost=_describe_exit(self._stop(grace=2)))

    def _stop(self, grace: float = 0) -> int | None:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return None
        process.join(grace)
        if process.exitcode is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                root = psutil.Process(process.pid)
                for member in [root, *root.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
            process.join()
        return process.exitcode

    def close(self) -> None:
        """End the process now, from any thread."""
        self._closed = True
        self._stop()


def _describe_exit(status: int | None) -> str:
    if status is None or status >= 0:
        return f"the worker process quit with status {status}"
    name = signal.Signals(-status).name
    return f"the worker process crashed ({name})" + (", perhaps out of memory" if name == "SIGKILL" else "")
