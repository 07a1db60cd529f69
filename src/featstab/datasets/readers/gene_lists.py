"""Gene lists from files: one to a file, one to a column or row, in a table of results, or in GMT."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.frames import as_texts
from featstab.datasets.readers.gene_sets import SET_FORMATS, known_symbols, read_set_file
from featstab.datasets.readers.headers import find_header, with_corner
from featstab.datasets.readers.records import Cells, mostly, open_records, told_apart
from featstab.datasets.readers.text import kind, stem
from featstab.datasets.vocabulary import (
    COUNTER,
    IDENTIFIER,
    MISSING_VALUES,
    SYMBOL,
    Names,
    is_counter,
    is_number,
)
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import count, examples

# The columns that say which list a row of a long table belongs to.
LIST_NAME = Names("(gene_?)?(list|set|signature)(_?name)?|method|selector|dataset|k")
HEADING = Names(rf"{IDENTIFIER.pattern}|{LIST_NAME.pattern}|x|0|v1|(top|selected)_?\d*_?(genes|features)?")
MEMBERSHIP = Names(
    "(is_)?(selected|chosen|significant|sig|kept|keep|included|member)|support|mask|decision|in_.+"
)
YES, NO = Names("true|t|yes|y|x|1|1_0|confirmed"), Names("false|f|no|n|0|0_0|rejected|tentative|na|")
# What spreadsheets and Markdown put round a table.
FRAME = re.compile(r"sep=.?|```\w*|Total")
# Capitals with a digit, as in ZNF521, or anything with a long number, as in 1007_s_at.
_GENE_ID = re.compile(r"(?=.*\d)(?:[A-Z\d.-]|orf)+|\S*\d{3}\S*")
ROWS_PER_COLUMN = 5
NO_GENE = (*MISSING_VALUES, "---")

Named = list[tuple[str, list[str]]]


class Column(NamedTuple):
    name: str
    cells: Cells


class GeneLists(dict[str, list[str]]):
    """Lists by name, with `notices` of how their files were understood."""

    notices: tuple[str, ...] = ()


def read_gene_lists(paths: Iterable[str | Path], encoding: str | None = None) -> GeneLists:
    """Read the lists in text files or workbooks. A file's only list is named after the file."""
    notices: list[str] = []
    found = [(path, *named) for path in map(Path, paths) for named in _read(path, encoding, notices)]
    names = [name or stem(path) for path, name, _ in found]
    if len(set(names)) < len(names):
        names = [f"{path}: {name}" if name else str(path) for path, name, _ in found]
    lists = GeneLists(zip(told_apart(names), (genes for *_, genes in found), strict=True))
    sizes = examples((f"{name} ({len(genes):,})" for name, genes in lists.items()), 10)
    lists.notices = about("input", [*notices, f"Read {count(len(lists), 'list')}: {sizes}."])
    return lists


def gene_names(genes: Any) -> Cells:
    """Take the names from a list, set, array or column of genes, without its empty cells."""
    if not isinstance(genes, Iterable) or isinstance(genes, str) or getattr(genes, "ndim", 1) > 1:
        raise InputError(f"expected a file or a list of genes, not a {type(genes).__name__}")
    names = _filled([name.strip() for name in as_texts(genes)])
    if _is_scores(names) or (names and {name.lower() for name in names} <= {"true", "false"}):
        raise InputError(
            f"expected genes, not scores or a mask ({examples(names, 3)}); give the genes' names"
        )
    return sorted(names) if isinstance(genes, set | frozenset) else names


def _read(path: Path, encoding: str | None, notices: list[str]) -> Named:
    if kind(path) in SET_FORMATS:
        lists = read_set_file(path, encoding)
    else:
        lists = _lists(path, _rows(path, encoding, notices), notices)
    cells = [cell for _, genes in lists for cell in genes if cell]
    if blanks := [cell for cell in cells if cell in NO_GENE]:
        notices.append(
            f"Skipped {count(len(blanks), 'cell')} of {path.name} with {examples(sorted(set(blanks)))}."
        )
    if blanks == cells:
        raise InputError(
            f"{path}: holds no genes; give one gene a line, one list a column, "
            "or GMT (name, description and genes, with tabs between)"
        )
    if mostly(re.search("[,;]", cell) for cell in _filled(cells)):
        raise InputError(f"{path}: has several genes in one cell ({examples(cells, 1)}); give each its own")
    return [(name, _filled(genes)) for name, genes in lists]


def _lists(path: Path, rows: list[Cells], notices: list[str]) -> Named:
    """Tell the layout by the shape: one row, one column, a named list in each row, or else a table."""
    if all(len(row) > 2 and re.match(r"https?://|na$", row[1]) for row in rows):
        return [(name, genes) for name, _, *genes in rows]  # GMT under another name.
    first = rows[0]
    if len(rows) == 1 and (not _are_genes(first[1:] or first) or _is_numbered(first)):
        raise InputError(
            f"{path}: holds no genes, only what looks like a header ({examples(first)}); "
            "if those are genes, give one a line"
        )
    if len(rows) == 1 or max(map(len, rows)) == 1:
        return [("", _single_list(path, list(chain(*rows)), notices))]
    is_header = len(first) > 2 and _is_numbered(first[1:])
    lists = [(name, genes) for name, *genes in (rows[1:] if is_header else rows)]
    if _are_named_lists(lists):
        notices.append(f"Took each row of {path.name} for a list, named by its first cell.")
        return lists
    return _table(path, _columns(path, rows, notices), notices)


def _rows(path: Path, encoding: str | None, notices: list[str]) -> list[Cells]:
    """Return the cells of each row, without comments, titles, footnotes and empty columns at the left."""
    with open_records(path, None, encoding, whole=True) as records:
        if not records.sample():
            return []
        header, start = find_header(records, None, _names_genes)
        records.skip(start if header else 0)
        rows = [header] if header else []
        rows += [row.cells for row in records.rows if not row.is_comment]
    notices += records.notices
    if records.delimiter == " " and not mostly(row[1:] for row in rows):
        rows = [[" ".join(row)] for row in rows]
    if inside := [at for at, row in enumerate(rows) if not _is_note(row)]:
        first, end = inside[0], inside[-1] + 1
        if skipped := examples(f'"{max(row, key=len)}"' for row in rows[:first] + rows[end:]):
            notices.append(f"Skipped as titles or notes in {path.name}: {skipped}.")
        rows = rows[first:end]
    margin = min(row.index(next(filter(None, row))) for row in rows)
    return [row[margin:] for row in rows]


def _names_genes(cells: Cells, _: object) -> bool:
    return len(cells) > 1 and any(name in IDENTIFIER for name in cells)


def _is_note(cells: Cells) -> bool:
    first, *others = filter(None, cells)
    return bool(FRAME.fullmatch(first)) or (not others and " " in first and "///" not in first)


def _are_named_lists(lists: Named) -> bool:
    """Whether rows start with distinct names that are no genes, and go on with genes."""
    names, genes = [name for name, _ in lists], [_filled(cells) for _, cells in lists]
    return (
        len(set(names)) == len(names) > 1
        and names[0] not in HEADING
        and not _are_genes(names, chain(*genes) if _is_series(names) else None)
        and max(map(len, genes)) > 1
        and all(map(_are_genes, filter(None, genes)))
    )


def _single_list(path: Path, cells: Cells, notices: list[str]) -> Cells:
    first, *rest = cells
    is_word = re.fullmatch(r"\D+", first) and first != first.upper()
    # A word above upper-case symbols or numbered IDs is no gene; above mouse symbols it may be one.
    enough = len(rest) > (1 if first.islower() else 4)
    if first in HEADING or (is_word and enough and all(cell == cell.upper() for cell in rest)):
        notices.append(f'Took "{first}" for the heading of {path.name}.')
        cells = rest
    if _is_scores(cells := _whole(cells)):
        raise InputError(f"{path}: holds numbers ({examples(cells, 3)}), not genes; give the genes' names")
    return cells


def _columns(path: Path, rows: list[Cells], notices: list[str]) -> list[Column]:
    """Take the first row for the columns' names, unless it holds values as the others do."""
    header, *body = rows
    has_values = any(_is_scores([cell]) or cell.lower() in ("true", "false") for cell in header)
    if header[0] and (has_values or is_counter([row[0] for row in rows])):
        header, body = [], rows
    # A header that is one short is R's only above row numbers or scores; otherwise a name is missing.
    elif is_counter([row[0] for row in body]) or _is_scores(body[0][1:]):
        header = with_corner(header, body)
    widest = max(body, key=len)
    if header and len(header) < len(widest):
        if len(body) == 1 or len(header) >= len(body[0]) or _are_genes(body[0]):
            raise InputError(
                f"{path}: the row {examples(widest, 3)} has more cells than the one above; name every column"
            )
        notices.append(f"Skipped a row above the table in {path.name}: {examples(header)}.")
        return _columns(path, body, notices)
    check_cells(path, 2 * max(len(header), len(widest)) * len(body))
    padded = zip_longest(header, *body, fillvalue="")
    return [Column(name, _whole(cells)) for name, *cells in padded if name or any(cells)]


def _table(path: Path, columns: list[Column], notices: list[str]) -> Named:
    """Read a table of results, which has one column of genes, or else a table with a list in each column."""
    flags = [column for column in columns if _is_flags(*column)]
    usable = [c for c in columns if not (_is_scores(c.cells) or is_counter(c.cells) or c in flags)]
    named = [c for c in usable if (c.name in IDENTIFIER and any(c.cells)) or (flags and len(usable) == 1)]
    if named and 2 * len(dict(usable)) > len(usable):
        genes = max(named, key=lambda column: column.name in SYMBOL)
        marks = [flag for flag in flags if flag.name in MEMBERSHIP] or flags
        # Among scores, only its name makes a column of flags a selection.
        if marks and marks[0].name not in MEMBERSHIP and len(flags + usable) < len(columns):
            raise InputError(
                f'{path}: its column "{marks[0].name}" may mark the chosen genes; call it "selected" if it '
                "does, or remove it"
            )
        where = (
            f"the rows marked in {examples(filter(None, dict(marks))) or 'the flags'}"
            if marks
            else "all rows"
        )
        notices.append(f'Took the genes of {path.name} from {where} of its column "{genes.name}".')
        keys = [
            cells for name, cells in columns if name in LIST_NAME and 1 < len(set(cells)) < len(cells) / 2 + 1
        ]
        return list(_marked_lists(genes.cells, marks, keys))

    usable = [column for column in usable if not _is_remarks(column.cells)]
    chosen = [column for column in usable if not _is_numbers(column.cells)]
    chosen = chosen if any(any(column.cells) for column in chosen) else usable
    if ignored := examples(c.name for c in columns if c not in chosen and c.name not in COUNTER):
        notices.append(f"Skipped the columns of numbers or remarks in {path.name}: {ignored}.")
    return _column_lists(path, chosen)


def _marked_lists(genes: Cells, marks: list[Column], keys: list[Cells]) -> Iterator[tuple[str, Cells]]:
    """Yield a list for each column of marks and each combination of the `keys`, such as method and size."""
    for flag, marked in marks or [Column("", ["yes"] * len(genes))]:
        lists: dict[str, Cells] = {}
        for gene, mark, *key in zip(genes, marked, *keys, strict=True):
            name = " ".join([*key, flag] if len(marks) > 1 else key)
            lists.setdefault(name, []).append(gene if mark in YES else "")
        yield from lists.items()


def _column_lists(path: Path, columns: list[Column]) -> Named:
    """Take each column for a list, unless the names above them could be genes themselves."""
    names = [column.name for column in columns]
    below = {gene for column in columns for gene in _filled(column.cells)}
    if len(columns) == 1:
        return [("", names + columns[0].cells if _are_genes(names, below) else columns[0].cells)]
    # Names such as MCF7 are written as genes are, so that counts only where lists in rows are plausible.
    like_genes = (
        _are_genes(names) and not _is_series(names) and len(columns[0].cells) <= ROWS_PER_COLUMN * len(names)
    )
    if not all(names) or below.intersection(names) or like_genes or _gene_share(names, below) >= 0.5:
        raise InputError(
            f"{path}: its first row ({examples(names)}) does not name every column, or looks like genes, "
            "so it could hold one list in each row or in each column; put each list below its name, "
            'call the one column of genes "gene", or give GMT'
        )
    return list(columns)


def _is_flags(name: str, cells: Cells) -> bool:
    others = {cell for cell in set(cells) if cell not in YES}
    has_both = 0 < len(others) < len(set(cells)) and not is_counter(cells)
    return all(cell in NO for cell in others) and (has_both or name in MEMBERSHIP)


def _filled(cells: Cells) -> Cells:
    return [cell for cell in cells if cell not in NO_GENE]


def _whole(cells: Cells) -> Cells:
    """Restore numbered IDs, which pandas saves as 7157.0 in a column that it has padded."""
    padded = all(re.fullmatch(r"\d+\.0", cell) for cell in _filled(cells))
    return [cell.removesuffix(".0") for cell in cells] if padded else cells


def _is_numbers(cells: Cells) -> bool:
    return mostly(map(is_number, _filled(cells)))


def _is_scores(cells: Cells) -> bool:
    return _is_numbers(cells) and any(is_number(cell) and not cell.isdigit() for cell in cells)


def _is_remarks(cells: Cells) -> bool:
    """Whether cells are a few words over and over, such as up and down."""
    return 2 * len(set(_filled(cells))) < len(_filled(cells))


def _are_genes(cells: Cells, beside: Iterable[str] | None = None) -> bool:
    return _gene_share(cells, beside) > 0.5


def _gene_share(cells: Cells, beside: Iterable[str] | None) -> float:
    """Return the share of cells that are well-known symbols, or are built like the IDs `beside` them.

    With nothing beside them, any name passes that is written as a gene's ID is.
    """
    cells = _filled(cells)
    shapes = None if beside is None else {_shape(id) for id in beside if any(map(str.isdigit, id))}

    def is_gene(cell: str) -> bool:
        if cell.upper() in known_symbols() and not cell.islower():
            return True
        if shapes is not None:
            return _shape(cell) in shapes
        return _GENE_ID.fullmatch(cell.partition(" ///")[0]) is not None and not _is_scores([cell])

    return sum(map(is_gene, cells)) / max(len(cells), 1)


def _shape(name: str) -> str:
    return re.sub(r"\d", "0", name)


def _is_numbered(names: Cells) -> bool:
    """Whether names count up, as gene1, gene2... do."""
    return is_counter([re.sub(r"^\D*", "", name) for name in names])


def _is_series(names: Cells) -> bool:
    """Whether names differ only in a number, as RUN1 and RUN2 do."""
    return len({re.sub(r"\d+", "", name) for name in names}) == 1
