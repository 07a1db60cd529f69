"""Summing the counts of single cells into samples, since the cells of one donor are not independent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column, known, one_spelling
from featstab.datasets.annotation.joined import join_tables
from featstab.datasets.annotation.labelled import Labelled, typed_outcome
from featstab.datasets.annotation.layout import match_samples
from featstab.datasets.annotation.matrix import Side
from featstab.datasets.annotation.samples import join, subset
from featstab.datasets.annotation.subjects.columns import SUBJECT
from featstab.datasets.limits import check_cells
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.sheets import read_labels
from featstab.datasets.readers.sparse import Entries, StreamedMatrix, not_counts, places_of, streamed
from featstab.datasets.readers.text import reading
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import PATIENT, plain
from featstab.support.errors import InputError
from featstab.support.wording import count, examples, listing

#: A sum of fewer cells is mostly the noise of counting. This is muscat's default (Crowell et al. 2020).
FEWEST_CELLS = 10


class Sums(NamedTuple):
    """The sums as a matrix with its labels, the options left to apply, and the IDs that notices quote."""

    grid: Grid
    labels: pd.DataFrame | None
    options: DatasetOptions
    seen_ids: frozenset[str]


@dataclass
class _Cells:
    """Cells x features, with a table of text for each. The `label_columns` came from the label table."""

    counts: StreamedMatrix
    table: pd.DataFrame
    features: pd.DataFrame
    label_columns: list[str]
    notices: list[str]


def sum_cells(grid: Grid, labels: Any, options: DatasetOptions) -> Sums:
    """Sum the cells that `where` keeps, by the columns of the option pseudobulk.

    Args:
        grid: The cells' raw counts.
        labels: None, or a table with a row for each cell, each sum, or each value of one of those columns.
        options: The dataset's options.
    """
    labels, options = typed_outcome(labels, options)
    source, cells = grid.source, _read_cells(grid, labels, options)
    notices, everyone = cells.notices, Side(np.arange(len(cells.table)), cells.table)
    chosen, said = subset(source, everyone, options.where or {}, "cell")
    notices += said
    keys = [find_column(source, cells.table.columns, name) for name in options.pseudobulk or ()]
    options = options.model_copy(
        update={"where": None, "pseudobulk": None, "id_column": None, "samples_in": "rows"}
    )
    codes, ids, dropped = _sums_of_cells(source, chosen.table[keys], options, notices)
    table = _constant_columns(source, chosen.table, codes, keys, options, notices).set_axis(ids)

    check_cells(source, len(ids) * len(cells.features))
    places = np.full(len(cells.table), -1)
    places[chosen.positions] = codes
    with reading(Path(source), ValueError, TypeError, KeyError):
        values = _only_counts(source, cells, options.ignore or []).summed(places)
    summed = Grid(
        source,
        f"{grid.format}, summed by {listing(keys)}",
        values,
        list(cells.features.index),
        word_table(),
        rows=ids,
        samples_in="rows",
        label_column=grid.label_column,
        samples=table,
        features=cells.features,
        notices=tuple(notices),
    )
    given, text = table.filter(cells.label_columns), " ".join(notices)
    seen = frozenset([*dropped, *(id for id in cells.table.index.unique() if id and id in text)])
    return Sums(summed, None if given.empty else given, options, seen)


def _read_cells(grid: Grid, labels: Any, options: DatasetOptions) -> _Cells:
    """Give the cells their labels. A matrix that was read whole is taken apart as any other is."""
    if grid.cells is not None and grid.samples is not None and grid.features is not None:
        cells = _Cells(grid.cells, grid.samples, grid.features, [], list(grid.notices))
    else:
        # Without a table of its own, the matrix needs the labels to tell which side has the cells.
        first, labels = (labels, None) if grid.samples is None else (None, labels)
        joined = join_tables(grid, first, options.model_copy(update={"ignore": None}))
        joined.refuse_conflicts([*options.outcome_columns, *options.sample_columns])
        values = joined.grid.values if joined.axis == "rows" else joined.grid.values.T
        counts = streamed(values[np.ix_(joined.samples.positions, joined.features.positions)])
        columns = [] if first is None else joined.label_columns
        cells = _Cells(counts, joined.samples.table, joined.features.table, columns, joined.notices)
    return cells if labels is None else _with_labels(grid, cells, labels, options)


def _with_labels(grid: Grid, cells: _Cells, labels: Any, options: DatasetOptions) -> _Cells:
    """Join a label table by the cells' IDs, or else by what it names: the sums, or one of their columns."""
    own = {plain(name): name for name in cells.table.columns}
    keys = [cells.table[own[plain(name)]] for name in options.pseudobulk or () if plain(name) in own]
    namings = [list(cells.table.index), _joined(keys), *map(list, keys)]
    sheet = read_labels(
        labels, set().union(*namings) - {""}, options.label_column, options.label_sheet, options.encoding
    )
    names = namings[0]
    if len(sheet.table) != len(names):
        listed = set(sheet.table.to_numpy().ravel()) - {""}
        names = next((naming for naming in namings if listed.intersection(naming)), names)
    match = match_samples(grid, {"rows": list(dict.fromkeys(names))}, sheet, options.label_column)
    named = Side(np.arange(len(names)), cells.table.set_axis(pd.Index(names, dtype=object)))
    labelled, conflicts, said = join(grid.source, named, sheet, match)
    if conflicts:
        column, ids = next(iter(conflicts.items()))
        raise InputError(f'{sheet.source}: has rows that differ in "{column}" for {examples(ids)}; keep one')
    table = labelled.table.drop(columns=["ID"] if sheet.is_object else [], errors="ignore")
    # The table must not blank the cells' own columns where it has no row.
    table = table.assign(**{str(key.name): key.to_numpy() for key in keys})
    columns = [name for name in sheet.table if match is None or name != match.column]
    return replace(cells, table=table, label_columns=columns, notices=[*cells.notices, *sheet.notices, *said])


def _joined(columns: list[pd.Series]) -> list[str]:
    return ["_".join(values) for values in zip(*columns, strict=True)]


def _sums_of_cells(
    source: str, keys: pd.DataFrame, options: DatasetOptions, notices: list[str]
) -> tuple[np.ndarray, list[str], list[str]]:
    """Give each cell's sum or -1, the IDs of the sums, and the IDs of those that have too few cells."""
    columns = [one_spelling(known(keys[name], options), f'values of "{name}"', notices) for name in keys]
    by = listing(quoted := [f'"{name}"' for name in keys])
    complete = np.all([column != "" for column in columns], axis=0)
    if not complete.all():
        notices.append(f"Left out {count((~complete).sum(), 'cell')} with no value in {' or '.join(quoted)}.")
    codes, combinations = pd.MultiIndex.from_arrays([each[complete] for each in columns]).factorize(sort=True)
    ids = np.array(told_apart(["_".join(values) for values in combinations]), dtype=object)
    sizes = np.bincount(codes)
    enough = sizes >= FEWEST_CELLS
    if not enough.any():
        raise InputError(
            f"{source}: no {FEWEST_CELLS} cells have the same {by}; give the option pseudobulk the columns "
            "that tell the samples apart, such as the donor and the condition"
        )
    extremes = " to ".join(f"{size:,}" for size in sorted({sizes[enough].min(), sizes.max()}))
    notices.append(
        f"Summed the counts of {count(sizes[enough].sum(), 'cell')} by {by} into "
        f"{count(enough.sum(), 'sample')} of {extremes} cells."
    )
    if small := [f"{id} ({size})" for id, size in zip(ids[~enough], sizes[~enough], strict=True)]:
        notices.append(
            f"Left out {count(len(small), 'sum')} of fewer than {FEWEST_CELLS} cells: {examples(small, 10)}."
        )
    places = np.full(len(keys), -1)
    places[complete] = places_of(enough)[codes]
    return places, list(ids[enough]), list(ids[~enough])


def _constant_columns(
    source: str,
    table: pd.DataFrame,
    codes: np.ndarray,
    keys: list[str],
    options: DatasetOptions,
    notices: list[str],
) -> pd.DataFrame:
    """Give each sum the columns on which its cells agree. Refuse to lose one that the study needs."""
    by_sum = table.mask(table == "")[codes >= 0].groupby(codes[codes >= 0])
    varying = [name for name in table if name not in keys and by_sum[name].nunique().max() > 1]
    needed = {plain(name) for name in (*options.outcome_columns, *options.sample_columns)}
    if lost := [name for name in varying if plain(name) in needed]:
        raise InputError(
            f'{source}: the cells of one sum differ in "{lost[0]}"; add that column to the option pseudobulk'
        )
    if named := [name for name in varying if name]:  # A column without a name holds the cells' IDs.
        notices.append(f"Left out the columns that differ among the cells of a sum: {examples(named, 10)}.")
    return by_sum.first().drop(columns=varying).fillna("").astype(object)


def _only_counts(source: str, cells: _Cells, ignore: list[str]) -> StreamedMatrix:
    """Give the cells' matrix, which refuses any value that is no raw count while it is read."""
    used = np.array([not any(fnmatchcase(id, pattern) for pattern in ignore) for id in cells.features.index])

    def read() -> Iterator[Entries]:
        for block in cells.counts.blocks():
            if (wrong := not_counts(block.values) & used[block.columns]).any():
                gene, value = cells.features.index[block.columns[wrong][0]], block.values[wrong][0]
                raise InputError(
                    f"{source}: pseudobulk sums raw counts, but {gene} has the value {value:.4g} in a cell. "
                    "Give the counts from before any normalisation; the option sheet names the layer or "
                    "assay that holds them"
                )
            yield block

    return StreamedMatrix(cells.counts.shape, read)


def study_of_sums(read: Labelled, options: DatasetOptions) -> DatasetOptions:
    """Settle what the options leave open: sums are counts, and those of one donor are one subject."""
    settled = {"transform": "tmm"} if options.transform == "auto" else {}
    if options.groups is None and read.groups is None and (donor := _donor_column(read, options)):
        settled["groups"] = donor
    return options.model_copy(update=settled)


def _donor_column(read: Labelled, options: DatasetOptions) -> str | None:
    """Name the column of donors, if any has several sums.

    It is the one that is called so, or else the one that was summed by and has one outcome for each value,
    or else the only one that was summed by besides the outcome.
    """
    table = read.samples.drop(columns=list(read.outcome_columns), errors="ignore")
    repeating = [name for name in table if 1 < table[name].nunique() < table[name].count()]
    keys = [name for name in table if plain(name) in map(plain, options.pseudobulk or ())]
    keys = [key for key in keys if table[key].nunique() > 1]
    outcomes = pd.DataFrame(read.y)
    donors = (
        [name for name in repeating if name in PATIENT][:1]
        or [key for key in keys if key in SUBJECT]
        or [key for key in keys if outcomes.groupby(table[key]).nunique().max(axis=None) == 1]
        or keys
    )
    if len(donors) > 1:
        raise InputError(
            f"{read.source}: the donors could be {' or '.join(donors)}; name them with the option groups"
        )
    return next((name for name in donors if name in repeating), None)
