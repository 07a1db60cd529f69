"""Take out of expression values what is no signal: the mean or each subject's level, and the covariates.

All removal of covariates goes through `Background`, so that every figure allows for them in the same way.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

#: A column of length 1 that keeps less than this length beside the others is determined by them.
COLLINEAR = 1e-9


@dataclass(frozen=True, eq=False)
class Background:
    """A level for each subject, and orthonormal `axes` (samples x columns) for the covariates beyond those.

    `subjects` holds codes from 0. Unless samples are compared within subjects, all have the code 0, whose
    level is the intercept.
    """

    subjects: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, subjects: np.ndarray | None = None) -> Self:
        """Build the background of some samples.

        Args:
            columns: Samples x covariates, as numbers. There may be none.
            subjects: A label for each sample, if each subject has a level of its own.
        """
        labels = np.zeros(len(columns)) if subjects is None else subjects
        return cls(np.unique(labels, return_inverse=True)[1], columns[:, :0]).including(columns)

    def including(self, columns: np.ndarray) -> Self:
        """Add further columns (samples x columns) to the background."""
        added = self.axes_of(columns)
        return type(self)(self.subjects, np.hstack([self.axes, added[:, added.any(axis=0)]]))

    @property
    def df(self) -> int:
        """Count the degrees of freedom that the background leaves."""
        return len(self.subjects) - int(self.subjects.max()) - 1 - self.axes.shape[1]

    @property
    def leverage(self) -> np.ndarray:
        """Give the share of each sample's own value that the background takes up."""
        return 1 / np.bincount(self.subjects)[self.subjects] + np.square(self.axes).sum(axis=1)

    def residuals(self, X: np.ndarray) -> np.ndarray:
        """Remove the background from X (samples x genes). A constant gene becomes exactly 0."""
        if self.subjects.any():
            firsts = np.unique(self.subjects, return_index=True)[1]
            X = X - X[firsts[self.subjects]]
            X = X - group_means(X, self.subjects)[self.subjects]
        else:
            X = np.subtract(X, X[0], dtype=np.float64)
            X -= X.mean(axis=0)
        if self.axes.size:
            X -= np.dot(self.axes, self.axes.T @ X)  # With one axis, `@` is several times slower.
        return X

    def axes_of(self, columns: np.ndarray) -> np.ndarray:
        """Find orthonormal axes for what each column adds to the background and to the columns before it.

        This is Gram and Schmidt's process. A column that adds nothing gets an axis of zeros.

        Args:
            columns: Samples x columns, or samples x sets x columns to treat many sets at once.

        Returns:
            Samples x columns, or sets x samples x columns.
        """
        flat = columns.reshape(len(columns), -1)
        flat = flat - flat[0]
        # Here and below, the second pass removes the rounding error of the first.
        flat = self.residuals(self.residuals(quotient(flat, lengths(flat))))
        axes = np.moveaxis(flat.reshape(columns.shape), 0, -1).copy()
        for j in range(columns.shape[-1]):
            axis, before = axes[..., j : j + 1, :], axes[..., :j, :]
            for _ in range(2):
                axis -= axis @ before.mT @ before
            length = np.linalg.norm(axis, axis=-1, keepdims=True)
            axis /= np.where(length > COLLINEAR, length, np.inf)
        return axes.mT


def group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Average the rows of `values` (samples x columns) within each group. `group` holds codes from 0."""
    members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    return quotient(members @ values, np.bincount(group)[:, None])


def lengths(columns: np.ndarray) -> np.ndarray:
    """Give the Euclidean length of each column."""
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def quotient(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """Divide, with 0 where the divisor is 0."""
    return values / np.where(divisors > 0, divisors, np.inf)
