"""Shrink the genes' variances towards one another, as limma's `eBayes` does (Smyth 2004)."""

import numpy as np
from scipy.special import digamma, polygamma

from featstab.stats.linear_model import Squares
from featstab.stats.moments import signal_to_noise

#: The trend is a natural cubic spline with knots at these quantiles of the genes' means.
KNOTS = (0, 1 / 3, 2 / 3, 1)
#: Fewer genes get no trend.
FEWEST_FOR_A_TREND = 30


def inverse_trigamma(value: float) -> float:
    """Find the x at which trigamma(x) = value, by Newton's method on 1 / trigamma, which is nearly linear."""
    x, step = 0.5 + 1 / value, np.inf
    while abs(step) > 1e-8 * x:
        trigamma = polygamma(1, x)
        step = trigamma * (1 - trigamma / value) / polygamma(2, x)
        x += step
    return float(x)


def variance_prior(s2: np.ndarray, df: int, means: np.ndarray | None = None) -> tuple[float, np.ndarray]:
    """Estimate the prior's degrees of freedom and variance from the moments of the log variances.

    With each gene's mean expression, the prior variance follows a trend in it (Law et al. 2014).
    """
    if df == 0 or len(s2) == 1:
        return 0.0, s2.mean()
    floored = np.maximum(s2, 1e-5 * (np.median(s2) or 1.0))
    e = np.log(floored) - digamma(df / 2) + np.log(df / 2)
    expected, fitted_terms = _trend(e, means)
    excess = np.square(e - expected).sum() / (len(e) - fitted_terms) - polygamma(1, df / 2)
    if excess <= 0:
        return np.inf, floored.mean() if fitted_terms == 1 else np.exp(expected)
    half = inverse_trigamma(excess)
    return 2 * half, np.exp(expected + digamma(half) - np.log(half))


def _trend(values: np.ndarray, means: np.ndarray | None) -> tuple[np.ndarray, int]:
    """Fit `values` by a spline in the means, or else by a constant. Also count the fitted terms."""
    if means is None or len(means) < FEWEST_FOR_A_TREND or not np.ptp(means):
        return values.mean(), 1
    from scipy.interpolate import CubicSpline  # It is slow to load, and only counts need it.

    knots = np.unique(np.quantile(means, KNOTS))
    basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(means)
    return basis @ np.linalg.lstsq(basis, values)[0], len(knots)


def moderated_variance(squares: Squares, means: np.ndarray | None = None) -> tuple[np.ndarray, float]:
    """Give each gene's posterior variance, and its degrees of freedom. `means` asks for a trend."""
    d0, s2_0 = variance_prior(squares.variance, squares.df, means)
    own_share = squares.df / (d0 + squares.df) if d0 else 1.0
    return (1 - own_share) * s2_0 + own_share * squares.variance, d0 + squares.df


def moderated_statistic(squares: Squares) -> np.ndarray:
    """Give the absolute moderated t for one contrast, and the moderated F for more."""
    f = signal_to_noise(squares.explained / squares.tested, moderated_variance(squares)[0])
    return np.sqrt(f) if squares.tested == 1 else f
