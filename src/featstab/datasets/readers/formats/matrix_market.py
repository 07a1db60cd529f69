"""Matrix Market files as Cell Ranger writes them: genes x samples, with the names in two files beside."""

from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.limits import MAX_LINE_BYTES, check_cells
from featstab.datasets.readers.frames import AnnotatedMatrix
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import text_records
from featstab.datasets.readers.text import open_bytes, open_text, reading, stem
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

MOST_COMMENTS = 10_000


def read_matrix_market(path: Path, options: DatasetOptions) -> Grid:
    """Read matrix.mtx with its features.tsv (or genes.tsv) and barcodes.tsv, all with the same prefix."""
    features = _names(path, ["features", "genes"], options).rename(columns={1: "symbol", 2: "type"})
    samples = _names(path, ["barcodes"], options)[[]]
    # SciPy has a reader, but a damaged file makes it abort the process.
    with open_bytes(path) as stream, reading(path, ValueError, OverflowError):
        lines = (line.lower().split() for line in iter(partial(stream.readline, MAX_LINE_BYTES), b""))
        banner: list[bytes] = next(lines, [])
        if banner[:1] != [b"%%matrixmarket"] or banner[4:] != [b"general"] or b"complex" in banner:
            raise InputError(f"{path}, line 1: is not that of a general matrix in Matrix Market's format")
        content = (cells for cells in islice(lines, MOST_COMMENTS) if cells and cells[0][:1] != b"%")
        rows, columns, *declared = map(int, next(content, ()))
        if (rows, columns) != (len(features), len(samples)):
            raise InputError(
                f"{path}: is {rows:,} x {columns:,}, but the files beside it name {len(features):,} features "
                f"and {len(samples):,} samples; give those that belong to it"
            )
        entries = declared[0] if declared else rows * columns
        if not 0 < entries <= rows * columns:
            raise InputError(f"{path}: declares {entries:,} entries for {rows * columns:,} cells; correct it")
        check_cells(str(path), entries)
        types = {0: "int64", 1: "int64"} if declared else None
        table = pd.read_csv(
            stream,
            sep=r"\s+",
            header=None,
            nrows=entries + 1,
            dtype=types,
            na_filter=False,
            float_precision="round_trip",
        )
        if table.shape != (entries, 2 * len(declared) + (b"pattern" not in banner)):
            raise InputError(
                f"{path}: does not hold the {entries:,} entries that it declares; check that it is whole"
            )
        numbers = np.ones(entries) if b"pattern" in banner else table.iloc[:, -1].to_numpy(float)
        if declared:
            values = sparse.csr_array((numbers, (table[0] - 1, table[1] - 1)), (rows, columns))
        else:
            values = numbers.reshape(columns, rows).T
    return AnnotatedMatrix(values, features, samples, "columns").grid(str(path), "Matrix Market", options)


def _names(path: Path, parts: list[str], options: DatasetOptions) -> pd.DataFrame:
    """Read the first three columns of the file beside the matrix, with the first as the index."""
    wanted = [stem(path).removesuffix("matrix") + part for part in parts]
    with reading(path):
        path.stat()
        file = min((file for file in path.parent.iterdir() if stem(file) in wanted), default=None)
    if file is None:
        raise InputError(
            f"{path}: names no genes or samples, and {wanted[0]}.tsv is not beside it; put it there, "
            "or save the data as h5ad"
        )
    with open_text(file, options.encoding) as text:
        rows = [row.cells[:3] for row in text_records(text, "\t").rows]
    return pd.DataFrame(rows or {0: []}, dtype=object).set_index(0)
