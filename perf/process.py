"""Time and peak memory of the whole `featstab run` command."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    """Wall seconds, and the peak resident megabytes of the parent and of all processes together."""

    seconds: float
    parent: float
    total: float


def run(out: Path, *arguments: object, extras: bool = False) -> Cost:
    """Run into `out`; the report and MLflow are left out unless `extras` is set."""
    flags = [*map(str, arguments), "--out", str(out), *([] if extras else ["--no-report", "--no-tracking"])]
    start, parent, total = time.perf_counter(), 0, 0
    with psutil.Popen(
        [sys.executable, "-m", "featstab", "run", *flags], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [member.memory_info().rss for member in (process, *process.children(recursive=True))]
                parent, total = max(parent, sizes[0]), max(total, sum(sizes))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"featstab run {' '.join(flags)} ended with status {process.returncode}")
    return Cost(time.perf_counter() - start, parent / 1e6, total / 1e6)
