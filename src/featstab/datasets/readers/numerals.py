"""Cells of text to float64, exactly rounded, with whatever is no number set apart."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featstab.datasets.vocabulary import MISSING_VALUES
from featstab.support.errors import InputError

_NUMBER = r"^-?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity|nan))$"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+({decimal}\d*)?"
_WITH_COMMA = re.compile(r"[+\-\u2212]?[\d.]*,[\d,.]+([eE][+-]?\d+)?")
_WITH_POINT = re.compile(r"[+\-\u2212]?\d*\.\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers: its decimal mark, and whether the other mark groups thousands."""

    decimal: str = "."
    grouped: bool = False


def find_notation(source: str, rows: list[list[str]], delimiter: str | None, decimal: str | None) -> Notation:
    """The notation of some rows of values. It is an error if 1,234 could be either kind of number."""
    if decimal:
        return Notation(decimal, grouped=True)
    cells = [(column, cell) for row in rows for column, cell in enumerate(row[:200])]
    commas = [(column, cell) for column, cell in cells if "," in cell and _WITH_COMMA.fullmatch(cell)]
    # A single column with commas holds lists, such as exon positions, unless it is the only one of values.
    several = 1 if max(map(len, rows), default=0) == 2 else 2
    if len({column for column, _ in commas}) < several:
        return _notation_of_points(source, cells, delimiter, several)
    points = sum(_WITH_POINT.fullmatch(cell) is not None for _, cell in cells)
    thousands = re.compile(_GROUPED.format(mark=",", decimal=r"\."))
    if not all(thousands.fullmatch(cell) for _, cell in commas):
        return Notation() if points > len(commas) else Notation(",")
    if points or any(cell.count(",") > 1 or "." in cell for _, cell in commas):
        return Notation(".", grouped=True)
    columns = {column for column, _ in commas}
    if delimiter == ";" and not any(cell.isdigit() and len(cell) > 2 for c, cell in cells if c in columns):
        return Notation(",")
    raise _ambiguous(source, commas[0][1], ",")


def _notation_of_points(
    source: str, cells: list[tuple[int, str]], delimiter: str | None, several: int
) -> Notation:
    """Points are decimal, unless all of them could be the thousands of a German or Italian sheet."""
    points = [(column, cell) for column, cell in cells if "." in cell and cell.replace(".", "").isdecimal()]
    thousands = re.compile(_GROUPED.format(mark=r"\.", decimal=","))
    columns = {column for column, _ in points}
    if (
        delimiter in (";", "\t")
        and len(columns) >= several
        and all(thousands.fullmatch(cell) for _, cell in points)
    ):
        hundreds = any(cell.isdecimal() and len(cell) == 3 for column, cell in cells if column in columns)
        if hundreds or any(cell.count(".") > 1 for _, cell in points):
            raise _ambiguous(source, points[0][1], ".")
    return Notation()


def _ambiguous(source: str, cell: str, mark: str) -> InputError:
    return InputError(
        f'{source}: the "{mark}" in "{cell}" could mark decimals or thousands; set the option decimal '
        f'to "{mark}" for decimals, or to "{"." if mark == "," else ","}" for thousands'
    )


def parse(cells: pa.Array, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, NaN where there is none, and the positions of those that hold other text."""
    no_words = np.empty(0, dtype=np.intp)
    cells = _with_decimal_points(cells, notation)
    # A cast that fails is slow, so each is tried on a part first, and the cheap remedy before the dear one.
    for remedy in (lambda part: part, _without_missing):
        with suppress(pa.ArrowInvalid):
            _floats(remedy(cells[:2000]))
            return _floats(remedy(cells)), no_words
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")
    cells = pc.replace_substring_regex(cells, "[\u00a0\u202f](\\d{3})", r"\1")  # French thousands.
    cells = pc.utf8_ltrim(_without_missing(cells), "+")
    numeric = pc.fill_null(pc.match_substring_regex(cells, _NUMBER), True)
    return _floats(pc.if_else(numeric, cells, None)), np.flatnonzero(~numeric.to_numpy(zero_copy_only=False))


def _with_decimal_points(cells: pa.Array, notation: Notation) -> pa.Array:
    if notation == Notation():
        return cells
    other = "." if notation.decimal == "," else ","
    marked = pc.match_substring(cells, other)
    if pc.any(marked).as_py():
        pattern = _GROUPED.format(mark=re.escape(other), decimal=re.escape(notation.decimal))
        grouped = pc.match_substring_regex(cells, rf"^\s*{pattern}\s*$")
        if not notation.grouped:
            grouped = pc.and_(grouped, pc.match_substring(cells, notation.decimal))
        # Any other use of that mark makes the cell text, so that it is reported and not misread.
        plain = pc.if_else(marked, pc.replace_substring(cells, other, ".."), cells)
        plain = pc.if_else(pc.equal(cells, "."), cells, plain)
        cells = pc.if_else(grouped, pc.replace_substring(cells, other, ""), plain)
    return pc.replace_substring(cells, ",", ".") if notation.decimal == "," else cells


def _without_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(MISSING_VALUES, cells.type)), None, cells)


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
