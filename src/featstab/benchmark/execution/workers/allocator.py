"""Tell glibc what to do with freed memory. Other C libraries lack these functions, and are left alone."""

import ctypes
import sys

#: Two settings of `mallopt`, and the most that it allows for the second.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES = -1, -3, 32 * 2**20


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


def keep_freed_memory() -> None:
    """Let one fit reuse the arrays that the last one freed. New pages can take a third of a quick fit."""
    _call("mallopt", M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES)
    _call("mallopt", M_TRIM_THRESHOLD, 4 * LARGEST_REUSED_BYTES)


def release_freed_memory() -> None:
    """Give all freed memory back to the system."""
    _call("malloc_trim", 0)
