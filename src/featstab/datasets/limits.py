"""How large an input may be."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from featstab.support.errors import InputError

MAX_CELLS = 1_000_000_000
MAX_TEXT_BYTES = 20 * 10**9
MAX_LINE_BYTES = 64 * 10**6
MAX_LINES = 100_000_000
# The most memory for what is kept whole while a file is read: a table of text, or all that R saved.
MAX_HELD_BYTES = 10 * 10**9
# Up to here nobody needs to ask the system how much memory is free.
FEW_BYTES = 16 * 10**6
# Loading holds the values as they lie in the file and as samples x features, 8 bytes each, and some slack.
BYTES_PER_CELL = 20
SUM_CELLS = "Single cells in h5ad, a 10x folder or an R file can be summed with the option pseudobulk"
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def _memory_limits() -> Iterator[int]:
    """Yield the limits of this process's control groups and those above, set by a container or SLURM."""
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
    """Return the bytes that the system, a container, a cluster's job and `ulimit -v` can all still give."""
    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available, *(limit - used.rss for limit in _memory_limits())]
    if hasattr(process, "rlimit") and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(address_space - used.vms)
    return max(min(free), 0)


def cell_allowance() -> int:
    """Return the most cells that can be loaded now."""
    return min(MAX_CELLS, memory_at_hand() // BYTES_PER_CELL)


def check_cells(source: object, cells: int, allowance: int | None = None) -> None:
    """Refuse a matrix of at least this many cells if it is past the limit or the memory at hand."""
    allowance = cell_allowance() if allowance is None else allowance
    if cells > MAX_CELLS:
        raise InputError(
            f"{source}: has more than the limit of {MAX_CELLS:,} cells; keep fewer genes or samples. "
            f"{SUM_CELLS}"
        )
    if cells > allowance:
        raise InputError(
            f"{source}: has {cells:,} cells or more, and the {allowance * BYTES_PER_CELL / 1e9:.2g} GB of "
            f"memory at hand can load {allowance:,}; keep fewer genes or samples, or use a larger "
            f"machine. {SUM_CELLS}"
        )


def check_text_size(source: object, size: int, lines: int = 0) -> None:
    """Refuse a file that unpacks to more bytes or lines than the limit."""
    if size > MAX_TEXT_BYTES or lines > MAX_LINES:
        raise InputError(
            f"{source}: unpacks to more than the limit of {MAX_TEXT_BYTES / 1e9:g} GB or {MAX_LINES:,} "
            "lines; keep fewer genes or samples"
        )


class Budget:
    """Counts the bytes that reading one file is about to take, and refuses it before they run out."""

    def __init__(self, source: object) -> None:
        self.source, self.spent = source, 0
        # Once a reader parses block by block and keeps no text, there is nothing more to count.
        self.streaming = False

    @cached_property
    def limit(self) -> int:
        return min(MAX_HELD_BYTES, memory_at_hand())

    def spend(self, size: int) -> None:
        self.spent += size
        if not self.streaming and self.spent > FEW_BYTES and self.spent > self.limit:
            raise InputError(
                f"{self.source}: would take more than the limit of {self.limit / 1e9:.2g} GB of memory; "
                "keep only what is needed in it"
            )
