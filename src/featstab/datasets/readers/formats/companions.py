"""Joining the vectors and tables that R or MATLAB saved beside a matrix to its samples and its features."""

import re
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featstab.datasets.readers.frames import AnnotatedMatrix, as_texts, is_numbering, text_table
from featstab.datasets.readers.records import told_apart
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import (
    DESCRIPTION,
    IDENTIFIER,
    LABEL,
    LENGTH,
    LIKELY_LABEL,
    SAMPLE_ID,
    SYMBOL,
    Names,
    is_counter,
    plain,
)
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import examples

RESPONSE = Names("y|gnd")
OUTCOME = Names(f"{RESPONSE.pattern}|{LABEL.pattern}|{LIKELY_LABEL.pattern}")
ABOUT_GENES = Names(f"{SYMBOL.pattern}|{DESCRIPTION.pattern}|{LENGTH.pattern}")
OWN_IDS = Names(f"id|{SAMPLE_ID.pattern}")
OTHER_SIDE: dict[Axis, Axis] = {"rows": "columns", "columns": "rows"}


class Companion(NamedTuple):
    """A table that fits one side. `rows` has its row for each of the side's names; None means in order."""

    name: str
    table: pd.DataFrame
    rows: np.ndarray | None


def with_tables(
    path: Path, matrix: AnnotatedMatrix, beside: dict[str, Any], options: DatasetOptions
) -> tuple[AnnotatedMatrix, list[Notice]]:
    """Add each object `beside` the matrix to the side that it describes, and tell which holds the samples.

    An object is joined by its IDs. It goes in order only if it, or that side, has none.
    """
    sides: dict[Axis, pd.DataFrame] = {"rows": matrix.rows, "columns": matrix.columns}
    joined: dict[Axis, list[Companion]] = {"rows": [], "columns": []}
    for name, item in beside.items():
        if isinstance(item, AnnotatedMatrix):
            continue
        table = item.to_frame(name) if isinstance(item, pd.Series) else item
        rows = {axis: _rows_by_id(table, side.index) for axis, side in sides.items()}
        by_id = [axis for axis in sides if rows[axis] is not None]
        # Entrez IDs can hold the numbers of all the samples, so the side nearest in length is taken.
        nearest = sorted(by_id, key=lambda axis: abs(len(sides[axis]) - len(table)))[:1]
        for axis in nearest or [axis for axis, side in sides.items() if _can_follow(table, side.index)]:
            joined[axis].append(Companion(name, table, rows[axis]))

    about = {axis: _side_table(sides[axis], joined[axis]) for axis in sides}
    samples_in = matrix.samples_in or _sample_side(path, about, options)
    if samples_in is None:
        return matrix, []
    features_in = OTHER_SIDE[samples_in]
    notices = [
        notice for found in joined[samples_in] for notice in _doubts(path, found, sides[samples_in].index)
    ]
    # In a square matrix, what fits both sides describes the samples.
    of_samples = {found.name for found in joined[samples_in]}
    features = _side_table(
        sides[features_in], [found for found in joined[features_in] if found.name not in of_samples]
    )
    named = {samples_in: _named(about[samples_in], "{}"), features_in: _named(features, "V{}")}
    return AnnotatedMatrix(matrix.values, named["rows"], named["columns"], samples_in), notices


def _is_unnamed(side: Any) -> bool:
    """Whether a side is only counted. Other whole numbers, such as Entrez IDs, are names."""
    return isinstance(side, pd.RangeIndex)


def _can_follow(table: pd.DataFrame, side: pd.Index) -> bool:
    return len(table) == len(side) and (is_numbering(table.index) or is_numbering(side))


def _comparable(names: Any) -> pd.Index:
    """Write names so that what read.csv does to a header makes no difference: X1.a is 1-a."""
    return pd.Index([re.sub(r"^X(?=\d)", "", re.sub(r"\W", ".", name)) for name in as_texts(names)])


def _rows_by_id(table: pd.DataFrame, side: pd.Index) -> np.ndarray | None:
    """Return the table's row for each name of a side, or -1. Return None if it holds no IDs of that side.

    Its IDs are its row names or a column, whichever has most of the names. Numbers match a few by chance,
    so they must match over half, and where the side only counts from 1 their column must be named as IDs are.
    """
    if _is_unnamed(side):
        return None
    if table.index.equals(side):
        return np.arange(len(side))
    keys = [] if _is_unnamed(table.index) else [table.index]
    by_chance = table.shape[1] == 1 or is_counter(sorted(as_texts(side), key=lambda name: name.zfill(20)))
    keys[:0] = [cells for name, cells in table.items() if name in IDENTIFIER]
    keys += [cells for _, cells in table.items() if not (by_chance and cells.dtype.kind in "iuf")]
    best, most = None, 0
    names = {write: pd.Index(write(side)) for write in (as_texts, _comparable)}
    for key, write in product((key for key in keys if key.is_unique), names):
        if (ids := pd.Index(write(key))).is_unique:
            rows = ids.get_indexer(names[write])
            least = min(len(side), len(table)) / 2 if key.dtype.kind in "iuf" else 0
            if (matched := int(np.sum(rows >= 0))) > max(most, least):
                best, most = rows, matched
    return best


def _doubts(path: Path, found: Companion, samples: pd.Index) -> list[Notice]:
    """Refuse to take a table in order if IDs speak against that, and tell of columns that could be IDs."""
    if found.rows is not None or _is_unnamed(samples):
        return []
    names, table = as_texts(samples), found.table
    keys = [cells for _, cells in table.items() if cells.is_unique]
    against = [cells for cells in keys if cells.name in OWN_IDS]
    if all(map(str.isdecimal, names)):
        # Row names could be the samples' numbers, and so could a column that has them in another order.
        numbers = [ids for ids in map(as_texts, [table.index, *keys]) if set(ids) == set(names)]
        against += [ids for ids in numbers if ids != names] if _is_unnamed(table.index) else [table.index]
    if against:
        raise InputError(
            f'{path}: the IDs of "{found.name}" ({examples(as_texts(against[0]), 3)}) do not say which '
            f"sample of the matrix ({examples(names, 3)}) each is; give it those IDs as its row names"
        )
    if table.shape[1] > 1 and any(cells.dtype.kind not in "iuf" for cells in keys):
        return [Notice(f'No ID in "{found.name}" of {path.name} is in the matrix, so it was taken in order.')]
    return []


def _side_table(side: pd.DataFrame, companions: list[Companion]) -> pd.DataFrame:
    """Put the side's own columns and those of its companions in one table of text."""
    parts = [text_table(side)]
    for _, table, rows in companions:
        texts = text_table(table)
        if rows is not None:
            texts = texts.reset_index(drop=True).reindex(rows, fill_value="")
        elif not is_numbering(table.index):
            texts = texts.reset_index(names="ID", allow_duplicates=True)
        parts.append(texts)
    table = pd.concat([part.set_axis(side.index) for part in parts], axis=1)
    return table.set_axis(told_apart(list(table)), axis=1)


def _sample_side(path: Path, about: dict[Axis, pd.DataFrame], options: DatasetOptions) -> Axis | None:
    """Choose the side that has the outcome, or else the shorter of those that are described, if any is."""
    asked = {plain(name) for name in options.outcome_columns}
    merit = {
        axis: (
            any(plain(name) in asked for name in table),
            any(name in OUTCOME for name in table),
            -len(table),
        )
        for axis, table in about.items()
        if len(table.columns)
    }
    if not merit:
        return None
    best = max(merit, key=lambda axis: merit[axis])
    if merit.get(OTHER_SIDE[best]) == merit[best]:
        raise InputError(f'{path}: its matrix is square; set the option samples_in to "rows" or "columns"')
    only_genes = (
        len(merit) == 1 and not any(merit[best][:2]) and any(name in ABOUT_GENES for name in about[best])
    )
    return OTHER_SIDE[best] if only_genes else best


def _named(table: pd.DataFrame, numbered: str) -> pd.DataFrame:
    """Name an unnamed side by the first column that tells its entries apart, or number it as R does."""
    if not _is_unnamed(table.index):
        return table.set_axis(as_texts(table.index))
    for name, column in table.items():
        if column.is_unique and (name in IDENTIFIER or pd.to_numeric(column, errors="coerce").isna().all()):
            return table.drop(columns=name).set_axis(list(column))
    return table.set_axis([numbered.format(number + 1) for number in range(len(table))])
