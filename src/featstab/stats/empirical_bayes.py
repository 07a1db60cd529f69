"""Remove the winner's curse from genes' z scores, by learning from all genes which true values are common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

#: The true z may take these values and their negatives. Beyond 12 any study confirms a gene.
GRID = np.concatenate([np.arange(0, 6, 0.25), np.arange(6, 12, 0.5), np.arange(12, 40)])
#: Steps of the EM algorithm. Stopping before it converges keeps the distribution smooth.
STEPS = 100
#: The posterior is worked out for z in steps of this, and interpolated in between, to within 0.001.
Z_STEP = 0.01


@dataclass(frozen=True, eq=False)
class EffectPrior:
    """The distribution of the genes' true z: the `weights` of some `values`, symmetric about 0."""

    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, z: np.ndarray) -> Self:
        """Deconvolve all genes' z, each a true value plus standard normal noise (Efron 2016)."""
        observed, counts = np.unique(np.abs(z).round(1), return_counts=True)
        values = GRID[: np.searchsorted(GRID, observed[-1] + 1, side="right")]
        likelihood = _density(observed, values) + _density(observed, -values)
        weights = np.exp(-values)
        for _ in range(STEPS):
            weights = weights * ((counts / (likelihood @ weights)) @ likelihood) / len(z)
        return cls(np.concatenate([values, -values]), np.tile(weights, 2))

    def posterior(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean and the standard deviation of the true z behind each observed one."""
        beyond, steps = np.modf(np.minimum(np.abs(z), self.values.max()) / Z_STEP)
        below, above = (self._posterior_by_step.take(steps.astype(int) + up, axis=1) for up in (0, 1))
        mean, sd = below + beyond * (above - below)
        return np.sign(z) * mean, sd

    @cached_property
    def _posterior_by_step(self) -> np.ndarray:
        z = np.arange(0, self.values.max() + 1, Z_STEP)
        chances = _density(z, self.values) * self.weights
        chances /= chances.sum(axis=1, keepdims=True)
        mean = chances @ self.values
        return np.array([mean, np.sqrt(np.maximum(chances @ self.values**2 - mean**2, 0))])


def _density(observed: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Give observed x true: the normal density, up to a constant."""
    return np.exp(-np.square(observed[:, None] - true) / 2)
