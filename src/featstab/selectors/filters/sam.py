"""Significance analysis of microarrays (Tusher et al. 2001), with the defaults of samr."""

from typing import Any

import numpy as np
from scipy import sparse

from featstab.selectors.base import Selector
from featstab.stats.blocks import Matrix
from featstab.stats.cox import score
from featstab.stats.linear_model import LinearModel, without_subjects
from featstab.stats.moments import class_moments, signal_to_noise
from featstab.stats.outcome import KINDS, Outcome
from featstab.stats.risk_sets import RiskSets

# With fewer features samr does not search for s0, and takes the 5th percentile of s.
SEARCH_FROM = 500


def _quantile(ordered: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    """Take quantiles of sorted values."""
    # R's arithmetic to the last bit, which decides the bin of a feature that lies on an edge.
    position = 1 + (len(ordered) - 1) * np.asarray(shares)
    low, high = ordered[np.floor(position).astype(int) - 1], ordered[np.ceil(position).astype(int) - 1]
    return np.where(low == high, low, (1 - position % 1) * low + position % 1 * high)


def _row_mads(values: np.ndarray) -> np.ndarray:
    """Compute each row's median absolute deviation."""
    # Sorting short rows is several times faster than `np.median`.
    lower, upper = (values.shape[1] - 1) // 2, values.shape[1] // 2
    values = np.sort(values)
    values = np.sort(np.abs(values - (values[:, lower, None] + values[:, upper, None]) / 2))
    return (values[:, lower] + values[:, upper]) / 2


def fudge_factor(r: np.ndarray, s: np.ndarray) -> float:
    """Find s0: the percentile of s that makes the spread of r / (s + s0) most even over 100 bins of s."""
    order = np.argsort(s)
    r, s = r[order], s[order]
    if len(s) < SEARCH_FROM or s[-1] == 0:
        return float(_quantile(s, 0.05))
    shares = np.arange(21) * 0.05  # samr tries every fifth percentile.
    candidates = np.where(shares == 0, 0, _quantile(s, shares))
    edges = np.unique(_quantile(s, np.arange(101) * 0.01))
    r, s = r[s > 0], s[s > 0]
    bins = np.split(r / (s + candidates[:, None]), np.searchsorted(s, edges[1:-1], side="right"), axis=1)
    spreads = np.array([_row_mads(d) for d in bins if d.size])
    variation = signal_to_noise(spreads.std(axis=0), spreads.mean(axis=0))
    return float(_quantile(s, shares[variation.argmin()]))


def unpaired(X: Matrix, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute r and s for classes 0..K-1. For two, r is positive if a gene is higher in class 1."""
    moments = class_moments(X, y)
    sizes = moments.counts.astype(np.float64)
    if len(sizes) == 2:
        r = moments.means[1] - moments.means[0]
    else:
        r = np.sqrt(moments.between * sizes.sum()) / np.sqrt(sizes).prod()
    return r, np.sqrt(moments.variance * (1 / sizes).sum())


def paired(X: np.ndarray, y: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the mean difference of class 1 from class 0 within subjects, and its standard error.

    A subject weighs the harmonic mean of its two counts, so a pair that a bootstrap drew twice is two pairs.
    """
    counts = np.zeros((pairs.max() + 1, 2))
    np.add.at(counts, (pairs, y), 1)
    shares = (2 * y - 1) / counts[pairs, y]
    complete = counts.all(axis=1)
    differences = (sparse.csr_array((shares, (pairs, np.arange(len(y))))) @ (X - X[0]))[complete]
    weights = 2 / (1 / counts[complete]).sum(axis=1)
    r = np.average(differences, axis=0, weights=weights)
    return r, np.sqrt(np.average((differences - r) ** 2, axis=0, weights=weights) / (weights.sum() - 1))


def quantitative(X: Matrix, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """Compute the slope of each gene on the outcome, and its standard error."""
    model = LinearModel.of(outcome)
    squares = model.squares(X)
    return (model.contrasts @ squares.along)[0], np.sqrt(squares.variance / (model.outcome**2).sum())


def contrast(X: Matrix, outcome: Outcome, pairs: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Compute each gene's effect r and its standard error s. For survival, r is the score of Cox's model."""
    if outcome.kind == "survival":
        test = score(X, RiskSets(outcome.values, efron=False))
        return test.u, np.sqrt(test.variance)
    if outcome.kind == "continuous":
        return quantitative(X, outcome)
    if pairs is None:
        return unpaired(X, outcome.values)
    if len(outcome.classes) == 2:
        return paired(np.asarray(X), outcome.values, pairs)
    return unpaired(without_subjects(np.asarray(X), outcome, pairs), outcome.values)


def sam_d(X: Matrix, y: Any, pairs: np.ndarray | None = None) -> np.ndarray:
    """Compute SAM's d = r / (s + s0) for each column of X. `y` is an outcome in any of its forms."""
    r, s = contrast(X, Outcome.of(y), pairs)
    return signal_to_noise(r, s + fudge_factor(r, s))


class SAM(Selector):
    """Scores are the absolute d = r / (s + s0): an effect over its standard error plus a constant.

    The constant s0 keeps genes of tiny variance from leading. It comes from samr's search over the
    percentiles of s, and is the 5th percentile below 500 features. No permutations are made, since they serve
    only SAM's false discovery rates. Two paired classes get samr's paired form; with more, each subject's
    effect is removed first. For survival r is Cox's score with Breslow's ties, and s has the floor that `cox`
    has.

    Otherwise d equals that of samr 3.0 to 1e-8, except on data with many constant features. Where percentiles
    tie in the search, samr cycles their s0 over the columns and featstab takes the smallest. A bin of s
    without a varying feature, which stops samr, is left out.
    """

    outcomes = KINDS
    takes_pairs = True
    _reads_blocks = True
    cost = 0.01

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(sam_d(X, self.outcome_, self.pairs_))
