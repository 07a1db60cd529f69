"""Delimited text and workbooks as one stream of rows.

A row is a single string whose cells are joined by `SEPARATOR`, so that a row of 11,000 numbers never
becomes 11,000 Python objects.
"""

import csv
import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from featstab.datasets.readers.text import Text, open_text
from featstab.datasets.readers.workbook import is_workbook, open_sheet
from featstab.datasets.vocabulary import Names
from featstab.support.errors import InputError

SEPARATOR = "\x1f"
HEAD_ROWS = 60
# A spreadsheet's error values start as comments do.
_COMMENT = re.compile(r"\s*#(?!N/A|NAME\?|(DIV/0|VALUE|REF|NUM)!)")


class Record(NamedTuple):
    """One row of a table and the line on which it starts."""

    line: int
    text: str

    @property
    def cells(self) -> list[str]:
        """The cells up to the last that holds something."""
        cells = list(map(str.strip, self.text.split(SEPARATOR)))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @property
    def is_comment(self) -> bool:
        return _COMMENT.match(self.text) is not None


@dataclass
class Records:
    """The rows of a file that hold something. `delimiter` is None for a workbook."""

    path: Path
    rows: Iterator[Record]
    delimiter: str | None
    notices: tuple[str, ...] = ()

    def head(self) -> list[Record]:
        """The next rows, up to `HEAD_ROWS` that are not comments, without using them up."""
        head, wanted = [], HEAD_ROWS
        for row in islice(self.rows, 100 * HEAD_ROWS):
            head.append(row)
            wanted -= not row.is_comment
            if not wanted:
                break
        self.rows = chain(head, self.rows)
        return head

    def skip(self, rows: int) -> None:
        self.rows = islice(self.rows, rows, None)


@contextmanager
def open_records(
    path: Path, sheet: str | Names | None = None, encoding: str | None = None
) -> Iterator[Records]:
    """The rows of a text file, or of a workbook's `sheet` (by default its fullest)."""
    if is_workbook(path):
        with open_sheet(path, sheet) as (rows, notices):
            texts = enumerate((SEPARATOR.join(map(cell_text, cells)) for cells in rows), start=1)
            yield Records(path, (Record(line, text) for line, text in texts if text.strip()), None, notices)
    else:
        with open_text(path, encoding) as text:
            yield text_records(text)


def text_records(text: Text, delimiter: str | None = None) -> Records:
    """The rows of delimited text. The delimiter " " stands for any run of blanks."""
    lines = text.lines
    if delimiter is None:
        head: list[str] = []
        sample: list[str] = []
        for line in islice(lines, 100 * HEAD_ROWS):
            head.append(line)
            sample += [line] if line.strip() and not line.startswith(("#", '"#')) else []
            if len(sample) == HEAD_ROWS:
                break
        delimiter, lines = _delimiter(sample), chain(head, lines)
    return Records(text.path, _split(text.path, lines, delimiter), delimiter, text.notices)


def _delimiter(lines: list[str]) -> str:
    """The delimiter that most lines hold equally often. Commas come last, as they can be decimal marks."""
    unquoted = ["".join(line.split('"')[::2]) for line in lines]
    if sum("\t" in line.strip() for line in unquoted) > len(lines) / 2:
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
        if not end or (line.startswith("#") and line.count('"') % 2):
            text = line.replace(delimiter, SEPARATOR)
        elif delimiter == "\t" and _is_whole(line, text.count(SEPARATOR)):
            cells = [unquoted(cell) for cell in line[:end].split("\t")]
            text = SEPARATOR.join(cells) + line[end:].replace(delimiter, SEPARATOR)
        elif line.count('"') % 2 == 0:
            cells = next(csv.reader([line[:end]], **dialect))
            text = SEPARATOR.join(cells) + line[end:].replace(delimiter, SEPARATOR)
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
    """A cell without the quotes round it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def with_corner(header: list[str], below: Sequence[list[str]]) -> list[str]:
    """The header with an empty first cell, if it is one short: R gives its column of row names no name."""
    longer = sum(len(cells) == len(header) + 1 for cells in below)
    return ["", *header] if any(header[:1]) and 2 * longer > len(below) else header


def told_apart(names: list[str]) -> list[str]:
    """The names, with #2, #3... after each that repeats an earlier one."""
    taken, distinct = set(names), []
    if len(taken) == len(names):
        return names
    uses: Counter[str] = Counter()
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}#{uses[name]}" in taken:
            uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return distinct


def cell_text(value: object) -> str:
    """A typed cell as the text that a CSV file would hold."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())
