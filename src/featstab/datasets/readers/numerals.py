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
# A number whose digits are grouped by each mark.
_GROUPED = {",": r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", ".": r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"}
_OTHER_MARK = {",": ".", ".": ","}
_NUMERAL = re.compile(r"[+\-\u2212]?[\d.,]*\d([eE][+-]?\d+)?")
SAMPLE_COLUMNS = 200
# So many columns of whole numbers may be IDs or lengths, and say nothing of the values.
ANNOTATION_COLUMNS = 2


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers: its decimal mark, and whether the other mark groups thousands."""

    decimal: str = "."
    grouped: bool = False


def find_notation(source: str, rows: list[list[str]], delimiter: str | None, decimal: str | None) -> Notation:
    """Tell the notation from some rows of values, and refuse if 1,234 could be either kind of number."""
    if decimal:
        return Notation(decimal, grouped=True)
    numerals = [
        (at, cell) for row in rows for at, cell in enumerate(row[:SAMPLE_COLUMNS]) if _NUMERAL.fullmatch(cell)
    ]
    # A mark in a single column belongs to IDs or lists, such as exon positions, unless no other has values.
    several = 1 if max(map(len, rows), default=0) == 2 else 2
    mark = "," if len({at for at, cell in numerals if "," in cell}) >= several else "."
    marked = [(at, cell) for at, cell in numerals if mark in cell]
    points = sum("." in cell and "," not in cell for _, cell in numerals)
    columns = {at for at, _ in marked}
    if len(columns) < several or not all(re.fullmatch(_GROUPED[mark], cell) for _, cell in marked):
        return Notation("." if points > len(marked) else mark)
    # Three digits follow every mark. Among thousands, there would be hundreds or millions too.
    millions = any(cell.count(",") + cell.count(".") > 1 for _, cell in marked)
    whole = {at for at, cell in numerals if cell.isdecimal() and len(cell) == 3}
    hundreds = whole & columns or len(whole) > ANNOTATION_COLUMNS
    if mark == "," and (points or millions):
        return Notation(".", grouped=True)
    if mark == "." and delimiter not in (";", "\t"):
        return Notation()
    if (mark == "." or delimiter == ";") and not (hundreds or millions):
        return Notation(mark)
    raise InputError(
        f'{source}: the "{mark}" in "{marked[0][1]}" could mark decimals or thousands; set the option '
        f'decimal to "{mark}" for decimals, or to "{_OTHER_MARK[mark]}" for thousands'
    )


def parse(cells: pa.Array, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' values, NaN where there is none, and the positions of those with other text."""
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
    other = _OTHER_MARK[notation.decimal]
    marked = pc.match_substring(cells, other)
    if pc.any(marked).as_py():
        grouped = pc.match_substring_regex(cells, rf"^\s*{_GROUPED[other]}\s*$")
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
