"""How the samples differ from one another, and how much of that a column of the sample table explains."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from featstab.datasets.preprocessing.distribution import spaced
from featstab.datasets.preprocessing.split import varying
from featstab.stats.background import COLLINEAR, Background
from featstab.stats.covariates import as_levels, is_quantity

#: The samples are compared on this many features: the most variable of two to four times as many.
FEATURES = 1000
#: With fewer features, samples are alike by chance.
FEWEST_FEATURES = 20


def standardised(X: np.ndarray) -> np.ndarray:
    """Give the features mean 0 and variance 1. Missing values become 0, and so do constant features."""
    present = ~np.isnan(X)
    X = np.where(present, X - np.fmin.reduce(X, axis=0), 0)
    X -= present * (X.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    return X / np.maximum(X.std(axis=0), np.finfo(float).tiny)


def profiles(X: np.ndarray) -> np.ndarray:
    """Choose the features that stand for the data, without the labels, and standardise them."""
    some = X[:, spaced(X.shape[1], 2 * FEATURES)]
    some = some[:, varying(some)]
    if some.shape[1] > FEATURES:
        spread = np.nanvar(some, axis=0) if np.isnan(some).any() else some.var(axis=0)
        some = some[:, np.argsort(-spread, kind="stable")[:FEATURES]]
    return standardised(some)


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Compute the squared distance between each row of A and each of B, once each row's level is taken out.

    Unrelated samples may have the same level. Single precision is enough, and twice as fast.
    """
    A, B = ((part - part.mean(axis=1, keepdims=True)).astype(np.float32) for part in (A, B))
    norms = np.add.outer(np.square(A).sum(axis=1), np.square(B).sum(axis=1))
    return np.asarray(np.maximum(norms - 2 * A @ B.T, 0))


def labels_of(column: pd.Series) -> pd.Series:
    """Write a column as text, with 3 for 3.0, and "" for what is missing."""
    text = pd.Series(as_levels(column), index=column.index, dtype=object, name=column.name)
    return text.map(lambda cell: cell.removesuffix(".0")) if is_quantity(column) else text


def codes_of(column: pd.Series) -> np.ndarray:
    """Number a column's values from 0. Missing cells count as one more value."""
    return np.asarray(pd.factorize(column, use_na_sentinel=False)[0])


class Effect(NamedTuple):
    """The share of variance explained beyond chance (adjusted R squared), and a pooled F test's p-value."""

    share: float
    p_value: float


def effect(values: np.ndarray, column: np.ndarray, known: np.ndarray | None = None) -> Effect:
    """Test what one column explains of samples x features, beyond the `known` columns.

    A `column` of integers holds the codes of a factor, and one of floats is a quantity.
    """
    before = Background.of(values[:, :0] if known is None else known)
    is_factor = column.dtype.kind == "i"
    after = (
        Background.of(before.axes, column) if is_factor else before.including(column.reshape(len(column), -1))
    )
    rest, used = after.residuals(values), before.df - after.df
    total, unexplained = np.square(before.residuals(values)).sum(), np.square(rest).sum()
    if used < 1 or after.df < 1 or total < COLLINEAR:
        return Effect(0.0, 1.0)
    if unexplained < COLLINEAR:
        return Effect(1.0, 0.0)
    share = max(0.0, 1 - unexplained / after.df / (total / before.df))
    ratio = max(total - unexplained, 0) / used / (unexplained / after.df)
    n_features = _independent_features(rest, after.df)
    return Effect(share, float(fdtrc(used * n_features, after.df * n_features, ratio)))


def _independent_features(residuals: np.ndarray, df: int) -> float:
    """Count correlated features as fewer (Box 1954), less what any sample shows (Huynh and Feldt 1976)."""
    some = residuals[spaced(len(residuals), 200)]
    if (df := min(df, len(some))) < 2:
        return 1
    seen = np.square(some).sum() ** 2 / max(np.square(some @ some.T).sum(), np.finfo(float).tiny)
    return float(np.clip(((df + 1) * seen - 2) / max(df - seen, COLLINEAR), 1, residuals.shape[1]))
