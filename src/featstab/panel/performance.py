"""How well a panel predicts, as figures with intervals and in words."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri
from scipy.stats import hmean

from featstab.benchmark.evaluation.performance import LOWEST
from featstab.benchmark.evaluation.tally import Metric
from featstab.benchmark.measures.intervals import ALPHA
from featstab.panel.model import Part
from featstab.stats.outcome import Kind, Outcome
from featstab.stats.prediction.kinds import PREDICTIONS

#: These weigh the classes equally, so the small ones decide their precision. An AUC has the variance of a
#: share among about three quarters as many subjects (Hanley and McNeil 1982).
BY_CLASS = {"balanced_accuracy": 1.0, "auc": 0.75}


class Figure(Part):
    """A value with its 95% interval, and what as many random genes give. None is undefined."""

    value: float
    low: float | None = None
    high: float | None = None
    random: float | None = None

    def __str__(self) -> str:
        interval = "" if self.low is None or self.high is None else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.2f}{interval}"


def figures(metrics: Mapping[str, Metric], truth: Outcome, groups: np.ndarray) -> dict[str, Figure]:
    """The metrics that are defined. Where there is one class, that is only the share of right calls."""
    subjects = [len(set(groups[truth.required == code])) for code in np.unique(truth.required)]
    found = {}
    for name, metric in metrics.items():
        if not np.isfinite(metric.value) or (truth.classes and len(subjects) == 1 and name != "accuracy"):
            continue
        low, high = metric.interval(LOWEST.get(name, 0.0))
        if truth.classes:
            size = (
                len(set(groups)) if name not in BY_CLASS else BY_CLASS[name] * len(subjects) * hmean(subjects)
            )
            bounds = wilson(metric.value, size)
            low, high = np.fmin(low, bounds[0]), np.fmax(high, bounds[1])
        found[name] = Figure(value=metric.value, **({} if np.isnan(low) else {"low": low, "high": high}))
    return found


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval. Near 0 and 1, the few errors seen say too little about their own spread."""
    pull = ndtri(1 - ALPHA / 2) ** 2 / size
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((middle - reach) / (1 + pull), 0), min((middle + reach) / (1 + pull), 1)


def in_words(kind: Kind, found: Mapping[str, Figure]) -> str:
    """The headline metric and its companion, or else the plain accuracy."""
    how = PREDICTIONS[kind]
    titles = dict([(how.headline, how.title), *filter(None, [how.companion])])
    titles = {name: title for name, title in titles.items() if name in found} or {
        name: name for name in found
    }
    return ", ".join(f"{title} {found[name]}" for name, title in titles.items()) or "undefined"
