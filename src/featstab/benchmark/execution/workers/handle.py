"""A child process that runs one task at a time, so that a crash or a hang costs that task alone."""

import threading

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers.guard import describe_exit
from featstab.benchmark.execution.workers.launch import LOST, Child, launch
from featstab.benchmark.execution.workers.sharing import shared_file


class Worker:
    """Starts its process on first use, and again after losing it. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._sent_keys: set[str] = set()
        self._synchronised = self._needs_preload = self._closed = False
        self._lock = threading.Lock()

    def run(self, payload: Payload, task: bytes, timeout: float | None) -> Reply:
        """Run a pickled task. A dead or overdue process gives a reply that says so."""
        try:
            child = self._ready()
            if payload.key not in self._sent_keys:
                if (shared := shared_file(payload)) is None:
                    child.ask("receive", payload)
                else:
                    child.hand_over("receive_shared", shared)
                self._sent_keys.add(payload.key)
            reply, state = child.ask("run", payload.key, task, timeout=timeout)
        except TimeoutError:
            self._stop()
            return Reply(lost=f"timed out after {timeout:g} s")
        except LOST:
            return Reply(lost=describe_exit(self._stop(grace=2)))
        self._needs_preload = state == "preload"
        if state == "unusable":
            self._stop()
        return reply

    def _ready(self) -> Child:
        if (child := self._child) is not None and (self._synchronised or child.synchronise()):
            if self._needs_preload:
                self._needs_preload = False
                child.ask("preload")
        else:
            self._stop()
            with self._lock:
                if self._closed:
                    raise EOFError
                child = self._child = launch()
            self._sent_keys, self._needs_preload = set(), False
            child.synchronise(is_new=True)
        self._synchronised = True
        return child

    def release(self) -> bool:
        """Drop this run's data, and say whether the process can serve another. If not, it is ended."""
        self._sent_keys, self._synchronised, self._needs_preload = set(), False, False
        try:
            if self._child is not None and self._child.ask("release"):
                return True
        except LOST:
            pass
        self.close()
        return False

    def _stop(self, grace: float = 0) -> int | None:
        with self._lock:
            child, self._child = self._child, None
        return None if child is None else child.end(grace)

    def close(self) -> None:
        """End the process now, from any thread."""
        self._closed = True
        self._stop()
