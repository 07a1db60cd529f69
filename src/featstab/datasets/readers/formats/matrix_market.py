"""Matrix Market files as Cell Ranger writes them: genes x samples, with the names in two files beside."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featstab.datasets.limits import check_text_size
from featstab.datasets.readers.frames import AnnotatedMatrix
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import padded, text_records
from featstab.datasets.readers.sparse import Entries, StreamedMatrix
from featstab.datasets.readers.text import open_bytes, open_text, reading, stem
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

# The banner, any comments, and the numbers of rows, of columns and, unless all cells follow, of entries.
_HEADER = re.compile(
    rb"%%MatrixMarket +matrix +\w+ +(integer|real|double|pattern) +general\s+(?:%.*\s+)*+"
    rb"(\d+)[ \t]+(\d+)[ \t]*(\d*)[ \t\r]*\n",
    re.IGNORECASE,
)
BLOCK_BYTES = 2**24
_ODD_BLANKS = (b"\t", b"  ", b"\n ", b" \n", b" \r")


def read_matrix_market(path: Path, options: DatasetOptions) -> Grid:
    """Read matrix.mtx with its features.tsv (or genes.tsv) and barcodes.tsv, all with the same prefix."""
    features = _names(path, ["features", "genes"], options).rename(columns={1: "symbol", 2: "type"})
    samples = _names(path, ["barcodes"], options)[[]]
    shape = len(features), len(samples)
    values = StreamedMatrix(shape, partial(_entries, path, shape))
    with reading(path, ValueError):
        return AnnotatedMatrix(values, features, samples, "columns").grid(str(path), "Matrix Market", options)


def _entries(path: Path, shape: tuple[int, int]) -> Iterator[Entries]:
    """Yield the entries of a few megabytes of lines at a time."""
    with open_bytes(path) as stream:
        blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES), b"")
        start = next(blocks, b"")
        header = _HEADER.match(start)
        if header is None:
            raise InputError(f"{path}: does not start as a general matrix of numbers does in Matrix Market")
        rows, columns = int(header[2]), int(header[3])
        if (rows, columns) != shape:
            raise InputError(
                f"{path}: is {rows:,} x {columns:,}, but the files beside it name {shape[0]:,} features "
                f"and {shape[1]:,} samples; give those that belong to it"
            )
        types = {"row": pa.int32(), "column": pa.int32()} if header[4] else {}
        if header[1].lower() != b"pattern":
            types["value"] = pa.float64()
        declared, found, size = int(header[4] or rows * columns), 0, 0
        for block in chain([start[header.end() :]], blocks):
            check_text_size(path, size := size + len(block))
            table = _parsed(block, types)
            length = max(map(len, table.values()))
            if header[4]:
                row, column = table["row"] - 1, table["column"] - 1
            else:
                column, row = np.divmod(np.arange(found, found + length), rows)
            if (found := found + length) > declared:
                break
            yield Entries(row, column, table.get("value", np.ones(length)))
        if found != declared:
            raise InputError(
                f"{path}: declares {declared:,} entries but has {found:,}; check that it is whole"
            )


def _parsed(lines: bytes, types: dict[str, Any]) -> dict[str, np.ndarray]:
    """Parse with Arrow. SciPy's reader aborts the process on a damaged file; NumPy's is slow."""
    from pyarrow import csv

    if any(blanks in b"\n" + lines[:10_000] for blanks in _ODD_BLANKS):
        lines = re.sub(rb"(?m)^[ \t]+|[ \t\r]+$|[ \t]+(?=[ \t])", b"", lines).replace(b"\t", b" ")
    table = csv.read_csv(
        pa.BufferReader(lines or b"\n"),
        csv.ReadOptions(column_names=list(types)),
        csv.ParseOptions(delimiter=" "),
        csv.ConvertOptions(column_types=types, null_values=[]),
    )
    return {name: table[name].to_numpy() for name in types}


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
