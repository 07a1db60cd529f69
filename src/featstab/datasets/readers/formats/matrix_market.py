"""Matrix Market files as Cell Ranger writes them: genes x samples, with the names in two files beside."""

from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.frames import dense
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.records import text_records
from featstab.datasets.readers.text import open_bytes, open_text, reading, stem
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError


def read_matrix_market(path: Path, options: DatasetOptions) -> Grid:
    """matrix.mtx with its features.tsv (or genes.tsv) and barcodes.tsv, all with the same prefix."""
    from scipy.io import mmread

    features, samples = (_names(path, parts, options) for parts in (("features", "genes"), ("barcodes",)))
    check_cells(str(path), len(features) * len(samples))
    with open_bytes(path) as stream, reading(path, ValueError):
        matrix = mmread(stream)
    if matrix.shape != (len(features), len(samples)):
        raise InputError(
            f"{path}: is {matrix.shape[0]:,} x {matrix.shape[1]:,}, but the files beside it name "
            f"{len(features):,} features and {len(samples):,} samples; give those that belong to it"
        )
    ids = [cells[0] for cells in features]
    symbols = {"symbol": [cells[1] for cells in features]} if min(map(len, features)) > 1 else {}
    return Grid(
        str(path),
        "Matrix Market",
        np.asarray(dense(str(path), matrix), dtype=float),
        [cells[0] for cells in samples],
        word_table(),
        rows=ids,
        samples_in="columns",
        features=pd.DataFrame(symbols, index=ids, dtype=object),
    )


def _names(path: Path, parts: tuple[str, ...], options: DatasetOptions) -> list[list[str]]:
    prefix = stem(path).removesuffix("matrix")
    wanted = [prefix + part for part in parts]
    with reading(path):
        path.stat()
        file = min((file for file in path.parent.iterdir() if stem(file) in wanted), default=None)
    if file is None:
        raise InputError(
            f"{path}: names no genes or samples, and {wanted[0]}.tsv is not beside it; put it there, "
            "or save the data as h5ad"
        )
    with open_text(file, options.encoding) as text:
        return [row.cells for row in text_records(text, "\t").rows]
