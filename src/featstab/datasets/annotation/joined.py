"""Joining a matrix to its label table. No outcome is needed yet, so a panel's new samples go this way too."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from featstab.datasets.annotation.forms import refuse_long_table, with_ids_as_header
from featstab.datasets.annotation.layout import Sides, find_orientation, find_sides, other, outcome_names
from featstab.datasets.annotation.matrix import Side, divide, without_words
from featstab.datasets.annotation.samples import join
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import read_labels
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import ABOUT_FEATURES, PATIENT, plain
from featstab.support.errors import InputError
from featstab.support.wording import examples


@dataclass(frozen=True, eq=False)
class Joined:
    """The samples and features of a `grid`, whose samples lie along `axis`.

    `label_columns` are the columns of the sample table that may hold the outcome, and `source` is where they
    came from. `by_id` is false if no label table was matched by ID. `conflicts` lists, for each column, the
    IDs whose repeated rows disagree. `seen_ids` are the sample and patient IDs of both files.
    """

    grid: Grid
    sides: Sides
    axis: Axis
    samples: Side
    features: Side
    source: str
    label_columns: list[str]
    by_id: bool
    conflicts: dict[str, list[str]]
    seen_ids: frozenset[str]
    notices: list[str]

    def refuse_conflicts(self, used: Collection[str]) -> None:
        """Refuse a label table whose rows for one sample disagree in a column that is used."""
        for column, ids in self.conflicts.items():
            if plain(column) in map(plain, used):
                raise InputError(
                    f'{self.source}: has rows that differ in "{column}" for {examples(ids)}; '
                    "keep one row for each sample"
                )


def join_tables(
    grid: Grid,
    labels: Any,
    options: DatasetOptions,
    genes: Collection[str] = (),
    outcome: Collection[str] = (),
) -> Joined:
    """Tell a matrix's samples from its features and its annotation, and give each sample its labels.

    Args:
        grid: The matrix as it was read.
        labels: A label file or object, or None.
        options: How to read both. Without labels or an outcome in the matrix, `samples_in` must be set.
        genes: Names that stay features even if an option names them as a column.
        outcome: Names that leave the features if the matrix has them.
    """
    grid = without_words(with_ids_as_header(grid), options.missing)
    if options.samples_in is None:
        refuse_long_table(grid)
    sides, sheet = find_sides(grid, options), None
    if labels is not None:
        names = {*sides.names("rows"), *sides.names("columns")} - {""}
        sheet = read_labels(labels, names, options.label_column, options.label_sheet, options.encoding)
    axis, match = find_orientation(grid, sides, sheet, options)

    tables = [table for table in (grid.samples, sheet.table if sheet else None) if table is not None]
    asked = _asked_of_matrix(grid, sides.names(other(axis)), tables, options).union(outcome).difference(genes)
    labelled = set(match.pairs if match else () if grid.samples is None else grid.samples.index)
    samples, features, set_aside = divide(grid, sides, axis, options, labelled, asked)
    notices = [*grid.notices, *sides.notices, *set_aside]
    seen = {name for name in sides.names(axis) if name in labelled or name not in ABOUT_FEATURES}
    seen.update(*(table[name] for table in (*tables, samples.table) for name in table if name in PATIENT))
    source, columns = grid.source, list(samples.table.columns)
    conflicts: dict[str, list[str]] = {}
    if sheet is not None:
        samples, conflicts, unmatched = join(grid.source, samples, sheet, match)
        notices += [*sheet.notices, *unmatched]
        source = sheet.source
        seen.update(sheet.table[match.column] if match else ())
        if sheet.is_object:
            samples = Side(samples.positions, samples.table.drop(columns="ID", errors="ignore"))
        columns = [name for name in sheet.table if name in samples.table and name != (match and match.column)]
    by_id, seen_ids = match is not None, frozenset(seen - {""})
    return Joined(grid, sides, axis, samples, features, source, columns, by_id, conflicts, seen_ids, notices)


def _asked_of_matrix(
    grid: Grid, names: list[str], tables: list[pd.DataFrame], options: DatasetOptions
) -> set[str]:
    """List the columns that the matrix must supply. A label table's column "ESR1" leaves that gene alone."""
    elsewhere = {plain(column) for table in tables for column in table.columns}
    asked = [*options.outcome_columns, *options.sample_columns, grid.label_column]
    if not elsewhere and options.label_pattern is None and grid.label_column is None:
        asked += outcome_names(names, options)
    return {name for name in asked if name and plain(name) not in elsewhere}
