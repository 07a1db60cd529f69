"""The cells of one sheet of an xlsx workbook."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from featstab.datasets import limits
from featstab.datasets.readers.text import kind, open_bytes, read_whole, reading
from featstab.datasets.vocabulary import Names
from featstab.support.errors import InputError
from featstab.support.notices import Notice

SHEET_SAMPLE = 50_000
COLUMN_SAMPLE = 200
# The numbers that a spreadsheet stores for the days of the years 2000 to 2099.
RECENT_DAYS = range(36_526, 73_051)
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Cells = Sequence[object]


def is_workbook(path: Path) -> bool:
    """Whether a file starts as a workbook does. Its name says little: many programs call their text .xls."""
    with open_bytes(path) as stream:
        start = stream.read(4)
    if start == _OLD_EXCEL or (start == _ZIP and kind(path) == ".ods"):
        raise InputError(f"{path}: this kind of workbook is not read; save the table as CSV or xlsx")
    return start == _ZIP


@contextmanager
def open_sheet(
    path: Path, wanted: str | Names | None, budget: limits.Budget
) -> Iterator[tuple[Iterator[Cells], tuple[Notice, ...]]]:
    """The rows of the `wanted` sheet, or else of the fullest, and a notice if it was chosen from several."""
    from xml.etree.ElementTree import ParseError

    import openpyxl

    with open_bytes(path) as stream:
        content = read_whole(stream, budget)
    with reading(path, ParseError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        with zipfile.ZipFile(content) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        limits.check_text_size(path, sum(sizes.values()))
        # openpyxl streams the sheets, and holds their texts and styles at some ten times the size of its XML.
        budget.spend(
            10 * sum(size for name, size in sizes.items() if name.endswith(("Strings.xml", "styles.xml")))
        )
        with reading(path, KeyError, ValueError):
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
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
            notice = Notice(f'{path.name} has the sheets {titles}; "{sheet.title}" was read.')
            notices = (notice,) if several and not isinstance(wanted, str) else ()
            # openpyxl has no setting for it, and its dates lose digits of the numbers that are stored.
            has_dates, book._date_formats = bool(book._date_formats), set()
            yield _with_dates(sheet, book.epoch) if has_dates else sheet.iter_rows(values_only=True), notices


def _with_dates(sheet: Any, epoch: datetime.datetime) -> Iterator[Cells]:
    """Take a cell in a date's format for a date, unless it is one of the values in a column of numbers.

    A recent day far above the numbers round it stays a date too: the spreadsheet took 1.5 for 1 May.
    """
    from openpyxl.utils.datetime import from_excel

    rows = sheet.iter_rows()
    head = list(islice(rows, COLUMN_SAMPLE))
    columns = dict(enumerate(map(_plain_numbers, zip_longest(*head))))
    in_body = False
    for row in chain(head, rows):
        values = [cell.value for cell in row]
        dated = [at for at, cell in enumerate(row) if isinstance(cell.value, int | float) and cell.is_date]
        beside = _plain_numbers(row) if dated else []
        for at in dated:
            below, value = columns.get(at, []), values[at]
            among = below and (in_body or beside)
            is_number = among and (value not in RECENT_DAYS or value <= 10 * max(below + beside))
            if not is_number and 0 <= value < RECENT_DAYS.stop:
                values[at] = from_excel(value, epoch)
        in_body |= len(values) - values.count(None) >= max(2, len(columns) / 2)
        yield values


def _plain_numbers(cells: Sequence[Any]) -> list[float]:
    """Return the numbers that are in no date's format, or none if the cells hold more texts."""
    values = [cell.value for cell in cells if cell and cell.value is not None and not cell.is_date]
    numbers = [value for value in values if isinstance(value, int | float)]
    return numbers if 2 * len(numbers) >= len(values) else []
