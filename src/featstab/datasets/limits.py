"""How large an input may be."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from featstab.support.errors import InputError

MAX_CELLS = 1_000_000_000
MAX_TEXT_BYTES = 20 * 10**9
MAX_LINE_BYTES = 64 * 10**6
# Loading holds the values as they lie in the file and as samples x features, 8 bytes each, and some slack.
BYTES_PER_CELL = 20
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def _memory_limits() -> Iterator[int]:
    """The limits of this process's control groups and those above them, set by a container or SLURM."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers:  # version 2
                root, file = CGROUPS, "memory.max"
            elif "memory" in controllers.split(","):
                root, file = CGROUPS / "memory", "memory.limit_in_bytes"
            else:
                continue
            group = Path(name.lstrip("/"))
            for place in (group, *group.parents):
                with suppress(OSError, ValueError):
                    yield int((root / place / file).read_text())


def memory_at_hand() -> int:
    """The bytes that the system, and the container or the cluster's job if there is one, can still give."""
    used = psutil.Process().memory_info().rss
    return max(min([psutil.virtual_memory().available, *(limit - used for limit in _memory_limits())]), 0)


def cell_allowance() -> int:
    """The most cells that can be loaded now."""
    return min(MAX_CELLS, memory_at_hand() // BYTES_PER_CELL)


def check_cells(source: str, cells: int, allowance: int | None = None) -> None:
    """Refuse a matrix of at least this many cells if it is past the limit or the memory at hand."""
    allowance = cell_allowance() if allowance is None else allowance
    if cells > MAX_CELLS:
        raise InputError(
            f"{source}: has more than the limit of {MAX_CELLS:,} cells; keep fewer genes or samples"
        )
    if cells > allowance:
        raise InputError(
            f"{source}: has {cells:,} cells or more, and the {allowance * BYTES_PER_CELL / 1e9:.2g} GB of "
            f"memory at hand can load {allowance:,}; keep fewer genes or samples, or use a larger machine"
        )


def check_text_size(source: str, size: int) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{source}: unpacks to more than the limit of {MAX_TEXT_BYTES / 1e9:g} GB; keep "
            "fewer genes or samples"
        )
