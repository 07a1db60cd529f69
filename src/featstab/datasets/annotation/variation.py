"""How the samples differ from one another, and how much of that a column of the sample table explains."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from featstab.datasets.preprocessing.distribution import spaced
from featstab.stats.covariates import COLLINEAR, Coding, as_levels, is_quantity, within_groups

#: The samples are compared on this many features: the most variable of two to four times as many.
FEATURES = 1000
#: With fewer features, samples are alike by chance.
FEWEST_FEATURES = 20


def standardised(X: np.ndarray) -> np.ndarray:
    """Features with mean 0 and variance 1. Missing values become 0, and so do constant features."""
    present = ~np.isnan(X)
    X = np.where(present, X - np.fmin.reduce(X, axis=0), 0)
    X -= present * (X.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    return X / np.maximum(X.std(axis=0), np.finfo(float).tiny)


def profiles(X: np.ndarray) -> np.ndarray:
    """Samples x the features that stand for the data, standardised. They are chosen without the labels."""
    some = X[:, spaced(X.shape[1], 2 * FEATURES)]
    some = some[:, np.fmax.reduce(some, axis=0) > np.fmin.reduce(some, axis=0)]
    if some.shape[1] > FEATURES:
        spread = np.nanvar(some, axis=0) if np.isnan(some).any() else some.var(axis=0)
        some = some[:, np.argsort(-spread, kind="stable")[:FEATURES]]
    return standardised(some)


def labels_of(column: pd.Series) -> pd.Series:
    """A column as text, with 3 for 3.0, and "" for what is missing."""
    text = pd.Series(as_levels(column), index=column.index, dtype=object, name=column.name)
    return text.map(lambda cell: cell.removesuffix(".0")) if is_quantity(column) else text


def design(table: pd.DataFrame) -> np.ndarray:
    """Samples x centred columns for the table's quantities and factors."""
    return Coding.learn(table).matrix(table)


def basis(columns: np.ndarray, beyond: np.ndarray | None = None, scaled: bool = True) -> np.ndarray:
    """Orthonormal columns for what `columns` hold beyond the orthonormal `beyond`.

    Unless they are `scaled`, columns that are almost 0 count for nothing.
    """
    if scaled:
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    if beyond is not None:
        columns = columns - beyond @ (beyond.T @ columns)
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, sizes > COLLINEAR]


class Effect(NamedTuple):
    """The share of variance explained beyond chance (adjusted R squared), and a pooled F test's p-value."""

    share: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Variation:
    """Centred samples x features `values`, from which the orthonormal directions `removed` were taken out."""

    values: np.ndarray
    removed: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(values, np.empty((len(values), 0)))

    def beyond(self, columns: np.ndarray) -> Self:
        """What the centred columns leave unexplained."""
        more = basis(columns, self.removed)
        return type(self)(self.values - more @ (more.T @ self.values), np.hstack([self.removed, more]))

    @property
    def freedom(self) -> int:
        return len(self.values) - 1 - self.removed.shape[1]

    @cached_property
    def total(self) -> float:
        return float(np.square(self.values).sum())

    @cached_property
    def main_directions(self) -> np.ndarray:
        """Samples x the principal components, the largest first."""
        values = self.values
        if len(values) <= values.shape[1]:
            return np.linalg.eigh(values @ values.T)[1][:, ::-1]
        return values @ np.linalg.eigh(values.T @ values)[1][:, ::-1]

    def effect(self, columns: np.ndarray) -> Effect:
        """What centred columns explain."""
        rest = self.beyond(columns)
        return self._against(rest.values, rest.freedom)

    def effect_of_groups(self, codes: np.ndarray) -> Effect:
        """What a factor explains that has too many levels to be given a column each."""
        codes = np.unique(codes, return_inverse=True)[1]
        inside = within_groups(self.values, codes)
        others = basis(within_groups(self.removed, codes), scaled=False)
        left = len(codes) - codes.max() - 1 - others.shape[1]
        return self._against(inside - others @ (others.T @ inside), left)

    def _against(self, rest: np.ndarray, left: int) -> Effect:
        used, unexplained = self.freedom - left, float(np.square(rest).sum())
        if used < 1 or left < 1 or self.total < COLLINEAR:
            return Effect(0.0, 1.0)
        if unexplained < COLLINEAR:
            return Effect(1.0, 0.0)
        share = max(0.0, 1 - unexplained / left / (self.total / self.freedom))
        # Correlated features count as fewer (Box 1954), less the correlation that any finite sample shows
        # (Huynh and Feldt 1976). Some of the samples are enough to tell.
        some = rest[spaced(len(rest), 200)]
        free = min(left, len(some))
        seen = np.square(some).sum() ** 2 / max(np.square(some @ some.T).sum(), np.finfo(float).tiny)
        width = (
            np.clip(((free + 1) * seen - 2) / max(free - seen, COLLINEAR), 1, rest.shape[1])
            if free > 1
            else 1
        )
        ratio = max(self.total - unexplained, 0) / used / (unexplained / left)
        return Effect(share, float(fdtrc(used * width, left * width, ratio)))


def nearest(values: np.ndarray, many: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `many` nearest other rows, in order, and their squared distances."""
    values = values.astype(np.float32)
    norms = np.square(values).sum(axis=1)
    rows, distances = np.empty((len(values), many), dtype=np.intp), np.empty((len(values), many))
    for start in range(0, len(values), 1000):
        block = slice(start, start + 1000)
        squared = np.maximum(norms[block, None] + norms - 2 * values[block] @ values.T, 0)
        np.fill_diagonal(squared[:, start:], np.inf)
        found = np.argpartition(squared, many - 1, axis=1)[:, :many]
        order = np.argsort(np.take_along_axis(squared, found, axis=1), axis=1, kind="stable")
        rows[block] = np.take_along_axis(found, order, axis=1)
        distances[block] = np.take_along_axis(squared, rows[block], axis=1)
    return rows, distances
