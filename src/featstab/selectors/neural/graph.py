"""A gene network as the graph convolutions see it: a Chebyshev operator and pooling pairs per level."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from featstab.selectors.graphs import normalised, without_loops
from featstab.support.errors import InputError

# The coarsening is a property of the graph, so all folds and seeds get the same one.
MATCHING_SEED = 0
#: An edge's two directions may differ by this share of the largest weight, as rounding error.
ASYMMETRY = 1e-6


@dataclass(frozen=True, eq=False)
class GraphLevel:
    """One resolution of the graph. Its last node is fake: isolated, and the partner of every single.

    `operator` is S = -D^(-1/2) A D^(-1/2). Row j of `pairs` holds the two nodes that pool into node j of
    the next level. One fake node gives the same outputs as Defferrard's padding with one per single.
    """

    operator: sparse.csr_array
    pairs: np.ndarray

    @property
    def nodes(self) -> int:
        return int(self.operator.shape[0])


def adjacency(network: Any) -> sparse.csr_array:
    """Put `network` in one canonical form: symmetric, sorted, without self-loops or stored zeros."""
    matrix = sparse.csr_array(network, dtype=np.float64, copy=True)
    if not np.isfinite(matrix.data).all() or (matrix.data < 0).any():
        raise InputError("the network has negative or missing edge weights; drop them or use absolute values")
    if abs(matrix - matrix.T).max() > ASYMMETRY * matrix.max():
        raise InputError("the network is not symmetric; pass network.maximum(network.T)")
    return without_loops((matrix + matrix.T) / 2)


def coarsen(network: sparse.csr_array) -> tuple[GraphLevel, GraphLevel]:
    """Run two rounds of Graclus matching (Dhillon et al. 2007): in random order, then by rising degree."""
    genes = network.shape[0]
    fine_pairs = match(network, np.random.default_rng(MATCHING_SEED).permutation(genes))
    # With rows of equal length side by side, the sparse products mispredict few branches.
    fine_pairs = fine_pairs[np.argsort(np.diff(_merge(network, fine_pairs).indptr), kind="stable")]
    coarse = _merge(network, fine_pairs)
    coarse_pairs = match(coarse, np.argsort(coarse.sum(axis=1), kind="stable"))
    fake_pair = np.full((1, 2), genes, dtype=fine_pairs.dtype)
    return (
        GraphLevel(_operator(network), np.vstack([fine_pairs, fake_pair])),
        GraphLevel(_operator(coarse), coarse_pairs),
    )


def match(network: sparse.csr_array, order: np.ndarray) -> np.ndarray:
    """Pair each node in turn with the free neighbour of greatest w_ij (1/d_i + 1/d_j), or the fake node."""
    fake = network.shape[0]
    degree = network.sum(axis=1).tolist()
    starts, neighbours, weights = network.indptr.tolist(), network.indices.tolist(), network.data.tolist()
    taken = set()
    pairs = []
    for i in order.tolist():
        if i in taken:
            continue
        taken.add(i)
        partner, best = fake, 0.0
        for edge in range(starts[i], starts[i + 1]):
            j = neighbours[edge]
            cut = 0.0 if j in taken else weights[edge] * (1 / degree[i] + 1 / degree[j])
            if cut > best:
                partner, best = j, cut
        taken.add(partner)
        pairs.append((i, partner))
    return np.array(pairs, dtype=np.int64)


def _merge(network: sparse.csr_array, pairs: np.ndarray) -> sparse.csr_array:
    """Build the graph of the pairs. Weights add up, and the edge inside a pair becomes a self-loop."""
    parent, side = np.nonzero(pairs < network.shape[0])
    shape = (len(pairs), network.shape[0])
    members = sparse.csr_array((np.ones(len(parent)), (parent, pairs[parent, side])), shape=shape)
    return sparse.csr_array(members @ network @ members.T).sorted_indices()


def _operator(network: sparse.csr_array) -> sparse.csr_array:
    """Compute S = -D^(-1/2) A D^(-1/2), with an empty row and column for the fake node."""
    network = without_loops(network)
    operator = -normalised(network, network.sum(axis=1)).astype(np.float32).sorted_indices()
    operator.resize((network.shape[0] + 1, network.shape[0] + 1))
    return operator
