"""Loading a dataset, beside a bare `pandas.read_csv` of its matrix."""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from featstab.datasets.load import load_dataset
from perf.harness import Row, cohort, cpu_seconds

COPIES = 10
# A process of its own, since a peak cannot be reset. Linux counts VmHWM in kB.
MEASURE = """
import re, sys, time
from featstab.datasets.load import load_dataset
start = time.process_time()
X = load_dataset(sys.argv[1], sys.argv[2]).X
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time() - start, int(peak) * 1024, X.size * 8)
"""


def rows() -> Iterator[Row]:
    for name, target in (("golub", None), ("tcga_brca", 0.67)):
        load = partial(load_dataset, cohort(name))
        read = partial(pd.read_csv, cohort(name) / "expression.csv.gz", index_col=0)
        # In turns, so that a busy spell of the machine falls on both.
        turns = [(cpu_seconds(load, 1), cpu_seconds(read, 1)) for _ in range(4)]
        ours, theirs = map(min, zip(*turns, strict=True))
        yield Row("Load, join and transform", name, "pandas.read_csv", ours, theirs, target)
    with tempfile.TemporaryDirectory() as scratch:
        once, _, _ = _load_copies(Path(scratch), 1)
        seconds, peak, array = _load_copies(Path(scratch), COPIES)
    data = f"tcga_brca with its genes {COPIES} times"
    yield Row("Load", data, f"{COPIES} times one copy", seconds, COPIES * once, note="1x is linear growth")
    yield Row("Peak memory of a load", data, "three times its array", peak / 1e9, 3 * array / 1e9, 1, "GB")


def _load_copies(scratch: Path, copies: int) -> list[float]:
    """The CPU seconds, peak bytes and array bytes of loading TCGA with each gene repeated under new IDs."""
    folder = cohort("tcga_brca")
    header, *lines = gzip.decompress((folder / "expression.csv.gz").read_bytes()).splitlines(keepends=True)
    with (scratch / "matrix.csv").open("wb") as file:
        file.write(header)
        for copy in range(copies):
            file.writelines(b"c%d_%b" % (copy, line) for line in lines)
    command = [sys.executable, "-c", MEASURE, str(scratch / "matrix.csv"), str(folder / "labels.csv")]
    return [float(figure) for figure in subprocess.check_output(command, text=True).split()]
