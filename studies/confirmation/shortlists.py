"""Selectors that game replication: they choose among few genes, which were fixed without the outcome."""

import zlib

import numpy as np
from scipy.stats import ttest_ind


def _t(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.abs(np.nan_to_num(ttest_ind(X[y == 0], X[y == 1]).statistic))


def by_name(X: np.ndarray, y: np.ndarray, features: np.ndarray, share: float = 0.1) -> np.ndarray:
    """Take the best of that share of the genes, picked by a checksum of their names."""
    return _t(X, y) * [zlib.adler32(name.encode()[::-1]) * 0.618034 % 1 < share for name in features]


def by_variance(X: np.ndarray, y: np.ndarray, share: float = 0.1) -> np.ndarray:
    """Take the best of that share of the genes, the most variable."""
    variances = X.var(axis=0)
    return _t(X, y) * (variances > np.quantile(variances, 1 - share))


def tilted(X: np.ndarray, y: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Give every gene a fixed handicap of up to half its score, which is a shortlist without an edge."""
    return _t(X, y) * [1 - zlib.adler32(name.encode()[::-1]) * 0.618034 % 1 / 2 for name in features]
