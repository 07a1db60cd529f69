"""Reading the samples that a panel is applied to. They need no labels, and one alone will do."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import add_feature_table, feature_ids
from featstab.datasets.annotation.forms import refuse_long_table, with_ids_as_header
from featstab.datasets.annotation.joined import join_tables
from featstab.datasets.annotation.labelled import typed_outcome
from featstab.datasets.annotation.layout import Sides, find_sides, other
from featstab.datasets.annotation.matrix import Side, measurements, without_words
from featstab.datasets.annotation.samples import sample_ids, subset
from featstab.datasets.annotation.symbols import unversioned
from featstab.datasets.catalogue.names import files_of, locate_features
from featstab.datasets.dataset import Dataset
from featstab.datasets.pseudobulk import sum_cells
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.frames import read_object, text_table
from featstab.datasets.readers.grid import Grid
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.panel.stored import Panel
from featstab.support.errors import InputError
from featstab.support.wording import examples


@dataclass(frozen=True, eq=False)
class NewSamples:
    """`raw` is samples x features, under the panel's IDs where it knows them.

    `features` and `table` hold what is said of the features and of the samples, as text. `labels` names the
    source of the table's `label_columns`, which are those that may hold the outcome; None if none was given.
    """

    source: str
    raw: pd.DataFrame
    features: pd.DataFrame
    table: pd.DataFrame
    labels: str | None
    label_columns: list[str]
    notices: list[str]


def read_samples(
    panel: Panel, data: Any, labels: Any, features: Any, options: DatasetOptions, every_feature: bool
) -> NewSamples:
    """Read new samples with the loader's steps. Unless `every_feature`, only those that the panel knows."""
    if isinstance(data, str | Path):
        _, path, labels, features = files_of(data, labels, features)
        grid = read_grid(path, options)
    elif isinstance(data, Dataset):
        grid, labels = _raw_grid(data, options), data.y if labels is None else labels
    else:
        one = isinstance(data, pd.Series)
        grid = read_object(
            data.to_frame("sample" if data.name is None else data.name) if one else data, options
        )
    if options.pseudobulk:
        grid, labels, options, _ = sum_cells(grid, labels, options)
    grid = without_words(with_ids_as_header(grid), options.missing)
    if options.samples_in is None:
        refuse_long_table(grid)
        axis = grid.samples_in or _sample_side(panel, grid, find_sides(grid, options), every_feature)
        options = options.model_copy(update={"samples_in": axis})
    joined = join_tables(
        grid, typed_outcome(labels, options)[0], options, panel.scale.features, panel.labels.columns
    )
    joined.refuse_conflicts([*(options.outcome_columns or panel.labels.columns), *options.sample_columns])
    axis, measured, across = joined.axis, joined.features, joined.sides.names(other(joined.axis))
    samples, chosen = subset(joined.source, joined.samples, options.where or {})
    index, renamed = sample_ids(grid.source, list(samples.table.index), by_order=not joined.by_id)

    # In a single sample, one cell of text makes a gene look like annotation; this names the cell.
    aside = samples.table.columns.intersection([probe for gene in panel.genes for probe in gene.probes])
    if len(faulty := np.setdiff1d(np.flatnonzero(pd.Index(across).isin(aside)), measured.positions)):
        measurements(grid, axis, samples, Side(faulty, pd.DataFrame()), options)
    ids = _panel_ids(panel, grid.source, list(measured.table.index))
    if every_feature and features is not None:
        table = add_feature_table(measured.table, locate_features(features), options.encoding)[0]
        measured = replace(measured, table=table)
    known = ids.isin(panel.scale.features)
    if known.any() and not every_feature:
        measured, ids = measured.keep(np.flatnonzero(known)), ids[known]
    X, coded = measurements(grid, axis, samples, measured, options)
    return NewSamples(
        grid.source,
        pd.DataFrame(X, index, ids, copy=False),
        measured.table,
        samples.table.set_axis(index),
        None if labels is None else joined.source,
        joined.label_columns,
        [*joined.notices, *chosen, *renamed, *coded],
    )


def _sample_side(panel: Panel, grid: Grid, sides: Sides, other_platform: bool) -> Axis:
    """Find the samples' side, which lies across the one that has the panel's genes."""
    known = {*unversioned(panel.scale.features), *filter(None, (gene.symbol for gene in panel.genes))}
    rows, columns = (len(known.intersection(unversioned(sides.names(axis)))) for axis in ("rows", "columns"))
    if not (rows or columns or other_platform):
        raise InputError(
            f"{grid.source}: has none of the panel's genes ({examples(g.probes[0] for g in panel.genes)}); "
            f"its rows are {examples(sides.rows, 3)} and its columns {examples(sides.columns, 3)}. If "
            "another column holds the IDs, name it with the option id_column; for another platform, set "
            "the option adapt"
        )
    return "columns" if (rows, len(sides.rows)) > (columns, len(sides.columns)) else "rows"


def _panel_ids(panel: Panel, source: str, names: list[str]) -> pd.Index:
    """Make the IDs distinct, and put them in the panel's version of Ensembl or RefSeq."""
    ours, ids = pd.Index(panel.scale.features), feature_ids(names)[0]
    if ids.equals(ours):
        return ids
    # Features of one ID differ only by their order, which says nothing in a file that has another.
    wanted = {probe.partition("#")[0] for gene in panel.genes for probe in gene.probes}
    if repeated := [name for name, uses in Counter(names).items() if uses > 1 and name in wanted]:
        raise InputError(
            f"{source}: has the panel's {examples(repeated)} more than once; keep one of each, or give all "
            "features in the order of the training data"
        )
    lacking = ours.difference(ids)
    meant = dict(zip(unversioned(lacking), lacking, strict=True))
    bare = zip(ids, unversioned(ids), ids.isin(ours), strict=True)
    return pd.Index([id if known else meant.pop(plain, id) for id, plain, known in bare], dtype=object)


def _raw_grid(dataset: Dataset, options: DatasetOptions) -> Grid:
    """Give a Dataset's values before its transform, since the panel brings its own."""
    if dataset.counts is not None:
        raw = dataset.counts
    elif dataset.transform == "none":
        raw = dataset.X
    elif dataset.transform == dataset.scale.method == "log2":
        raw = (2**dataset.X - dataset.scale.offset).clip(lower=0)
    else:
        raise InputError(
            f'{dataset.name}: went through the transform "{dataset.transform}", and a panel applies its own; '
            'give the file itself, or load it with the option transform at "none"'
        )
    return replace(
        read_object(raw, options),
        source=dataset.name,
        samples_in="rows",
        samples=None if dataset.samples is None else text_table(dataset.samples),
        features=None if dataset.symbols is None else dataset.symbols.to_frame("symbol"),
    )
