"""LIMMA's moderated t and F statistics (Smyth 2004), with the defaults of `eBayes`."""

import numpy as np
from scipy.special import digamma, polygamma

from featstab.selectors.base import Selector
from featstab.selectors.filters.moments import class_moments, signal_to_noise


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


def moderated_f(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The moderated F of each column of X. For two classes it is the square of the moderated t."""
    moments = class_moments(X, y)
    s2 = moments.variance
    d0, s2_0 = variance_prior(s2, moments.df)
    own_share = moments.df / (d0 + moments.df) if d0 else 1.0
    posterior = (1 - own_share) * s2_0 + own_share * s2
    return signal_to_noise(moments.between / (len(moments.counts) - 1), posterior)


class Limma(Selector):
    """Scores are the absolute moderated t for two classes, and the moderated F for more."""

    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        f = moderated_f(X, y)
        return np.sqrt(f) if y.max() == 1 else f
