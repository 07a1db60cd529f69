"""Gene lists from files: one to a file, one to a column, in a table of results, or in GMT."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import zip_longest
from pathlib import Path

from featstab.datasets.annotation.features import told_apart
from featstab.datasets.readers.records import open_records, text_records
from featstab.datasets.readers.text import kind, open_lines, stem
from featstab.datasets.vocabulary import (
    ABOUT_FEATURES,
    COUNTER,
    IDENTIFIER,
    MISSING_VALUES,
    SYMBOL,
    Names,
    is_counter,
    is_number,
)
from featstab.errors import InputError
from featstab.wording import count, examples

# The columns that say which list a row of a long table belongs to.
LIST_NAME = Names("(gene_?)?(list|set|signature)(_?name)?|method|selector|dataset|k")
HEADING = Names(rf"{IDENTIFIER.pattern}|{LIST_NAME.pattern}|x|0|v1|(top|selected)_?\d*_?(genes|features)?")
# What spreadsheets and Markdown put round a table.
FRAME = re.compile(r"sep=.?|```\w*|Total")
MOST_TITLES = 2
NO_GENE = (*MISSING_VALUES, "---")

Named = list[tuple[str, list[str]]]


class GeneLists(dict[str, list[str]]):
    """Lists by name, with `notices` of how their files were understood."""

    notices: tuple[str, ...] = ()


def read_gene_lists(paths: Iterable[str | Path]) -> GeneLists:
    """The lists in text files or workbooks. A file's only list is named after the file."""
    notices: list[str] = []
    found = [(path, *named) for path in map(Path, paths) for named in _read(path, notices)]
    short = [name or stem(path) for path, name, _ in found]
    files = Counter(name for name, _ in set(zip(short, (path for path, _, _ in found), strict=True)))
    names = [
        plain if files[plain] == 1 else f"{path}: {name}" if name else str(path)
        for plain, (path, name, _) in zip(short, found, strict=True)
    ]
    lists = GeneLists(zip(told_apart(names), (genes for _, _, genes in found), strict=True))
    sizes = examples((f"{name} ({len(genes):,})" for name, genes in lists.items()), 10)
    lists.notices = (*notices, f"Read {count(len(lists), 'list')}: {sizes}.")
    return lists


def _read(path: Path, notices: list[str]) -> Named:
    rows = _rows(path, notices)
    if kind(path) == ".gmx":
        rows = [list(column) for column in zip_longest(*rows, fillvalue="")]
    described = all(len(row) > 2 and re.match(r"https?://|na$", row[1]) for row in rows)
    if kind(path) in (".gmt", ".gmx") or described:
        lists = [(row[0], row[2:]) for row in rows]
    elif len(rows) == 1:
        lists = [("", _single_row(path, rows[0], notices))]
    elif max(map(len, rows)) == 1:
        lists = [("", _single_column(path, [row[0] for row in rows], notices))]
    elif lists := _named_rows(rows):
        notices.append(f"Took each row of {path.name} for a list, named by its first cell.")
    else:
        lists = _table(path, rows, notices)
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


def _rows(path: Path, notices: list[str]) -> list[list[str]]:
    """The cells of each row, without comments, titles, footnotes and empty columns at the left."""
    if kind(path) in (".gmt", ".gmx"):
        with open_lines(path) as lines:
            return [row.cells for row in text_records(path, lines, "\t").rows if not row.is_comment]
    with open_records(path) as records:
        rows = [row.cells for row in records.rows if not row.is_comment]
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


def _single_row(path: Path, cells: list[str], notices: list[str]) -> list[str]:
    is_header = any(cell in ABOUT_FEATURES for cell in _filled(cells[1:]))
    if is_header or all(cell in HEADING or re.fullmatch("[a-z_ ]*", cell) for cell in cells):
        raise InputError(
            f"{path}: holds no genes, only what looks like a header ({examples(filter(None, cells))}); "
            "if those are genes, give one a line"
        )
    return _single_column(path, cells, notices)


def _named_rows(rows: list[list[str]]) -> Named:
    """The lists of a table with one in each row, if its first column holds names and the rest genes."""
    if len(rows[0]) > 2 and is_counter([re.sub(r"^\D*", "", cell) for cell in rows[0][1:]]):
        rows = rows[1:]  # A header such as gene1, gene2...
    names, genes = [row[0] for row in rows], [_filled(row[1:]) for row in rows]
    if len(set(names)) < max(len(names), 2) or _word_share(names) < 0.5 or names[0] in HEADING:
        return []
    if max(map(len, genes)) < 2 or any(_word_share(cells) >= 0.5 or _is_scores(cells) for cells in genes):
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
    header, body = _header_and_body(path, rows, notices)
    padded = list(zip_longest(header, *body, fillvalue=""))
    columns = [(name, _whole(cells)) for name, *cells in padded if name or any(cells)]
    keys = [cells for name, cells in columns if name in LIST_NAME and len(set(cells)) < len(cells) / 2 + 1]
    usable = [(name, cells) for name, cells in columns if not (_is_scores(cells) or is_counter(cells))]
    named = [(name, cells) for name, cells in usable if name in IDENTIFIER and any(cells)]

    if named and len({name for name, _ in usable}) > len(usable) / 2:
        name, genes = next((column for column in named if column[0] in SYMBOL), named[0])
        notices.append(f'Took the genes of {path.name} from all rows of its column "{name}".')
        lists: dict[str, list[str]] = {}
        for gene, *key in zip(genes, *(cells for cells in keys if len(set(cells)) > 1), strict=True):
            lists.setdefault(" ".join(key), []).append(gene)
        return list(lists.items())

    usable = [(name, cells) for name, cells in usable if not _is_remarks(cells)]
    texts = [(name, cells) for name, cells in usable if not _is_numbers(cells)]
    chosen = texts if any(any(cells) for _, cells in texts) else usable
    if ignored := [name for name, cells in columns if (name, cells) not in chosen and name not in COUNTER]:
        notices.append(f"Skipped the columns of numbers or remarks in {path.name}: {examples(ignored)}.")
    if len(chosen) == 1:
        return [("", chosen[0][1])]
    genes_below = {gene for _, cells in chosen for gene in cells if gene}
    if any(not name or name in genes_below for name, _ in chosen):
        raise InputError(
            f"{path}: its first row ({examples(filter(None, rows[0]))}) does not name every column; "
            'add a header that names each list, or call the one column of genes "gene"'
        )
    names = [name for name, _ in chosen]
    numbered = 3 * sum(any(map(str.isdigit, name)) for name in names) >= len(names)
    if len(names) > len(body) + 1 and numbered and _word_share(names) - _word_share(genes_below) < 0.5:
        raise InputError(
            f"{path}: seems to hold one list in each row, as its first ({examples(names)}) looks like genes; "
            "give one list in each column below its name, or GMT"
        )
    return chosen


def _header_and_body(
    path: Path, rows: list[list[str]], notices: list[str]
) -> tuple[list[str], list[list[str]]]:
    width = max(map(len, rows))
    at = next(at for at, row in enumerate(rows) if len(row) == width)
    holds_values = any(_is_scores([cell]) for cell in rows[at]) or is_counter([row[0] for row in rows[at:]])
    if holds_values and rows[at][0]:
        short = at > 0 and len(rows[at - 1]) == width - 1  # R leaves out the name of the first column.
        header, titles, body = ["", *rows[at - 1]] if short else [], rows[: at - short], rows[at:]
    elif at and (len(rows[at - 1]) > 1 or at > MOST_TITLES):
        raise InputError(
            f"{path}: the row {examples(rows[at], 3)} has more cells than the one above; name every column"
        )
    else:
        header, titles, body = rows[at], rows[:at], rows[at + 1 :]
    if titles:
        notices.append(f"Skipped {count(len(titles), 'row')} above the table in {path.name}.")
    return header, body


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell not in NO_GENE]


def _whole(cells: list[str]) -> list[str]:
    """pandas saves numbered IDs as 7157.0 in a column that it has padded."""
    padded = all(re.fullmatch(r"\d+\.0", cell) for cell in _filled(cells))
    return [cell.removesuffix(".0") for cell in cells] if padded else cells


def _is_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, _filled(cells))) > len(_filled(cells))


def _is_scores(cells: list[str]) -> bool:
    return _is_numbers(cells) and any(is_number(cell) and not cell.isdigit() for cell in cells)


def _is_remarks(cells: list[str]) -> bool:
    """A few words over and over, such as up and down."""
    return 2 * len(set(_filled(cells))) < len(_filled(cells))


def _word_share(cells: Collection[str]) -> float:
    """The share of cells that are written like words, and not like human symbols or numbered IDs."""
    return sum(cell[:1].isalpha() and not cell.isupper() for cell in cells) / max(len(cells), 1)
