"""Held-out metrics over a design's test sets, with jackknife errors over its units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from featstab.benchmark.measures.intervals import pseudo_values
from featstab.benchmark.resampling.design import Design
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed, label_counts
from featstab.stats.significance import ALPHA, ROUNDING

#: One test set's error comes from leaving out each of so many parts of its subjects.
PARTS = 20
#: The lowest value of each metric that is no share.
LOWEST = {"r2": -np.inf, "pearson": -1.0}


@dataclass(frozen=True, eq=False)
class Metric:
    """A value and one pseudo-value per unit. Their mean is the value, and their spread gives its error."""

    value: float
    replicates: np.ndarray

    @property
    def se(self) -> float:
        units = len(self.replicates)
        return float(self.replicates.std(ddof=1) / np.sqrt(units)) if units > 1 else np.nan


class Tally:
    """Collects the predictions of each split. Pairs of samples, for AUC and C, count within a split only."""

    def __init__(self, truth: Observed, design: Design) -> None:
        self._truth, self._design, self._how = truth, design, PREDICTIONS[truth.outcome.kind]
        self._units: dict[int, np.ndarray] = {}

    def add_labels(self, unit: int, test: np.ndarray, predicted: np.ndarray) -> None:
        """Add the classes that were predicted for the samples at `test`."""
        self._units[unit] = self._units.get(unit, 0) + label_counts(self._truth.take(test), predicted)

    def add_scores(self, unit: int, test: np.ndarray, scores: np.ndarray) -> None:
        """Add a model's scores (samples x columns) for the samples at `test`."""
        self._units[unit] = self._units.get(unit, 0) + self._how.counts(self._truth.take(test), scores)

    @property
    def empty(self) -> bool:
        return not self._units

    def metric(self, name: str) -> Metric:
        """Compute a metric over all that was added."""
        counts = np.stack([self._units[unit] for unit in sorted(self._units)])
        formula, total = self._how.metrics[name], counts.sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(formula(total))
            if len(counts) == 1:
                return Metric(value, np.array([value]))
            without = formula(total - counts)
        return Metric(value, self._design.restore_spread(pseudo_values(value, without)))


def one_test_set(truth: Observed, groups: np.ndarray, scores: np.ndarray) -> dict[str, Metric]:
    """Compute the metrics of a single test set, with errors that reflect the draw of its subjects.

    Args:
        truth: The samples' outcomes.
        groups: Each sample's subject.
        scores: A model's scores, as samples x columns.
    """
    how, subject = PREDICTIONS[truth.outcome.kind], np.unique(groups, return_inverse=True)[1]
    part = np.random.default_rng(0).permutation(subject.max() + 1)[subject] % PARTS
    kept = [np.ones(len(part), dtype=bool), *(part != each for each in np.unique(part))]
    counts = np.stack([how.counts(truth.take(rows), scores[rows]) for rows in kept])
    with np.errstate(invalid="ignore", divide="ignore"):
        found = {name: formula(counts) for name, formula in how.metrics.items()}
    return {name: Metric(float(v[0]), pseudo_values(v[0], v[1:])) for name, v in found.items()}


def interval(
    name: str, metric: Metric, truth: Observed, groups: np.ndarray, retests: float = 1.0
) -> tuple[float, float]:
    """Give a metric's 95% interval: the jackknife's, and for a share at least Wilson's.

    With hardly any errors the units all agree, and the jackknife alone would claim certainty.

    Args:
        name: The metric's name.
        metric: Its value and pseudo-values.
        truth: The outcomes of the tested samples, each once.
        groups: Their subjects.
        retests: How often the design tests each sample.
    """
    margin = stdtrit(len(metric.replicates) - 1, 1 - ALPHA / 2) * metric.se * np.sqrt(retests)
    margin = margin if margin > ROUNDING else np.nan
    low, high = np.clip([metric.value - margin, metric.value + margin], LOWEST.get(name, 0), 1)
    if name in LOWEST or np.isnan(metric.value):
        return low, high
    floor = wilson(metric.value, _trials(name, truth, groups))
    return np.fmin(low, floor[0]), np.fmax(high, floor[1])


def _trials(name: str, truth: Observed, groups: np.ndarray) -> float:
    """Count the independent trials among which a plain share would vary as much as this metric."""
    outcome = truth.outcome
    if outcome.kind == "survival":
        # By chance C has a variance of about 1 / (12 events), and a share one of 1 / (4 trials).
        return 3 * len(set(groups[outcome.values["event"]]))
    subjects = []
    for code in np.unique(outcome.values):
        own = outcome.values == code
        # Uneven weights leave fewer samples' worth of evidence (Kish 1965).
        weights = truth.weights[own, code] + ROUNDING
        subjects.append(len(set(groups[own])) * weights.mean() ** 2 / np.mean(weights**2))
    if name not in ("balanced_accuracy", "auc"):
        return min(sum(subjects), len(set(groups)))
    # These weigh the classes equally, so the small ones decide their precision. An AUC varies like a share
    # among three quarters as many subjects (Hanley and McNeil 1982).
    return len(subjects) ** 2 / np.reciprocal(subjects).sum() * (0.75 if name == "auc" else 1)


def wilson(share: float, trials: float) -> tuple[float, float]:
    """Give Wilson's 95% interval for a share."""
    pull = ndtri(1 - ALPHA / 2) ** 2 / trials
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)
