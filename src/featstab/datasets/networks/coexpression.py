"""The network of the genes that correlate most in a training set."""

import numpy as np
from scipy import sparse

from featstab.datasets.networks.graph import undirected
from featstab.support.kernels import kernel

#: The correlations are made in squares of this many features a side, which stay in the processor's cache.
SIDE = 256


@kernel(inline="always")
def _admit(highest: np.ndarray, nearest: np.ndarray, correlation: float, other: int) -> float:
    """Put `other` among one feature's sorted neighbours, and give the lowest correlation that is kept."""
    place = len(highest) - 1
    while place and highest[place - 1] < correlation:
        highest[place], nearest[place] = highest[place - 1], nearest[place - 1]
        place -= 1
    highest[place], nearest[place] = correlation, other
    return highest[-1]


@kernel()
def _nearest(unit: np.ndarray, neighbors: int) -> np.ndarray:
    """For each row of length 1, the others with the highest products. Each pair is multiplied once."""
    highest, bar = np.full((len(unit), neighbors), -np.inf), np.full(len(unit), -np.inf)
    nearest = np.zeros((len(unit), neighbors), np.intp)
    for top in range(0, len(unit), SIDE):
        for left in range(top, len(unit), SIDE):
            square = unit[top : top + SIDE] @ unit[left : left + SIDE].T
            for a in range(top, top + len(square)):
                first = max(left, a + 1)
                row, bars, own = square[a - top, first - left :], bar[first:], bar[a]
                for j in range(len(row)):
                    if row[j] > own:
                        own = _admit(highest[a], nearest[a], row[j], first + j)
                    if row[j] > bars[j]:
                        bars[j] = _admit(highest[first + j], nearest[first + j], row[j], a)
                bar[a] = own
    return nearest


def coexpression(X_train: np.ndarray, neighbors: int = 8) -> sparse.csr_array:
    """Join each feature to the `neighbors` others that it correlates with most (Pearson, signed).

    `X_train` is samples x features, complete. Every feature stays a node; a constant one has no edge.
    """
    nodes = X_train.shape[1]
    varying = np.flatnonzero(np.ptp(X_train, axis=0) > 0)
    neighbors = min(neighbors, len(varying) - 1)
    if neighbors < 1:
        return sparse.csr_array((nodes, nodes))
    unit = np.ascontiguousarray((X_train - X_train.mean(axis=0)).T[varying])
    nearest = _nearest(unit / np.linalg.norm(unit, axis=1, keepdims=True), neighbors).ravel()
    return undirected(np.repeat(varying, neighbors), varying[nearest], np.ones(len(nearest)), nodes)
