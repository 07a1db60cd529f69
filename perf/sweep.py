"""The eight-selector sweep as a whole process, in wall time. It needs an idle machine with two cores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import featstab
from featstab.benchmark.planning.expansion import CLASSICAL
from perf.classical import peer_seconds
from perf.harness import Row, cohort
from perf.process import run

SWEEP = ("--selectors", ",".join(CLASSICAL), "--sizes", "20,50,100,250,500,1000,2500,5000,all")


def plain_loop_seconds(out: Path) -> float:
    """The peers' time for the fits in `out`: one timed fit on a training fold, times their number."""
    golub = featstab.load_dataset(cohort("golub"))
    rows = np.arange(len(golub.y)) % 10 > 0
    X, y = np.ascontiguousarray(golub.X[rows]), np.unique(golub.y[rows], return_inverse=True)[1]
    fits = featstab.load_results(out).fits["selector"].value_counts()
    return sum(seconds * fits[name] for name, seconds in peer_seconds(X, y).items())


def golub_rows() -> Iterator[Row]:
    golub = ("--data", cohort("golub"), *SWEEP)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        run(out / "compile", *golub, "--permutations", 0, "--repeats", 1, "--resampling", "kfold,folds=2")
        one, two = (run(out / str(jobs), *golub, "--jobs", jobs) for jobs in (1, 2))
        again = run(out / "2", *golub, "--jobs", 2)
        whole = run(out / "defaults", *golub, extras=True)
        loop = plain_loop_seconds(out / "1")
        note = f"{one.cpu:.1f} CPU s; peer summed from timed fits, and makes no held-out test or table"
        yield Row("Sweep, one worker", "Golub", "a plain loop", one.seconds, loop, 100, note=note)
        yield Row("Two workers", "Golub", "one worker", two.seconds, one.seconds, 1.7)
        yield Row("Stored rerun", "Golub", "first run, one worker", again.seconds, one.seconds, 10)
        yield Row("Stored rerun", "Golub", "first run, two workers", again.seconds, two.seconds, 10)
        peak = f"peak {whole.total:,.0f} MB over all processes"
        yield Row(
            "Sweep with report and MLflow", "Golub", "without them", whole.seconds, two.seconds, note=peak
        )


def tcga_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        tcga = ("--data", cohort("tcga_brca"), "--selectors", "rankprod,relieff,svm,rf_gini", "--sizes", 140)
        lean = ("--permutations", 0, "--repeats", 1)
        one, two = (run(out / f"tcga{jobs}", *tcga, *lean, "--jobs", jobs) for jobs in (1, 2))
        yield Row("Two workers", "TCGA", "one worker", two.seconds, one.seconds, 1.7, note="four selectors")


def rows(*names: str) -> Iterator[Row]:
    """Run the parts of these names, or both."""
    parts = {"golub": golub_rows, "tcga": tcga_rows}
    for name in names or parts:
        yield from parts[name]()
