"""Joining a matrix to its labels: which cells are measurements, of which samples, in which classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation import samples as steps
from featstab.datasets.annotation.columns import typed
from featstab.datasets.annotation.features import suspect_notices
from featstab.datasets.annotation.layout import find_orientation, find_sides, match_samples, other
from featstab.datasets.annotation.matching import Match
from featstab.datasets.annotation.matrix import Side, blank_missing_code, divide, measurements
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import Sheet, object_sheet, read_labels
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import is_missing, plain
from featstab.wording import examples

GIVEN_GROUPS = "given group"


@dataclass(frozen=True)
class Labelled:
    """The measurements of the samples that have an outcome, not yet transformed, and their annotation.

    `y` is a Series of text or of floats, or a table with `event` and `time`. `samples` is the whole sample
    table, with the index of `y`, and `outcome_columns` are those of its columns that `y` was read from.
    `groups` is what the user passed as an object, as text with "" for a sample that has none.
    """

    source: str
    layout: str
    X: np.ndarray
    y: pd.Series | pd.DataFrame
    groups: pd.Series | None
    features: pd.DataFrame
    notices: list[str]
    samples: pd.DataFrame
    outcome_columns: tuple[str, ...]


def join_labels(grid: Grid, labels: Any, groups: Any, options: DatasetOptions) -> Labelled:
    """`labels` is a file or an object, or None if the matrix has them; `groups` an object or None."""
    sides = find_sides(grid, options)
    ids = {*sides.names("rows"), *sides.names("columns")} - {""}
    sheet = None if labels is None else read_labels(labels, ids, options.label_column, options.label_sheet)
    axis, match = find_orientation(grid, sides, sheet, options)
    source = grid.source if sheet is None else sheet.source

    asked = _asked_of_matrix(grid, sheet, options)
    samples, features, set_aside = divide(grid, sides, axis, options, match.pairs if match else (), asked)
    notices = [*grid.notices, *sides.notices, *(sheet.notices if sheet else ()), *set_aside]
    column = _label_column(grid, samples, sheet, match, options)
    if groups is not None:
        samples = _with_groups(grid, axis, samples, groups)
    if sheet is not None:
        samples, unmatched = steps.join(samples, sheet, match, [column, options.groups])
        copies = _copied_columns(grid, axis, samples, features, sheet, [column, options.groups])
        notices += unmatched
        if copies.any():
            notices.append(
                "Left out of the features, as the label table has them: "
                f"{examples(features.table.index[copies])}."
            )
            features = features.keep(np.flatnonzero(~copies))

    if column is not None and options.label_column is None and column != grid.label_column:
        notices += steps.guess_notices(samples.table, column)
    samples, y, left_out = steps.classify(source, samples, column, options)
    index, renamed = steps.sample_ids(grid.source, list(y.index), by_order=match is None)
    y = y.set_axis(index).rename("label")
    X = measurements(grid, axis, samples, features, options.floor, options.ceiling)
    notices += blank_missing_code(X)
    table = samples.table.set_axis(index)
    given = None if groups is None else table.pop(GIVEN_GROUPS).rename("group")
    named = {plain(name) for name in (options.groups, options.batch) if name}
    table = typed(table, [name for name in table.columns if plain(name) in named])
    notices += [*left_out, *renamed]
    if grid.samples is None:
        notices += suspect_notices(X, features.table.index, y)
    origin = f'"{column}"' if options.label_pattern is None else f'the pattern "{options.label_pattern}"'
    layout = f"{grid.format}, samples in {axis} and features in {other(axis)}; classes from {origin}"
    return Labelled(
        grid.source, layout, X, y, given, features.table, notices, table, (column,) if column else ()
    )


def _asked_of_matrix(grid: Grid, sheet: Sheet | None, options: DatasetOptions) -> set[str]:
    """The names that the matrix must supply. A label table's column "ESR1" does not remove that gene."""
    tables = [grid.samples, None if sheet is None else sheet.table]
    elsewhere = {plain(column) for table in tables if table is not None for column in table.columns}
    names = (
        options.label_column,
        options.groups,
        options.batch,
        *(options.covariates or ()),
        grid.label_column,
    )
    return {name for name in names if name and plain(name) not in elsewhere}


def _label_column(
    grid: Grid, samples: Side, sheet: Sheet | None, match: Match | None, options: DatasetOptions
) -> str | None:
    """The column of classes, or of the text for the label pattern. None means the titles or IDs."""
    source, own = (grid.source, samples.table) if sheet is None else (sheet.source, sheet.table)
    if options.label_column is not None:
        columns = list(dict.fromkeys([*own.columns, *samples.table.columns]))
        return steps.find_column(source, columns, options.label_column)
    if options.label_pattern is not None:
        return None
    if sheet is None and grid.label_column is not None:
        return grid.label_column
    return steps.label_column(source, own, "ID" if match is None else match.column)


def _with_groups(grid: Grid, axis: Axis, samples: Side, groups: Any) -> Side:
    sheet = object_sheet("groups", groups)
    match = match_samples(grid, {axis: list(samples.table.index)}, sheet, "label")
    joined = steps.join(samples, sheet, match, ["label"])[0].table
    return replace(
        samples, table=samples.table.assign(**{GIVEN_GROUPS: joined[sheet.table.columns[-1]].to_numpy()})
    )


def _copied_columns(
    grid: Grid, axis: Axis, samples: Side, features: Side, sheet: Sheet, used: list[str | None]
) -> np.ndarray:
    """The mask of features that repeat a column of the label table, in its values or as codes for them."""
    columns = {name.casefold(): name for name in sheet.table.columns if axis == "rows" or name in used}
    copies = np.zeros(len(features.positions), dtype=bool)
    for at, name in enumerate(features.table.index):
        if name.casefold() in columns:
            ours = grid.texts(other(axis), features.positions[at])[samples.positions]
            theirs = samples.table[columns[name.casefold()]].to_numpy()
            both = (ours != "") & ~np.array([is_missing(text) for text in theirs])
            pairs = set(zip(ours[both], theirs[both], strict=True))
            same = np.array_equal(*(pd.to_numeric(texts[both], errors="coerce") for texts in (ours, theirs)))
            codes = len(set(theirs[both])) == len(pairs) <= both.sum() / 2
            copies[at] = bool(pairs) and (same or codes)
    return copies
