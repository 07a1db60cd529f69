"""Turn covariates into columns of numbers, and carry their effects over to other samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from featstab.stats.background import Background, lengths, quotient
from featstab.stats.outcome import Outcome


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
        """Learn the coding of this table. Levels that it lacks get no column."""
        columns = _plain_columns(table)
        levels = {name: tuple(sorted(set(v))) if v.dtype == object else None for name, v in columns.items()}
        raw = cls(levels, ())._raw(columns, len(table))
        means = np.nansum(raw, axis=0) / np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        return cls(levels, tuple(means.tolist()))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """Code a table as samples x columns, without an intercept."""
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
    """Turn each quantity into floats, and each factor into text."""
    return {
        str(name): column.to_numpy(np.float64, na_value=np.nan) if is_quantity(column) else as_levels(column)
        for name, column in table.items()
    }


def is_quantity(column: pd.Series) -> bool:
    """Tell whether a covariate is a measurement, and not a factor."""
    return bool(pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column))


def as_levels(column: pd.Series) -> np.ndarray:
    """Turn a column into text, with "" for what is missing."""
    return np.array([*map(str, column.to_numpy(object, na_value=""))], dtype=object)


def as_numbers(covariates: pd.DataFrame | None, n_samples: int) -> np.ndarray:
    """Code a table of covariates as samples x centred columns.

    Args:
        covariates: The table. Without one there are no columns.
        n_samples: The number of rows.
    """
    return np.empty((n_samples, 0)) if covariates is None else Coding.learn(covariates).matrix(covariates)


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
        """Regress each feature on the covariates.

        Args:
            X: Samples x features.
            covariates: A row for each sample.
            protect: An outcome. What it explains is not put down to the covariates.
            pairs: Each sample's subject, if only differences within subjects count.
        """
        coding = Coding.learn(covariates)
        Z = coding.matrix(covariates)
        axes = Background.of(Z[:, :0] if protect is None else protect.regressors, pairs).axes_of(Z)
        axes, scale = axes[:, axes.any(axis=0)], lengths(Z)
        # Covariates that determine one another share their effect evenly, whatever their units.
        to_covariates = quotient(np.linalg.pinv(axes.T @ quotient(Z, scale)), scale[:, None])
        # Measured from the first sample, a constant feature has an effect of exactly 0.
        return cls(coding, to_covariates @ (axes.T @ (X - X[0])))

    def apply(self, X: np.ndarray, covariates: pd.DataFrame) -> np.ndarray:
        """Give X as it would be if every sample had the training samples' average covariates."""
        return X - self.coding.matrix(covariates) @ self.effects
