"""The t test of a paired difference, and the level of all intervals and tests between selectors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

#: The customary level: intervals cover 95%.
ALPHA = 0.05
#: Figures that differ by less are equal. The same sum in another order can differ in its last bits.
ROUNDING = 1e-12


def t_test(difference: float, sources: Sequence[np.ndarray]) -> tuple[float, float]:
    """Give half the width of the 95% interval of a paired difference, and its two-sided p-value.

    Both are NaN if a source has under two observations or a NaN.

    Args:
        difference: The observed difference.
        sources: An array of observations for each source of noise. Each adds the variance of its mean,
            and the degrees of freedom are Satterthwaite's.
    """
    counts = np.array([len(source) for source in sources])
    if counts.min() < 2 or np.isnan(difference):
        return np.nan, np.nan
    variances = np.array([source.var(ddof=1) for source in sources]) / counts
    error = np.sqrt(variances.sum())
    if error < ROUNDING:
        # The same difference in every unit: t is undefined, but the sign test applies.
        return np.nan, 1.0 if abs(difference) < ROUNDING else 2.0 ** (1 - int(counts[0]))
    df = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    margin = stdtrit(df, 1 - ALPHA / 2) * error
    return float(margin), float(2 * stdtr(df, -abs(difference) / error))
