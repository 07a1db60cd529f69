"""Measures on whole rankings and on scores. Tied features stay tied."""

import numpy as np

from featstab.benchmark.measures.selections import Selections, Statistic, ratio
from featstab.stats.ranking import midranks

# Rank-biased overlap looks 1 / (1 - PERSISTENCE) = 50 genes deep on average.
PERSISTENCE = 0.98


def _scores(selections: Selections) -> np.ndarray:
    """Without scores all features are tied, which leaves a correlation undefined."""
    if selections.scores is None:
        return np.zeros((len(selections.sets), 1))
    return np.asarray(selections.scores, dtype=float)


def _mean_correlation(selections: Selections, rows: np.ndarray) -> Statistic:
    # Scaling by the range keeps squares from overflowing, and leaves a constant row undefined.
    scaled = ratio(rows - rows.mean(axis=1, keepdims=True), np.ptp(rows, axis=1, keepdims=True))
    products = scaled @ scaled.T
    a, b = selections.compared
    return selections.pair_mean(np.clip(products[a, b] / np.sqrt(products[a, a] * products[b, b]), -1, 1))


def spearman(selections: Selections) -> Statistic:
    """Average the correlation of mid-ranks over the compared pairs."""
    return _mean_correlation(selections, np.array([midranks(row) for row in _scores(selections)]))


def pearson(selections: Selections) -> Statistic:
    """Average the correlation of scores. NaN counts as the lowest finite score, infinity as the highest."""
    rows = np.zeros_like(scores := _scores(selections))
    for row, given in zip(rows, scores, strict=True):
        if len(finite := given[np.isfinite(given)]):
            row[:] = np.nan_to_num(given, nan=finite.min(), neginf=finite.min(), posinf=finite.max())
    return _mean_correlation(selections, rows)


def depth_weights(k: int) -> np.ndarray:
    """Weigh the overlap at depths 1 to k. The last weight also stands for all the depths beyond."""
    weights = PERSISTENCE ** np.arange(k)
    weights[:-1] *= 1 - PERSISTENCE
    return weights


def rbo(selections: Selections) -> Statistic:
    """Compute the extrapolated rank-biased overlap (Webber et al. 2010), down to the shortest list's size.

    It is the mean over all the ways to break ties.
    """
    k = int(selections.sizes.min())
    if k == 0 or selections.scores is None:
        return lambda keep: np.nan
    tops = [_tops(midranks(row), k) for row in _scores(selections)]
    weights = depth_weights(k) / np.arange(1, k + 1)
    overlaps = []
    for a, b in zip(*selections.compared, strict=True):
        near = np.flatnonzero(tops[a][0][0] < k)
        shared = sum(
            odds_a * odds_b * np.bincount(np.maximum(from_a[near], from_b[near]), minlength=k)[:k].cumsum()
            for from_a, odds_a in tops[a]
            for from_b, odds_b in tops[b]
        )
        overlaps.append(weights @ shared)
    return selections.pair_mean(np.minimum(overlaps, 1))


def _tops(ranks: np.ndarray, k: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Describe the top d, for every d up to k, as a mixture of two sets: with and without the tie at d.

    Each is given as the depth (from 0) at which every feature joins it, and its weight at every depth.
    """
    _, tie, size = np.unique(ranks, return_inverse=True, return_counts=True)
    end = size.cumsum()
    at = np.searchsorted(end, np.arange(1, k + 1))
    inside = (np.arange(1, k + 1) - (end - size)[at]) / size[at]
    return [((end - size)[tie], inside), (end[tie], 1 - inside)]
