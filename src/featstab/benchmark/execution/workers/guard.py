"""Make a process, and all that it starts, end with its parent."""

import contextlib
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

import psutil


def guard(connection: Connection, parent: int) -> None:
    """Watch over this process from now on. `connection` leads to the parent."""
    if sys.platform == "win32":
        threading.Thread(target=_follow, args=(parent,), daemon=True).start()
        return
    os.setsid()
    guarded = psutil.Process()
    # A process rather than a thread, which native code could starve by keeping the interpreter lock.
    if os.fork() == 0:
        try:
            connection.close()
            with contextlib.suppress(psutil.NoSuchProcess):
                while guarded.status() != psutil.STATUS_ZOMBIE and guarded.ppid() == parent:
                    time.sleep(0.2)
            for pid in psutil.pids():
                with contextlib.suppress(OSError):
                    if os.getsid(pid) == guarded.pid != os.getpgid(pid):
                        os.killpg(os.getpgid(pid), signal.SIGKILL)
        finally:
            os.killpg(0, signal.SIGKILL)


def _follow(parent: int) -> None:
    # Windows gives an orphan no new parent, so only the parent itself can be watched.
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    kill_descendants(os.getpid())
    os._exit(1)


def kill_descendants(pid: int, itself: bool = False) -> None:
    """Kill all descendants of a process. With `itself`, kill the process first."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        descendants = root.children(recursive=True)
        for member in [root, *descendants] if itself else descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


def describe_exit(status: int | None) -> str:
    """Say why a process ended, from its exit status."""
    if status is None or status >= 0:
        return f"the worker process quit with status {status}"
    name = signal.Signals(-status).name
    return f"the worker process crashed ({name})" + (", perhaps out of memory" if name == "SIGKILL" else "")
