"""The linear model of a gene on the outcome, the covariates and the subjects of a paired study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from featstab.stats.background import COLLINEAR, Background
from featstab.stats.blocks import Matrix, by_blocks
from featstab.stats.covariates import as_numbers
from featstab.stats.moments import class_moments
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.wording import listing

#: Squares below this share of a gene's total are rounding error.
ROUNDING = 1e-24


@dataclass(frozen=True)
class Squares:
    """Each gene's sum of squares that the outcome explains, on `tested` degrees of freedom, and the rest.

    `along` has the genes' coordinates on the `tested` axes (axes x genes), if a `LinearModel` was fitted.
    """

    explained: np.ndarray
    residual: np.ndarray
    tested: int
    df: int
    along: np.ndarray | None = None

    @property
    def variance(self) -> np.ndarray:
        """The residual variance. With no degree of freedom there is none, and all features get 1."""
        return self.residual / self.df if self.df else np.ones_like(self.residual)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The model that all genes share: a `background`, and orthonormal axes for what the outcome adds to it.

    `tested` holds those axes, and `outcome` the outcome's own columns, as `Outcome.regressors` gives them.
    `covariates` holds the covariates as numbers. All have a row for each sample.
    """

    background: Background
    tested: np.ndarray
    outcome: np.ndarray
    covariates: np.ndarray

    @classmethod
    def of(
        cls, outcome: Outcome, covariates: pd.DataFrame | None = None, pairs: np.ndarray | None = None
    ) -> Self:
        """Build the model of these samples, or refuse an outcome that leaves nothing to test.

        Args:
            outcome: What the genes are tested against.
            covariates: A row for each sample. Those that others determine are left out.
            pairs: Each sample's subject, if samples are compared within subjects.
        """
        own = outcome.regressors
        if (own == own[0]).all():
            raise InputError("the outcome has the same value in every sample, so no gene can follow it")
        model = cls.from_columns(own, as_numbers(covariates, len(own)), pairs)
        if model.tested.size:
            return model
        table = pd.DataFrame(covariates)
        alone = [
            name
            for name in table
            if not cls.from_columns(own, as_numbers(table[[name]], len(own)), pairs).tested.size
        ]
        names = listing(f'"{name}"' for name in alone or table)
        raise InputError(
            f"the outcome is wholly determined by {names}, so no gene's effect can be told apart from "
            'it; leave that out of the covariates, or set the option batch to "none" if it is the batch'
        )

    @classmethod
    def from_columns(cls, outcome: np.ndarray, covariates: np.ndarray, pairs: np.ndarray | None) -> Self:
        """Build the model from numbers. `tested` is empty if the covariates determine the outcome."""
        background = Background.of(covariates, pairs)
        axes = background.axes_of(outcome)
        return cls(background, axes[:, axes.any(axis=0)], outcome, covariates)

    @cached_property
    def full(self) -> Background:
        """Join the outcome's axes to the background's, as the last ones."""
        return Background(self.background.subjects, np.hstack([self.background.axes, self.tested]))

    @property
    def df(self) -> int:
        """Count the residual degrees of freedom."""
        return self.full.df

    @property
    def matrix(self) -> np.ndarray:
        """Give the design matrix, of full rank: intercept, other subjects, covariates, then the outcome."""
        subjects, plain = self.background.subjects, np.hstack([self.covariates, self.outcome])
        plain = plain[:, Background.of(plain[:, :0], subjects).axes_of(plain).any(axis=0)]
        others = subjects[:, None] == np.arange(1, subjects.max() + 1)
        return np.column_stack(
            [np.ones(len(others)), others, (plain - plain.min(axis=0)) / np.ptp(plain, axis=0)]
        )

    def residuals(self, X: np.ndarray) -> np.ndarray:
        """Give what the model leaves of X (samples x genes)."""
        return self.full.residuals(X)

    def squares(self, X: Matrix) -> Squares:
        """Fit each column of X by least squares."""
        subjects, axes = self.full.subjects, self.full.axes
        levels = Background(subjects, axes[:, :0])
        # One product with the intercept among the axes saves a centred copy of X.
        with_intercept = np.vstack([np.full(len(X), len(X) ** -0.5), axes.T])

        def fit(block: np.ndarray) -> np.ndarray:
            Y = levels.residuals(block) if subjects.any() else block
            along, total = with_intercept @ Y, np.einsum("ij,ij->j", Y, Y)
            residual = total - (along**2).sum(axis=0)
            # That difference loses its digits where a gene hardly varies or the fit is nearly perfect.
            if (close := np.flatnonzero(residual < 1e-5 * total)).size:
                Y = levels.residuals(block[:, close])
                along[1:, close], total[close] = axes.T @ Y, (Y**2).sum(axis=0)
                residual[close] = ((Y - axes @ along[1:, close]) ** 2).sum(axis=0)
            return np.vstack([total, residual, along[-self.tested.shape[1] :]])

        total, residual, along = np.split(by_blocks(fit, X), [1, 2])
        parts = np.vstack([(along**2).sum(axis=0), residual])
        explained, residual = np.where(parts > ROUNDING * total, parts, 0)
        return Squares(explained, residual, self.tested.shape[1], self.df, along * (explained > 0))

    @property
    def contrasts(self) -> np.ndarray:
        """Give the matrix that turns coefficients of `tested` into those of the outcome's own columns."""
        return np.linalg.pinv(self.tested.T @ self.outcome, COLLINEAR)

    def coefficients(self, X: np.ndarray) -> np.ndarray:
        """Give the outcome's columns x genes: a slope, or each later class's difference from the first."""
        return self.contrasts @ (self.tested.T @ (X - X[0]))


def without_subjects(X: np.ndarray, outcome: Outcome, pairs: np.ndarray) -> np.ndarray:
    """Remove each subject's own level from X. Differences within a subject stay as they are.

    Args:
        X: Samples x genes.
        outcome: The samples' outcome.
        pairs: Each sample's subject, as `find_pairs` gives it.
    """
    model = LinearModel.of(outcome, pairs=pairs)
    return X.mean(axis=0) + model.residuals(X) + model.outcome.dot(model.coefficients(X))


def least_squares(
    X: Matrix, outcome: Outcome, covariates: pd.DataFrame | None = None, pairs: np.ndarray | None = None
) -> Squares:
    """Fit a linear model to each gene. Classes alone need only their moments, which take one pass.

    Args:
        X: Samples x genes.
        outcome: Classes or a continuous outcome.
        covariates: The batch and the covariates, a row for each sample.
        pairs: Each sample's subject, in a paired study.
    """
    if outcome.kind == "classes" and covariates is None and pairs is None:
        moments = class_moments(X, np.unique(outcome.values, return_inverse=True)[1])
        return Squares(moments.between, moments.within, len(moments.counts) - 1, moments.df)
    return LinearModel.of(outcome, covariates, pairs).squares(X)
