"""Finding the header of a table, below any titles and among any comments."""

import math
from collections.abc import Callable
from statistics import median_high

from featstab.datasets.readers.records import Cells, Records, mostly
from featstab.support.errors import InputError

# How far below the table's first row a header is looked for.
MOST_TITLES = 10

# A test of one row, which is also given the rows below it.
RowTest = Callable[[Cells, list[Cells]], bool]


def find_header(records: Records, is_entry: RowTest | None, is_named: RowTest | None) -> tuple[Cells, int]:
    """Return the header, or [] if there is none, and the number of rows above the table's entries.

    Titles are narrower than the table. Of the rows above its first entry that are as wide, the header is the
    first with usual names, or else the first. A row that starts with # serves where no other does.

    Args:
        records: The rows, none of which is used up.
        is_entry: Whether a row plainly belongs to the table's body. Without it, any row may, and so the
            header is the last with usual names.
        is_named: Whether a row holds the usual names of this kind of table.
    """
    head = records.head()
    rows = {at: row.cells for at, row in enumerate(head) if not row.is_comment}
    if not rows:
        raise InputError(f"{records.path}: holds no table")
    filled = [at for at, cells in rows.items() if sum(map(bool, cells)) > 1] or list(rows)
    width = median_high(len(rows[at]) for at in filled[len(filled) // 2 :])
    # R gives its column of row names no name, so its header is one short.
    wide = [at for at in filled if len(rows[at]) >= width - 1]

    def below(at: int) -> list[Cells]:
        return [rows[later] for later in filled if later > at]

    above: dict[int, Cells] = {}
    for at in wide[:MOST_TITLES]:
        if is_entry and is_entry(rows[at], below(at)):
            break
        above[at] = rows[at]
    # Between blanks, any sentence has many cells, so there a comment must be no wider than the table.
    widest = width if records.delimiter == " " else math.inf
    comments = {at: _uncommented(head[at].cells, records) for at in range(wide[0]) if at not in rows}
    comments = {at: cells for at, cells in comments.items() if max(width - 1, 2) <= len(cells) <= widest}
    # R's header above a single column has one cell.
    if width == 2 and not above and wide[0] - 1 in rows:
        above[wide[0] - 1] = rows[wide[0] - 1]
    candidates = above | comments
    named = [at for at, cells in candidates.items() if is_named and is_named(cells, below(at))]
    unnamed = [*above, *(at for at in reversed(comments) if len(comments[at]) == width)] if is_entry else []
    if not (named or unnamed):
        return [], (wide if is_entry else filled)[0]
    at = (named or unnamed)[0] if is_entry else max(named)
    return with_corner(candidates[at], below(at)), at + 1


def _uncommented(cells: Cells, records: Records) -> Cells:
    """Remove the # from a header. Between blanks, as NumPy writes it, it is no cell of its own."""
    first = cells[0].lstrip("# ")
    return [first, *cells[1:]] if first or records.delimiter != " " else cells[1:]


def with_corner(header: Cells, below: list[Cells]) -> Cells:
    """Give a header an empty first cell, if it is one short as R's is."""
    is_short = mostly(len(cells) == len(header) + 1 for cells in below)
    return ["", *header] if any(header[:1]) and is_short else header
