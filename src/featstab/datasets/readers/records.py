"""Delimited text and workbooks as one stream of rows.

A row is a single string whose cells are joined by `SEPARATOR`, so that a row of 11,000 numbers never
becomes 11,000 Python objects.
"""

import csv
import datetime
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from featstab.datasets import limits
from featstab.datasets.readers.text import kind, open_lines, reading
from featstab.datasets.vocabulary import Names
from featstab.errors import InputError

SEPARATOR = "\x1f"
WORKBOOKS = (".xlsx", ".xlsm")
HEAD_ROWS = 60
SHEET_SAMPLE = 50_000
# A spreadsheet's error values start as comments do.
_COMMENT = re.compile(r"\s*#(?!N/A|NAME\?|(DIV/0|VALUE|REF|NUM)!)")


class Row(NamedTuple):
    """One row of a table and the line on which it starts."""

    line: int
    text: str

    @property
    def cells(self) -> list[str]:
        """The cells up to the last that holds something."""
        cells = [cell.strip() for cell in self.text.split(SEPARATOR)]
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
    rows: Iterator[Row]
    delimiter: str | None
    notices: tuple[str, ...] = ()

    def head(self) -> list[Row]:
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


def is_text(path: Path) -> bool:
    """Whether a file is to be read as text. Binary formats that are not read are refused by name."""
    if kind(path) in (".xls", ".ods", ".rds", ".rda", ".rdata"):
        raise InputError(f"{path}: this format is not read; save the table as CSV or xlsx")
    return path.suffix.lower() not in WORKBOOKS


@contextmanager
def open_records(path: Path, sheet: str | Names | None = None) -> Iterator[Records]:
    """The rows of a text file, or of a workbook's `sheet` (by default its fullest)."""
    if is_text(path):
        with open_lines(path) as lines:
            yield text_records(path, lines)
    else:
        with _open_workbook(path, sheet) as records:
            yield records


def text_records(path: Path, lines: Iterator[str], delimiter: str | None = None, quote: str = '"') -> Records:
    """The rows of delimited text. The delimiter " " stands for any run of blanks."""
    if delimiter is None:
        head: list[str] = []
        sample: list[str] = []
        for line in islice(lines, 100 * HEAD_ROWS):
            head.append(line)
            sample += [line] if line.strip() and not line.startswith(("#", '"#')) else []
            if len(sample) == HEAD_ROWS:
                break
        delimiter, lines = _delimiter(sample), chain(head, lines)
    return Records(path, _split(path, lines, delimiter, quote), delimiter)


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


def _split(path: Path, lines: Iterable[str], delimiter: str, quote: str) -> Iterator[Row]:
    numbered = enumerate(lines, start=1)
    dialect: dict[str, Any] = {"delimiter": delimiter, "quotechar": quote, "skipinitialspace": True}
    for number, line in numbered:
        if delimiter == " ":
            line = " ".join(line.split())
        end = line.rfind(quote) + 1
        if not end or (line.startswith("#") and line.count(quote) % 2):
            text = line.replace(delimiter, SEPARATOR)
        elif line.count(quote) % 2 == 0:
            # Quotes usually end with the IDs, and the numbers after them need no parser.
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
            yield Row(number, text)


@contextmanager
def _open_workbook(path: Path, wanted: str | Names | None) -> Iterator[Records]:
    from xml.etree.ElementTree import ParseError

    import openpyxl

    with reading(path, ParseError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        with zipfile.ZipFile(path) as archive:
            limits.check_text_size(str(path), sum(member.file_size for member in archive.infolist()))
        with reading(path, KeyError, ValueError):
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            titles = ", ".join(book.sheetnames)
            if isinstance(wanted, str) and wanted not in book.sheetnames:
                raise InputError(f'{path}: no sheet "{wanted}"; it has {titles}')

            def merit(sheet: Any) -> tuple[bool, bool, int]:
                named = sheet.title in wanted if isinstance(wanted, Names) else sheet.title == wanted
                cells = islice(chain.from_iterable(sheet.iter_rows(values_only=True)), SHEET_SAMPLE)
                return named, sheet.sheet_state == "visible", sum(cell is not None for cell in cells)

            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs store a wrong size, which would cut the table.
            several = len(book.worksheets) > 1
            sheet = max(book.worksheets, key=merit) if several else book.worksheets[0]
            chosen = several and not isinstance(wanted, str)
            notices = (f'{path.name} has the sheets {titles}; "{sheet.title}" was read.',) if chosen else ()
            texts = (SEPARATOR.join(map(cell_text, cells)) for cells in sheet.iter_rows(values_only=True))
            rows = (Row(number, text) for number, text in enumerate(texts, start=1) if text.strip())
            yield Records(path, rows, None, notices)


def cell_text(value: object) -> str:
    """A typed cell as the text that a CSV file would hold."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())
