"""The lists that a measure is taken on, and the counts that the measures share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# A measure of the fits that a boolean mask keeps. The costly counting is done once, before any mask.
Statistic = Callable[[np.ndarray], float]


@dataclass(frozen=True, eq=False)
class Selections:
    """The lists of several fits, as arrays of distinct feature indices. Reuse one for all measures.

    `pairs` are the fits to compare (default: all); they must join the fits into blocks within which
    all are compared. `scores` is fits x features, higher is better and NaN is last; without it, the
    measures on ranks and scores are undefined. `similarity` is a sparse matrix of features x features, which
    the measures that credit co-expression need.
    """

    sets: Sequence[np.ndarray]
    n_features: int
    pairs: Sequence[tuple[int, int]] | None = None
    scores: np.ndarray | None = None
    similarity: Any = None

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(features) for features in self.sets], dtype=float)

    @cached_property
    def chosen(self) -> np.ndarray:
        """The features that are in any list."""
        seen = np.zeros(self.n_features, dtype=bool)
        for features in self.sets:
            seen[np.asarray(features, dtype=np.intp)] = True
        return np.flatnonzero(seen)

    @cached_property
    def indicators(self) -> np.ndarray:
        """Fits x `chosen`: 1 where the fit lists the feature."""
        column = np.empty(self.n_features, dtype=np.intp)
        column[self.chosen] = np.arange(len(self.chosen))
        indicators = np.zeros((len(self.sets), len(self.chosen)))
        for row, features in zip(indicators, self.sets, strict=True):
            row[column[np.asarray(features, dtype=np.intp)]] = 1
        return indicators

    @cached_property
    def shared(self) -> np.ndarray:
        """Fits x fits: the sizes of the intersections."""
        return self.indicators @ self.indicators.T

    @cached_property
    def compared(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the second fit of each pair."""
        if self.pairs is None:
            first, second = np.triu_indices(len(self.sets), 1)
        else:
            first, second = np.array(self.pairs, dtype=np.intp).reshape(-1, 2).T
        return first, second

    @cached_property
    def blocks(self) -> np.ndarray:
        """Blocks x fits: masks of the fits that are all compared with each other."""
        leader = np.arange(len(self.sets))
        np.minimum.at(leader, np.maximum(*self.compared), np.minimum(*self.compared))
        return leader == np.unique(leader)[:, None]

    def pair_mean(self, values: np.ndarray) -> Statistic:
        """Average a value over the compared pairs. One undefined pair makes the mean undefined."""
        first, second = self.compared

        def mean(keep: np.ndarray) -> float:
            kept = values[keep[first] & keep[second]]
            return float(ratio(kept.sum(), len(kept)))

        return mean


def ratio(numerator: Any, denominator: Any) -> Any:
    """Divide, with NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
