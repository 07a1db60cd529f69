"""What the benchmarks share: a row of the result table, a CPU clock, and the real cohorts."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One measurement of ours beside a peer's. The ratio is `theirs / ours`, so higher is better."""

    work: str
    data: str
    peer: str
    ours: float
    theirs: float
    target: float | None = None
    unit: str = "s"
    note: str = ""

    def markdown(self) -> str:
        ratio = self.theirs / self.ours
        target = (
            "" if self.target is None else f"{self.target:g}x" + (" (missed)" if ratio < self.target else "")
        )
        figures = [
            f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"
            for value in (self.ours, self.theirs)
        ]
        cells = [
            self.work,
            self.data,
            self.peer,
            *figures,
            f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x",
            target,
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of `repeats` calls, which leaves out a first call's compilation."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def cohort(name: str) -> Path:
    """The path of a real cohort or network below FEATSTAB_DATA."""
    if "FEATSTAB_DATA" not in os.environ:
        raise SystemExit("set FEATSTAB_DATA to the folder that holds golub/, tcga_brca/ and networks/")
    return Path(os.environ["FEATSTAB_DATA"], name)
