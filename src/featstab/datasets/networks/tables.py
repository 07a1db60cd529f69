"""Tables with an edge in each row, from a plain pair of columns to the downloads of the databases."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from string import digits

import numpy as np

from featstab.datasets.networks.edges import NO_NODE, Edge, Graph, graph_of
from featstab.datasets.vocabulary import Names, is_number, plain
from featstab.support.errors import InputError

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
_MITAB_SCORE = re.compile(r"intact-miscore:([\d.]+)")

Cells = list[str]


@dataclass(frozen=True)
class Columns:
    """The places in a row of each end's names (the one to show comes first), its organism and the weight."""

    a: tuple[int, ...]
    b: tuple[int, ...]
    weight: int | None = None
    organisms: tuple[int, int] | None = None
    mitab: bool = False


def is_header(cells: Cells, below: list[Cells], first: bool) -> bool:
    """Whether a row names the weight or the two ends, or is the `first` and has a word above numbers.

    GENE1 and GENE2 are no header above GENE7.
    """
    nodes = {cell.rstrip(digits) for row in below for cell in row[:2] if cell}
    pairs = [pair for pair in _pairs(cells) if nodes.isdisjoint(cells[at].rstrip(digits) for at in pair)]
    above_numbers = first and len(cells) == 3 and not is_number(cells[2]) and _are_numbers(_column(below, 2))
    return bool(pairs) or above_numbers or any(name in WEIGHT for name in cells)


def edge_table(source: str, header: Cells, sample: list[Cells], rows: Iterable[tuple[int, Cells]]) -> Graph:
    """The graph of some numbered rows. `header` may be empty, and `sample` holds the first rows."""
    columns = _columns(header, [cells for cells in sample if sum(map(bool, cells)) > 1])
    aliases: dict[str, list[str]] = {}
    organisms: dict[str, int] = {}
    species: list[int] = []
    names_of = _mitab_names if columns.mitab else _names
    width = 1 + max(*columns.a, *columns.b, *(columns.organisms or ()), columns.weight or 0)

    def node(cells: Cells, places: tuple[int, ...]) -> str:
        if len(places) == 1:
            return cells[places[0]]
        names = names_of(tuple(cells[at] for at in places))
        aliases.setdefault(names[0], names[1:])
        return names[0]

    def edges() -> Iterator[Edge]:
        for line, cells in rows:
            cells += [""] * (width - len(cells))
            a, b = node(cells, columns.a), node(cells, columns.b)
            if a in NO_NODE or b in NO_NODE or (columns.mitab and "true" in cells[MITAB_NEGATIVE:][:1]):
                continue
            if columns.organisms:
                one, other = (cells[at].partition("(")[0] for at in columns.organisms)
                species.append(organisms.setdefault(one, len(organisms)) if one == other else -1)
            yield a, b, _weight(source, line, cells, columns)

    graph = graph_of(source, edges(), columns.weight is not None)
    if np.isnan(graph.weights).any():
        graph = replace(graph, weights=np.ones(len(graph.weights)), weighted=False)
    from_string = "combined_score" in header
    if from_string and graph.weights.max() > 1:
        graph = replace(graph, weights=graph.weights / 1000)
    return replace(
        graph,
        from_string=from_string,
        aliases=aliases,
        species=np.array(species) if species else None,
        notices=_notices(source, header, columns, graph.weighted),
    )


def _notices(source: str, header: Cells, columns: Columns, weighted: bool) -> tuple[str, ...]:
    if not weighted or columns.weight is None:
        return ()
    name = f'"{header[columns.weight]}"' if columns.weight < len(header) else f"column {columns.weight + 1}"
    return () if name in WEIGHT else (f"The weights of {Path(source).name} were taken from {name}.",)


def _weight(source: str, line: int, cells: Cells, columns: Columns) -> float:
    """NaN where a database gives no score."""
    text = "1" if columns.weight is None else cells[columns.weight]
    if columns.mitab:
        return float(found[1]) if (found := _MITAB_SCORE.search(text)) else np.nan
    if not is_number(text):
        raise InputError(f'{source}, line {line}: the weight "{text}" is not a number; correct it')
    return float(text.replace(",", "."))


def _columns(header: Cells, rows: list[Cells]) -> Columns:
    first = rows[0] if rows else [""]
    if len(first) > MITAB_ORGANISMS[1] and all(first[at].startswith("taxid:") for at in MITAB_ORGANISMS):
        return Columns((0, 2, 4), (1, 3, 5), MITAB_CONFIDENCE, MITAB_ORGANISMS, mitab=True)
    if pairs := _pairs(header):
        organisms = next((pair for pair in pairs if header[pair[0]] in ORGANISM), None)
        ends = [pair for pair in pairs if header[pair[0]] not in ORGANISM] or pairs
        a, b = zip(*sorted(ends, key=lambda pair: header[pair[0]] not in SYMBOL), strict=True)
        # BioGRID's scores are each study's own, and most of its edges have none.
        from_biogrid = any("biogrid" in plain(name) for name in header)
        return Columns(a, b, None if from_biogrid else _weight_column(header, rows, b[0]), organisms)
    if not header and len(first) == 8 and first[1].isdecimal() and first[4].isdecimal():
        return Columns((0,), (3,))  # HPRD: a symbol, an HPRD ID and a RefSeq ID for each partner.
    if not header and len(first) == 6 and first[5].startswith(("experiments:", "pmids:", "sources:")):
        return Columns((1,), (3,), 4)  # HIPPIE: a UniProt name and an Entrez ID for each, and the score.
    at = next((at for at, cell in enumerate(first) if cell), 0)
    at += any(header) and not header[at]
    if not header and _is_sif(rows):
        return Columns((0,), (2,))
    return Columns((at,), (at + 1,), _weight_column(header, rows, at + 1))


def _is_sif(rows: list[Cells]) -> bool:
    """Whether the middle of three columns holds kinds of interaction, such as pp or interacts-with."""
    kinds, ends = _column(rows, 1), _column(rows, 0) + _column(rows, 2)
    worded = all(re.fullmatch("[a-z _-]+", kind) for kind in kinds) and set(kinds).isdisjoint(ends)
    return worded and len(ends) == 2 * len(rows) and not any(map(is_number, _column(rows, 2)))


def _pairs(header: Cells) -> list[tuple[int, int]]:
    """The columns whose names differ only in the mark of the end."""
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
    """A column named for weights, or else numbers in a last column that follows the two ends."""
    named = next((at for at, name in enumerate(header) if name in WEIGHT), None)
    cells = _column(rows, end + 1)
    if named is not None or not cells or any(len(row) != end + 2 for row in rows):
        return named
    references = any(cell.isdecimal() and int(cell) >= LEAST_REFERENCE for cell in cells)
    if references or "".join(header[end + 1 : end + 2]) in NO_WEIGHT or not _are_numbers(cells):
        return None
    return end + 1


def _are_numbers(cells: Cells) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _column(rows: list[Cells], at: int) -> Cells:
    return [cells[at] for cells in rows if at < len(cells)]


@lru_cache(maxsize=2**16)
def _names(cells: tuple[str, ...]) -> list[str]:
    """A node's names, without prefixes such as uniprotkb: of Reactome."""
    names = [
        re.sub(r"^(uniprotkb|ensembl|entrez[ \w/]*):", "", name, flags=re.IGNORECASE)
        for cell in cells
        for name in cell.split("|")
    ]
    return [name for name in names if name not in NO_NODE] or [""]


@lru_cache(maxsize=2**16)
def _mitab_names(cells: tuple[str, ...]) -> list[str]:
    """The gene's symbol, then its IDs. IntAct marks the symbol, and BioGRID lists it first."""
    fields = [
        (base, name.strip('"'), note) for cell in cells for base, name, note in _MITAB_FIELD.findall(cell)
    ]
    plain_fields = [(base, name) for base, name, note in fields if not note]
    symbols = [name for _, name, note in fields if note == "gene name"]
    symbols += [
        name for base, name in plain_fields if base.startswith(("entrez", "hgnc")) and not name.isdecimal()
    ]
    return [*symbols[:1], *(name for base, name in plain_fields if base != "biogrid")] or [""]
