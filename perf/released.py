"""Whole commands beside the last release, which is taken from git. Both run as new installations."""

import compileall
import io
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perf.harness import Row
from perf.process import Cost, python
from perf.workloads import WORKLOADS, Workload

RELEASE = "75c2506"
#: Most disks round each file up to this.
BLOCK_BYTES = 4096
REPOSITORY = Path(__file__).parents[1]


class Measured(NamedTuple):
    """What a command took, and the megabytes of its results' files, and of the blocks that they fill."""

    cost: Cost
    folder: float
    on_disk: float


def install(scratch: Path) -> tuple[Path, Path]:
    """Lay out today's source and the release's, with their byte code, as pip would."""
    ours, theirs = scratch / "ours", scratch / "src"
    shutil.copytree(REPOSITORY / "src", ours, ignore=shutil.ignore_patterns("__pycache__"))
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=REPOSITORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch, filter="data")
    compileall.compile_dir(scratch, quiet=1)
    return ours, theirs


def measure(source: Path, arguments: list[object], kernels: Path) -> Measured:
    """Run one version's command into a new folder. Its compiled kernels are kept in `kernels`."""
    with tempfile.TemporaryDirectory() as out:
        cost = python("-m", "featstab", *arguments, "--out", out, PYTHONPATH=source, NUMBA_CACHE_DIR=kernels)
        sizes = np.array([file.stat().st_size for file in Path(out).rglob("*")])
        return Measured(cost, sizes.sum() / 1e6, np.ceil(sizes / BLOCK_BYTES).sum() * BLOCK_BYTES / 1e6)


def compared(workload: Workload, sources: tuple[Path, Path], scratch: Path) -> Iterator[Row]:
    """Give the rows of one workload: its CPU time, its peak memory and the size of its folder."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        inputs = Path(name)
        kernels = scratch / "kernels"
        if workload.first_run:
            shutil.rmtree(kernels, ignore_errors=True)
        else:
            for source in sources:
                measure(source, workload.arguments(inputs, True), kernels)
        arguments = workload.arguments(inputs, False)
        ours, theirs = (measure(source, arguments, kernels) for source in sources)

    def row(figure: str, mine: float, released: float, most: float | None, unit: str, note: str = "") -> Row:
        work, target = f"{workload.work}: {figure}", most and round(released / most, 2)
        return Row(work, workload.data, RELEASE, mine, released, target, unit, note)

    new, old = ours.cost, theirs.cost
    most_seconds = workload.share_of_time and workload.share_of_time * old.cpu
    wall = f"by the wall clock, {new.seconds:.1f} s and {old.seconds:.1f} s"
    per_cell = f"{1e6 * new.total / workload.cells:.0f} bytes a cell" if workload.cells else ""
    yield row("CPU time", new.cpu, old.cpu, most_seconds, "s", wall)
    yield row("peak memory", new.total, old.total, workload.most_memory, "MB", per_cell)
    on_disk = f"in whole blocks, {ours.on_disk:.0f} MB and {theirs.on_disk:.0f} MB"
    yield row("results folder", ours.folder, theirs.folder, workload.largest_folder, "MB", on_disk)


def rows(*names: str) -> Iterator[Row]:
    """Run the workloads of these names, or all of them."""
    if unknown := set(names) - WORKLOADS.keys():
        raise SystemExit(f"no workload is called {min(unknown)}; they are {', '.join(WORKLOADS)}")
    with tempfile.TemporaryDirectory() as scratch:
        sources = install(Path(scratch))
        for name in names or WORKLOADS:
            yield from compared(WORKLOADS[name], sources, Path(scratch))
