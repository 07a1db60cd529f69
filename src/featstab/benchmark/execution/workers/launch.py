"""Start worker processes. Where the system can fork, one template loads the libraries for all of them."""

import contextlib
import gc
import multiprocessing.util
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from multiprocessing import Pipe, reduction
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from featstab.benchmark.execution.workers.allocator import keep_freed_memory
from featstab.benchmark.execution.workers.guard import guard, kill_descendants
from featstab.benchmark.execution.workers.surroundings import SETTINGS, Surroundings
from featstab.support.compiling import COMPILING, announce_compilation
from featstab.support.imports import collection_paused
from featstab.support.streams import print_safely

#: macOS has `fork` too, but its system libraries crash after it.
FORKS = sys.platform == "linux"
#: Workers load those modules below these that this process has loaded, since tasks will need them.
NEEDED = ("featstab.selectors.", "featstab.stats.prediction", "featstab.benchmark.execution.scoring")
LOST = (EOFError, OSError)


def _main(connection: Any, parent: int, surroundings: Surroundings, forks: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print_safely()
    keep_freed_memory()
    started = time.time()
    guard(connection, parent)
    gc.disable()  # Until `load` has ended.
    # Imported after the guard has forked, which keeps the guard small.
    module = import_module("featstab.benchmark.execution.workers.server")
    server = module.Server(connection, surroundings, started, forks)
    server.load(["featstab.benchmark.execution.fitting", "featstab.selectors.base"])
    server.serve()


class Child:
    """A process with a `Server` in it. `reap` gives its exit status once it has ended."""

    def __init__(self, pid: int, connection: Any, reap: Callable[[], int | None]) -> None:
        self._process, self._connection, self._reap = psutil.Process(pid), connection, reap

    def ask(self, *message: Any, timeout: float | None = None) -> Any:
        """Call a method of the server. Raises one of `LOST`, which is `TimeoutError` if time ran out."""
        self._connection.send(message)
        return self._answer(timeout)

    def _answer(self, timeout: float | None = None) -> Any:
        deadline = time.monotonic() + (timeout or float("inf"))
        while True:
            # What the process started may keep the pipe open after its death.
            while not self._connection.poll(min(0.5, max(0, deadline - time.monotonic()))):
                if time.monotonic() >= deadline:
                    raise TimeoutError
                if not self._is_alive() and not self._connection.poll():
                    raise EOFError
            if (answer := self._connection.recv()) != COMPILING:
                return answer
            announce_compilation()

    def hand_over(self, method: str, handle: int) -> Any:
        """Call a method of the server that takes an open file or connection, and give its answer."""
        self._connection.send((method,))
        reduction.send_handle(self._connection, handle, self._process.pid)
        return self._answer()

    def synchronise(self, is_new: bool = False) -> bool:
        """Give it this process's surroundings and imports. Returns False if it must be replaced."""
        try:
            if not self.ask("synchronise", Surroundings.current(), is_new):
                return False
            self.ask("load", [name for name in list(sys.modules) if name.startswith(NEEDED)])
        except LOST:
            return False
        return True

    def fork(self) -> tuple[int, Any]:
        """Fork the process, and give the ID of the copy and the connection to it."""
        ours, theirs = Pipe()
        with theirs:
            return self.hand_over("fork", theirs.fileno()), ours

    def _is_alive(self) -> bool:
        try:
            return self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def end(self, grace: float = 0) -> int | None:
        """Give it `grace` seconds to end, kill it and all that it started, and give its exit status."""
        deadline = time.monotonic() + grace
        while self._is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)
        if self._is_alive():
            kill_descendants(self._process.pid, itself=True)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        return self._reap()


def _main_of_a_copy(unused: Any, *arguments: Any) -> None:
    """Start a worker in a fork of a process that has loaded libraries, but no data or user's code."""
    unused.close()
    os.environ.update(SETTINGS)
    threadpool_limits(1)
    _main(*arguments)


def _spawn(as_copy: bool = False) -> Child:
    ours, theirs = Pipe()
    arguments = theirs, os.getpid(), Surroundings.current(), FORKS
    process: Any
    if as_copy:
        process = multiprocessing.get_context("fork").Process(target=_main_of_a_copy, args=(ours, *arguments))
    else:
        from joblib.externals.loky.backend.context import get_context

        process = get_context("loky").Process(target=_main, args=arguments, env=SETTINGS)
    process.start()
    theirs.close()

    def reap() -> int | None:
        process.join()
        return process.exitcode

    child = Child(process.pid, ours, reap)
    # Python waits for its child processes when it exits, and an idle one would keep it waiting.
    multiprocessing.util.Finalize(child, process.terminate, exitpriority=0)
    return child


class _Template:
    """The process that workers are copied from. It runs no task, and lives while a copy of it does."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = threading.Lock()

    def start_as_copy(self) -> None:
        # A copy that is told to end as it starts would run our handler where Python ignores its exception.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            self._child = _spawn(as_copy=True)
        finally:
            signal.signal(signal.SIGTERM, handler)

    def copy(self) -> Child:
        with self._lock:
            if self._child is None or not self._child.synchronise():
                self._child = _spawn()
                self._child.synchronise(is_new=True)
            template = self._child
            pid, connection = template.fork()

        def reap() -> int | None:
            with self._lock, contextlib.suppress(*LOST):
                return template.ask("reap", pid)
            return None

        return Child(pid, connection, reap)


_template = _Template()
if FORKS:
    os.register_at_fork(after_in_child=_template.__init__)  # type: ignore[misc]


def load_for_all(*modules: str) -> None:
    """Import these modules once, for this process and for its workers, which start as copies of it.

    A process that has loaded numpy before may hold data and a user's code, and is not copied.
    """
    is_new = "numpy" not in sys.modules
    with collection_paused():
        for name in modules:
            import_module(name)
        if is_new:
            gc.freeze()
            keep_freed_memory()
    if is_new and FORKS:
        _template.start_as_copy()


def launch() -> Child:
    """Start a worker process, or raise one of `LOST`."""
    return _template.copy() if FORKS else _spawn()
