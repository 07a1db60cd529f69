"""Accuracy, F1 and AUC over held-out predictions, with jackknife errors over the design's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featstab.benchmark.planning.resampling import Design


@dataclass(frozen=True, eq=False)
class Metric:
    """A value and one pseudo-value per unit. Their mean is the value, and their spread gives its error."""

    value: float
    replicates: np.ndarray

    @property
    def se(self) -> float:
        units = len(self.replicates)
        return float(self.replicates.std(ddof=1) / np.sqrt(units)) if units > 1 else np.nan


def _mean_ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The mean of top / bottom over the classes (last axis) for which it is defined."""
    return (top / np.where(bottom > 0, bottom, np.inf)).sum(axis=-1) / (bottom > 0).sum(axis=-1)


# Each takes counts whose last two axes are (right, true, predicted, pairs won, pairs) x classes.
def _accuracy(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0, :].sum(axis=-1) / counts[..., 1, :].sum(axis=-1)


def _balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    return _mean_ratio(counts[..., 0, :], counts[..., 1, :])


def _f1_weighted(counts: np.ndarray) -> np.ndarray:
    right, true, predicted = (counts[..., row, :] for row in range(3))
    return (true * 2 * right / np.maximum(true + predicted, 1)).sum(axis=-1) / true.sum(axis=-1)


def _auc(counts: np.ndarray) -> np.ndarray:
    return _mean_ratio(counts[..., 3, :], counts[..., 4, :])


METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1_weighted": _f1_weighted,
    "auc": _auc,
}


class Tally:
    """Collects the predictions of each split. AUC is one class against the rest, within a split only."""

    def __init__(self, n_classes: int, design: Design) -> None:
        self._design = design
        self._classes = np.arange(n_classes)
        self._units: dict[int, np.ndarray] = {}

    def add_labels(self, unit: int, y: np.ndarray, predicted: np.ndarray) -> None:
        counts = self._units.setdefault(unit, np.zeros((5, len(self._classes))))
        for row, labels in enumerate((y[y == predicted], y, predicted)):
            counts[row] += np.bincount(labels, minlength=len(self._classes))

    def add_scores(self, unit: int, y: np.ndarray, scores: np.ndarray) -> None:
        self.add_labels(unit, y, scores.argmax(axis=1))
        for c in self._classes:
            own, rest = scores[y == c, c], np.sort(scores[y != c, c])
            won = (np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")).sum() / 2
            self._units[unit][3:, c] += won, len(own) * len(rest)

    @property
    def empty(self) -> bool:
        return not self._units

    def metric(self, name: str) -> Metric:
        counts = np.stack([self._units[unit] for unit in sorted(self._units)])
        with np.errstate(invalid="ignore"):
            value = float(METRICS[name](counts.sum(axis=0)))
            if len(counts) == 1:
                return Metric(value, np.array([value]))
            without = METRICS[name](counts.sum(axis=0) - counts)
        pseudo = value + (len(counts) - 1) * (without.mean() - without)
        return Metric(value, self._design.restore_spread(pseudo))
