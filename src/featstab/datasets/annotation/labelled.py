"""From a matrix and its labels to the measurements of the samples that a study can use."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column, known, typed
from featstab.datasets.annotation.forms import refuse_several_measures
from featstab.datasets.annotation.joined import Joined, join_tables
from featstab.datasets.annotation.layout import match_samples, other
from featstab.datasets.annotation.matrix import Side, glimpse, measurements
from featstab.datasets.annotation.non_features.separate import separate_non_features
from featstab.datasets.annotation.outcomes.choice import choose_columns, read_outcome
from featstab.datasets.annotation.samples import join, sample_ids, subset
from featstab.datasets.dataset import outcome_of
from featstab.datasets.preprocessing.distribution import FEATURES, spaced
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import object_sheet
from featstab.datasets.spec import DatasetOptions
from featstab.stats.outcome import MOST_NUMBERED_CLASSES, Outcome
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: If more samples than this lack a covariate, genes that merely track it would seem to add to it.
MOST_INCOMPLETE = 0.05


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
    seen_ids: frozenset[str]


def join_labels(grid: Grid, labels: Any, groups: Any, options: DatasetOptions) -> Labelled:
    """Read the outcome and the measurements. Every sample that is left out, is left out here.

    `labels` is a file or an object, or None if the matrix has them; `groups` is an object or None.
    """
    labels, options = typed_outcome(labels, options)
    joined = join_tables(grid, labels, options)
    grid, axis, source, table = joined.grid, joined.axis, joined.source, joined.samples.table
    usual = grid.label_column if labels is None else None
    columns, guessed = choose_columns(source, table, joined.label_columns, usual, options)
    joined.refuse_conflicts([*columns, *options.sample_columns])

    samples, chosen = subset(source, joined.samples, options.where or {})
    y, origin, unlabelled = read_outcome(source, samples.table, columns, options)
    samples, y = samples.keep(pd.DataFrame(y).notna().all(axis=1).to_numpy()), y.dropna()
    complete, incomplete = _with_covariates(source, samples.table, y, options)
    samples, y = samples.keep(complete), y[complete]
    if not joined.by_id and y.ndim == 1 and (axis == "columns" or options.label_pattern):
        some = joined.features.positions[spaced(len(joined.features.positions), FEATURES // 4)]
        values = glimpse(grid, axis, samples.positions, some, options)
        refuse_several_measures(grid.source, values, list(y.index), list(y.astype(str)))
    samples, features, moved = separate_non_features(joined, samples, y, columns, options)
    index, renamed = sample_ids(grid.source, list(y.index), by_order=not joined.by_id)
    X, coded = measurements(grid, axis, samples, features, options)

    return Labelled(
        source=grid.source,
        layout=f"{grid.format}, samples in {axis} and features in {other(axis)}; {origin}",
        X=X,
        y=y.set_axis(index),
        groups=None
        if groups is None
        else known(_given_groups(joined, samples, groups), options).set_axis(index),
        features=features.table,
        notices=[
            *joined.notices,
            *guessed,
            *chosen,
            *unlabelled,
            *incomplete,
            *moved,
            *renamed,
            *coded,
        ],
        samples=typed(samples.table.set_axis(index), options),
        outcome_columns=columns,
        seen_ids=joined.seen_ids.union(index),
    )


def typed_outcome(labels: Any, options: DatasetOptions) -> tuple[Any, DatasetOptions]:
    """Put what an object's type says about the outcome into the options, before its cells become text."""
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


def _with_covariates(
    source: str, table: pd.DataFrame, y: pd.Series | pd.DataFrame, options: DatasetOptions
) -> tuple[np.ndarray, list[str]]:
    """Mark the rows to keep: all if few lack a covariate, and else those that have them all."""
    names = [find_column(source, table.columns, name) for name in options.covariates or ()]
    lacking = np.array([known(table[name], options) == "" for name in names]).reshape(-1, len(table))
    incomplete = np.asarray(lacking.any(axis=0))
    if incomplete.mean() <= MOST_INCOMPLETE:
        return np.ones_like(incomplete), []
    said = f"{count(incomplete.sum(), 'sample')} without {' or '.join(np.array(names)[lacking.any(axis=1)])}"
    strata = outcome_of(y).strata
    if np.bincount(strata, weights=~incomplete).min() < 2:
        raise InputError(f"{source}: too little is left after {said}; choose other covariates")
    notice = f"Left out {said}, as they are too many to fill in: {examples(table.index[incomplete])}."
    return ~incomplete, [notice]


def _given_groups(joined: Joined, kept: Side, groups: Any) -> pd.Series:
    """Look up the kept samples' groups in an object that describes all samples of the matrix."""
    sheet, everyone = object_sheet("groups", groups), joined.samples
    column = sheet.table.columns[-1]
    match = match_samples(joined.grid, {joined.axis: list(everyone.table.index)}, sheet, column)
    grouped, conflicts, _ = join(joined.grid.source, everyone, sheet, match)
    replace(joined, source="groups", conflicts=conflicts).refuse_conflicts([column])
    return grouped.table[column][np.isin(everyone.positions, kept.positions)].rename("group")
