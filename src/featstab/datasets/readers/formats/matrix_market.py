"""Matrix Market files as Cell Ranger writes them: genes x samples, with the names in two files beside."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from featstab.datasets.limits import Budget
from featstab.datasets.readers.frames import AnnotatedMatrix
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import padded, text_records
from featstab.datasets.readers.text import open_bytes, open_text, read_whole, reading, stem
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

# The banner, any comments, and the numbers of rows, of columns and, unless all cells follow, of entries.
_HEADER = re.compile(
    rb"%%MatrixMarket +matrix +\w+ +(integer|real|double|pattern) +general\s+(?:%.*\s+)*+"
    rb"(\d+)[ \t]+(\d+)[ \t]*(\d*)[ \t\r]*\n",
    re.IGNORECASE,
)
_ODD_BLANKS = (b"\t", b"  ", b"\n ", b" \n", b" \r")


def read_matrix_market(path: Path, options: DatasetOptions) -> Grid:
    """Read matrix.mtx with its features.tsv (or genes.tsv) and barcodes.tsv, all with the same prefix."""
    features = _names(path, ["features", "genes"], options).rename(columns={1: "symbol", 2: "type"})
    samples = _names(path, ["barcodes"], options)[[]]
    with open_bytes(path) as stream, reading(path, ValueError):
        values = _values(path, read_whole(stream, Budget(path)).getvalue(), (len(features), len(samples)))
    return AnnotatedMatrix(values, features, samples, "columns").grid(str(path), "Matrix Market", options)


def _values(path: Path, content: bytes, shape: tuple[int, int]) -> Any:
    """Parse with Arrow. SciPy's reader aborts the process on a damaged file; NumPy's is slow."""
    from pyarrow import csv

    header = _HEADER.match(content)
    if header is None:
        raise InputError(f"{path}: does not start as a general matrix of numbers does in Matrix Market")
    rows, columns = int(header[2]), int(header[3])
    if (rows, columns) != shape:
        raise InputError(
            f"{path}: is {rows:,} x {columns:,}, but the files beside it name {shape[0]:,} features "
            f"and {shape[1]:,} samples; give those that belong to it"
        )
    body = content[header.end() :]
    if any(blanks in b"\n" + body[:10_000] for blanks in _ODD_BLANKS):
        body = re.sub(rb"(?m)^[ \t]+|[ \t\r]+$|[ \t]+(?=[ \t])", b"", body).replace(b"\t", b" ")
    types = {"row": pa.int32(), "column": pa.int32()} if header[4] else {}
    if header[1].lower() != b"pattern":
        types["value"] = pa.float64()
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=list(types)),
        csv.ParseOptions(delimiter=" "),
        csv.ConvertOptions(column_types=types, null_values=[]),
    ).to_pandas()
    entries = int(header[4] or rows * columns)
    if len(table) != entries:
        raise InputError(
            f"{path}: declares {entries:,} entries but has {len(table):,}; check that it is whole"
        )
    numbers = np.asarray(table.get("value", np.ones(entries)))
    if not header[4]:
        return numbers.reshape(columns, rows).T
    return sparse.coo_array((numbers, (table["row"] - 1, table["column"] - 1)), shape)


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
    return padded(rows, text.budget).set_index(0)
