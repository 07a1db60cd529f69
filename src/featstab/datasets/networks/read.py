"""Network files: edge lists, SIF, STRING, the HPRD flat file and adjacency matrices."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.matching import r_name
from featstab.datasets.readers.delimited import read_delimited
from featstab.datasets.readers.formats import PARQUET
from featstab.datasets.readers.frames import as_texts, is_numbering, read_parquet, text_table
from featstab.datasets.readers.records import Records, open_records
from featstab.datasets.readers.sheets import read_sheet
from featstab.datasets.readers.text import kind, open_lines
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names, is_number
from featstab.errors import InputError

NODE = Names(
    r"(preferred_?name|node|protein|gene|interactor|symbol|vertex)_?[12ab]|from|to|source|target|(.+_)?symbol_.*[12ab]"
)
WEIGHT = Names("(combined_|edge_)?(score|weight)|confidence")

Edge = tuple[str, str, float]


@dataclass(frozen=True)
class Graph:
    """Weighted edges between numbered nodes. Without `names`, the nodes are the features in file order."""

    source: str
    names: list[str] | None
    nodes: int
    a: np.ndarray
    b: np.ndarray
    weights: np.ndarray
    weighted: bool = True
    # STRING gives its scores out of 1 in some files and out of 1,000 in others.
    from_string: bool = False
    # An adjacency matrix without row names, whose header may be only a numbering.
    may_be_in_order: bool = False


def read_graph(network: Any) -> Graph:
    """The graph in a file, a DataFrame, a list of pairs, a matrix in feature order, or a networkx graph."""
    if isinstance(network, Path):
        if network.suffix.lower() in PARQUET:
            return _frame_graph(str(network), read_parquet(network))
        if kind(network) == ".sif":
            with open_lines(network) as lines:
                return _graph(str(network), _sif_edges(lines), weighted=False)
        with open_records(network) as records:
            return _file_graph(records)
    if isinstance(network, pd.DataFrame):
        return _frame_graph("network", network)
    if hasattr(network, "edges"):
        return _frame_graph("network", pd.DataFrame(network.edges(data="weight", default=1)))
    if sparse.issparse(network) or (isinstance(network, np.ndarray) and network.dtype.kind in "biuf"):
        return _adjacency("network", network, None)
    if not isinstance(network, Iterable):
        raise InputError("network: expected a path, a table of edges or an adjacency matrix")
    return _frame_graph("network", pd.DataFrame(list(network)))


def _frame_graph(source: str, frame: pd.DataFrame) -> Graph:
    if frame.shape[0] == frame.shape[1] and all(dtype.kind in "biuf" for dtype in frame.dtypes):
        if not is_numbering(frame.index):
            return _named_adjacency(
                source, frame.to_numpy(dtype=float), as_texts(frame.index), as_texts(frame.columns)
            )
        return _adjacency(
            source,
            frame.to_numpy(dtype=float),
            None if is_numbering(frame.columns) else as_texts(frame.columns),
            True,
        )
    table = text_table(frame)
    rows = list(enumerate(table.to_numpy().tolist(), start=1))
    return _edge_list(source, [] if is_numbering(frame.columns) else list(table.columns), rows[:20], rows)


def _sif_edges(lines: Iterable[str]) -> Iterator[Edge]:
    """Each line has a gene, a kind of interaction, and any number of partners."""
    for line in lines:
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line.strip() else None)]
        if not line.startswith("#"):
            yield from ((cells[0], partner, 1.0) for partner in cells[2:])


def _file_graph(records: Records) -> Graph:
    source = str(records.path)
    head = records.head()
    body = [at for at, row in enumerate(head) if not row.is_comment and sum(map(bool, row.cells)) > 1]
    if not body:
        raise InputError(f"{source}: holds no edges; give two columns of gene names")
    named = [at for at, row in enumerate(head[: body[0] + 10]) if sum(name in NODE for name in row.cells) > 1]
    last = head[body[-1]].cells
    if not named and len(last) > 3 and all(map(is_number, last[1:])):
        return _file_adjacency(records)
    at = named[-1] if named else body[0]
    first = head[at].cells
    has_header = bool(named) or any(name in WEIGHT for name in first)
    has_header |= len(first) == len(last) == 3 and is_number(last[2]) and not is_number(first[2])
    records.skip(at + has_header)
    rows = ((row.line, row.cells) for row in records.rows if not row.is_comment)
    sample = [(row.line, row.cells) for row in head[at + has_header :] if not row.is_comment]
    header = first if has_header else []
    if (
        header
        and sample
        and all(len(cells) == len(header) + 1 and cells[0].isdecimal() for _, cells in sample)
    ):
        header = ["", *header]  # R leaves out the name of its column of row numbers.
    graph = _edge_list(source, header, sample, rows)
    return _with_string_names(records.path, graph) if graph.from_string else graph


def _edge_list(
    source: str, header: list[str], sample: list[tuple[int, list[str]]], rows: Iterable[tuple[int, list[str]]]
) -> Graph:
    a, b, weight = _edge_columns(header, [cells for _, cells in sample if sum(map(bool, cells)) > 1])

    def edges() -> Iterator[Edge]:
        for line, cells in rows:
            if len(cells) <= max(a, b):
                continue  # A gene without a partner.
            text = "1" if weight is None else "".join(cells[weight : weight + 1])
            if not is_number(text):
                raise InputError(f'{source}, line {line}: the weight "{text}" is not a number; correct it')
            yield cells[a], cells[b], float(text.replace(",", "."))

    return _graph(source, edges(), weight is not None, "combined_score" in header)


def _edge_columns(header: list[str], rows: list[list[str]]) -> tuple[int, int, int | None]:
    """Where the two ends and the weight are."""
    ends = [at for at, name in enumerate(header) if name in NODE]
    weight = next((at for at, name in enumerate(header) if name in WEIGHT), None)
    first = rows[0] if rows else [""]
    margin = next((at for at, cell in enumerate(first) if cell), 0)
    if not header and len(first) == 8 and first[1].isdecimal() and first[4].isdecimal():
        return 0, 3, None  # HPRD: a symbol, an HPRD ID and a RefSeq ID for each partner.
    if len(ends) < 2:
        margin += bool(header) and not header[margin]
        ends = [margin, margin + 1]
    third = [cells[ends[1] + 1] for cells in rows if len(cells) == ends[1] + 2]
    if weight is None and len(header) <= ends[1] + 2 and 2 * sum(map(is_number, third)) > len(rows):
        weight = ends[1] + 1
    if not header and weight is None and third and {cells[1] for cells in rows} <= {"pp", "pd", "interacts"}:
        return 0, 2, None  # SIF under another name.
    return ends[0], ends[1], weight


def _graph(source: str, edges: Iterable[Edge], weighted: bool, from_string: bool = False) -> Graph:
    numbers: dict[str, int] = {}
    ends, weights = array("q"), array("d")
    for a, b, weight in edges:
        if a not in ("", "-") and b not in ("", "-"):
            ends.extend((numbers.setdefault(a, len(numbers)), numbers.setdefault(b, len(numbers))))
            weights.append(weight)
    if not weights:
        raise InputError(f"{source}: holds no edges; give two columns of gene names")
    pairs, scores = np.array(ends).reshape(-1, 2), np.array(weights)
    if from_string and scores.max() > 1:
        scores /= 1000
    return Graph(source, list(numbers), len(numbers), pairs[:, 0], pairs[:, 1], scores, weighted, from_string)


def _with_string_names(path: Path, graph: Graph) -> Graph:
    """Proteins named by their genes, if STRING's protein.info file lies beside its links."""
    species = re.match(r"\d+\.(?=protein\.)", path.name)
    info = min(path.parent.glob(f"{species[0]}protein.info.*"), default=None) if species else None
    if info is None or graph.names is None:
        return graph
    symbols = dict(read_sheet(info, set(graph.names)).table.iloc[:, :2].to_numpy().tolist())
    return replace(graph, names=[symbols.get(name, name) for name in graph.names])


def _file_adjacency(records: Records) -> Graph:
    grid = read_delimited(records, DatasetOptions())
    rows, columns = grid.values.shape
    words = grid.words[grid.words["column"] >= columns - rows]
    if len(words):
        row, column, text = words.iloc[0]
        raise InputError(f'{grid.place(row, column)}: "{text}" is not a number; correct it')
    if columns == rows + 1 and len(set(grid.columns)) == columns:
        return _named_adjacency(
            grid.source, grid.values[:, 1:], grid.texts("columns", 0).tolist(), grid.columns[1:]
        )
    return _adjacency(grid.source, grid.values, grid.columns, True)


def _named_adjacency(source: str, matrix: np.ndarray, rows: list[str], columns: list[str]) -> Graph:
    """The columns follow the rows, unless they bear the same names in another order."""
    if rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == len(rows):
        matrix = matrix[:, pd.Index(columns).get_indexer(rows)]
    numbered = all(name.isdecimal() for name in rows) and not set(rows) & set(columns)
    if (
        not numbered
        and [r_name(name) for name in rows] != [r_name(name) for name in columns]
        and set(rows) != set(columns)
    ):
        raise InputError(
            f"{source}: its rows and columns name different genes; give a square adjacency matrix"
        )
    return _adjacency(source, matrix, columns if numbered else rows)


def _adjacency(source: str, matrix: Any, names: list[str] | None, may_be_in_order: bool = False) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        shape = " x ".join(f"{size:,}" for size in matrix.shape)
        raise InputError(f"{source}: an adjacency matrix is square with one header row, and this is {shape}")
    edges = sparse.coo_array(matrix)
    weights = np.nan_to_num(edges.data.astype(float), posinf=np.inf)
    return Graph(
        source, names, matrix.shape[0], edges.row, edges.col, weights, may_be_in_order=may_be_in_order
    )
