"""An order of the genes in which every list, whatever its size, falls into few pieces of a network."""

import heapq
from typing import Any

import numpy as np
from scipy import sparse

from featstab.support.kernels import kernel


def links(network: Any) -> sparse.csr_array:
    """The network with a 1 for each neighbour, whatever the edges' weights and directions, without loops."""
    linked = sparse.csr_array(network) != 0
    upper = sparse.triu(linked + linked.T, k=1, format="csr")
    return sparse.csr_array(upper + upper.T, dtype=np.float64)


def connected_scores(evidence: np.ndarray, graph: sparse.csr_array, pieces: float) -> np.ndarray:
    """The values of `evidence`, dealt anew so that the best k genes form at most pieces x sqrt(k) pieces.

    The list grows by the best gene that is left. If that would start a piece too many, the best neighbour of
    the list goes first. Genes without positive evidence never join, and score 0. Equal genes join together,
    and a list with no neighbour left starts a new piece; only these two can exceed the limit.
    """
    # Single precision keeps rounding error from breaking a tie.
    evidence = np.maximum(evidence, 0).astype(np.float32).astype(np.float64)
    order = np.argsort(-evidence)[: np.count_nonzero(evidence)]
    starts, neighbours = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    before = _grow(evidence, order, starts, neighbours, float(pieces))
    values, scores = evidence[order], np.zeros(len(evidence))
    # Genes that joined one after the other must not tie because they are dealt equal values.
    scores[order] = values[before[order]] * (1 - 1e-14 * before[order])
    return scores


@kernel()
def _grow(
    evidence: np.ndarray, order: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, pieces: float
) -> np.ndarray:
    """For each gene of `order` (best first), how long the list was when it joined."""
    place, before = np.full(len(evidence), -1), np.full(len(evidence), -1)
    for position, gene in enumerate(order):
        place[gene] = position
    parent, reached = np.arange(len(evidence)), place < 0
    frontier, joining = [0][:0], [0][:0]
    size = count = best = 0
    while size < len(order):
        while before[order[best]] >= 0:
            best += 1
        while frontier and before[order[frontier[0]]] >= 0:
            heapq.heappop(frontier)
        joining.clear()
        if not frontier or count + 1 <= pieces * np.sqrt(size + 1):
            for gene in order[best:]:
                if evidence[gene] != evidence[order[best]]:
                    break
                joining.append(gene)
        else:
            value = evidence[order[frontier[0]]]
            while frontier and evidence[order[frontier[0]]] == value:
                joining.append(order[heapq.heappop(frontier)])
        length = size
        for gene in joining:
            if before[gene] >= 0:
                continue
            before[gene], size, count = length, size + 1, count + 1
            for other in neighbours[starts[gene] : starts[gene + 1]]:
                if before[other] >= 0:
                    root = np.int64(other)
                    while parent[root] != root:
                        parent[root] = parent[parent[root]]
                        root = parent[root]
                    if root != gene:
                        parent[root] = gene
                        count -= 1
                elif not reached[other]:
                    reached[other] = True
                    heapq.heappush(frontier, place[other])
    return before
