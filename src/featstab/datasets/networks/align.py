"""Laying a prior network over a dataset's features."""

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.features import highest_mean
from featstab.datasets.annotation.symbols import first_genes, other_ids, symbols_of, unversioned
from featstab.datasets.networks.edges import Graph
from featstab.datasets.networks.graph import main_component, subgraph, undirected
from featstab.datasets.vocabulary import are_numbered
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

# Numbered features match Entrez IDs by chance, so other IDs must find many times more than the names do.
ALIAS_MARGIN = 10


def map_network(
    graph: Graph, X: np.ndarray, features: pd.DataFrame, threshold: float | None
) -> tuple[sparse.csr_array, str]:
    """Give the network among the columns of X, and a notice about its main component."""
    strong = _strong_edges(graph, threshold)
    columns, key = _node_columns(graph, X, features)
    a, b = columns[graph.a], columns[graph.b]
    inside = strong & (a >= 0) & (b >= 0)
    inside, foreign = _one_species(graph, inside)
    network = undirected(a[inside], b[inside], graph.weights[inside], X.shape[1])
    found = len(np.unique(columns[columns >= 0]))
    if not network.nnz:
        raise InputError(
            f"{graph.source}: no edge joins two of the {count(found, 'gene')} that it "
            "shares with the dataset; "
            "use another network or lower the option network_threshold"
        )
    kept = main_component(network)
    edges = subgraph(network, kept).nnz // 2
    notice = (
        f"Of {count(X.shape[1], 'feature')}, {found:,} are nodes of the network ({key}). "
        "Every selector sees the "
        f"{len(kept):,} in its main component, which has {count(edges, 'edge')}."
    )
    return network, " ".join([*graph.notices, *foreign, notice])


def _one_species(graph: Graph, inside: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Keep the edges of the organism that has most among the features, since others share its symbols."""
    if graph.species is None:
        return inside, []
    own = graph.species == np.bincount(graph.species[inside & (graph.species >= 0)], minlength=1).argmax()
    others = np.count_nonzero(inside & ~own)
    return inside & own, [f"Left out {count(others, 'interaction')} of other organisms."] if others else []


def _strong_edges(graph: Graph, threshold: float | None) -> np.ndarray:
    if threshold is not None and not graph.weighted:
        raise InputError(f"{graph.source}: the option network_threshold needs a column named weight or score")
    if threshold is not None and graph.from_string and threshold > 1:
        threshold /= 1000
    strong = graph.weights >= (-np.inf if threshold is None else threshold)
    if (graph.weights[strong] < 0).any() or np.isinf(graph.weights).any():
        raise InputError(
            f"{graph.source}: has negative or infinite weights; correct them "
            "or set the option network_threshold"
        )
    return strong


def _node_columns(graph: Graph, X: np.ndarray, features: pd.DataFrame) -> tuple[np.ndarray, str]:
    """Find each node's column of X, or -1, by the kind of name that finds most."""
    given = {"by ID": features.index, "by symbol": symbols_of(features)}
    given |= {f"by {name}": ids for name, ids in other_ids(features).items()}
    keys = {key: unversioned(first_genes(ids)) for key, ids in given.items() if ids is not None}
    named = {key: _found(graph, set(ids) - {""}) for key, ids in keys.items()}
    shared = {key: len(set(names) - {None}) for key, names in named.items()}
    key = max(shared, key=lambda key: shared[key])
    numbering = graph.may_be_in_order and shared[key] < graph.nodes and are_numbered(graph.names or [])
    if graph.names is None or (numbering and graph.nodes == X.shape[1]):
        if graph.nodes != X.shape[1]:
            raise InputError(
                f"{graph.source}: has {count(graph.nodes, 'node')} without names for "
                f"{count(X.shape[1], 'feature')}; "
                "give one for each, or name them"
            )
        return np.arange(graph.nodes), "in the order of the matrix"
    if not shared[key]:
        raise InputError(
            f"{graph.source}: none of its genes ({examples(graph.names, 3)}) is a feature of the dataset "
            f"({examples(features.index, 3)}); give a table with a column symbol as the option features"
            + (", or put STRING's protein.info file beside its links" if graph.from_string else "")
        )
    names, nodes = keys[key], named[key]
    best = highest_mean(X, names)
    if len(best) < np.count_nonzero(names != ""):
        key += ", taking each gene's probe of highest mean"
    return best.reindex(nodes, fill_value=-1).to_numpy(), key


def _found(graph: Graph, ids: set[str]) -> list[str | None]:
    """Return, for each node, the one of these IDs that it goes by."""
    names = graph.names or []
    own = [name if name in ids else None for name in unversioned(names)]
    if not graph.aliases:
        return own
    others = [
        next((id for id in unversioned(graph.aliases.get(name, ())) if id in ids), None) for name in names
    ]
    if len(set(others) - {None}) > ALIAS_MARGIN * len(set(own) - {None}):
        return [name or other for name, other in zip(own, others, strict=True)]
    return own
