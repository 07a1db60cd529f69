"""The measure of Nogueira, Sechidis and Brown (2018), with their variance, interval and tests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from featstab.benchmark.measures.selections import Selections, Statistic, ratio
from featstab.support.errors import InputError


def nogueira(selections: Selections) -> Statistic:
    """Compute one minus the features' summed variance over that of random lists of the mean size.

    That sum is half the mean Hamming distance between two lists, a form that holds for any choice of pairs.
    """
    first, second = selections.compared
    sizes, p = selections.sizes, selections.n_features
    variance = selections.pair_mean((sizes[first] + sizes[second]) / 2 - selections.shared[first, second])

    def statistic(keep: np.ndarray) -> float:
        k = sizes[keep].mean()
        return float(1 - ratio(variance(keep), k * (1 - k / p)))

    return statistic


@dataclass(frozen=True)
class NogueiraEstimate:
    """The measure with its asymptotic variance, which assumes that the lists are independent."""

    value: float
    variance: float

    @classmethod
    def of(cls, selections: Selections) -> Self:
        """Estimate it from selections in which all pairs are compared."""
        sizes, p = selections.sizes, selections.n_features
        value = nogueira(selections)(np.ones(len(sizes), dtype=bool))
        share, mean = sizes / p, sizes.mean() / p
        agreement = selections.shared.mean(axis=1) / p
        influence = ratio(
            agreement - share * mean + value / 2 * (2 * share * mean - share - mean + 1), mean * (1 - mean)
        )
        return cls(value, float(4 * np.var(influence - influence[0]) / len(sizes)))

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """Give the normal interval at level 1 - alpha, not clipped."""
        if not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}")
        margin = float(ndtri(1 - alpha / 2) * np.sqrt(self.variance))
        return self.value - margin, self.value + margin

    def test_above(self, threshold: float) -> tuple[float, float]:
        """Test for a stability above `threshold`, and give the statistic and the one-sided p-value."""
        z = ratio(self.value - threshold, np.sqrt(self.variance))
        return float(z), float(ndtr(-z))

    def test_against(self, other: Self) -> tuple[float, float]:
        """Give z, positive if `other` is higher, and the two-sided p-value of an unpaired test."""
        z = ratio(other.value - self.value, np.sqrt(self.variance + other.variance))
        return float(z), float(2 * ndtr(-abs(z)))
