"""What R and MATLAB save: a matrix, with any vectors and tables about its samples and features."""

import io
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.readers.frames import as_texts, dense, frame_grid, is_numbering, text_table
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.text import kind, open_bytes, reading
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import DESCRIPTION, LABEL, LENGTH, LIKELY_LABEL, SYMBOL, Names, plain
from featstab.support.errors import InputError
from featstab.support.wording import examples

WORKSPACES = {".mat": "MATLAB", ".rds": "R", ".rda": "R", ".rdata": "R"}
RESPONSE = Names("y|gnd")

# An object's place, such as ("golub", "x").
Key = tuple[str, ...]


def read_workspace(path: Path, options: DatasetOptions) -> Grid:
    """The matrix that `sheet` names, or else the largest, with what was saved beside it about its sides."""
    objects = _load(path)
    matrices = {key: item for key, item in objects.items() if _is_matrix(item)}
    key, notices = _choose(path, matrices, options.sheet, "matrix of numbers", "sheet")
    frame = _with_ids(matrices[key], options)
    beside = {
        other[-1]: item.to_frame(other[-1]) if isinstance(item, pd.Series) else item
        for other, item in objects.items()
        if other != key and other[:-1] == key[:-1] and item.shape != matrices[key].shape
    }
    sides: dict[Axis, pd.Index] = {"rows": frame.index, "columns": frame.columns}
    unmatched: list[str] = []
    about = {axis: _about(side, beside, unmatched) for axis, side in sides.items()}
    notices += tuple(
        f'No ID in "{name}" of {path.name} is in the matrix, so its rows were taken in order.'
        for name in unmatched
    )
    # By custom, X has its samples in rows.
    is_square_x = len(frame) == frame.shape[1] and key[-1:] in (("x",), ("X",))
    axis = options.samples_in or ("rows" if is_square_x else _sample_side(path, about, options))
    if axis is None:
        return replace(frame_grid(frame, options, str(path), WORKSPACES[kind(path)]), notices=notices)

    samples, features = about[axis], about["columns" if axis == "rows" else "rows"]
    if len(samples) == len(features):
        features = features.drop(columns=samples.columns, errors="ignore")
    samples, features = _named(samples, "{}"), _named(features, "V{}")
    rows, columns = (samples, features) if axis == "rows" else (features, samples)
    frame = frame.set_axis(rows.index).set_axis(columns.index, axis=1)
    return replace(
        frame_grid(frame, options, str(path), WORKSPACES[kind(path)]),
        samples_in=axis,
        samples=samples,
        features=features,
        label_column=next((name for name in samples.columns if name in RESPONSE), None),
        notices=notices,
    )


def read_workspace_table(path: Path, name: str | None) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The data frame or vector of that name, or else the largest, and a notice if it was one of several."""
    tables = {key: item for key, item in _load(path).items() if not _is_matrix(item) or item.shape[1] < 10}
    key, notices = _choose(path, tables, name, "data frame", "label_sheet")
    return pd.DataFrame(tables[key]).rename(columns={0: "label"}), notices


def _load(path: Path) -> dict[Key, Any]:
    """The file's tables and matrices as DataFrames, and its vectors as Series."""
    with open_bytes(path) as stream:
        content = stream.read()
    # Both libraries raise many kinds of error for a damaged file, and warn of each class that they skip.
    with reading(path, Exception), warnings.catch_warnings(action="ignore"):
        return dict(_leaves((), _matlab(path, content) if kind(path) == ".mat" else _r(path, content)))


def _matlab(path: Path, content: bytes) -> Any:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise InputError(f"{path}: MATLAB's format 7.3 is not read; save the file with the option -v7")
    return loadmat(io.BytesIO(content), simplify_cells=True)


def _r(path: Path, content: bytes) -> Any:
    from rdata import conversion, parser

    def data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
        if len(columns) < len(attributes.get("names", ())):
            raise InputError(
                f"{path}: a data frame repeats a column's name; save it as a matrix, or after make.unique()"
            )
        return conversion.dataframe_constructor(columns, attributes)

    def factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
        codes = np.nan_to_num(np.ma.filled(getattr(codes, "values", codes), 0)).astype(int)
        levels = pd.Categorical(np.array([None, *attributes["levels"]], dtype=object)[codes])
        return pd.Series(levels, attributes["names"]) if "names" in attributes else levels

    def sparse_matrix(slots: Any, _: Mapping[str, Any]) -> pd.DataFrame:
        matrix = sparse.csc_array((slots.x, slots.i, slots.p), shape=tuple(slots.Dim))
        names = slots.Dimnames.values() if isinstance(slots.Dimnames, Mapping) else slots.Dimnames
        return pd.DataFrame(dense(str(path), matrix), *names)

    classes: dict[Any, Any] = {"data.frame": data_frame, "factor": factor, "dgCMatrix": sparse_matrix}
    parsed = parser.parse_data(content, extension=kind(path))
    try:
        return conversion.convert(parsed, classes, default_encoding=parsed.extra.encoding or "utf-8")
    except (AssertionError, NotImplementedError):
        raise InputError(
            f"{path}: holds objects that only R can read, such as functions; save the matrix and tables alone"
        ) from None


def _leaves(key: Key, item: Any) -> Iterator[tuple[Key, Any]]:
    if isinstance(item, dict | list):
        parts = item.items() if isinstance(item, dict) else enumerate(item, start=1)
        for name, part in parts:
            yield from _leaves((*key, str(name)), part)
    elif isinstance(item, pd.DataFrame | pd.Series):
        yield key, item
    elif sparse.issparse(item):
        yield key, pd.DataFrame(dense("$".join(key), item))
    elif hasattr(item, "to_pandas") and item.ndim < 3:  # An array with names.
        table = item.to_pandas().rename_axis(None)
        yield key, table.rename_axis(columns=None) if item.ndim == 2 else table
    elif isinstance(item, np.ndarray | pd.Categorical) and item.ndim in (1, 2):
        values = np.ma.filled(item.astype(float), np.nan) if np.ma.isMA(item) else item
        yield key, pd.DataFrame(values) if item.ndim == 2 else pd.Series(values)


def _is_matrix(item: Any) -> bool:
    numeric = sum(dtype.kind in "iuf" for dtype in item.dtypes) if item.ndim == 2 else 0
    return len(item) > 1 and numeric > max(1, item.shape[-1] / 2)


def _choose(
    path: Path, objects: dict[Key, Any], asked: str | None, what: str, option: str
) -> tuple[Key, tuple[str, ...]]:
    if not objects:
        raise InputError(
            f"{path}: holds no {what}; save a matrix, a data frame or a list of the two, "
            "such as list(x = exprs(data), samples = pData(data))"
        )
    names = {key: "$".join(key) for key in objects}
    listed = examples(names.values(), 12)
    wanted = [key for key in objects if asked is None or asked in (names[key], *key)]
    if not wanted:
        raise InputError(f'{path}: no {what} "{asked}"; it has {listed or "one without a name"}')
    largest = max(objects[key].size for key in wanted)
    best, *equals = (key for key in wanted if objects[key].size == largest)
    if equals:
        raise InputError(
            f"{path}: holds several tables of one size; set the option {option} to one of {listed}"
        )
    notice = f'{path.name} holds {listed}; "{names[best]}" was read. The option {option} names another.'
    return best, (notice,) if len(wanted) > 1 else ()


def _with_ids(frame: pd.DataFrame, options: DatasetOptions) -> pd.DataFrame:
    """A data frame without row names, such as a tibble, has its IDs in its first column."""
    if is_numbering(frame.index) and frame.dtypes.iloc[0].kind not in "iufb" and options.id_column is None:
        first = frame.iloc[:, 0]
        return frame.iloc[:, 1:].set_axis(as_texts(first)) if 2 * first.nunique() > len(first) + 1 else frame
    return frame


def _about(side: pd.Index, beside: dict[str, pd.DataFrame], unmatched: list[str]) -> pd.DataFrame:
    """The columns that describe one side: joined by its names, or in order where either has none.

    A table that has a column like IDs, and is joined in order all the same, is named in `unmatched`.
    """
    names, parts = pd.Index(as_texts(side)), []
    for name, item in beside.items():
        table = text_table(item)
        # Row numbers and numeric columns would match numbered samples by chance.
        texts = [
            pd.Index(table.iloc[:, at]) for at, dtype in enumerate(item.dtypes) if dtype.kind not in "iuf"
        ]
        keys = [
            key for key in [*([] if is_numbering(item.index) else [table.index]), *texts] if key.is_unique
        ]
        if is_numbering(side):
            named = table.reset_index(names="ID", allow_duplicates=True)
            parts += [table if is_numbering(item.index) else named] if len(table) == len(side) else []
        elif any(key.isin(names).any() for key in keys):
            parts.append(table.set_axis(max(keys, key=lambda key: key.isin(names).sum())).reindex(names))
        elif len(table) == len(side) and is_numbering(item.index):
            parts.append(table)
            unmatched += [name] if keys and table.shape[1] > 1 else []
    columns = [(name, column.fillna("").to_numpy()) for part in parts for name, column in part.items()]
    named = zip(told_apart([name for name, _ in columns]), (values for _, values in columns), strict=True)
    return pd.DataFrame(dict(named), index=side, dtype=object)


def _sample_side(path: Path, about: dict[Axis, pd.DataFrame], options: DatasetOptions) -> Axis | None:
    """The side that has the outcome, or else the shorter of those that are described. None if neither is."""
    asked = {plain(name) for name in (options.label_column, options.time_column) if name}

    def merit(axis: Axis) -> tuple[bool, bool, bool]:
        names = about[axis].columns
        outcome = any(name in RESPONSE or name in LABEL or name in LIKELY_LABEL for name in names)
        return (
            any(plain(name) in asked for name in names),
            outcome,
            len(about[axis]) < len(about[_other(axis)]),
        )

    def has_genes(axis: Axis) -> bool:
        return any(name in SYMBOL or name in DESCRIPTION or name in LENGTH for name in about[axis].columns)

    described = [axis for axis, table in about.items() if len(table.columns)]
    if len(described) == 1 and has_genes(described[0]) and not any(merit(described[0])[:2]):
        return _other(described[0])
    if len(described) == 2 and merit("rows") == merit("columns"):
        raise InputError(f'{path}: its matrix is square; set the option samples_in to "rows" or "columns"')
    return max(described, key=merit, default=None)


def _other(axis: Axis) -> Axis:
    return "columns" if axis == "rows" else "rows"


def _named(table: pd.DataFrame, numbered: str) -> pd.DataFrame:
    """A side without names takes the first column that tells its entries apart, or is numbered as R does."""
    if not is_numbering(table.index):
        return table.set_axis(as_texts(table.index))
    for name, column in table.items():
        if column.is_unique and pd.to_numeric(column, errors="coerce").isna().all():
            return table.drop(columns=name).set_axis(list(column))
    numbers = table.index if table.index.min() > 0 else table.index + 1
    return table.set_axis([numbered.format(number) for number in numbers])
