"""Delimited text and workbooks as one stream of rows.

A row is a single string whose cells are joined by `SEPARATOR`, so that a row of 11,000 numbers never
becomes 11,000 Python objects.
"""

import csv
import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featstab.datasets import limits
from featstab.datasets.readers.text import CELL_BYTES, Text, open_text
from featstab.datasets.readers.workbook import is_workbook, open_sheet
from featstab.datasets.vocabulary import Names
from featstab.support.errors import InputError
from featstab.support.notices import Notice

SEPARATOR = "\x1f"
HEAD_ROWS = 60
BLOCK_CHARACTERS = 2_000_000
# A spreadsheet's error values start as comments do.
_COMMENT = re.compile(r'\s*"?#(?!N/A|NAME\?|(DIV/0|VALUE|REF|NUM)!)')

Cells = list[str]


class Record(NamedTuple):
    """One row of a table and the line on which it starts."""

    line: int
    text: str

    @property
    def cells(self) -> Cells:
        """The cells up to the last that holds something."""
        return list(map(str.strip, self.text.rstrip().split(SEPARATOR)))  # SEPARATOR is white space.

    @property
    def is_comment(self) -> bool:
        return _COMMENT.match(self.text) is not None


@dataclass
class Records:
    """The rows of a file that hold something. `delimiter` is None for a workbook."""

    path: Path
    rows: Iterator[Record]
    delimiter: str | None
    budget: limits.Budget
    notices: tuple[Notice, ...] = ()

    def head(self) -> list[Record]:
        """Return the next rows, up to `HEAD_ROWS` that are not comments, without using them up."""
        head = _head(self.rows, lambda row: not row.is_comment)
        self.rows = chain(head, self.rows)
        return head

    def sample(self) -> list[Cells]:
        """Return the cells of those rows, less the comments."""
        return [row.cells for row in self.head() if not row.is_comment]

    def skip(self, rows: int) -> None:
        self.rows = islice(self.rows, rows, None)

    def blocks(self) -> Iterator[list[Record]]:
        """Yield the remaining rows a few megabytes at a time, to a caller that does not keep their text."""
        self.budget.streaming = True
        block, characters = [], 0
        for row in self.rows:
            block.append(row)
            characters += len(row.text)
            if characters > BLOCK_CHARACTERS:
                yield block
                block, characters = [], 0
        if block:
            yield block

    def columns(self, places: Collection[int]) -> pd.DataFrame:
        """Return some columns of the remaining rows as text, indexed by line. Short rows get empty cells."""
        parts = [pd.DataFrame(columns=list(places))]
        padding, allowance = SEPARATOR * max(places), limits.cell_allowance()
        for block in self.blocks():
            kept = [row for row in block if "#" not in row.text or not row.is_comment]
            limits.check_cells(self.path, block[-1].line * len(places), allowance)
            cells = split_cells([row.text + padding for row in kept])
            texts = {at: pc.utf8_trim_whitespace(pc.list_element(cells, at)).to_pandas() for at in places}
            parts.append(pd.DataFrame(texts).set_axis([row.line for row in kept]))
        return pd.concat(parts)


@contextmanager
def open_records(
    path: Path, sheet: str | Names | None = None, encoding: str | None = None, whole: bool = False
) -> Iterator[Records]:
    """Open the rows of a text file, or of a workbook's `sheet` (by default its fullest).

    `whole` says that the caller will keep all the rows.
    """
    if is_workbook(path):
        budget = limits.Budget(path)
        with open_sheet(path, sheet, budget) as (rows, notices):
            yield Records(path, _joined(rows, budget), None, budget, notices)
    else:
        with open_text(path, encoding) as text:
            if whole:
                text.read_ahead()
            yield text_records(text)


def _joined(rows: Iterable[Sequence[object]], budget: limits.Budget) -> Iterator[Record]:
    """Make records of rows that are split into cells already."""
    for line, cells in enumerate(rows, start=1):
        text = SEPARATOR.join(map(cell_text, cells))
        budget.spend(len(text) + CELL_BYTES * len(cells))
        if text.strip():
            yield Record(line, text)


def text_records(text: Text, delimiter: str | None = None) -> Records:
    """Return the rows of delimited text. The delimiter " " stands for any run of blanks."""
    head = _head(text.lines, _is_content)
    delimiter = delimiter or _delimiter(list(filter(_is_content, head)))
    rows = _split(text.path, chain(head, text.lines), delimiter)
    return Records(text.path, rows, delimiter, text.budget, text.notices)


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)


def _head(rows: Iterator[Any], counts: Callable[[Any], bool]) -> list[Any]:
    """Take rows until `HEAD_ROWS` of them count, or a hundred times as many have passed."""
    head, wanted = [], HEAD_ROWS
    for row in islice(rows, 100 * HEAD_ROWS):
        head.append(row)
        wanted -= counts(row)
        if not wanted:
            break
    return head


def padded(rows: list[Cells], budget: limits.Budget) -> pd.DataFrame:
    """Make a table of text from rows of any lengths. One long row above many short ones must not inflate."""
    width = max(map(len, rows), default=1)
    budget.spend(3 * 8 * len(rows) * width)
    return pd.DataFrame(
        [cells + [""] * (width - len(cells)) for cells in rows], columns=range(width), dtype=object
    )


def split_cells(texts: list[str]) -> pa.Array:
    """Return a list of cells for each row's text, in Arrow's memory."""
    return pc.split_pattern(pa.array(texts, pa.string()), SEPARATOR)


def _delimiter(lines: list[str]) -> str:
    """Choose the delimiter that most lines hold equally often. Commas may be decimal marks: they yield."""
    unquoted = ["".join(line.split('"')[::2]) for line in lines]
    if mostly("\t" in line.strip() for line in unquoted):
        return "\t"

    def agreeing(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        return max(counts.values(), default=0)

    best = max("\t;,|", key=agreeing)
    return best if 3 * sum(best in line for line in unquoted) >= len(lines) else " "


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    numbered = enumerate(lines, start=1)
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    text = ""
    for number, line in numbered:
        if delimiter == " ":
            line = " ".join(line.split())
        # Quotes usually end with the IDs, and the numbers after them need no parser.
        end = line.rfind('"') + 1
        rest = line[end:].replace(delimiter, SEPARATOR)
        if not end or (line.startswith("#") and line.count('"') % 2):
            text = line[:end].replace(delimiter, SEPARATOR) + rest
        elif delimiter == "\t" and _is_whole(line, text.count(SEPARATOR)):
            text = SEPARATOR.join(map(unquoted, line[:end].split("\t"))) + rest
        elif line.count('"') % 2 == 0:
            text = SEPARATOR.join(next(csv.reader([line[:end]], **dialect))) + rest
        else:
            continued = (f"{more}\n" for more in chain([line], (more for _, more in numbered)))
            try:
                text = SEPARATOR.join(next(csv.reader(continued, strict=True, **dialect)))
            except csv.Error:
                raise InputError(
                    f"{path}, line {number}: a quote is not closed; close or remove it"
                ) from None
        if text.strip():  # Python counts the separator as white space.
            yield Record(number, text)


def _is_whole(line: str, tabs_above: int) -> bool:
    """Whether a line's tabs all part its cells. Databases write a lone quote into such files as it is."""
    return line.count("\t") == tabs_above > 0 and line.rpartition("\t")[2].count('"') % 2 == 0


def unquoted(cell: str) -> str:
    """Return a cell without the quotes round it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def mostly(answers: Iterable[object]) -> bool:
    """Whether over half of the answers are true."""
    truths = list(map(bool, answers))
    return 2 * sum(truths) > len(truths)


def told_apart(names: list[str]) -> list[str]:
    """Return the names, with #2, #3... after each that repeats an earlier one."""
    taken, distinct = set(names), []
    uses: Counter[str] = Counter()
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}#{uses[name]}" in taken:
            uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return distinct


def cell_text(value: object) -> str:
    """Write a typed cell as the text that a CSV file would hold."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())
