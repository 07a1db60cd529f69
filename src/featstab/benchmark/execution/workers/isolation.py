"""Run a user's code so that nothing of one fit reaches the next, which may hold those samples out."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from featstab.benchmark.execution.task import Reply
from featstab.benchmark.execution.workers import preload
from featstab.benchmark.execution.workers.guard import describe_exit, kill_descendants


def uses_gpu() -> bool:
    """Tell whether this process has started to use a GPU."""
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


def can_fork() -> bool:
    """Tell whether a copy of this process would work. It gets neither the GPU nor the other threads."""
    return threading.active_count() == 1 and not uses_gpu()


def in_a_copy(work: Callable[[], Reply], inherited: Connection) -> tuple[Reply, list[bytes]]:
    """Do `work` in a copy of this process. Returns its reply, and the steps for `preload.repeat`."""
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def work_and_report() -> None:
        inherited.close()
        with preload.recording() as steps:
            reply = work()
        theirs.send((reply, steps))
        sys.stdout.flush()
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)  # Looking for descendants is slow, and this says if there are any.
            kill_descendants(os.getpid())

    copy = multiprocessing.get_context("fork").Process(target=work_and_report)
    copy.start()
    theirs.close()
    with ours:
        # What the copy started may keep the pipe open after its death.
        while not ours.poll(0.2) and copy.is_alive():
            pass
        with suppress(EOFError, OSError):
            if ours.poll():
                answer = ours.recv()
                copy.join(1)
                copy.kill()
                copy.join()
                return answer
    copy.join()
    return Reply(lost=describe_exit(copy.exitcode)), []


def packages() -> set[str]:
    """Name the packages that this process has loaded, other than Python's own."""
    specs = (getattr(module, "__dict__", {}).get("__spec__") for module in list(sys.modules.values()))
    return {spec.name.partition(".")[0] for spec in specs if spec is not None} - sys.stdlib_module_names
