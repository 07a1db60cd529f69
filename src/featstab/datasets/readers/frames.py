"""Matrices with types: DataFrames, Parquet files, arrays, and matrices with tables about their sides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.numerals import Notation, parse
from featstab.datasets.readers.records import cell_text
from featstab.datasets.readers.sparse import is_sparse, not_counts, streamed
from featstab.datasets.readers.text import reading
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER, Names
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import count, examples

PARQUET = (".parquet", ".pq")
# What Cell Ranger calls the genes among its features. Seurat, Scanpy and DropletUtils pass the word on.
GENE_TYPE = "Gene Expression"
FEATURE_TYPE = Names("type|feature_types?")


def as_texts(values: Any) -> list[str]:
    """Return each value as text, and a missing one as ""."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(values)
        return list(np.array([*as_texts(factor.categories), ""], dtype=object)[factor.codes])
    series = pd.Series(list(values), dtype=object)
    return [cell_text(value) for value in series.where(series.notna(), None)]


def text_table(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a DataFrame with all its cells, IDs and names as text."""
    columns = [as_texts(frame.iloc[:, at]) for at in range(frame.shape[1])]
    table = pd.DataFrame(dict(enumerate(columns)), index=as_texts(frame.index), dtype=object)
    return table.set_axis(as_texts(frame.columns), axis=1)


def is_numbering(index: pd.Index) -> bool:
    """Whether an index only numbers its rows."""
    return index.name is None and index.dtype.kind in "iu"


def read_object(data: Any, options: DatasetOptions) -> Grid:
    """Read a DataFrame, AnnData, or a samples x features array."""
    if isinstance(data, pd.DataFrame):
        return frame_grid(data, options)
    if hasattr(data, "obs") and hasattr(data, "var"):
        return anndata_grid(data, "AnnData", "AnnData", options)
    if options.pseudobulk and is_sparse(data):
        cells, genes = (pd.DataFrame(index=range(size)) for size in data.shape)
        return AnnotatedMatrix(data, cells, genes, "rows").grid("data", "array", options)
    return replace(frame_grid(dense("data", data), options, "data", "array"), samples_in="rows")


def dense(source: str, matrix: Any) -> pd.DataFrame:
    """Return any matrix as a DataFrame, within the limits. This is where all sparse input becomes dense."""
    if not hasattr(matrix, "shape"):
        try:
            matrix = np.asarray(matrix)
        except ValueError:
            raise InputError(
                f"{source}: its rows differ in length; give a samples x features matrix"
            ) from None
    if len(matrix.shape) != 2:
        raise InputError(f"{source}: expected a path, a DataFrame, AnnData or a samples x features matrix")
    check_cells(source, math.prod(map(int, matrix.shape)))
    if is_sparse(matrix):
        matrix = streamed(matrix).summed(np.arange(matrix.shape[0]))
    elif not isinstance(matrix, pd.DataFrame):
        matrix = np.asarray(matrix)
    is_boolean = isinstance(matrix, np.ndarray) and matrix.dtype == bool
    return pd.DataFrame(matrix, dtype=float if is_boolean else None, copy=False)


@dataclass(frozen=True)
class AnnotatedMatrix:
    """A matrix, which may still be sparse, with a table for its rows and one for its columns.

    Each table is indexed by its side's names, or by numbers if the side has none.
    """

    values: Any
    rows: pd.DataFrame
    columns: pd.DataFrame
    samples_in: Axis | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def grid(self, source: str, format: str, options: DatasetOptions) -> Grid:
        """Make the Grid, with the two tables as those of its samples and features if it is known which."""
        matrix, notices = self._genes_only(options)
        if options.pseudobulk and is_sparse(matrix.values):
            return replace(matrix._cells_grid(source, format), notices=notices)
        frame = dense(source, matrix.values)
        frame.index, frame.columns = matrix.rows.index, matrix.columns.index
        grid = replace(frame_grid(frame, options, source, format), notices=notices)
        if self.samples_in is None:
            return grid
        tables = text_table(matrix.rows), text_table(matrix.columns)
        samples, features = tables if self.samples_in == "rows" else tables[::-1]
        return replace(grid, samples_in=self.samples_in, samples=samples, features=features)

    def _cells_grid(self, source: str, format: str) -> Grid:
        """Leave the values unread. Single cells lie in columns, unless the format or an option says rows."""
        values, cells, features = streamed(self.values), self.rows, self.columns
        if values.shape != self.shape:
            raise ValueError("its matrix does not fit its tables")
        if self.samples_in != "rows":
            values, cells, features = values.transposed(), features, cells
        empty = Grid(source, format, np.empty(0), [], word_table(), samples_in="rows")
        return replace(empty, samples=text_table(cells), features=text_table(features), cells=values)

    def _genes_only(self, options: DatasetOptions) -> tuple["AnnotatedMatrix", tuple[Notice, ...]]:
        """Leave out 10x's antibodies, sample tags, guides and peaks, but for those that an option names."""
        features = self.columns if self.samples_in == "rows" else self.rows
        types = next((cells for name, cells in features.items() if name in FEATURE_TYPE), None)
        if types is None or not (kept := types.isin([GENE_TYPE]).to_numpy(copy=True)).any():
            return self, ()
        for pattern in (*(options.keep or ()), *(options.ignore or ())):
            kept |= [fnmatchcase(str(name), pattern) for name in features.index]
        if kept.all():
            return self, ()
        notice = (
            f"Left out {count(sum(~kept), 'feature')} of a type that is not {GENE_TYPE} "
            f"({examples(types[~kept].unique())}): {examples(features.index[~kept])}. "
            "The option keep restores them."
        )
        axis = int(self.samples_in == "rows")
        values = streamed(self.values).kept(kept, axis)
        side: dict[str, Any] = {"columns" if axis else "rows": features[kept]}
        return replace(self, values=values, **side), (Notice(notice),)


def anndata_grid(data: Any, source: str, format: str, options: DatasetOptions) -> Grid:
    """Take X from AnnData, or the layer that the option sheet names, or "raw", which has genes of its own."""
    layers = {
        name: AnnotatedMatrix(values, data.obs, data.var, "rows") for name, values in data.layers.items()
    }
    if data.raw is not None:
        layers.setdefault("raw", AnnotatedMatrix(data.raw.X, data.obs, data.raw.var, "rows"))
    matrices = ({} if data.X is None else {"X": AnnotatedMatrix(data.X, data.obs, data.var, "rows")}) | layers
    name, notices = options.sheet or "X", []
    if options.pseudobulk and not options.sheet and (name := layer_of_counts(matrices) or name) != "X":
        notices.append(Notice(f'Took the raw counts from "{name}". The option sheet names another layer.'))
    if name not in matrices:
        fault = f'no layer "{name}"' if options.sheet else "has no X"
        remedy = f"set the option sheet to one of {examples(layers, 20)}" if layers else "it has no layers"
        raise InputError(f"{source}: {fault}; {remedy}")
    grid = matrices[name].grid(source, format, options)
    return replace(grid, notices=(*notices, *grid.notices))


def layer_of_counts(layers: Mapping[str, AnnotatedMatrix]) -> str | None:
    """Name the first that starts with raw counts: of the layers that are called counts, X, and "raw"."""
    named = sorted((name for name in layers if "count" in name.lower()), key=len)
    for name in filter(layers.__contains__, (*named, "X", "raw")):
        first = next(streamed(layers[name].values).blocks(), None)
        if first is not None and not not_counts(first.values).any():
            return name
    return None


def frame_grid(
    frame: pd.DataFrame, options: DatasetOptions, source: str = "data", format: str = "DataFrame"
) -> Grid:
    """Make a Grid whose IDs are the frame's index, unless that is a numbering and a column holds them."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError(f"{source}: has a MultiIndex; keep one level of IDs on each side")
    if frame.empty:
        raise InputError(f"{source}: is empty")
    check_cells(source, frame.size)
    names, index = as_texts(frame.columns), as_texts(frame.index)
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    if numeric.all():
        values = frame.to_numpy(dtype=float)
    else:
        values = np.empty(frame.shape)
        values[:, numeric] = frame.loc[:, numeric].to_numpy(dtype=float)
    notation = Notation(options.decimal, grouped=True) if options.decimal else Notation()
    words, verbatim = [word_table()], {}
    for at, name in enumerate(names):
        names_ids = name == options.id_column or name in IDENTIFIER
        if numeric[at] and not names_ids:
            continue
        texts = as_texts(frame.iloc[:, at])
        if not numeric[at]:
            values[:, at], found = parse(pa.array(texts, pa.string()), notation)
            if len(found):
                words.append(word_table(found, at, [texts[row] for row in found]))
        if at < 3 or at == len(names) - 1 or names_ids:
            verbatim[at] = texts
    return Grid(
        source,
        format,
        values,
        names,
        pd.concat(words, ignore_index=True),
        verbatim,
        rows=None if is_numbering(frame.index) else index,
        row_numbers=index,
        annotation=frozenset(as_texts(frame.select_dtypes("category").columns)),
    )


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file, if its declared size is within the limits."""
    import pyarrow.parquet as pq

    with reading(path, pa.ArrowException, ValueError), pq.ParquetFile(path) as file:
        check_cells(path, file.metadata.num_rows * file.metadata.num_columns)
        return file.read(use_pandas_metadata=True).to_pandas(self_destruct=True)
