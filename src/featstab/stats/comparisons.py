"""Comparing several methods at once: many tests, ranks over cohorts, and two criteria."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import chdtrc

from featstab.stats.significance import ROUNDING


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjust p-values by Holm's method. A NaN is no test, and stays NaN."""
    p = np.array(p_values, dtype=float)
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[tested] = np.minimum(1, np.maximum.accumulate(p[tested] * np.arange(len(tested), 0, -1)))
    return p


def friedman(ranks: np.ndarray) -> float:
    """Give the p-value of Friedman's test on mid-ranks, cohorts x selectors, corrected for ties."""
    df = ranks.shape[1] - 1
    centred = ranks - ranks.mean()
    if not centred.any():
        return 1.0
    return float(chdtrc(df, df * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()))


def pareto_front(points: Mapping[str, Sequence[float]]) -> dict[str, bool]:
    """Tell of each point without a NaN whether no other is higher on one axis and as high on the rest."""
    known = {name: point for name, point in points.items() if not np.isnan(point).any()}
    front = {}
    for name, point in known.items():
        gaps = np.subtract(list(known.values()), point)
        front[name] = not ((gaps.min(axis=1) > -ROUNDING) & (gaps.max(axis=1) > ROUNDING)).any()
    return front
