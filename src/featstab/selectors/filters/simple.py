"""The textbook statistics of one gene at a time: correlation, fold change and the rank tests."""

from dataclasses import replace

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_choice
from featstab.selectors.filters.column_ranks import column_ranks
from featstab.stats.blocks import by_blocks
from featstab.stats.linear_model import least_squares
from featstab.stats.moments import class_moments, signal_to_noise


@parameters
class Correlation(Selector):
    """Scores are the absolute correlation with the outcome; with covariates, the partial correlation.

    Args:
        method: "pearson" or "spearman".
    """

    method: str = "pearson"

    outcomes = ("continuous",)
    takes_covariates = True
    _reads_blocks = True
    cost = 0.01

    def check_parameters(self) -> None:
        require_choice("method", self.method, ("pearson", "spearman"))

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.method == "spearman":
            X, y = by_blocks(column_ranks, X), column_ranks(y[:, None])[:, 0]
        squares = least_squares(X, replace(self.outcome_, values=y), self.covariates_)
        return np.sqrt(signal_to_noise(squares.explained, squares.explained + squares.residual))


class FoldChange(Selector):
    """Scores are the highest class mean less the lowest, which for logged values is a log fold change."""

    _reads_blocks = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.ptp(class_moments(X, y).means, axis=0)


def kruskal_wallis(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute H for each column of X, with classes 0..K-1."""
    # Centred mid-ranks are halves, whose sums are exact, so that equal statistics stay tied.
    ranks = column_ranks(X) - (len(X) + 1) / 2
    sums = (y == np.arange(y.max() + 1)[:, None]) @ ranks
    between = (sums**2 / np.bincount(y)[:, None]).sum(axis=0)
    return signal_to_noise(between, np.einsum("ij,ij->j", ranks, ranks) / (len(X) - 1))


class Wilcoxon(Selector):
    """Scores are the absolute z of the rank-sum test, or Kruskal and Wallis's H, corrected for ties.

    There is no continuity correction. All genes that separate two classes fully get the same score, so the
    lists of a small study are often tied.
    """

    _reads_blocks = True
    cost = 0.02

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        h = by_blocks(lambda block: kruskal_wallis(block, y), X)
        return np.sqrt(h) if y.max() == 1 else h
