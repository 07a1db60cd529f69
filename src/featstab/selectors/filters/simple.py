"""The textbook statistics of one gene at a time: correlation, fold change and the rank tests."""

from dataclasses import replace

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.stats.linear_model import least_squares
from featstab.stats.moments import class_moments, signal_to_noise
from featstab.support.errors import InputError
from featstab.support.kernels import kernel


@kernel()
def _share_places(values: np.ndarray, order: np.ndarray) -> None:
    """Replace each row of `values` by its mid-ranks, given an order that all but sorts it."""
    for j in range(len(values)):
        row, places = values[j], order[j]
        for i in range(1, len(row)):
            at = i
            while at and row[places[at]] < row[places[at - 1]]:
                places[at], places[at - 1] = places[at - 1], places[at]
                at -= 1
        first = 0
        for i in range(1, len(row) + 1):
            if i == len(row) or row[places[i]] != row[places[first]]:
                for tied in range(first, i):
                    row[places[tied]] = (first + 1 + i) / 2
                first = i


def column_ranks(X: np.ndarray) -> np.ndarray:
    """The mid-ranks within each column of X, 1 for the lowest value."""
    ranks, mask = np.empty(X.shape[::-1]), np.uint64(2 ** len(X).bit_length() - 1)
    # So many columns at a time are turned within the processor's cache.
    for start in range(0, X.shape[1], 128):
        block = ranks[start : start + 128]
        block[:] = X[:, start : start + 128].T
        # numpy sorts several times faster than it argsorts, so a value's last bits carry its sample.
        keys = block.view(np.uint64) & ~mask | np.arange(len(X), dtype=np.uint64)
        keys.view(np.float64).sort()
        _share_places(block, keys & mask)
    return ranks.T


@parameters
class Correlation(Selector):
    """Scores are the absolute correlation with the outcome; with covariates, the partial correlation."""

    method: str = "pearson"

    outcomes = ("continuous",)
    takes_covariates = True
    cost = 0.01

    def check_parameters(self) -> None:
        if self.method not in ("pearson", "spearman"):
            raise InputError(f'method must be "pearson" or "spearman", not {self.method!r}')

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.method == "spearman":
            X, y = column_ranks(X), column_ranks(y[:, None])[:, 0]
        squares = least_squares(X, replace(self.outcome_, values=y), self.covariates_)
        return np.sqrt(signal_to_noise(squares.explained, squares.explained + squares.residual))


class FoldChange(Selector):
    """Scores are the highest class mean less the lowest, which for logged values is a log fold change."""

    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.ptp(class_moments(X, y).means, axis=0)


class Wilcoxon(Selector):
    """Scores are the absolute z of the rank-sum test, or Kruskal and Wallis's H, corrected for ties."""

    cost = 0.02

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        # Centred mid-ranks are halves, whose sums are exact, so that equal statistics stay tied.
        ranks = column_ranks(X) - (len(X) + 1) / 2
        sums = (y == np.arange(y.max() + 1)[:, None]) @ ranks
        between = (sums**2 / np.bincount(y)[:, None]).sum(axis=0)
        h = signal_to_noise(between, np.einsum("ij,ij->j", ranks, ranks) / (len(X) - 1))
        return np.sqrt(h) if y.max() == 1 else h
