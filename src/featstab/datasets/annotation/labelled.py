"""Joining a matrix to its labels: which cells are measurements, of which samples, in which classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import known, typed
from featstab.datasets.annotation.forms import refuse_long_table, refuse_several_measures, with_ids_as_header
from featstab.datasets.annotation.layout import (
    find_orientation,
    find_sides,
    match_samples,
    other,
    outcome_names,
)
from featstab.datasets.annotation.matrix import Side, divide, glimpse, measurements, without_words
from featstab.datasets.annotation.outcomes.choice import choose_columns, read_outcome
from featstab.datasets.annotation.samples import join, sample_ids, subset
from featstab.datasets.annotation.strangers.sift import sift
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import Sheet, object_sheet, read_labels
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import plain
from featstab.stats.outcome import MOST_NUMBERED_CLASSES, Outcome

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
    labels, options = typed_outcome(labels, options)
    grid = without_words(with_ids_as_header(grid), options.missing)
    if options.samples_in is None:
        refuse_long_table(grid)
    sides = find_sides(grid, options)
    ids = {*sides.names("rows"), *sides.names("columns")} - {""}
    sheet = None
    if labels is not None:
        sheet = read_labels(labels, ids, options.label_column, options.label_sheet, options.encoding)
    axis, match = find_orientation(grid, sides, sheet, options)
    source = grid.source if sheet is None else sheet.source

    asked = asked_of_matrix(grid, sides.names(other(axis)), sheet, options)
    labelled = set(match.pairs if match else () if grid.samples is None else grid.samples.index)
    samples, features, set_aside = divide(grid, sides, axis, options, labelled, asked)
    notices = [*grid.notices, *sides.notices, *(sheet.notices if sheet else ()), *set_aside]
    if groups is not None:
        samples = _with_groups(grid, axis, samples, groups)
    if sheet is None:
        choice = choose_columns(
            source, samples.table.drop(columns=GIVEN_GROUPS, errors="ignore"), (), grid.label_column, options
        )
    else:
        own = sheet.table.drop(columns=match.column if match else "ID", errors="ignore")
        choice = choose_columns(source, own, [*sheet.table.columns, *samples.table.columns], None, options)
        samples, unmatched = join(
            grid.source, samples, sheet, match, [*choice.columns, *options.sample_columns]
        )
        notices += unmatched

    samples, chosen = subset(source, samples, options.where or {})
    y, rows, origin, left_out = read_outcome(source, samples.table, choice.columns, options)
    samples = samples.keep(rows)
    if match is None and y.ndim == 1 and (axis == "columns" or options.label_pattern):
        some = features.positions[:: max(1, len(features.positions) // 500)]
        values = glimpse(grid, axis, samples.positions, some, options)
        refuse_several_measures(grid.source, values, list(y.index), list(y.astype(str)))
    samples, features, strange = sift(grid, sides, axis, samples, features, y, choice.columns, options)
    index, renamed = sample_ids(grid.source, list(y.index), by_order=match is None)
    X, coded = measurements(grid, axis, samples, features, options)
    notices += [*choice.notices, *chosen, *left_out, *strange, *renamed, *coded]

    table = samples.table.set_axis(index)
    grouping = None if groups is None else known(table.pop(GIVEN_GROUPS), options).rename("group")
    if sheet is not None and sheet.is_object:
        table = table.drop(columns="ID", errors="ignore")
    named = {plain(name) for name in (options.groups, options.batch) if name}
    table = typed(table, [name for name in table.columns if plain(name) in named], options)
    layout = f"{grid.format}, samples in {axis} and features in {other(axis)}; {origin}"
    return Labelled(
        grid.source, layout, X, y.set_axis(index), grouping, features.table, notices, table, choice.columns
    )


def typed_outcome(labels: Any, options: DatasetOptions) -> tuple[Any, DatasetOptions]:
    """The labels and options, with what an object's type says about the outcome and its text would lose."""
    dtype = getattr(labels, "dtype", None)
    if fields := getattr(dtype, "names", None):
        # scikit-survival lets the two fields have any names, with the boolean event first.
        is_survival = len(fields) == 2 and labels[fields[0]].dtype == bool and options.kind is None
        return pd.DataFrame(labels).set_axis(["event", "time"] if is_survival else fields, axis=1), options
    if pd.api.types.is_float_dtype(dtype) and options.kind is None:
        values = pd.Series(np.ravel(labels), dtype="Float64").to_numpy(float, na_value=np.nan)
        values = values[np.isfinite(values)]
        # A few values may be doses, which are judged as they are in a file.
        if len(np.unique(values)) > MOST_NUMBERED_CLASSES and Outcome.of(values).kind == "continuous":
            return labels, options.model_copy(update={"outcome": "continuous"})
    return labels, options


def asked_of_matrix(grid: Grid, names: list[str], sheet: Sheet | None, options: DatasetOptions) -> set[str]:
    """The names that the matrix must supply. A label table's column "ESR1" does not remove that gene."""
    tables = [grid.samples, None if sheet is None else sheet.table]
    elsewhere = {plain(column) for table in tables if table is not None for column in table.columns}
    asked = [*options.outcome_columns, *options.sample_columns, grid.label_column]
    if not elsewhere and options.label_pattern is None and grid.label_column is None:
        asked += outcome_names(names, options)
    return {name for name in asked if name and plain(name) not in elsewhere}


def _with_groups(grid: Grid, axis: Axis, samples: Side, groups: Any) -> Side:
    sheet = object_sheet("groups", groups)
    column = sheet.table.columns[-1]
    match = match_samples(grid, {axis: list(samples.table.index)}, sheet, column)
    joined = join(grid.source, samples, sheet, match, [column])[0].table
    return replace(samples, table=samples.table.assign(**{GIVEN_GROUPS: joined[column].to_numpy()}))
