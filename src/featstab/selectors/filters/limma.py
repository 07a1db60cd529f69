"""LIMMA's moderated t and F statistics (Smyth 2004), with the defaults of `eBayes`."""

import numpy as np
from scipy.special import digamma, polygamma

from featstab.selectors.base import Selector
from featstab.selectors.filters.design import Squares, least_squares
from featstab.selectors.filters.moments import signal_to_noise


def inverse_trigamma(value: float) -> float:
    """The x at which trigamma(x) = value, by Newton's method on 1 / trigamma, which is nearly linear."""
    x, step = 0.5 + 1 / value, np.inf
    while abs(step) > 1e-8 * x:
        trigamma = polygamma(1, x)
        step = trigamma * (1 - trigamma / value) / polygamma(2, x)
        x += step
    return float(x)


def variance_prior(s2: np.ndarray, df: int) -> tuple[float, float]:
    """The prior's degrees of freedom and variance, from the moments of the log variances."""
    if df == 0 or len(s2) == 1:
        return 0.0, float(s2.mean())
    floored = np.maximum(s2, 1e-5 * (np.median(s2) or 1.0))
    e = np.log(floored) - digamma(df / 2) + np.log(df / 2)
    excess = e.var(ddof=1) - polygamma(1, df / 2)
    if excess <= 0:
        return np.inf, float(floored.mean())
    half = inverse_trigamma(excess)
    return 2 * half, float(np.exp(e.mean() + digamma(half) - np.log(half)))


def moderated_f(squares: Squares) -> tuple[np.ndarray, float]:
    """Each gene's moderated F, and its second degrees of freedom. For one contrast F is the square of t."""
    s2 = squares.variance
    d0, s2_0 = variance_prior(s2, squares.df)
    own_share = squares.df / (d0 + squares.df) if d0 else 1.0
    posterior = (1 - own_share) * s2_0 + own_share * s2
    return signal_to_noise(squares.explained / squares.tested, posterior), d0 + squares.df


def moderated_statistic(squares: Squares) -> np.ndarray:
    """The absolute moderated t for one contrast, and the moderated F for more."""
    f = moderated_f(squares)[0]
    return np.sqrt(f) if squares.tested == 1 else f


class Limma(Selector):
    """Scores are the absolute moderated t for two classes or a quantity, and the moderated F for more."""

    outcomes = ("classes", "continuous")
    takes_covariates = True
    takes_pairs = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return moderated_statistic(least_squares(X, self.outcome_, self.covariates_, self.pairs_))
