"""Where the IDs and the samples of a matrix are."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from featstab.datasets.annotation.columns import find_column
from featstab.datasets.annotation.matching import Match, find_samples, text_ids
from featstab.datasets.annotation.outcomes.endpoints import EVENT, TIME, pair_names
from featstab.datasets.annotation.outcomes.times import START
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import (
    ABOUT_FEATURES,
    CLINICAL,
    COUNTER,
    DESCRIPTION,
    IDENTIFIER,
    LABEL,
    LIKELY_LABEL,
    SAMPLE_ID,
    VALUE,
    is_counter,
    is_number,
    plain,
)
from featstab.support.errors import InputError
from featstab.support.wording import examples


@dataclass(frozen=True)
class Sides:
    """The names along a matrix's rows and columns. `id_column` is where the rows' names came from."""

    rows: list[str]
    columns: list[str]
    id_column: int | None
    notices: tuple[str, ...] = ()

    def names(self, axis: Axis) -> list[str]:
        """List one side's names, with "" for the column of IDs."""
        if axis == "rows":
            return self.rows
        return ["" if at == self.id_column else name for at, name in enumerate(self.columns)]


def other(axis: Axis) -> Axis:
    """Name the other side of a matrix."""
    return "columns" if axis == "rows" else "rows"


def find_sides(grid: Grid, options: DatasetOptions) -> Sides:
    """Name the rows by the column of IDs, or by their numbers if there is none."""
    if options.id_column is not None:
        at: int | None = grid.columns.index(find_column(grid.source, grid.columns, options.id_column))
    else:
        at = None if grid.rows is not None else _id_column(grid, options)
    if at is None:
        given = grid.rows or grid.row_numbers
        numbered = (f"{Path(grid.source).name} has no column of IDs, so its rows were numbered.",)
        rows = given or [f"row_{number + 1}" for number in range(len(grid.values))]
        return Sides(rows, grid.columns, None, () if given else numbered)
    name, ids = grid.columns[at], grid.texts("columns", at).tolist()
    unsure = is_number(ids[0]) and not (options.id_column or name in IDENTIFIER or name in COUNTER)
    return Sides(ids, grid.columns, at, (f'The numbers in "{name}" were read as IDs.',) if unsure else ())


def _id_column(grid: Grid, options: DatasetOptions) -> int | None:
    taken = {
        plain(name) for name in (*options.outcome_columns, grid.label_column, *(options.ignore or ())) if name
    }
    first = min(grid.verbatim, default=0)
    labelled = any(name in options.outcome_columns or name in LABEL for name in grid.columns)

    def rank(at: int) -> int | None:
        """Lower is likelier; None is no column of IDs."""
        name, texts = grid.columns[at], grid.verbatim[at]
        present = [text for text in texts if text]
        numeric = all(map(is_number, present[:200] + present[-200:]))
        distinct = len(set(present))
        is_outcome = (name in LABEL or name in LIKELY_LABEL) and (numeric or distinct < len(texts))
        if not present or plain(name) in taken or is_outcome:
            return None
        if name in SAMPLE_ID:
            return 0
        if name in DESCRIPTION:
            return 3
        if name in COUNTER and texts[0] in ("0", "1") and texts[-1] == str(int(texts[0]) + len(texts) - 1):
            return 2
        if (
            name in IDENTIFIER
            or (at == first and name in COUNTER)
            or (not numeric and 2 * distinct > len(texts))
        ):
            return 1
        return 2 if at == first and (not numeric or _numbers_are_ids(grid, at, labelled)) else None

    ranks = {at: value for at in grid.verbatim if (value := rank(at)) is not None}
    return min(ranks, key=lambda at: (ranks[at], at), default=None)


def _numbers_are_ids(grid: Grid, at: int, labelled: bool) -> bool:
    """Distinct whole numbers are IDs, except in a table of counts and classes, which often has none."""
    numbers = grid.values[:, at]
    if (numbers % 1 != 0).any() or numbers.min() < 0 or len(np.unique(numbers)) < 0.9 * len(numbers):
        return False
    return not labelled or bool((np.diff(numbers) > 0).all() or (grid.values[:100] % 1 > 0).any())


def find_orientation(
    grid: Grid, sides: Sides, sheet: Sheet | None, options: DatasetOptions
) -> tuple[Axis, Match | None]:
    """Find the side that holds the samples, and match them to the label table unless it goes by order."""
    fixed = options.samples_in or grid.samples_in
    axes: list[Axis] = [fixed] if fixed else ["columns", "rows"]
    if sheet is None:
        return fixed or _side_without_table(grid, sides, options), None
    match = match_samples(grid, {axis: sides.names(axis) for axis in axes}, sheet, options.label_column)
    return (match.axis if match else fixed or _side_by_length(grid, sides, len(sheet.table))), match


def match_samples(
    grid: Grid, sides: dict[Axis, list[str]], sheet: Sheet, label_column: str | None
) -> Match | None:
    """Match by ID, or return None where the table follows the order of the matrix."""
    if grid.format == "array" and sheet.is_object:
        return None
    match = find_samples(sheet, sides, grid.source, label_column)
    columns, named = sheet.table.columns, text_ids(sheet, label_column)
    if sheet.in_order and (match is None or match.column == columns[0]):
        # Its index holds IDs only if it names every sample; Entrez IDs would match a few by chance.
        if not match or len(match.pairs) < len(sides[match.axis]):
            match = _by_numbers(grid, sides, sheet) if columns[0] == "ID" else None
        if named is None:
            return match
    if match is None:
        column = named or next((name for name in columns if name in IDENTIFIER), columns[0])
        seen = " and ".join(
            f"its {axis} are {examples(filter(None, names), 3)}" for axis, names in sides.items()
        )
        raise InputError(
            f"{sheet.source}: none of its sample IDs "
            f"({examples(sheet.table[column], 3)}) is in {grid.source}: "
            f"{seen}. Give a table with a column of the matrix's sample IDs and a column of classes"
        )
    return match


def _by_numbers(grid: Grid, sides: dict[Axis, list[str]], sheet: Sheet) -> Match | None:
    """Match an index of whole numbers with numbered samples, unless one of them only counts rows."""
    ids = list(sheet.table["ID"])
    axis = min(sides, key=lambda axis: abs(len(sides[axis]) - len(ids)))
    names = [name for name in sides[axis] if name]
    if not all(map(str.isdecimal, names)):
        return None
    shared = set(ids) & set(names)
    by_default = len(ids) == len(names) and list(map(str, range(len(ids)))) in (ids, names)
    same_order = [id for id in ids if id in shared] == [name for name in names if name in shared]
    if by_default and (same_order or 2 * len(shared) < len(ids)):
        return None
    # Beside 0, 1, 2, the numbers 1, 2, 3 in another order could be IDs or positions.
    if not shared or (by_default and all(is_counter(sorted(side, key=int)) for side in (ids, names))):
        raise InputError(
            f"{sheet.source}: its index ({examples(ids, 3)}) and the samples of {grid.source} "
            f"({examples(names, 3)}) are numbered differently; give both the same IDs, or give a list "
            "in the order of the samples"
        )
    return Match(axis, "ID", {name: name for name in shared})


def _side_by_length(grid: Grid, sides: Sides, labelled: int) -> Axis:
    """Choose the side whose length is nearest to the number of labels."""
    measured = ~np.isnan(grid.values).all(axis=0)
    columns = np.sum(measured & ~ABOUT_FEATURES.among(sides.names("columns")))
    if labelled == columns == len(sides.rows) and grid.lines is not None:
        raise InputError(f'{grid.source}: is square; set the option samples_in to "rows" or "columns"')
    return "rows" if abs(len(sides.rows) - labelled) <= abs(columns - labelled) else "columns"


def _side_without_table(grid: Grid, sides: Sides, options: DatasetOptions) -> Axis:
    """The samples lie across the row or column of labels, or where the label pattern finds more."""
    axes: tuple[Axis, Axis] = ("columns", "rows")
    if options.label_column is None and options.label_pattern is not None:
        search = re.compile(options.label_pattern).search

        def share(axis: Axis) -> float:
            names = [name for name in sides.names(axis) if name not in ABOUT_FEATURES]
            return sum(search(name) is not None for name in names) / max(len(names), 1)

        if share("rows") == share("columns") > 0:
            raise InputError(
                f"{grid.source}: the label pattern fits both its rows and its columns; "
                'set the option samples_in to "rows" or "columns"'
            )
        return max(axes, key=share)
    for axis in sorted(axes, key=lambda axis: not any(name in LABEL for name in sides.names(axis))):
        if outcome_names(sides.names(axis), options):
            return other(axis)
    missing = f'no row or column "{options.outcome_columns[0]}"' if options.outcome_columns else "no labels"
    raise InputError(
        f"{grid.source}: has {missing}; its columns are {examples(sides.columns, 4)}, and its rows "
        f"{examples(sides.rows, 4)}. Give a label file with the option labels, "
        "or set the option label_column or label_pattern"
    )


def outcome_names(names: list[str], options: DatasetOptions) -> list[str]:
    """List the names on one side of a matrix under which its own outcome may lie."""
    wanted = {plain(name) for name in options.outcome_columns}
    found = [name for name in names if plain(name) in wanted]
    if options.label_column is not None or (wanted and not found):
        return found
    if options.kind != "survival" and (certain := [name for name in names if name in LABEL]):
        return certain
    times = [name for name in names if name in TIME or name in found]
    events = [name for name in names if name in EVENT or name in found]
    # Genes are called OS or DSS too, so one name of a pair must be no gene's.
    for pair in pair_names(times, events, bool(found)):
        found += pair if any(name in CLINICAL or name in found for name in pair) else ()
    if found:
        found += [name for name in names if name in START or (name in times and name in CLINICAL)]
    return [*found, *filter(LIKELY_LABEL.__contains__, names)] or [name for name in names if name in VALUE]
