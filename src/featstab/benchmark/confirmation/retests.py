"""The gene test on a dataset and on its halves, which all selectors share, and what it says of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featstab.benchmark.confirmation.forecast import CRITICAL_Z, ListClues, signal_p_value, variability
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.planning.halves import Pair
from featstab.stats.empirical_bayes import EffectPrior
from featstab.stats.gene_test import GeneTests


class Retest(NamedTuple):
    """How the genes that one half chose fared in the other half, as means over the genes.

    Attributes:
        confirmed: The share that it confirms.
        strength: Their correlation with the outcome there, negative if the direction turned.
        surprise: Their z there, signed likewise, less what empirical Bayes expected from the first half.
    """

    confirmed: float
    strength: float
    surprise: float


@dataclass(frozen=True, eq=False)
class _HalfTests:
    """A half's test of each feature, its direction in the other half, and the half's own prior."""

    z: np.ndarray
    correlation: np.ndarray
    direction_in_other: np.ndarray
    prior: EffectPrior


class Retests:
    """Tests lists of one dataset. A feature that the dataset's filters leave out counts as unconfirmed."""

    def __init__(self, statistics: DatasetStatistics) -> None:
        self.statistics, self.data = statistics, statistics.data
        self._kept = statistics.kept
        self._pairs: dict[Pair, tuple[_HalfTests, _HalfTests]] = {}

    def clues(self, listed: np.ndarray, retests: Sequence[Retest]) -> ListClues:
        """Gather what bears on the whole-data list, given by its features, and on its selector's halves."""
        z = self._z[listed]
        surprise = np.mean([each.surprise for each in retests]) if retests else np.nan
        observations = len(self.statistics.whole_study.first_samples)
        mean, sd = self._prior.posterior(z)
        return ListClues(z, mean, sd, self._variability[listed], float(surprise), self._signal, observations)

    def retest(self, pair: Pair, first: np.ndarray, second: np.ndarray) -> Retest:
        """Test the list of each half of the pair in the other half, and average the two."""
        if pair not in self._pairs:
            a, b = (self.statistics.tests_on(split.train) for split in (pair.first, pair.second))
            self._pairs[pair] = self._half(a, b), self._half(b, a)
        halves, figures = self._pairs[pair], []
        for own, other, listed in zip(halves, halves[::-1], (first, second), strict=True):
            direction = own.direction_in_other[listed]
            z, expected = direction * other.z[listed], own.prior.posterior(own.z[listed])[0]
            figures.append([z > CRITICAL_Z, direction * other.correlation[listed], z - expected])
        genes = np.hstack(figures)
        return Retest(*genes.mean(axis=1).tolist()) if genes.size else Retest(0, 0, 0)

    @cached_property
    def _z(self) -> np.ndarray:
        return self._for_all_features(self.statistics.gene_tests.z)

    @cached_property
    def _variability(self) -> np.ndarray:
        return self._for_all_features(variability(self.statistics.gene_tests, self.data.outcome.kind))

    @cached_property
    def _prior(self) -> EffectPrior:
        return EffectPrior.learn(self.statistics.gene_tests.z)

    @cached_property
    def _signal(self) -> float:
        return signal_p_value(
            self.statistics.signal.p_value,
            self.statistics.signal.least_p_value,
            self.statistics.gene_tests.fdr,
        )

    def _half(self, own: GeneTests, other: GeneTests) -> _HalfTests:
        columns = (own.z, own.correlation, own.direction_in(other))
        z, correlation, direction = (self._for_all_features(values, np.float32) for values in columns)
        return _HalfTests(z, correlation, direction, EffectPrior.learn(own.z))

    def _for_all_features(self, values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        widened: np.ndarray = np.zeros(len(self._kept), dtype)
        widened[self._kept] = values
        return widened
