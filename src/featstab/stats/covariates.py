"""Covariates and pairs as columns of numbers, and the removal of their effects from expression values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from featstab.stats.outcome import Outcome

#: Singular values below this share of the largest belong to columns that others determine.
COLLINEAR = 1e-9


@dataclass(frozen=True)
class Coding:
    """How a table of covariates becomes centred numbers, as learned from training samples.

    A column of numbers is itself. A column of text is a factor, with an indicator for each of its `levels`
    but the first; a missing cell is the level "". Whatever was not seen in training counts as average.
    """

    levels: dict[str, tuple[str, ...] | None]
    means: tuple[float, ...]

    @classmethod
    def learn(cls, table: pd.DataFrame) -> Self:
        """The coding of this table. Levels that it lacks get no column."""
        columns = _plain_columns(table)
        levels = {name: tuple(sorted(set(v))) if v.dtype == object else None for name, v in columns.items()}
        raw = cls(levels, ())._raw(columns, len(table))
        means = np.nansum(raw, axis=0) / np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        return cls(levels, tuple(means.tolist()))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """Samples x columns, without an intercept."""
        return np.nan_to_num(self._raw(_plain_columns(table), len(table)) - np.array(self.means))

    def _raw(self, columns: dict[str, np.ndarray], samples: int) -> np.ndarray:
        parts = [np.empty((samples, 0))]
        for name, levels in self.levels.items():
            if levels is None:
                parts.append(columns[name][:, None])
            else:
                code = {level: index for index, level in enumerate(levels)}
                codes = np.array([code.get(value, -1) for value in columns[name]], dtype=int)[:, None]
                parts.append(np.where(codes < 0, np.nan, codes == np.arange(1, len(levels))))
        return np.hstack(parts)


def _plain_columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Floats for a quantity, and text for a factor."""
    return {
        str(name): column.to_numpy(np.float64, na_value=np.nan) if is_quantity(column) else as_levels(column)
        for name, column in table.items()
    }


def is_quantity(column: pd.Series) -> bool:
    """Whether a covariate is a measurement, and not a factor."""
    return bool(pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column))


def as_levels(column: pd.Series) -> np.ndarray:
    """A column as text, with "" for what is missing."""
    return np.array([*map(str, column.to_numpy(object, na_value=""))], dtype=object)


def find_pairs(outcome: Outcome, groups: np.ndarray) -> np.ndarray | None:
    """`groups` if the classes are compared within subjects, as before and after a treatment; else None.

    That takes most samples to be in groups with several classes, since the others then add nothing, and
    enough of those groups to compare all classes with a degree of freedom to spare.
    """
    if outcome.kind != "classes":
        return None
    group = np.unique(groups, return_inverse=True)[1]
    holds = np.zeros((group.max() + 1, outcome.values.max() + 1))
    holds[group, outcome.values] = 1
    mixed = holds.sum(axis=1) > 1
    classes = np.count_nonzero(holds.any(axis=0))
    if mixed[group].mean() <= 0.5 or mixed.sum() < 2:
        return None
    contrasts = np.linalg.matrix_rank(within_groups(outcome.regressors, group))
    return group if contrasts == classes - 1 else None


def within_groups(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Samples x columns, less the mean of each sample's group. `group` holds codes from 0."""
    sums = np.zeros((group.max() + 1, values.shape[1]))
    np.add.at(sums, group, values)
    return values - (sums / np.maximum(np.bincount(group), 1)[:, None])[group]


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The covariates' linear effects on each feature (columns x features), learned from training samples."""

    coding: Coding
    effects: np.ndarray

    @classmethod
    def learn(
        cls,
        X: np.ndarray,
        covariates: pd.DataFrame,
        protect: Outcome | None = None,
        pairs: np.ndarray | None = None,
    ) -> Self:
        """Regress X on the covariates. With `protect`, what that outcome explains is not put down to them."""
        coding = Coding.learn(covariates)
        Z = coding.matrix(covariates)
        scale = np.maximum(np.linalg.norm(Z, axis=0), np.finfo(float).tiny)
        Z, own = Z / scale, np.empty((len(X), 0)) if protect is None else protect.regressors
        if pairs is not None:
            Z, own = within_groups(Z, pairs), within_groups(own, pairs)
        Z = Z - own @ (np.linalg.pinv(own) @ Z)
        left, sizes, right = np.linalg.svd(Z, full_matrices=False)
        free = sizes > COLLINEAR
        # Measured from the first sample, a constant feature has an effect of exactly 0.
        return cls(coding, (right[free].T / sizes[free] / scale[:, None]) @ (left[:, free].T @ (X - X[0])))

    def apply(self, X: np.ndarray, covariates: pd.DataFrame) -> np.ndarray:
        """X as it would be if every sample had the training samples' average covariates."""
        return X - self.coding.matrix(covariates) @ self.effects


def without_subjects(X: np.ndarray, outcome: Outcome, pairs: np.ndarray) -> np.ndarray:
    """X without each subject's own level. Differences within a subject stay as they are."""
    own, within = outcome.regressors, within_groups(X - X[0], pairs)
    inside = within_groups(own, pairs)
    return X.mean(axis=0) + within + (own - inside) @ (np.linalg.pinv(inside) @ within)
