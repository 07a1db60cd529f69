"""Graphs over features, as symmetric sparse adjacency matrices without self-loops."""

import numpy as np
from scipy import sparse


def undirected(a: np.ndarray, b: np.ndarray, weights: np.ndarray, nodes: int) -> sparse.csr_array:
    """The graph of edges a-b. An edge that is given more than once keeps its highest weight."""
    order = np.argsort(-weights, kind="stable")
    order = order[(a != b)[order] & (weights > 0)[order]]
    low, high = np.minimum(a, b)[order].astype(np.int64), np.maximum(a, b)[order]
    _, first = np.unique(low * nodes + high, return_index=True)
    ends = (low[first].astype(np.int32), high[first].astype(np.int32))
    upper = sparse.csr_array((weights[order][first].astype(float), ends), shape=(nodes, nodes))
    return sparse.csr_array(upper + upper.T)


def main_component(network: sparse.csr_array) -> np.ndarray:
    """The nodes of the largest connected component, in order."""
    from scipy.sparse.csgraph import connected_components

    _, components = connected_components(network, directed=False)
    return np.flatnonzero(components == np.bincount(components).argmax())


def subgraph(network: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
    """The graph among `nodes`, in their order."""
    part = sparse.csr_array(network[nodes][:, nodes])
    part.sort_indices()
    return part


def rewire(network: sparse.csr_array, seed: int, swaps_per_edge: int = 10) -> sparse.csr_array:
    """A random graph in which every node keeps its degree (Maslov and Sneppen 2002).

    Two edges a-b and c-d become a-d and c-b unless that makes a loop or repeats an edge.
    Weights travel with the edges. The result need not be connected.
    """
    upper = sparse.triu(network, k=1, format="csr").tocoo()
    edges = list(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    present = set(edges)
    rng = np.random.default_rng(seed)
    for _ in range(swaps_per_edge if len(edges) > 1 else 0):
        picks = rng.integers(len(edges), size=(len(edges), 2)).tolist()
        for (i, j), flip in zip(picks, rng.integers(2, size=len(edges)).tolist(), strict=True):
            (a, b), (c, d) = edges[i], edges[j][::-1] if flip else edges[j]
            one, other = (a, d) if a < d else (d, a), (c, b) if c < b else (b, c)
            if a != d and c != b and one not in present and other not in present:
                present.difference_update((edges[i], edges[j]))
                present.update((one, other))
                edges[i], edges[j] = one, other
    ends = np.array(edges, dtype=np.intp).reshape(-1, 2)
    return undirected(ends[:, 0], ends[:, 1], upper.data, network.shape[0])


def misplace(network: sparse.sparray, seed: int, genes: np.ndarray | None = None) -> sparse.csr_array:
    """The same graph, with each gene in the place of the next one in a random order of all genes.

    This is the control for a graph that is built anew from each training set. Graphs that are alike stay
    alike, where rewiring each would make their lists differ by itself. `genes` are the nodes' numbers among
    all genes, if a filter has left some out.
    """
    genes = np.arange(network.shape[0]) if genes is None else genes
    ring = np.argsort(np.random.default_rng(seed).random(genes.max() + 1)[genes])
    place = np.roll(ring, -1)[np.argsort(ring)]
    return sparse.csr_array(network)[place][:, place].sorted_indices()
