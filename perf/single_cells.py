"""Summing 200,000 cells x 20,000 genes with the option pseudobulk. The files take 3 GB each."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from perf.harness import Row

CELLS, GENES, DENSITY, DONORS, CELL_TYPES = 200_000, 20_000, 0.06, 40, 10
#: The counts of so many cells are drawn, and then repeated.
DRAWN = 2000
# A process of its own, since a peak cannot be reset. Linux counts VmHWM in kB.
MEASURE = """
import re, sys, time
from featstab.datasets.load import load_dataset
start = time.process_time()
counts = load_dataset(*sys.argv[1:], pseudobulk=["donor", "cell_type"], label_column="disease").counts
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time() - start, int(peak) * 1024, counts.to_numpy().sum())
"""
SAVE_IN_R = f"""
part <- as(Matrix::readMM("part.mtx"), "CsparseMatrix")
times <- {CELLS // DRAWN}
counts <- new("dgCMatrix", i = rep(part@i, times), x = rep(part@x, times), Dim = c({GENES}L, {CELLS}L),
              p = c(0L, cumsum(rep(diff(part@p), times))),
              Dimnames = list(readLines("features.tsv"), readLines("barcodes.tsv")))
saveRDS(counts, "cells.rds", compress = FALSE)
"""


def rows(*names: str) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    part = sparse.random_array((DRAWN, GENES), density=DENSITY, format="csr", dtype=np.float32, rng=rng)
    part.data = rng.geometric(0.4, part.nnz).astype(np.float32)
    donor = rng.integers(DONORS, size=CELLS)
    cells = pd.DataFrame(
        {
            "donor": pd.Categorical([f"D{number}" for number in donor]),
            "cell_type": pd.Categorical([f"type{number}" for number in rng.integers(CELL_TYPES, size=CELLS)]),
            "disease": pd.Categorical(np.where(donor % 2, "case", "control")),
            **{f"quality{number}": rng.random(CELLS) for number in range(10)},
        },
        pd.Index([f"cell{number}" for number in range(CELLS)], name="barcode"),
    )
    genes = pd.DataFrame(index=[f"GENE{number}" for number in range(GENES)])
    writers = {"h5ad": _h5ad, "10x": _folder, "R": _r_file}
    for name in names or writers:
        with tempfile.TemporaryDirectory() as scratch:
            files = writers[name](Path(scratch), part, cells, genes)
            printed = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, files)], text=True)
        seconds, peak, total = map(float, printed.split())
        assert total == part.data.sum(dtype=float) * (CELLS // DRAWN)
        data = f"{name}, {CELLS:,} x {GENES:,}, {DENSITY:.0%} filled"
        yield Row("Peak memory of pseudobulk", data, "the limit", peak / 1e9, 2, 1, "GB", f"{seconds:.0f} s")


def _h5ad(folder: Path, part: sparse.csr_array, cells: pd.DataFrame, genes: pd.DataFrame) -> list[Path]:
    import anndata

    counts = sparse.vstack([part] * (CELLS // DRAWN), format="csr")
    anndata.AnnData(counts, cells, genes).write_h5ad(folder / "cells.h5ad")
    return [folder / "cells.h5ad"]


def _folder(folder: Path, part: sparse.csr_array, cells: pd.DataFrame, genes: pd.DataFrame) -> list[Path]:
    _write_matrix_market(folder / "matrix.mtx", part, CELLS // DRAWN)
    return [folder, _write_tables(folder, cells, genes)]


def _r_file(folder: Path, part: sparse.csr_array, cells: pd.DataFrame, genes: pd.DataFrame) -> list[Path]:
    _write_matrix_market(folder / "part.mtx", part, 1)
    labels = _write_tables(folder, cells, genes)
    subprocess.run(["Rscript", "-"], input=SAVE_IN_R, text=True, cwd=folder, check=True)
    return [folder / "cells.rds", labels]


def _write_tables(folder: Path, cells: pd.DataFrame, genes: pd.DataFrame) -> Path:
    genes.to_csv(folder / "features.tsv", header=False)
    cells[[]].to_csv(folder / "barcodes.tsv", header=False)
    cells.to_csv(folder / "cells.csv")
    return folder / "cells.csv"


def _write_matrix_market(path: Path, part: sparse.csr_array, times: int) -> None:
    entries = part.tocoo()
    with path.open("wb") as file:
        file.write(b"%%MatrixMarket matrix coordinate integer general\n")
        file.write(f"{GENES} {DRAWN * times} {part.nnz * times}\n".encode())
        for first in range(1, DRAWN * times, DRAWN):
            table = pa.table([entries.col + 1, entries.row + first, entries.data.astype(int)], list("ijx"))
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=" "))
