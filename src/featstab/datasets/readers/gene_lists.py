"""Gene lists from files: one to a file, one to a column or row, in a table of results, or in GMT."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.gene_sets import SET_FORMATS, known_symbols, read_set_file
from featstab.datasets.readers.headers import find_header, with_corner
from featstab.datasets.readers.records import open_records, told_apart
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
from featstab.support.notices import Notice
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
    cells: list[str]


class GeneLists(dict[str, list[str]]):
    """Lists by name, with `notices` of how their files were understood."""

    notices: tuple[str, ...] = ()


def read_gene_lists(paths: Iterable[str | Path], encoding: str | None = None) -> GeneLists:
    """Read the lists in text files or workbooks. A file's only list is named after the file."""
    notices: list[str] = []
    found = [(path, *named) for path in map(Path, paths) for named in _read(path, encoding, notices)]
    short = [name or stem(path) for path, name, _ in found]
    files = Counter(name for name, _ in set(zip(short, (path for path, _, _ in found), strict=True)))
    names = [
        plain if files[plain] == 1 else f"{path}: {name}" if name else str(path)
        for plain, (path, name, _) in zip(short, found, strict=True)
    ]
    lists = GeneLists(zip(told_apart(names), (genes for _, _, genes in found), strict=True))
    sizes = examples((f"{name} ({len(genes):,})" for name, genes in lists.items()), 10)
    lists.notices = tuple(map(Notice, [*notices, f"Read {count(len(lists), 'list')}: {sizes}."]))
    return lists


def _read(path: Path, encoding: str | None, notices: list[str]) -> Named:
    if kind(path) in SET_FORMATS:
        lists = read_set_file(path, encoding)
    else:
        lists = _lists(path, _rows(path, encoding, notices), notices)
    if blanks := Counter(gene for _, genes in lists for gene in genes if gene and gene in NO_GENE):
        notices.append(f"Skipped {count(blanks.total(), 'cell')} of {path.name} with {examples(blanks)}.")
    lists = [(name, [gene for gene in genes if gene not in NO_GENE]) for name, genes in lists]
    if not any(genes for _, genes in lists):
        raise InputError(
            f"{path}: holds no genes; give one gene a line, one list a column, "
            "or GMT (name, description and genes, with tabs between)"
        )
    cells = [gene for _, genes in lists for gene in genes]
    if 2 * len(joined := [cell for cell in cells if re.search("[,;]", cell)]) > len(cells):
        raise InputError(f'{path}: has several genes in one cell ("{joined[0][:40]}"); give each its own')
    return lists


def _lists(path: Path, rows: list[list[str]], notices: list[str]) -> Named:
    if all(len(row) > 2 and re.match(r"https?://|na$", row[1]) for row in rows):
        return [(row[0], row[2:]) for row in rows]  # GMT under another name.
    if len(rows) == 1:
        return [("", _single_row(path, rows[0], notices))]
    if max(map(len, rows)) == 1:
        return [("", _single_column(path, [row[0] for row in rows], notices))]
    if lists := _named_rows(rows):
        notices.append(f"Took each row of {path.name} for a list, named by its first cell.")
        return lists
    return _table(path, rows, notices)


def _rows(path: Path, encoding: str | None, notices: list[str]) -> list[list[str]]:
    """Return the cells of each row, without comments, titles, footnotes and empty columns at the left."""
    with open_records(path, None, encoding, whole=True) as records:
        header, start = find_header(records, None, _names_genes) if records.sample() else ([], 0)
        records.skip(start if header else 0)
        rows = [header] if header else []
        rows += [row.cells for row in records.rows if not row.is_comment]
        notices += records.notices
        if records.delimiter == " " and 2 * sum(len(row) == 1 for row in rows) >= len(rows):
            rows = [[" ".join(row)] for row in rows]
    texts = [[cell for cell in row if cell] for row in rows]
    prose = [
        bool(FRAME.fullmatch(text[0])) or (len(text) == 1 and " " in text[0] and "///" not in text[0])
        for text in texts
    ]
    if not all(prose):
        first, last = prose.index(False), len(rows) - prose[::-1].index(False)
        if skipped := [f'"{text[0]}"' for text in texts[:first] + texts[last:]]:
            notices.append(f"Skipped as titles or notes in {path.name}: {examples(skipped)}.")
        rows = rows[first:last]
    margin = min((next(at for at, cell in enumerate(row) if cell) for row in rows), default=0)
    return [row[margin:] for row in rows]


def _names_genes(cells: list[str], _: object) -> bool:
    return len(cells) > 1 and any(name in IDENTIFIER for name in cells)


def _single_row(path: Path, cells: list[str], notices: list[str]) -> list[str]:
    if not _are_genes(cells[1:] or cells) or is_counter([re.sub(r"^\D*", "", cell) for cell in cells]):
        raise InputError(
            f"{path}: holds no genes, only what looks like a header ({examples(filter(None, cells))}); "
            "if those are genes, give one a line"
        )
    return _single_column(path, cells, notices)


def _named_rows(rows: list[list[str]]) -> Named:
    """Read a table with a list in each row, if its first column holds names and the rest genes."""
    if len(rows[0]) > 2 and is_counter([re.sub(r"^\D*", "", cell) for cell in rows[0][1:]]):
        rows = rows[1:]  # A header such as gene1, gene2...
    names, genes = [row[0] for row in rows], [_filled(row[1:]) for row in rows]
    if len(set(names)) < max(len(names), 2) or names[0] in HEADING:
        return []
    if _are_genes(names, chain(*genes) if _is_series(names) else None):
        return []
    if max(map(len, genes)) < 2 or not all(map(_are_genes, filter(None, genes))):
        return []
    return [(row[0], row[1:]) for row in rows]


def _single_column(path: Path, cells: list[str], notices: list[str]) -> list[str]:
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


def _table(path: Path, rows: list[list[str]], notices: list[str]) -> Named:
    """Read a table of results, which has one column of genes, or else a table with a list in each column."""
    header, body = _header_and_body(path, rows, notices)
    check_cells(str(path), 2 * max(map(len, [header, *body])) * len(body))
    padded = zip_longest(header, *body, fillvalue="")
    columns = [Column(name, _whole(cells)) for name, *cells in padded if name or any(cells)]
    flags = [column for column in columns if _is_flags(*column)]
    usable = [c for c in columns if not (_is_scores(c.cells) or is_counter(c.cells) or c in flags)]
    named = [c for c in usable if (c.name in IDENTIFIER and any(c.cells)) or (flags and len(usable) == 1)]
    if named and len({column.name for column in usable}) > len(usable) / 2:
        genes = next((column for column in named if column.name in SYMBOL), named[0])
        marks = _memberships(path, flags, alone=len(flags) + len(usable) == len(columns))
        where = f"the rows marked in {examples(filter(None, marks)) or 'the flags'}" if marks else "all rows"
        notices.append(f'Took the genes of {path.name} from {where} of its column "{genes.name}".')
        keys = [
            cells for name, cells in columns if name in LIST_NAME and 1 < len(set(cells)) < len(cells) / 2 + 1
        ]
        return _marked_lists(genes.cells, marks, keys)

    usable = [column for column in usable if not _is_remarks(column.cells)]
    texts = [column for column in usable if not _is_numbers(column.cells)]
    chosen = texts if any(any(column.cells) for column in texts) else usable
    if ignored := [column.name for column in columns if column not in chosen and column.name not in COUNTER]:
        notices.append(f"Skipped the columns of numbers or remarks in {path.name}: {examples(ignored)}.")
    return _column_lists(path, chosen)


def _marked_lists(genes: list[str], marks: dict[str, list[bool]], keys: list[list[str]]) -> Named:
    """Make a list for each column of marks and each combination of the `keys`, such as method and size."""
    lists: dict[str, list[str]] = {}
    for flag, marked in (marks or {"": [True] * len(genes)}).items():
        for gene, is_member, *key in zip(genes, marked, *keys, strict=True):
            members = lists.setdefault(" ".join([*key, flag] if len(marks) > 1 else key), [])
            if is_member:
                members.append(gene)
    return list(lists.items())


def _column_lists(path: Path, columns: list[Column]) -> Named:
    """Take each column for a list, unless the names above them could be genes themselves."""
    names = [column.name for column in columns]
    below = {gene for column in columns for gene in _filled(column.cells)}
    if len(columns) == 1:
        return [("", [*names, *columns[0].cells] if _are_genes(names, below) else columns[0].cells)]
    if not all(names) or below.intersection(names):
        raise InputError(
            f"{path}: its first row ({examples(filter(None, names))}) does not name every column; "
            'add a header that names each list, or call the one column of genes "gene"'
        )
    # Names such as MCF7 are written as genes are, so that counts only where lists in rows are plausible.
    like_genes = (
        _are_genes(names) and not _is_series(names) and len(columns[0].cells) <= ROWS_PER_COLUMN * len(names)
    )
    if like_genes or _gene_share(names, below) >= 0.5:
        raise InputError(
            f"{path}: its first row ({examples(names)}) looks like genes, so it could hold one list "
            "in each row or in each column; give one list in each column below its name, or GMT"
        )
    return list(columns)


def _memberships(path: Path, flags: list[Column], alone: bool) -> dict[str, list[bool]]:
    """Return the rows that each column of flags selects. Among scores, only its name makes it a selection."""
    chosen = [flag for flag in flags if flag.name in MEMBERSHIP] or (flags if alone else [])
    if flags and not chosen:
        raise InputError(
            f'{path}: its column "{flags[0].name}" may mark the chosen genes; call it "selected" if it does, '
            "or remove it"
        )
    names = told_apart([flag.name for flag in chosen])
    return {name: [cell in YES for cell in flag.cells] for name, flag in zip(names, chosen, strict=True)}


def _is_flags(name: str, cells: list[str]) -> bool:
    values = set(cells)
    if not all(value in YES or value in NO for value in values):
        return False
    return name in MEMBERSHIP or (
        any(v in YES for v in values) and any(v in NO for v in values) and not is_counter(cells)
    )


def _header_and_body(
    path: Path, rows: list[list[str]], notices: list[str]
) -> tuple[list[str], list[list[str]]]:
    """Take the first row for the header, unless it holds values as the others do."""
    first = rows[0]
    has_values = any(_is_scores([cell]) or cell.lower() in ("true", "false") for cell in first)
    if first[0] and (has_values or is_counter([row[0] for row in rows])):
        return [], rows
    # A header that is one short is R's only above row numbers or scores; otherwise a name is missing.
    from_r = is_counter([row[0] for row in rows[1:]]) or _is_scores(rows[1][1:])
    header = with_corner(first, rows[1:]) if from_r else first
    if len(rows) > 2 and len(header) < len(rows[1]) and not _are_genes(rows[1]):
        notices.append(f"Skipped a row above the table in {path.name}: {examples(filter(None, first))}.")
        return _header_and_body(path, rows[1:], notices)
    if longer := next((row for row in rows if len(row) > len(header)), None):
        raise InputError(
            f"{path}: the row {examples(longer, 3)} has more cells than the one above; name every column"
        )
    return header, rows[1:]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell not in NO_GENE]


def _whole(cells: list[str]) -> list[str]:
    """Restore numbered IDs, which pandas saves as 7157.0 in a column that it has padded."""
    padded = all(re.fullmatch(r"\d+\.0", cell) for cell in _filled(cells))
    return [cell.removesuffix(".0") for cell in cells] if padded else cells


def _is_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, _filled(cells))) > len(_filled(cells))


def _is_scores(cells: list[str]) -> bool:
    return _is_numbers(cells) and any(is_number(cell) and not cell.isdigit() for cell in cells)


def _is_remarks(cells: list[str]) -> bool:
    """Whether cells are a few words over and over, such as up and down."""
    return 2 * len(set(_filled(cells))) < len(_filled(cells))


def _are_genes(cells: list[str], beside: Iterable[str] | None = None) -> bool:
    return _gene_share(cells, beside) > 0.5


def _gene_share(cells: list[str], beside: Iterable[str] | None) -> float:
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


def _is_series(names: list[str]) -> bool:
    """Whether names differ only in a number, as RUN1 and RUN2 do."""
    return len({re.sub(r"\d+", "", name) for name in names}) == 1
