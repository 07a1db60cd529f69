"""A matrix from the rows of a CSV file, a TSV file or a workbook."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featstab.datasets import limits
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.headers import find_header, with_corner
from featstab.datasets.readers.numerals import Notation, find_notation, parse
from featstab.datasets.readers.records import SEPARATOR, Cells, Record, Records, mostly, split_cells
from featstab.datasets.readers.text import check_size
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER, MISSING_VALUES, is_number
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import count, examples

FORMATS = {None: "workbook", "\t": "TSV", " ": "text with blanks between cells"}
# Some rows of annotation may come first, but this much text with hardly a number is no matrix.
TEXT_ROWS, TEXT_CELLS, TEXT_SHARE = 20, 200_000, 0.9


def read_delimited(records: Records, options: DatasetOptions) -> Grid:
    """Read the matrix below any titles and comments."""
    header, start = find_header(records, _is_entry, None)
    records.skip(start)
    if not header:
        # Numbered samples look like values, but they have no decimals.
        header, *rows = records.sample()
        if mostly(is_number(cell) and not cell.isdigit() for cell in header[1:]):
            raise InputError(
                f"{records.path}, line {records.head()[0].line}: the first row holds values "
                f"({examples(header, 3)}); add a header that names the columns"
            )
        header = with_corner(header, rows)
        records.skip(1)
    if not records.head() or len(header) < 2:
        raise InputError(f"{records.path}: holds no table with a header and rows of values")
    return read_values(records, header, options, FORMATS.get(records.delimiter, "CSV"))


def _is_entry(cells: Cells, _: object) -> bool:
    """Whether a row is an ID and its values. Above numbered samples, the corner is empty or names the IDs."""
    return _is_values(cells) and bool(cells[0]) and cells[0] not in IDENTIFIER


def _is_values(cells: Cells) -> bool:
    return mostly(is_number(cell) or cell in MISSING_VALUES for cell in cells[1:])


def read_values(records: Records, header: Cells, options: DatasetOptions, format: str) -> Grid:
    """Parse the remaining rows in blocks, so that memory holds the values and little else.

    Arrow splits and converts each block as one long column. Its CSV reader, and that of pandas, work column
    by column, which takes many times as long where the columns are thousands of genes.
    """
    source, width = str(records.path), len(header)
    allowance = limits.cell_allowance()
    if records.delimiter is not None:
        check_size(records.path, width, allowance)
    sample = records.sample()
    notation = find_notation(source, sample, records.delimiter, options.decimal)
    verbatim: dict[int, list[str]] = {column: [] for column in _possible_ids(header, sample, options)}
    textual = [at for cells in sample[-5:] for at, cell in enumerate(cells) if cell and not is_number(cell)]
    # A bytearray grows in place, where joining the blocks at the end would need their size twice.
    values = bytearray()
    places: list[int] = []
    words: list[str] = []
    lines: list[int] = []
    notes: list[str] = []
    for block in replace(records, rows=_full_rows(records, width, notes)).blocks():
        limits.check_cells(source, (len(lines) + len(block)) * width, allowance)
        cells = split_cells([row.text for row in block]).flatten()
        numbers, found = _parse_block(cells, np.isin(range(width), textual), notation)
        values += numbers.data
        places += (len(lines) * width + found).tolist()
        words += _texts(cells, found)
        textual = np.unique(found % width).tolist()
        for column, texts in verbatim.items():
            texts += _texts(cells, np.arange(column, len(cells), width))
        lines += [row.line for row in block]
        if len(lines) > TEXT_ROWS and len(words) > max(TEXT_CELLS, TEXT_SHARE * len(lines) * width):
            raise InputError(f"{source}, line {lines[-1]}: holds text, not a matrix of numbers")
    if not lines:
        raise InputError(f"{source}: has a header but no rows of values")

    matrix = np.frombuffer(values).reshape(len(lines), width)
    table = word_table(*np.divmod(places, width), words)
    notices = records.notices
    if notes:
        skipped = f"Skipped {count(len(notes), 'line')} without values in {records.path.name}"
        notices += (Notice(f"{skipped}: {examples(notes)}."),)
    return Grid(source, format, matrix, header, table, verbatim, lines=lines, notices=notices)


def _possible_ids(header: Cells, sample: list[Cells], options: DatasetOptions) -> list[int]:
    """Choose the columns whose exact text is kept: the first three, the last, and those named as IDs."""
    margin = min((cells.index(next(filter(None, cells))) for cells in sample), default=0)
    asked = (options.id_column, options.label_column, options.groups, options.batch, *(options.where or ()))
    return [
        at
        for at, name in enumerate(header)
        if margin <= at < margin + 3 or at == len(header) - 1 or name in asked or name in IDENTIFIER
    ]


def _full_rows(records: Records, width: int, notes: list[str]) -> Iterator[Record]:
    """Yield the rows that hold values, each with exactly `width` cells. Footnotes go to `notes`."""
    for row in records.rows:
        fields = row.text.count(SEPARATOR) + 1
        if fields == width and row.text[0] != "#" and row.text[-1] != SEPARATOR:
            yield row
            continue
        cells = row.cells
        # An ID may start with #, as Excel's #N/A does.
        if row.is_comment and (cells[0][1:2] in " #" or len(cells) <= width / 2 or not _is_values(cells)):
            continue
        if len(cells) == 1 and (fields < width or " " in cells[0]):
            notes.append(f'"{cells[0]}"')
        elif len(cells) > width or (fields < width and records.delimiter is not None):
            raise InputError(
                f"{records.path}, line {row.line}: has {count(max(len(cells), min(fields, width)), 'cell')} "
                f"where the header has {width}; check that the file is whole and that no "
                "cell holds the separator"
            )
        else:
            yield Record(row.line, SEPARATOR.join(cells) + SEPARATOR * (width - len(cells)))


def _parse_block(cells: pa.Array, textual: np.ndarray, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """Parse the columns in which text is expected apart, so that the others take the quick way."""
    apart = np.tile(textual, len(cells) // len(textual))
    others = pa.py_buffer(np.packbits(~apart, bitorder="little"))
    numbers, found = parse(pa.StringArray.from_buffers(len(cells), *cells.buffers()[1:], others), notation)
    positions = np.flatnonzero(apart)
    if len(positions):
        numbers[positions], found_apart = parse(cells.take(positions), notation)
        found = np.union1d(found, positions[found_apart])
    return numbers, found


def _texts(cells: pa.Array, positions: np.ndarray) -> list[str]:
    return pc.utf8_trim_whitespace(cells.take(positions)).to_numpy(zero_copy_only=False).tolist()
