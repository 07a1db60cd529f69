"""Matrices with typed columns: DataFrames, arrays, AnnData, and their files Parquet and h5ad."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.numerals import Notation, parse
from featstab.datasets.readers.records import cell_text
from featstab.datasets.readers.text import reading
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER
from featstab.support.errors import InputError
from featstab.support.wording import examples

PARQUET = (".parquet", ".pq")


def as_texts(values: Any) -> list[str]:
    """Each value as text, and a missing one as ""."""
    series = pd.Series(list(values), dtype=object)
    return [cell_text(value) for value in series.where(series.notna(), None)]


def text_table(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame with all its cells, IDs and names as text."""
    columns = [as_texts(frame.iloc[:, at]) for at in range(frame.shape[1])]
    table = pd.DataFrame(dict(enumerate(columns)), index=as_texts(frame.index), dtype=object)
    return table.set_axis(as_texts(frame.columns), axis=1)


def is_numbering(index: pd.Index) -> bool:
    """Whether an index only numbers its rows."""
    return index.name is None and index.dtype.kind in "iu"


def read_object(data: Any, options: DatasetOptions) -> Grid:
    """A DataFrame, AnnData, or a samples x features array."""
    if isinstance(data, pd.DataFrame):
        return frame_grid(data, options)
    if hasattr(data, "obs") and hasattr(data, "var"):
        return _anndata_grid(data, options, "AnnData", "AnnData")
    return replace(
        frame_grid(pd.DataFrame(dense("data", data), copy=False), options, "data", "array"),
        samples_in="rows",
    )


def dense(source: str, matrix: Any) -> np.ndarray:
    if not sparse.issparse(matrix):
        try:
            matrix = np.ma.filled(matrix.astype(float), np.nan) if np.ma.isMA(matrix) else np.asarray(matrix)
        except ValueError:
            raise InputError(
                f"{source}: its rows differ in length; give a samples x features matrix"
            ) from None
    if matrix.ndim != 2:
        raise InputError(f"{source}: expected a path, a DataFrame, AnnData or a samples x features matrix")
    check_cells(source, matrix.shape[0] * matrix.shape[1])
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def frame_grid(
    frame: pd.DataFrame, options: DatasetOptions, source: str = "data", format: str = "DataFrame"
) -> Grid:
    """The IDs are the index, unless that is a numbering and a column holds them."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError(f"{source}: has a MultiIndex; keep one level of IDs on each side")
    if frame.empty:
        raise InputError(f"{source}: is empty")
    check_cells(source, frame.size)
    names = as_texts(frame.columns)
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    if numeric.all():
        values = frame.to_numpy(dtype=float)
    else:
        values = np.empty(frame.shape)
        values[:, numeric] = frame.loc[:, numeric].to_numpy(dtype=float)
    notation = Notation(options.decimal, grouped=True) if options.decimal else Notation()
    words, verbatim = [word_table()], {}
    for at, name in enumerate(names):
        if numeric[at] and name != options.id_column and name not in IDENTIFIER:
            continue
        texts = as_texts(frame.iloc[:, at])
        if not numeric[at]:
            values[:, at], found = parse(pa.array(texts, pa.string()), notation)
            words += [word_table(found, at, [texts[row] for row in found])] if len(found) else []
        if at < 3 or at == len(names) - 1 or name == options.id_column or name in IDENTIFIER:
            verbatim[at] = texts
    index = as_texts(frame.index)
    return Grid(
        source,
        format,
        values,
        names,
        pd.concat(words, ignore_index=True),
        verbatim,
        rows=None if is_numbering(frame.index) else index,
        row_numbers=index,
        annotation=frozenset(
            n for n, dtype in zip(names, frame.dtypes, strict=True) if dtype.name == "category"
        ),
    )


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file, if its declared size is within the limits."""
    import pyarrow.parquet as pq

    with reading(path, pa.ArrowException), pq.ParquetFile(path) as file:
        check_cells(str(path), file.metadata.num_rows * file.metadata.num_columns)
        return file.read(use_pandas_metadata=True).to_pandas(self_destruct=True)


def read_h5ad(path: Path, options: DatasetOptions) -> Grid:
    """An h5ad file, whose matrix is read only if its size is within the limits."""
    try:
        import anndata
    except ImportError:
        raise InputError(f"{path}: reading h5ad needs anndata; run pip install anndata") from None

    # anndata has error classes of its own, some private, for a file that is damaged or newer than itself.
    with reading(path, Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about the file's age and its parts that are not used.
        data = anndata.read_h5ad(path, backed="r")
        try:
            return _anndata_grid(data, options, str(path), "h5ad")
        finally:
            data.file.close()


def _anndata_grid(data: Any, options: DatasetOptions, source: str, format: str) -> Grid:
    check_cells(source, data.n_obs * data.n_vars)
    if options.sheet is not None and options.sheet not in data.layers:
        raise InputError(
            f'{source}: no layer "{options.sheet}"; it has {examples(data.layers, 20) or "none"}'
        )
    matrix = data.X if options.sheet is None else data.layers[options.sheet]
    if matrix is None:
        raise InputError(f"{source}: has no X; name a layer with the option sheet")
    values = np.asarray(dense(source, matrix[:]), dtype=float)
    samples, features = text_table(data.obs), text_table(data.var)
    return Grid(
        source,
        format,
        values,
        list(features.index),
        word_table(),
        rows=list(samples.index),
        samples_in="rows",
        samples=samples,
        features=features,
    )
