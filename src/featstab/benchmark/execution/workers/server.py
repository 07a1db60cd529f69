"""The loop inside a worker process. Each message names a method of `Server` and gives its arguments."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import sys
from dataclasses import replace
from importlib import import_module
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from featstab.benchmark.execution.task import Payload, Reply, attempt, describe_error
from featstab.benchmark.execution.workers import isolation, preload, sharing
from featstab.benchmark.execution.workers.surroundings import Surroundings, code_changed_since
from featstab.support.compiling import COMPILING, on_compilation

#: A process that no run uses gives its memory back after this long.
IDLE_SECONDS = 300

#: After a task, a worker is "ready" for the next, should first "preload", or is "unusable".
State = Literal["ready", "preload", "unusable"]


class Server:
    """Runs tasks or, in the template process, only forks copies of itself that run them."""

    def __init__(
        self, connection: Connection, surroundings: Surroundings, started: float, forks: bool
    ) -> None:
        self._connection, self._surroundings, self._started = connection, surroundings, started
        self._forks = forks
        self._payloads: dict[str, Payload] = {}
        self._memo: dict[Any, Any] = {}
        self._copies: dict[int, Any] = {}
        self._steps: list[bytes] = []
        #: The packages that featstab's own code loaded, and whether a user's code has loaded any other.
        self._own_packages: set[str] = set()
        self._has_users_packages = False

    def serve(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while self._connection.poll(IDLE_SECONDS) or self._in_use():
                if self._connection.poll():
                    name, *arguments = self._connection.recv()
                    self._connection.send(getattr(self, name)(*arguments))

    def _in_use(self) -> bool:
        return bool(self._payloads) or any(copy.is_alive() for copy in self._copies.values())

    def load(self, modules: list[str]) -> None:
        """Import these now, so that no task's timeout pays for them, and every copy has them."""
        if self._own_packages and all(name in sys.modules for name in modules):
            return
        gc.disable()
        for name in modules:
            with contextlib.suppress(ImportError):
                import_module(name)
        if "numba" in sys.modules:
            # Most of what the first call of a compiled kernel takes.
            import_module("numba.core.registry").cpu_target.target_context.refresh()
        # scikit-learn looks for its own plug-ins in its first check of an array, as every copy would again.
        validate_data(BaseEstimator(), np.zeros((1, 1)))
        gc.freeze()
        gc.enable()
        self._own_packages |= isolation.packages()

    def synchronise(self, surroundings: Surroundings, is_new: bool) -> bool:
        """Take on the parent's surroundings. Returns False if only a new process could match them."""
        if not is_new and (
            not surroundings.can_follow(self._surroundings) or code_changed_since(self._started)
        ):
            return False
        surroundings.enter(self._surroundings)
        self._surroundings = surroundings
        return True

    def fork(self) -> int:
        """Make a copy that serves the connection whose handle follows this message, and give its ID."""
        theirs = Connection(reduction.recv_handle(self._connection))

        def serve_instead() -> None:
            os.setpgid(0, 0)
            self._connection.close()
            self._connection, self._copies = theirs, {}
            self.serve()

        copy: Any = multiprocessing.get_context("fork").Process(target=serve_instead)
        copy.start()
        theirs.close()
        self._copies[copy.pid] = copy
        return copy.pid

    def reap(self, pid: int) -> int | None:
        """Collect the exit status of a copy that has ended."""
        copy = self._copies.pop(pid)
        copy.join()
        return copy.exitcode

    def receive(self, payload: Payload) -> None:
        """Keep a dataset for the tasks that follow."""
        self._payloads[payload.key] = replace(payload, memo=self._memo)

    def receive_shared(self) -> None:
        """Do the same with the dataset in the file whose handle follows this message."""
        self.receive(sharing.mapped(reduction.recv_handle(self._connection)))

    def run(self, key: str, pickled: bytes) -> tuple[Reply, State]:
        """Run a pickled task on the dataset with this key. A user's code runs in a copy if possible."""
        try:
            task = pickle.loads(pickled)
        except Exception as error:
            return Reply(lost=describe_error(error)), "ready"

        def work() -> Reply:
            try:
                return attempt(task, self._payloads[key])
            finally:
                sys.stdout.flush()

        if task.isolated and self._forks and isolation.can_fork():
            reply, self._steps = isolation.in_a_copy(work, self._connection)
            if reply.lost:
                return reply, "unusable"
            return reply, "preload" if self._steps else "ready"
        loaded = len(sys.modules)
        with on_compilation(lambda: self._connection.send(COMPILING)):
            reply = work()
        if task.isolated:
            # Code that came by value goes with the task. A package that it loaded may remember the samples.
            gc.collect()
            return reply, "unusable" if self._check_for_users_packages() else "ready"
        if len(sys.modules) > loaded and not self._has_users_packages:
            self._own_packages |= isolation.packages()
        return reply, "ready"

    def preload(self) -> None:
        """Load and compile what the last copy had to."""
        preload.repeat(self._steps)
        gc.freeze()
        self._check_for_users_packages()

    def _check_for_users_packages(self) -> bool:
        # Any code in R can keep things there, whoever started it.
        self._has_users_packages = bool(isolation.packages() - (self._own_packages - {"rpy2"}))
        return self._has_users_packages

    def release(self) -> bool:
        """Forget the data, and say whether another run may have this process."""
        self._payloads.clear()
        self._memo.clear()
        return not self._has_users_packages and not isolation.uses_gpu()
