"""The tests behind the verdict, on arrays."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from featstab.stats.significance import ROUNDING, t_test  # noqa: F401


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. A NaN is no test, and stays NaN."""
    p = np.array(p_values, dtype=float)
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[tested] = np.minimum(1, np.maximum.accumulate(p[tested] * np.arange(len(tested), 0, -1)))
    return p


def friedman(ranks: np.ndarray) -> float:
    """The p-value of Friedman's test on mid-ranks, datasets x selectors, corrected for ties."""
    freedom = ranks.shape[1] - 1
    centred = ranks - ranks.mean()
    if not centred.any():
        return 1.0
    return float(chdtrc(freedom, freedom * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()))


def pareto_front(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each point is beaten by no other on one axis while being matched on the other."""
    gaps = np.stack([first - first[:, None], second - second[:, None]])
    # Equal accuracies, summed in another order, differ in their last digits.
    return ~((gaps.min(axis=0) > -ROUNDING) & (gaps.max(axis=0) > ROUNDING)).any(axis=1)
