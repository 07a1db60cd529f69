"""MultiSURF, and what it shares with the other forms of SURF (Urbanowicz et al. 2018)."""

import numpy as np

from featstab.selectors.base import Selector
from featstab.selectors.filters.relief.distances import relief_weights, scaled_distances
from featstab.selectors.memo import remembered


def band(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give, as columns, each sample's mean distance to the others less and plus half their deviation."""
    to_others = distances[~np.eye(len(distances), dtype=bool)].reshape(len(distances), -1)
    mean, half = to_others.mean(axis=1, keepdims=True), to_others.std(axis=1, keepdims=True) / 2
    return mean - half, mean + half


class RadiusRelief(Selector):
    """A form of Relief whose neighbours are all samples within a radius.

    The weights equal skrebate's, with every feature taken as continuous. Quantities within one standard
    deviation of each other are hits. Unlike in `relieff`, a bootstrap's copies of a sample count as its
    neighbours. The forms with a star look for interactions and miss a gene that acts alone, so prefer
    `multisurf` on expression data.
    """

    outcomes = ("classes", "continuous")
    cost = 0.05

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 9 * 8 * n_samples**2

    def _shares(self, neighbours: np.ndarray) -> np.ndarray:
        """Give each neighbour's share in its target's mean over the misses, less that over the hits."""
        y, n_classes = self.outcome_.values, len(self.classes_)
        neighbours = neighbours & ~np.eye(len(y), dtype=bool)
        alike = y[:, None] == y if n_classes else np.abs(y[:, None] - y) < y.std(ddof=1)
        hits, misses = (
            mask / np.maximum(mask.sum(axis=1, keepdims=True), 1)
            for mask in (neighbours & alike, neighbours & ~alike)
        )
        if n_classes > 2:
            # As in skrebate, a miss also weighs its class's share of the misses, relative to an even share.
            misses *= (misses @ (y[:, None] == np.arange(n_classes)))[:, y] * (n_classes - 1)
        return misses - hits


class MultiSURF(RadiusRelief):
    """Relief weights over the neighbours nearer than a sample's mean distance less half its SD."""

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        distances = remembered(self, scaled_distances, X)
        return relief_weights(X, self._shares(distances < band(distances)[0]))
