"""Tables with an edge in each row, from a plain pair of columns to the downloads of the databases."""

import re
from dataclasses import dataclass
from pathlib import Path
from string import digits

import numpy as np
import pandas as pd
import pyarrow as pa

from featstab.datasets.networks.edges import Graph
from featstab.datasets.readers.numerals import Notation, parse
from featstab.datasets.readers.records import Cells, mostly
from featstab.datasets.vocabulary import Names, is_number, plain
from featstab.support.errors import InputError

NO_NODE = ("", "-")
# The marks of an edge's two ends in the names of columns, as in gene_a and gene_b.
MARKS = (("1", "2"), ("a", "b"), ("from", "to"), ("source", "target"), ("bait", "prey"), ("tf", "target"))
NODE = Names(
    r"|.*(node|protein|gene|interactor|participant|symbol|name|vertex|uniprot|entrez|ensembl).*|id|v"
)
SYMBOL = Names(r".*(symbol|preferred_?name|gene_?name).*")
NOT_NODE = Names(r".*(synonym|biogrid|ontology|type|role|annotation).*")
ORGANISM = Names(r".*(organism|taxid|taxon).*")
WEIGHT = Names("(combined_|edge_)?(score|weight)|confidence")
NO_WEIGHT = Names(
    r".*(pubmed|pmid|reference|year|taxon|distance).*|(.+_)?ids?|p_?(val(ue)?|adj)|q_?val(ue)?|fdr"
)
# Whole numbers from here on are references to papers, not strengths.
LEAST_REFERENCE = 10_000
# PSI-MI TAB fixes the places of its columns.
MITAB_ORGANISMS, MITAB_CONFIDENCE, MITAB_NEGATIVE = (9, 10), 14, 35
_MITAB_FIELD = re.compile(r'"?([^:|"]+)"?:("[^"]*"|[^|(]+)(?:\(([^|]*)\))?')
_DATABASE = re.compile(r"(?<![^|])(uniprotkb|ensembl|entrez[ \w/]*):", re.IGNORECASE)
_MITAB_SCORE = re.compile(r"intact-miscore:([\d.]+)")


@dataclass(frozen=True)
class EdgeColumns:
    """The places in a row of each end's names (the one to show comes first), the weight and the organisms."""

    a: tuple[int, ...]
    b: tuple[int, ...]
    weight: int | None = None
    organisms: tuple[int, ...] = ()
    mitab: bool = False

    @property
    def places(self) -> set[int]:
        """All the columns that are needed."""
        return {*self.a, *self.b, *self.organisms, self.weight or 0, MITAB_NEGATIVE if self.mitab else 0}


def is_header(cells: Cells, below: list[Cells]) -> bool:
    """Whether a row names the weight or the two ends. GENE1 and GENE2 are no header above GENE7."""
    nodes = {cell.rstrip(digits) for row in below for cell in row[:2] if cell}
    pairs = [pair for pair in _pairs(cells) if nodes.isdisjoint(cells[at].rstrip(digits) for at in pair)]
    return bool(pairs) or any(name in WEIGHT for name in cells)


def names_weights(rows: list[Cells]) -> bool:
    """Whether the first row is a header because its third and last cell is a word above numbers."""
    return len(rows[0]) == 3 and not is_number(rows[0][2]) and mostly(map(is_number, _column(rows[1:], 2)))


def edge_graph(source: str, header: Cells, columns: EdgeColumns, table: pd.DataFrame) -> Graph:
    """Make the graph of a table of edges.

    Args:
        source: The file, for messages.
        header: The names of the file's columns, or [].
        columns: What those columns hold.
        table: Their text, with the places as its columns and the line numbers as its index.
    """
    if columns.mitab:
        table = table[table[MITAB_NEGATIVE] != "true"]
    ends = pd.DataFrame(np.vstack([table[list(columns.a)], table[list(columns.b)]]), dtype=object)
    # Each distinct way to write an end is read once.
    ways = ends.groupby(list(ends), sort=False).ngroup().to_numpy().reshape(2, -1)
    names = [
        (_mitab_names if columns.mitab else _names)(cells) for cells in ends.drop_duplicates().to_numpy()
    ]
    numbers, nodes = pd.factorize(pd.Series([found[0] if found else None for found in names], dtype=object))
    whole = (numbers[ways] >= 0).all(axis=0)
    if not whole.any():
        raise InputError(f"{source}: holds no edges; give two columns of gene names")
    table, (a, b) = table[whole], numbers[ways[:, whole]]

    weights = _weights(source, table, columns)
    from_string = "combined_score" in header
    if from_string and weights is not None and weights.max() > 1:
        weights = weights / 1000
    species = None
    if columns.organisms:
        one, other = (table[at].str.partition("(")[0] for at in columns.organisms)
        species = pd.factorize(one.where(one == other))[0]
    return Graph(
        source,
        list(nodes),
        len(nodes),
        a,
        b,
        np.ones(len(a)) if weights is None else weights,
        weighted=weights is not None,
        from_string=from_string,
        aliases={found[0]: found[1:] for found in reversed(names) if found[1:]},
        species=species,
        notices=() if weights is None else _weight_notices(source, header, columns.weight or 0),
    )


def _weight_notices(source: str, header: Cells, at: int) -> tuple[str, ...]:
    name = f'"{header[at]}"' if at < len(header) else f"column {at + 1}"
    return () if name in WEIGHT else (f"The weights of {Path(source).name} were taken from {name}.",)


def _weights(source: str, table: pd.DataFrame, columns: EdgeColumns) -> np.ndarray | None:
    """Return each edge's weight, or None if there are none or a database gives only some edges a score."""
    if columns.weight is None:
        return None
    codes, texts = pd.factorize(table[columns.weight])
    numerals = texts.str.extract(_MITAB_SCORE, expand=False) if columns.mitab else texts.str.replace(",", ".")
    weights = parse(pa.array(numerals, pa.string()), Notation())[0][codes]
    if not np.isnan(weights).any():
        return weights
    if columns.mitab:
        return None
    at = np.isnan(weights).argmax()
    raise InputError(
        f'{source}, line {table.index[at]}: the weight "{texts[codes[at]]}" is not a number; correct it'
    )


def find_columns(header: Cells, sample: list[Cells]) -> EdgeColumns:
    """Tell what the columns hold, from the header, which may be empty, and the first rows."""
    rows = [cells for cells in sample if sum(map(bool, cells)) > 1]
    first = rows[0] if rows else [""]
    if len(first) > MITAB_ORGANISMS[1] and all(first[at].startswith("taxid:") for at in MITAB_ORGANISMS):
        return EdgeColumns((0, 2, 4), (1, 3, 5), MITAB_CONFIDENCE, MITAB_ORGANISMS, mitab=True)
    if pairs := _pairs(header):
        organisms = next((pair for pair in pairs if header[pair[0]] in ORGANISM), ())
        ends = [pair for pair in pairs if header[pair[0]] not in ORGANISM] or pairs
        a, b = zip(*sorted(ends, key=lambda pair: header[pair[0]] not in SYMBOL), strict=True)
        # BioGRID's scores are each study's own, and most of its edges have none.
        from_biogrid = any("biogrid" in plain(name) for name in header)
        return EdgeColumns(a, b, None if from_biogrid else _weight_column(header, rows, b[0]), organisms)
    if not header and len(first) == 8 and first[1].isdecimal() and first[4].isdecimal():
        return EdgeColumns((0,), (3,))  # HPRD: a symbol, an HPRD ID and a RefSeq ID for each partner.
    if not header and len(first) == 6 and first[5].startswith(("experiments:", "pmids:", "sources:")):
        return EdgeColumns((1,), (3,), 4)  # HIPPIE: a UniProt name and an Entrez ID for each, and the score.
    if not header and _is_sif(rows):
        return EdgeColumns((0,), (2,))
    at = next((at for at, cell in enumerate(first) if cell), 0)
    at += header[at : at + 1] == [""]  # R's row numbers.
    return EdgeColumns((at,), (at + 1,), _weight_column(header, rows, at + 1))


def _is_sif(rows: list[Cells]) -> bool:
    """Whether the middle of three columns holds kinds of interaction, such as pp or interacts-with."""
    kinds, ends = _column(rows, 1), _column(rows, 0) + _column(rows, 2)
    worded = all(re.fullmatch("[a-z _-]+", kind) for kind in kinds) and set(kinds).isdisjoint(ends)
    return worded and len(ends) == 2 * len(rows) and not any(map(is_number, _column(rows, 2)))


def _pairs(header: Cells) -> list[tuple[int, int]]:
    """Find the columns whose names differ only in the mark of the end."""
    names = [plain(name) for name in header]
    pairs = []
    for at, name in enumerate(names):
        for one, other in MARKS:
            for mark in re.finditer(rf"{one}(?![^_])", name):
                before, after = name[: mark.start()], name[mark.end() :]
                about, partner = before + after, before + other + after
                # A third of the kind makes them the columns of an adjacency matrix.
                third = any(before + next_mark + after in names for next_mark in "3c")
                is_end = (about in NODE or about in ORGANISM) and about not in NOT_NODE
                if is_end and partner in names and not third and not name.isdecimal():
                    pairs.append((at, names.index(partner)))
    return pairs


def _weight_column(header: Cells, rows: list[Cells], end: int) -> int | None:
    """Find a column named for weights, or else numbers in a last column that follows the two ends."""
    named = next((at for at, name in enumerate(header) if name in WEIGHT), None)
    cells = _column(rows, end + 1)
    if named is not None or not cells or any(len(row) != end + 2 for row in rows):
        return named
    references = any(cell.isdecimal() and float(cell) >= LEAST_REFERENCE for cell in cells)
    if references or "".join(header[end + 1 : end + 2]) in NO_WEIGHT or not mostly(map(is_number, cells)):
        return None
    return end + 1


def _column(rows: list[Cells], at: int) -> Cells:
    return [cells[at] for cells in rows if at < len(cells)]


def _names(cells: np.ndarray) -> list[str]:
    """List a node's names, without prefixes such as uniprotkb: of Reactome."""
    names = cells if len(cells) == 1 else _DATABASE.sub("", "|".join(cells)).split("|")
    return [name for name in names if name not in NO_NODE]


def _mitab_names(cells: np.ndarray) -> list[str]:
    """List the gene's symbol, then its IDs. IntAct marks the symbol, and BioGRID lists it first."""
    fields = [
        (base, name.strip('"'), note) for cell in cells for base, name, note in _MITAB_FIELD.findall(cell)
    ]
    plain_fields = [(base, name) for base, name, note in fields if not note]
    symbols = [name for _, name, note in fields if note == "gene name"]
    symbols += [
        name for base, name in plain_fields if base.startswith(("entrez", "hgnc")) and not name.isdecimal()
    ]
    return [*symbols[:1], *(name for base, name in plain_fields if base != "biogrid")]
