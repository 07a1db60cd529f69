"""The geometry that the decoy and the test for a signal share: what is background, and what is outcome."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from featstab.stats.covariates import COLLINEAR, Coding, find_pairs, within_groups
from featstab.stats.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Background:
    """What is no signal: a level for each of the `pairs`, or one for all, and the covariates' `axes`."""

    pairs: np.ndarray | None
    axes: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome, groups: np.ndarray, covariates: pd.DataFrame | None) -> Self:
        """The background of these samples."""
        bare = cls(find_pairs(outcome, groups), np.empty((len(outcome), 0)))
        if covariates is None:
            return bare
        return cls(bare.pairs, bare.axes_of(Coding.learn(covariates).matrix(covariates)))

    @property
    def freedom(self) -> int:
        """The degrees of freedom that it leaves."""
        levels = 1 if self.pairs is None else int(self.pairs.max()) + 1
        return len(self.axes) - levels - int(self.axes.any(axis=0).sum())

    def removed(self, values: np.ndarray) -> np.ndarray:
        """Samples x columns without the background. A constant column becomes exactly 0."""
        values = values - values[0]
        if self.pairs is None:
            values -= values.mean(axis=0)
        else:
            values = within_groups(values, self.pairs)
        if self.axes.size:
            values -= self.axes @ (self.axes.T @ values)
        return values

    def axes_of(self, columns: np.ndarray) -> np.ndarray:
        """Orthonormal axes of what the columns add to the background, and 0 for each that adds nothing.

        Samples x sets x columns gives sets x samples x axes.
        """
        flat = columns.reshape(len(columns), -1)
        left = self.removed(over(flat, lengths(flat))).reshape(columns.shape)
        axes, sizes, _ = np.linalg.svd(np.moveaxis(left, 0, -2), full_matrices=False)
        return axes * (sizes > COLLINEAR)[..., None, :]


def lengths(columns: np.ndarray) -> np.ndarray:
    """The Euclidean length of each column."""
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def over(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """The quotients, and 0 where the divisor is 0."""
    return values / np.where(divisors > 0, divisors, np.inf)
