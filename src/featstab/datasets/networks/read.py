"""A network from a file or a Python object: a table of edges, SIF, or an adjacency matrix."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.matching import r_name
from featstab.datasets.networks.edges import Graph
from featstab.datasets.networks.tables import EdgeColumns, edge_graph, find_columns, is_header, names_weights
from featstab.datasets.readers.delimited import read_delimited
from featstab.datasets.readers.frames import PARQUET, as_texts, is_numbering, read_parquet, text_table
from featstab.datasets.readers.headers import find_header
from featstab.datasets.readers.records import HEAD_ROWS, Records, open_records
from featstab.datasets.readers.sheets import read_sheet
from featstab.datasets.readers.text import kind, open_text
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import is_number
from featstab.support.errors import InputError


def read_graph(network: Any, encoding: str | None = None) -> Graph:
    """Read a file, a DataFrame, a list of pairs, a matrix in feature order, or a networkx graph."""
    if isinstance(network, Path):
        if network.suffix.lower() in PARQUET:
            return _frame_graph(str(network), read_parquet(network))
        if kind(network) == ".sif":
            return _sif_graph(network, encoding)
        with open_records(network, None, encoding) as records:
            graph = _file_graph(records)
        return replace(graph, notices=(*records.notices, *graph.notices))
    if isinstance(network, pd.DataFrame):
        return _frame_graph("network", network)
    if sparse.issparse(network) or (isinstance(network, np.ndarray) and network.dtype.kind in "biuf"):
        return _adjacency("network", network, None)
    if hasattr(network, "edges"):
        return read_graph(pd.DataFrame(network.edges(data="weight", default=1), None, ["a", "b", "weight"]))
    if not isinstance(network, Iterable):
        raise InputError("network: expected a path, a table of edges or an adjacency matrix")
    return read_graph(pd.DataFrame(list(network)))


def _frame_graph(source: str, frame: pd.DataFrame) -> Graph:
    header = [] if is_numbering(frame.columns) else as_texts(frame.columns)
    if frame.shape[0] == frame.shape[1] and all(dtype.kind in "biuf" for dtype in frame.dtypes):
        matrix = frame.to_numpy(dtype=float)
        if is_numbering(frame.index):
            return _adjacency(source, matrix, header or None, True)
        return _named_adjacency(source, matrix, as_texts(frame.index), as_texts(frame.columns))
    table = pd.DataFrame(text_table(frame).to_numpy(), range(1, len(frame) + 1))
    columns = find_columns(header, table[:HEAD_ROWS].to_numpy().tolist())
    return edge_graph(source, header, columns, table.reindex(columns=list(columns.places), fill_value=""))


def _sif_graph(path: Path, encoding: str | None) -> Graph:
    """Read SIF, in which each line has a gene, a kind of interaction, and any number of partners."""
    with open_text(path, encoding) as text:
        text.read_ahead()
        rows = (line.split("\t" if "\t" in line.strip() else None) for line in text.lines if line[:1] != "#")
        edges = [(cells[0].strip(), partner.strip()) for cells in rows for partner in cells[2:]]
        graph = edge_graph(str(path), [], EdgeColumns((0,), (1,)), pd.DataFrame(edges, columns=[0, 1]))
    return replace(graph, notices=text.notices)


def _file_graph(records: Records) -> Graph:
    header, start = find_header(records, None, is_header)
    last = max(reversed(records.sample()), key=len)
    if not header and len(last) > 3 and all(map(is_number, last[1:])):
        return _file_adjacency(records)
    records.skip(start)
    if not header and names_weights(records.sample()):
        header = next(records.rows).cells
    columns = find_columns(header, records.sample())
    graph = edge_graph(str(records.path), header, columns, records.columns(columns.places))
    return _with_string_names(records.path, graph) if graph.from_string else graph


def _with_string_names(path: Path, graph: Graph) -> Graph:
    """Name the proteins by their genes, if STRING's protein.info file lies beside its links."""
    species = re.match(r"\d+\.(?=protein\.)", path.name)
    info = min(path.parent.glob(f"{species[0]}protein.info.*"), default=None) if species else None
    if species is None or info is None or graph.names is None:
        return graph
    symbols = dict(read_sheet(info, set(graph.names)).table.iloc[:, :2].to_numpy().tolist())
    aliases = {symbols.get(name, name): [name.removeprefix(species[0])] for name in graph.names}
    return replace(graph, names=[symbols.get(name, name) for name in graph.names], aliases=aliases)


def _file_adjacency(records: Records) -> Graph:
    grid = read_delimited(records, DatasetOptions())
    rows, columns = grid.values.shape
    grid.check_numbers(range(columns - rows, columns))
    if columns == rows + 1 and len(set(grid.columns)) == columns:
        return _named_adjacency(
            grid.source, grid.values[:, 1:], grid.texts("columns", 0).tolist(), grid.columns[1:]
        )
    return _adjacency(grid.source, grid.values, grid.columns, True)


def _named_adjacency(source: str, matrix: np.ndarray, rows: list[str], columns: list[str]) -> Graph:
    """Take the columns to follow the rows, unless they bear the same names in another order."""
    if rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == len(rows):
        return _adjacency(source, matrix[:, pd.Index(columns).get_indexer(rows)], rows)
    if list(map(r_name, rows)) == list(map(r_name, columns)):
        return _adjacency(source, matrix, rows)
    if all(map(str.isdecimal, rows)) and set(rows).isdisjoint(columns):  # The rows are only numbered.
        return _adjacency(source, matrix, columns)
    raise InputError(f"{source}: its rows and columns name different genes; give a square adjacency matrix")


def _adjacency(source: str, matrix: Any, names: list[str] | None, may_be_in_order: bool = False) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        shape = " x ".join(map(str, matrix.shape))
        raise InputError(f"{source}: an adjacency matrix is square with one header row, and this is {shape}")
    edges = sparse.coo_array(matrix)
    weights = np.nan_to_num(edges.data.astype(float), posinf=np.inf)
    return Graph(
        source, names, matrix.shape[0], edges.row, edges.col, weights, may_be_in_order=may_be_in_order
    )
