"""A matrix from the rows of a CSV file, a TSV file or a workbook."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featstab.datasets import limits
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.numerals import Notation, find_notation, parse
from featstab.datasets.readers.records import SEPARATOR, Record, Records, with_corner
from featstab.datasets.readers.text import check_size
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER, MISSING_VALUES, is_number
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

BLOCK_CELLS = 500_000
FORMATS = {None: "workbook", "\t": "TSV", " ": "text with blanks between cells"}


def read_delimited(records: Records, options: DatasetOptions) -> Grid:
    """The matrix below any titles and comments."""
    head = records.head()
    rows = [row.cells for row in head]
    body = [cells for row, cells in zip(head, rows, strict=True) if not row.is_comment]
    if len(body) < 2 or max(map(len, body)) < 2:
        raise InputError(f"{records.path}: holds no table with a header and rows of values")
    width = median_high(len(cells) for cells in body[len(body) // 2 :])
    at = _header_position(head, rows, width)
    header = rows[at]
    if head[at].is_comment:
        header[0] = header[0].lstrip("# ")
    if _has_decimals(header):
        raise InputError(
            f"{records.path}, line {head[at].line}: the first row holds values ({examples(header, 3)}); "
            "add a header that names the columns"
        )
    header = with_corner(header, [row.cells for row in head[at + 1 :] if not row.is_comment])
    records.skip(at + 1)
    return read_values(records, header, options, FORMATS.get(records.delimiter, "CSV"))


def _header_position(head: list[Record], rows: list[list[str]], width: int) -> int:
    """The first row as wide as the table, or the comment above it if that row already holds values."""
    wide = [at for at, cells in enumerate(rows) if len(cells) >= width - 1 and sum(map(bool, cells)) > 1]
    first = next((at for at in wide if not head[at].is_comment), 0)
    above = first - 1
    # The header of a single sample may hold its name alone.
    alone = width == 2 and first > 0 and not head[above].is_comment
    if not (alone or (above in wide and len(rows[above]) == len(rows[first]))) or not _is_values(rows[first]):
        return first
    # Numbered samples look like values too, but their corner cell is empty or names the IDs.
    return above if rows[first][0] and rows[first][0] not in IDENTIFIER else first


def _is_values(cells: list[str]) -> bool:
    return 2 * sum(is_number(cell) or cell in MISSING_VALUES for cell in cells[1:]) > len(cells) - 1


def _has_decimals(cells: list[str]) -> bool:
    decimals = sum(is_number(cell) and not cell.isdigit() for cell in cells[:200])
    return 2 * decimals > len(cells[1:200]) and bool(cells[0]) and cells[0] not in IDENTIFIER


def read_values(records: Records, header: list[str], options: DatasetOptions, format: str) -> Grid:
    """Parse the remaining rows in blocks, so that memory holds the values and little else."""
    source, width = str(records.path), len(header)
    allowance = limits.cell_allowance()
    if records.delimiter is not None:
        check_size(records.path, width, allowance)
    sample = [row.cells for row in records.head() if not row.is_comment]
    notation = find_notation(source, sample, records.delimiter, options.decimal)
    verbatim: dict[int, list[str]] = {column: [] for column in _possible_ids(header, sample, options)}
    textual = np.zeros(width, dtype=bool)
    for cells in sample[-5:]:
        textual[[at for at, cell in enumerate(cells[:width]) if cell and not is_number(cell)]] = True

    # A bytearray grows in place, where joining the blocks at the end would need their size twice.
    values = bytearray()
    places = []
    words: list[str] = []
    lines: list[int] = []
    notes: list[str] = []
    for block in _blocks(_full_rows(records, width, notes), max(1, BLOCK_CELLS // width)):
        limits.check_cells(source, (len(lines) + len(block)) * width, allowance)
        cells = _cells(block)
        numbers, found = _parse_block(cells, textual, notation)
        values += numbers.data
        places.append(len(lines) * width + found)
        words += _texts(cells, found)
        textual = np.bincount(found % width, minlength=width) > 0
        for column, texts in verbatim.items():
            texts += _texts(cells, np.arange(column, len(cells), width))
        lines += [row.line for row in block]
        if len(found) > 0.9 * max(len(cells), BLOCK_CELLS / 2) and len(block) > 20:
            raise InputError(f"{source}, line {block[-1].line}: holds text, not a matrix of numbers")
    if not lines:
        raise InputError(f"{source}: has a header but no rows of values")

    matrix = np.frombuffer(values).reshape(len(lines), width)
    table = word_table(*np.divmod(np.concatenate(places), width), words)
    grid = Grid(source, format, matrix, header, table, verbatim, lines=lines)
    skipped = [
        f"Skipped {count(len(notes), 'line')} without values in {records.path.name}: {examples(notes)}."
    ]
    return replace(grid, notices=(*records.notices, *(skipped if notes else ())))


def _possible_ids(header: list[str], sample: list[list[str]], options: DatasetOptions) -> list[int]:
    margin = min((next(at for at, cell in enumerate(cells) if cell) for cells in sample if cells), default=0)
    asked = (options.id_column, options.label_column, options.groups, options.batch, *(options.where or ()))
    return [
        at
        for at, name in enumerate(header)
        if margin <= at < margin + 3 or at == len(header) - 1 or name in asked or name in IDENTIFIER
    ]


def _full_rows(records: Records, width: int, notes: list[str]) -> Iterator[Record]:
    """The rows that hold values, each with exactly `width` cells. Footnotes go to `notes`."""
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


def _blocks(rows: Iterator[Record], size: int) -> Iterator[list[Record]]:
    block: list[Record] = []
    characters = 0
    for row in rows:
        block.append(row)
        characters += len(row.text)
        if len(block) == size or characters > limits.MAX_LINE_BYTES:
            yield block
            block, characters = [], 0
    if block:
        yield block


def _cells(block: list[Record]) -> pa.Array:
    """All the cells, row after row. Arrow keeps them as one run of bytes and the offset of each."""
    content = SEPARATOR.join([*(row.text for row in block), ""]).encode()
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(SEPARATOR))
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends - np.arange(len(ends))
    packed = content.translate(None, SEPARATOR.encode())
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(packed))


def _parse_block(cells: pa.Array, textual: np.ndarray, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """Parse the columns in which text is expected apart, so that the others take the quick way."""
    apart = np.tile(textual, len(cells) // len(textual))
    others = pa.py_buffer(np.packbits(~apart, bitorder="little"))
    numbers, found = parse(pa.StringArray.from_buffers(len(cells), *cells.buffers()[1:], others), notation)
    if not textual.any():
        return numbers, found
    positions = np.flatnonzero(apart)
    numbers[positions], found_apart = parse(cells.take(positions), notation)
    return numbers, np.union1d(found, positions[found_apart])


def _texts(cells: pa.Array, positions: np.ndarray) -> list[str]:
    return pc.utf8_trim_whitespace(cells.take(positions)).to_numpy(zero_copy_only=False).tolist()
