"""The linear model of a gene on the outcome, the covariates and the subjects of a paired study."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featstab.selectors.filters.moments import class_moments
from featstab.stats.covariates import COLLINEAR, Coding, within_groups
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.wording import listing

#: Squares below this share of a gene's total are rounding error.
ROUNDING = 1e-24


@dataclass(frozen=True)
class Squares:
    """Each gene's sum of squares that the outcome explains, on `tested` degrees of freedom, and the rest."""

    explained: np.ndarray
    residual: np.ndarray
    tested: int
    df: int

    @property
    def variance(self) -> np.ndarray:
        """The residual variance. With no degree of freedom there is none, and all features get 1."""
        return self.residual / self.df if self.df else np.ones_like(self.residual)


@dataclass(frozen=True, eq=False)
class Design:
    """Orthonormal columns for the covariates, and for what the outcome adds to them, within `subjects`.

    Without pairs all samples are of subject 0, which is the intercept. `outcome` holds the outcome's own
    columns, as `Outcome.regressors` gives them, and `plain` those from which `columns` were made.
    """

    subjects: np.ndarray
    nuisance: np.ndarray
    tested: np.ndarray
    outcome: np.ndarray
    plain: np.ndarray

    @classmethod
    def of(
        cls, outcome: Outcome, covariates: pd.DataFrame | None = None, pairs: np.ndarray | None = None
    ) -> "Design":
        """The design of these samples. Covariates that others determine are left out."""
        own = outcome.regressors
        if (own == own[0]).all():
            raise InputError("the outcome has the same value in every sample, so no gene can follow it")
        subjects = np.unique(np.zeros(len(own)) if pairs is None else pairs, return_inverse=True)[1]

        def given(table: pd.DataFrame) -> "Design":
            columns = np.hstack([Coding.learn(table).matrix(table), own])
            basis, kept = _orthonormal(columns, subjects)
            first = np.count_nonzero(kept[: -own.shape[1]])
            return cls(subjects, basis[:, :first], basis[:, first:], own, columns[:, kept])

        table = pd.DataFrame(index=range(len(own))) if covariates is None else covariates
        design = given(table)
        if not design.tested.size:
            alone = [name for name in table if not given(table[[name]]).tested.size]
            names = listing(f'"{name}"' for name in alone or table)
            raise InputError(
                f"the outcome is wholly determined by {names}, so no gene's effect can be told apart from "
                'it; leave that out of the covariates, or set batch = "none" if it is the batch'
            )
        return design

    @property
    def columns(self) -> np.ndarray:
        """Samples x columns, with those of the outcome last."""
        return np.hstack([self.nuisance, self.tested])

    @property
    def matrix(self) -> np.ndarray:
        """The whole design, of full rank: the intercept, the other subjects, then `plain` from 0 to 1."""
        others = self.subjects[:, None] == np.arange(1, self.subjects.max() + 1)
        plain = (self.plain - self.plain.min(axis=0)) / np.ptp(self.plain, axis=0)
        return np.column_stack([np.ones(len(others)), others, plain])

    @property
    def df(self) -> int:
        """Residual degrees of freedom."""
        return len(self.subjects) - int(self.subjects.max()) - 1 - self.columns.shape[1]

    def residuals(self, X: np.ndarray) -> np.ndarray:
        """What the model leaves of X (samples x genes)."""
        X = self._within(X)
        return X - self._basis @ (self._basis.T @ X)

    def squares(self, X: np.ndarray) -> Squares:
        """The least-squares fit of each column of X."""
        Y = self._within(X) if self.subjects.any() else X
        along, total = self._basis.T @ Y, np.einsum("ij,ij->j", Y, Y)
        residual = total - (along**2).sum(axis=0)
        # That difference loses its digits where a gene hardly varies or the fit is nearly perfect.
        close = np.flatnonzero(residual < 1e-5 * total)
        Y = self._within(X[:, close])
        along[:, close], total[close] = self._basis.T @ Y, (Y**2).sum(axis=0)
        residual[close] = ((Y - self._basis @ along[:, close]) ** 2).sum(axis=0)
        explained = (along[-self.tested.shape[1] :] ** 2).sum(axis=0)
        explained, residual = (np.where(part > ROUNDING * total, part, 0) for part in (explained, residual))
        return Squares(explained, residual, self.tested.shape[1], self.df)

    @property
    def contrasts(self) -> np.ndarray:
        """The matrix that turns coefficients of `tested` into those of the outcome's own columns."""
        return np.linalg.pinv(self.tested.T @ self.outcome, COLLINEAR)

    def coefficients(self, X: np.ndarray) -> np.ndarray:
        """The outcome's columns x genes: a slope, or each later class's difference from the first."""
        return self.contrasts @ (self.tested.T @ (X - X[0]))

    @cached_property
    def _basis(self) -> np.ndarray:
        return np.column_stack([np.full(len(self.subjects), len(self.subjects) ** -0.5), self.columns])

    def _within(self, X: np.ndarray) -> np.ndarray:
        """X without the subjects' levels, or, without pairs, ready for `_basis` to take the intercept."""
        # Measured from a sample of its own subject, a gene that is constant there is exactly 0.
        if not self.subjects.any():
            return X - X[0]
        firsts = np.unique(self.subjects, return_index=True)[1]
        return within_groups(X - X[firsts[self.subjects]], self.subjects)


def _orthonormal(columns: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram and Schmidt's basis within subjects, and the mask of the columns that add to those before."""
    scale = np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    basis, kept = within_groups(columns / scale, subjects).T.copy(), np.zeros(len(scale), dtype=bool)
    for j, column in enumerate(basis):
        known = basis[kept]
        for _ in range(2):  # The second pass removes the first one's rounding.
            column -= (known @ column) @ known
        kept[j] = (size := np.linalg.norm(column)) > COLLINEAR
        column /= max(size, COLLINEAR)
    return basis[kept].T, kept


def least_squares(
    X: np.ndarray, outcome: Outcome, covariates: pd.DataFrame | None = None, pairs: np.ndarray | None = None
) -> Squares:
    """The fit of each column of X. Classes alone need only their moments, which take one pass."""
    if outcome.kind == "classes" and covariates is None and pairs is None:
        moments = class_moments(X, np.unique(outcome.values, return_inverse=True)[1])
        return Squares(moments.between, moments.within, len(moments.counts) - 1, moments.df)
    return Design.of(outcome, covariates, pairs).squares(X)
