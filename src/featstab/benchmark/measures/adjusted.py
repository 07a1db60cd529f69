"""Measures that credit swapping a gene for a co-expressed one."""

from typing import Any

import numpy as np

from featstab.benchmark.measures.selections import Selections, Statistic, ratio

#: A weaker correlation counts as none, as in the R package stabm.
THRESHOLD = 0.9
#: The correlations are computed in squares of this many features, to bound the memory.
TILE = 2048


def correlated(X: np.ndarray, threshold: float = THRESHOLD) -> Any:
    """Find the absolute Pearson correlations of X's columns that reach `threshold`, as a sparse matrix.

    It is computed in tiles. A constant column is similar only to itself.
    """
    from scipy import sparse

    p = X.shape[1]
    unit = X.T - X.mean(axis=0, dtype=float)[:, None]
    unit /= np.where(np.ptp(X, axis=0) > 0, np.linalg.norm(unit, axis=1), np.inf)[:, None]
    found = []
    for top in range(0, p, TILE):
        for left in range(top, p, TILE):
            tile = unit[top : top + TILE] @ unit[left : left + TILE].T
            cells = np.flatnonzero(np.abs(tile, out=tile) >= threshold)
            row, column = np.divmod(cells, tile.shape[1])
            above = top + row < left + column
            found.append((tile.ravel()[cells[above]], top + row[above], left + column[above]))
    values, rows, columns = map(np.concatenate, zip(*found, strict=True))
    upper = sparse.csr_array((np.minimum(values, 1), (rows, columns)), shape=(p, p))
    return upper + upper.T + sparse.eye_array(p, format="csr")


def _closeness(selections: Selections) -> np.ndarray:
    """Sum each chosen feature's similarity to each fit's list, as fits x chosen features."""
    return selections.indicators @ selections.similarity[selections.chosen][:, selections.chosen]


def zucknick(selections: Selections) -> Statistic:
    """Zucknick et al. (2008): Jaccard's index, plus the similarity of unshared genes to the other list."""
    listed, sizes = selections.indicators, selections.sizes
    credit = listed @ (_closeness(selections) * (1 - listed)).T / np.maximum(sizes, 1)[:, None]
    a, b = selections.compared
    r = selections.shared[a, b]
    return selections.pair_mean(ratio(r + credit[a, b] + credit[b, a], sizes[a] + sizes[b] - r))


def sechidis(selections: Selections) -> Statistic:
    """Sechidis et al. (2020): 1 - trace(S C) / trace(S C0), with trace(S C) as a mean over pairs."""
    similarity, p = selections.similarity, selections.n_features
    products = _closeness(selections) @ selections.indicators.T
    a, b = selections.compared
    observed = selections.pair_mean((products[a, a] + products[b, b]) / 2 - products[a, b])
    diagonal = similarity.trace()
    off_diagonal = similarity.sum() - diagonal

    def statistic(keep: np.ndarray) -> float:
        sizes = selections.sizes[keep]
        share = sizes.mean() / p
        covariance = ratio(np.mean(sizes * (sizes - 1)), p * (p - 1)) - share**2
        return float(1 - ratio(observed(keep), diagonal * share * (1 - share) + off_diagonal * covariance))

    return statistic
