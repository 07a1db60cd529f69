"""Order the genes so that every list, whatever its size, falls into few connected pieces of a network."""

import heapq

import numpy as np
from scipy import sparse

from featstab.stats.ranking import single_precision
from featstab.support.kernels import kernel


def connected_scores(evidence: np.ndarray, graph: sparse.csr_array, pieces: float) -> np.ndarray:
    """Deal the values of `evidence` anew, so that the best k genes form at most pieces x sqrt(k) pieces.

    The list grows by the best gene that is left. If that would start a piece too many, the best neighbour of
    the list goes first. Genes without positive evidence never join, and score 0. Equal genes join together,
    and a list with no neighbour left starts a new piece; only these two can exceed the limit.
    """
    evidence = single_precision(np.maximum(evidence, 0))
    order = np.argsort(-evidence)[: np.count_nonzero(evidence)]
    starts, neighbours = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    joined_at = _grow(evidence, order, starts, neighbours, float(pieces))
    values, scores = evidence[order], np.zeros(len(evidence))
    # Genes that joined one after the other must not tie because they are dealt equal values.
    scores[order] = values[joined_at[order]] * (1 - 1e-14 * joined_at[order])
    return scores


@kernel()
def _grow(
    evidence: np.ndarray, order: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, pieces: float
) -> np.ndarray:
    """Grow the list from the genes in `order` (best first), and give its length when each gene joined.

    `frontier` is a heap of the places in `order` of the list's neighbours. `parent` leads from a listed gene
    to the root of its piece (union-find).
    """
    place, joined_at = np.full(len(evidence), -1), np.full(len(evidence), -1)
    for position, gene in enumerate(order):
        place[gene] = position
    parent, reached = np.arange(len(evidence)), place < 0
    frontier, joining = [0][:0], [0][:0]  # Empty lists whose type numba can tell.
    size = n_pieces = best = 0
    while size < len(order):
        while joined_at[order[best]] >= 0:
            best += 1
        while frontier and joined_at[order[frontier[0]]] >= 0:
            heapq.heappop(frontier)
        joining.clear()
        if not frontier or n_pieces + 1 <= pieces * np.sqrt(size + 1):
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
            if joined_at[gene] >= 0:
                continue
            joined_at[gene], size, n_pieces = length, size + 1, n_pieces + 1
            for other in neighbours[starts[gene] : starts[gene + 1]]:
                if joined_at[other] >= 0:
                    root = np.int64(other)
                    while parent[root] != root:
                        parent[root] = parent[parent[root]]
                        root = parent[root]
                    if root != gene:
                        parent[root] = gene
                        n_pieces -= 1
                elif not reached[other]:
                    reached[other] = True
                    heapq.heappush(frontier, place[other])
    return joined_at
