"""Held-out metrics over a design's test sets, with jackknife errors over its units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from featstab.benchmark.measures.intervals import ALPHA, pseudo_values
from featstab.benchmark.planning.resampling import Design
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import label_counts

#: One test set's error comes from leaving out each of so many parts of its subjects.
PARTS = 20


@dataclass(frozen=True, eq=False)
class Metric:
    """A value and one pseudo-value per unit. Their mean is the value, and their spread gives its error."""

    value: float
    replicates: np.ndarray

    @property
    def se(self) -> float:
        units = len(self.replicates)
        return float(self.replicates.std(ddof=1) / np.sqrt(units)) if units > 1 else np.nan

    def interval(self, lowest: float, retests: float = 1.0) -> tuple[float, float]:
        """The 95% interval, within `lowest` and 1. One of no width claims too much, and is undefined."""
        margin = stdtrit(len(self.replicates) - 1, 1 - ALPHA / 2) * self.se * np.sqrt(retests)
        if not margin > 0:
            return np.nan, np.nan
        return max(self.value - margin, lowest), min(self.value + margin, 1.0)


class Tally:
    """Collects the predictions of each split. Pairs of samples, for AUC and C, count within a split only."""

    def __init__(self, outcome: Outcome, design: Design) -> None:
        self._outcome, self._design, self._how = outcome, design, PREDICTIONS[outcome.kind]
        self._units: dict[int, np.ndarray] = {}

    def add_labels(self, unit: int, test: np.ndarray, predicted: np.ndarray) -> None:
        self._units[unit] = self._units.get(unit, 0) + label_counts(self._outcome.take(test), predicted)

    def add_scores(self, unit: int, test: np.ndarray, scores: np.ndarray) -> None:
        self._units[unit] = self._units.get(unit, 0) + self._how.counts(self._outcome.take(test), scores)

    @property
    def empty(self) -> bool:
        return not self._units

    def metric(self, name: str) -> Metric:
        counts, formula = (
            np.stack([self._units[unit] for unit in sorted(self._units)]),
            self._how.metrics[name],
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(formula(counts.sum(axis=0)))
            if len(counts) == 1:
                return Metric(value, np.array([value]))
            without = formula(counts.sum(axis=0) - counts).astype(np.float64)
        return Metric(value, self._design.restore_spread(pseudo_values(value, without)))


def one_test_set(truth: Outcome, groups: np.ndarray, scores: np.ndarray) -> dict[str, Metric]:
    """The metrics of a single test set, with errors that reflect the draw of its subjects."""
    how, subject = PREDICTIONS[truth.kind], np.unique(groups, return_inverse=True)[1]
    part = np.random.default_rng(0).permutation(subject.max() + 1)[subject] % PARTS
    kept = [np.ones(len(part), dtype=bool), *(part != each for each in np.unique(part))]
    counts = np.stack([how.counts(truth.take(rows), scores[rows]) for rows in kept])
    with np.errstate(invalid="ignore", divide="ignore"):
        found = {name: formula(counts).astype(np.float64) for name, formula in how.metrics.items()}
    return {name: Metric(float(v[0]), pseudo_values(v[0], v[1:])) for name, v in found.items()}
