"""MultiSURF (Urbanowicz et al. 2018), with the weights of skrebate."""

import numpy as np

from featstab.selectors.base import Selector
from featstab.selectors.filters.relief.distances import relief_weights, scaled_distances
from featstab.selectors.memo import remembered
from featstab.stats.outcome import Outcome


def multisurf(X: np.ndarray, distances: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Compute each feature's mean gap to the near misses, less that to the near hits.

    A sample's near neighbours lie within its mean distance to the others, less half their deviation.
    """
    y = outcome.values
    others = ~np.eye(len(X), dtype=bool)
    to_others = distances[others].reshape(len(X), -1)
    near = others & (distances < (to_others.mean(axis=1) - to_others.std(axis=1) / 2)[:, None])
    alike = y[:, None] == y if outcome.classes else np.abs(y[:, None] - y) < y.std(ddof=1)
    hits, misses = (m / np.maximum(m.sum(axis=1, keepdims=True), 1) for m in (near & alike, near & ~alike))
    n_classes = len(outcome.classes)
    if n_classes > 2:
        # As in skrebate, a miss also weighs its class's share of the misses, relative to an even share.
        misses *= (misses @ (y[:, None] == np.arange(n_classes)))[:, y] * (n_classes - 1)
    return relief_weights(X, misses - hits)


class MultiSURF(Selector):
    """Scores are Relief's weights over all neighbours nearer than a sample's mean distance less half its SD.

    They equal skrebate's, with every feature taken as continuous. Quantities within one standard deviation of
    each other are hits. Unlike in `relieff`, a bootstrap's copies of a sample count as its neighbours.
    """

    outcomes = ("classes", "continuous")
    cost = 0.05

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 8 * 8 * n_samples**2

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return multisurf(X, remembered(self, scaled_distances, X), self.outcome_)
