"""The tests behind the verdict, on arrays."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, stdtr, stdtrit

from featstab.benchmark.measures.intervals import ALPHA, ROUNDING


def t_test(difference: float, sources: Sequence[np.ndarray]) -> tuple[float, float]:
    """Half the width of the 95% interval of a paired difference, and its two-sided p-value.

    Each source of noise is an array of observations, and adds the variance of their mean; the degrees
    of freedom are Satterthwaite's. Both results are NaN if a source has under two observations or a NaN.
    """
    counts = np.array([len(source) for source in sources])
    if counts.min() < 2 or np.isnan(difference):
        return np.nan, np.nan
    variances = np.array([source.var(ddof=1) for source in sources]) / counts
    error = np.sqrt(variances.sum())
    if error < ROUNDING:
        # The same difference in every unit: t is undefined, but the sign test applies.
        return np.nan, 1.0 if abs(difference) < ROUNDING else 2.0 ** (1 - int(counts[0]))
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    margin = stdtrit(freedom, 1 - ALPHA / 2) * error
    return float(margin), float(2 * stdtr(freedom, -abs(difference) / error))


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
