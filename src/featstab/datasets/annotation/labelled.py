"""Joining a matrix to its labels: which cells are measurements, of which samples, in which classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation import samples as steps
from featstab.datasets.annotation.columns import known, typed
from featstab.datasets.annotation.features import suspect_notices
from featstab.datasets.annotation.layout import find_orientation, find_sides, match_samples, other
from featstab.datasets.annotation.matrix import Side, blank_missing_code, divide, measurements
from featstab.datasets.annotation.outcomes.choice import choose_columns, read_outcome
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import Sheet, object_sheet, read_labels
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import is_missing, plain
from featstab.outcome import Outcome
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
    labels, options = _typed_outcome(labels, options)
    sides = find_sides(grid, options)
    ids = {*sides.names("rows"), *sides.names("columns")} - {""}
    sheet = None
    if labels is not None:
        sheet = read_labels(labels, ids, options.label_column, options.label_sheet, encoding=options.encoding)
    axis, match = find_orientation(grid, sides, sheet, options)
    source = grid.source if sheet is None else sheet.source

    asked = _asked_of_matrix(grid, sheet, options)
    samples, features, set_aside = divide(grid, sides, axis, options, match.pairs if match else (), asked)
    notices = [*grid.notices, *sides.notices, *(sheet.notices if sheet else ()), *set_aside]
    own = samples.table
    if sheet is not None:
        ids_column = match.column if match else "ID"
        own = sheet.table.drop(columns=ids_column, errors="ignore")
    others = [*(sheet.table.columns if sheet else ()), *samples.table.columns]
    choice = choose_columns(source, own, others, grid.label_column if sheet is None else None, options)
    notices += choice.notices
    if groups is not None:
        samples = _with_groups(grid, axis, samples, groups)
    if sheet is not None:
        used = [*choice.columns, *options.sample_columns]
        samples, unmatched = steps.join(samples, sheet, match, used)
        copies = _copied_columns(grid, axis, samples, features, sheet, used)
        notices += unmatched
        if copies.any():
            notices.append(
                "Left out of the features, as the label table has them: "
                f"{examples(features.table.index[copies])}."
            )
            features = features.keep(np.flatnonzero(~copies))

    samples, chosen = steps.subset(source, samples, options.where or {})
    y, rows, origin, left_out = read_outcome(source, samples.table, choice.columns, options)
    samples = samples.keep(rows)
    index, renamed = steps.sample_ids(grid.source, list(y.index), by_order=match is None)
    y = y.set_axis(index)
    X = measurements(grid, axis, samples, features, options.floor, options.ceiling)
    notices += blank_missing_code(X)
    table = samples.table.set_axis(index)
    given = None if groups is None else known(table.pop(GIVEN_GROUPS), options).rename("group")
    named = {plain(name) for name in (options.groups, options.batch) if name}
    table = typed(table, [name for name in table.columns if plain(name) in named], options)
    notices += [*chosen, *left_out, *renamed]
    if grid.samples is None and y.ndim == 1:
        notices += suspect_notices(X, features.table.index, y)
    layout = f"{grid.format}, samples in {axis} and features in {other(axis)}; {origin}"
    return Labelled(grid.source, layout, X, y, given, features.table, notices, table, choice.columns)


def _typed_outcome(labels: Any, options: DatasetOptions) -> tuple[Any, DatasetOptions]:
    """The labels and options, with what an object's type says about the outcome and its text would lose."""
    dtype = getattr(labels, "dtype", None)
    if fields := getattr(dtype, "names", None):
        # scikit-survival lets the two fields have any names, with the boolean event first.
        is_survival = len(fields) == 2 and labels[fields[0]].dtype == bool and options.kind is None
        return pd.DataFrame(labels).set_axis(["event", "time"] if is_survival else fields, axis=1), options
    if pd.api.types.is_float_dtype(dtype) and options.kind is None:
        values = pd.Series(np.ravel(labels), dtype="Float64").to_numpy(float, na_value=np.nan)
        values = values[np.isfinite(values)]
        if len(values) and Outcome.of(values).kind == "continuous":
            return labels, options.model_copy(update={"outcome": "continuous"})
    return labels, options


def _asked_of_matrix(grid: Grid, sheet: Sheet | None, options: DatasetOptions) -> set[str]:
    """The names that the matrix must supply. A label table's column "ESR1" does not remove that gene."""
    tables = [grid.samples, None if sheet is None else sheet.table]
    elsewhere = {plain(column) for table in tables if table is not None for column in table.columns}
    outcome = (options.label_column, options.time_column, options.event_column, grid.label_column)
    return {name for name in (*outcome, *options.sample_columns) if name and plain(name) not in elsewhere}


def _with_groups(grid: Grid, axis: Axis, samples: Side, groups: Any) -> Side:
    sheet = object_sheet("groups", groups)
    match = match_samples(grid, {axis: list(samples.table.index)}, sheet, "label")
    joined = steps.join(samples, sheet, match, ["label"])[0].table
    return replace(
        samples, table=samples.table.assign(**{GIVEN_GROUPS: joined[sheet.table.columns[-1]].to_numpy()})
    )


def _copied_columns(
    grid: Grid, axis: Axis, samples: Side, features: Side, sheet: Sheet, used: list[str]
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
