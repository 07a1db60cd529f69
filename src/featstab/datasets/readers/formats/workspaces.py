"""What R and MATLAB save: a matrix, with any vectors and tables about its samples and features."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.limits import Budget, check_cells
from featstab.datasets.readers.formats.companions import RESPONSE, with_tables
from featstab.datasets.readers.frames import AnnotatedMatrix, as_texts, is_numbering, layer_of_counts
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.text import kind, open_bytes, read_whole, reading
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import examples

WORKSPACES = {".mat": "MATLAB", ".rds": "R", ".rda": "R", ".rdata": "R"}
# A table of numbers that has this many columns is a matrix, and no table of labels.
MATRIX_COLUMNS = 10

# An object's place, such as ("golub", "x").
Key = tuple[str, ...]


def read_workspace(path: Path, options: DatasetOptions) -> Grid:
    """Read the matrix that `sheet` names, or else the largest, with what was saved beside it."""
    objects = _load(path, spool=bool(options.pseudobulk))
    matrices = {key: item for key, item in objects.items() if _is_matrix(item)}
    sheet = options.sheet
    if options.pseudobulk and not sheet:
        with reading(path, ValueError, TypeError):
            sheet = layer_of_counts(
                {key[-1]: m for key, m in matrices.items() if key and isinstance(m, AnnotatedMatrix)}
            )
    key, notices = _choose(path, matrices, sheet, "matrix of numbers", "sheet")
    matrix = (
        matrices[key] if isinstance(matrices[key], AnnotatedMatrix) else _annotated(matrices[key], options)
    )
    parent = key[: -2 if matrix.samples_in else -1]  # An assay lies inside its experiment.
    beside = {
        other[-1]: item
        for other, item in objects.items()
        if other != key and other[:-1] == parent and item.shape != matrices[key].shape
    }
    # By custom, X has its samples in rows.
    is_square_x = key[-1:] in (("x",), ("X",)) and len(matrix.rows) == len(matrix.columns)
    axis = options.samples_in or matrix.samples_in or ("rows" if is_square_x else None)
    matrix, in_order = with_tables(path, replace(matrix, samples_in=axis), beside, options)
    with reading(path, ValueError, TypeError):
        grid = matrix.grid(str(path), WORKSPACES[kind(path)], options)
    label_column = next(
        (name for name in (() if grid.samples is None else grid.samples) if name in RESPONSE), None
    )
    return replace(grid, label_column=label_column, notices=(*notices, *in_order, *grid.notices))


def read_workspace_table(path: Path, name: str | None) -> tuple[pd.DataFrame, tuple[Notice, ...]]:
    """Read the data frame or vector of that name, or else the largest. An experiment gives its samples."""
    tables: dict[Key, Any] = {}
    for key, item in _load(path).items():
        if isinstance(item, AnnotatedMatrix):
            tables |= {key[:-1]: item.columns} if item.samples_in else {}
        elif not _is_matrix(item) or item.shape[1] < MATRIX_COLUMNS:
            tables[key] = item
    key, notices = _choose(path, tables, name, "data frame", "label_sheet")
    return pd.DataFrame(tables[key]).rename(columns={0: "label"}), notices


def _load(path: Path, spool: bool = False) -> dict[Key, Any]:
    """Return the file's vectors as Series, and its tables and matrices as DataFrames or AnnotatedMatrix."""
    # Both libraries raise many kinds of error for a damaged file, and warn of what they skip.
    with open_bytes(path) as stream, reading(path, Exception), warnings.catch_warnings(action="ignore"):
        if kind(path) == ".mat":
            return dict(_leaves((), _read_matlab(path, stream)))
        from featstab.datasets.readers.formats.r_objects import read_r

        return dict(_leaves((), read_r(path, stream, spool)))


def _read_matlab(path: Path, stream: Any) -> Any:
    from scipy.io import loadmat, whosmat

    if stream.peek(10).startswith(b"MATLAB 7.3"):
        raise InputError(f"{path}: MATLAB's format 7.3 is not read; save the file with the option -v7")
    content = read_whole(stream, Budget(path))
    check_cells(path, sum(math.prod(shape) for _, shape, type in whosmat(content) if type != "sparse"))
    return loadmat(content, simplify_cells=True)


def _leaves(key: Key, item: Any) -> Iterator[tuple[Key, Any]]:
    if isinstance(item, dict | list):
        for name, part in item.items() if isinstance(item, dict) else enumerate(item, start=1):
            yield from _leaves((*key, str(name)), part)
    elif isinstance(item, pd.DataFrame | pd.Series | AnnotatedMatrix):
        yield key, item
    elif sparse.issparse(item):
        yield key, AnnotatedMatrix(item, *(pd.DataFrame(index=range(size)) for size in item.shape))
    elif isinstance(item, np.ndarray) and item.ndim in (1, 2):
        yield key, pd.DataFrame(item) if item.ndim == 2 else pd.Series(item)


def _is_matrix(item: Any) -> bool:
    if not isinstance(item, pd.DataFrame):
        return isinstance(item, AnnotatedMatrix)
    return len(item) > 1 and sum(dtype.kind in "iuf" for dtype in item.dtypes) > max(1, item.shape[1] / 2)


def _choose(
    path: Path, objects: dict[Key, Any], asked: str | None, what: str, option: str
) -> tuple[Key, tuple[Notice, ...]]:
    """Choose the object that was asked for, or else the largest. Of an experiment's assays, the first."""
    if not objects:
        raise InputError(
            f"{path}: holds no {what}; save a matrix, a data frame, a list of the two, an ExpressionSet, "
            "a SummarizedExperiment or a SingleCellExperiment"
        )
    names = {key: "$".join(key) for key in objects}
    listed = examples(names.values(), 12)
    wanted = [key for key in objects if asked is None or asked in (names[key], *key)]
    if not wanted:
        raise InputError(f'{path}: no {what} "{asked}"; it has {listed or "one without a name"}')
    sizes = {key: math.prod(objects[key].shape) for key in wanted}
    best, *equals = (key for key in wanted if sizes[key] == max(sizes.values()))
    is_assay = isinstance(objects[best], AnnotatedMatrix) and objects[best].samples_in
    if any(not is_assay or key[:-1] != best[:-1] for key in equals):
        raise InputError(
            f"{path}: holds several tables of one size; set the option {option} to one of {listed}"
        )
    notice = f'{path.name} holds {listed}; "{names[best]}" was read. The option {option} names another.'
    return best, (Notice(notice),) if len(wanted) > 1 else ()


def _annotated(frame: pd.DataFrame, options: DatasetOptions) -> AnnotatedMatrix:
    """Name a data frame's rows. Without row names, as in a tibble, its first column may hold the IDs."""
    first = frame.iloc[:, 0]
    holds_ids = first.dtype.kind not in "iufb" or first.name in IDENTIFIER
    if (
        is_numbering(frame.index)
        and options.id_column is None
        and holds_ids
        and 2 * first.nunique() > len(first) + 1
    ):
        frame = frame.iloc[:, 1:].set_axis(as_texts(first))
    return AnnotatedMatrix(frame, pd.DataFrame(index=frame.index), pd.DataFrame(index=frame.columns))
