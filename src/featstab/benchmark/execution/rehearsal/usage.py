"""The time and the memory that some work takes in a worker process."""

import pickle
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers.handle import Worker

#: Work that is only to be measured is given up after this time.
PATIENCE_SECONDS = 120
#: Linux tells here how long a thread has waited for a core, in nanoseconds.
WAITING = Path("/proc/thread-self/schedstat")


class RehearsalError(Exception):
    """The work failed, crashed or took too long. The message says which."""


def clock() -> float:
    """Read a clock that stands still while other programs have the cores, where the system tells that."""
    waited = int(WAITING.read_text().split()[1]) / 1e9 if WAITING.exists() else 0
    return time.perf_counter() - waited


def peak_bytes() -> int:
    """Give the most memory that this process has had, without the libraries and the data that it shares."""
    used = psutil.Process().memory_info()
    if sys.platform == "linux":
        return (
            1024 * int(re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())[0])
            - used.shared
        )
    if sys.platform == "win32":
        return used.peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@dataclass(frozen=True, eq=False)
class _MeasuredTask:
    work: Callable[[Payload], Any]
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        start = clock()
        result = self.work(payload)
        return Reply({"usage": pickle.dumps((result, clock() - start, peak_bytes()))})


def measure_in(
    worker: Worker, work: Callable[[Payload], Any], payload: Payload, isolated: bool = False
) -> tuple[Any, float, int]:
    """Do some work in a worker, and give its result, its seconds and the worker's peak bytes so far."""
    reply = worker.run(payload, pickle.dumps(_MeasuredTask(work, isolated)), PATIENCE_SECONDS)
    if reply.lost:
        raise RehearsalError(reply.lost)
    return pickle.loads(reply.entries["usage"])
