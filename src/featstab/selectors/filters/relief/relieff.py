"""ReliefF (Kononenko 1994), with every feature taken as continuous."""

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count
from featstab.selectors.filters.relief.distances import relief_weights, scaled_distances
from featstab.selectors.memo import remembered


def nearest_shares(distances: np.ndarray, k: int) -> np.ndarray:
    """Give each column's share in the mean over a row's k nearest finite distances. Ties split a place."""
    usable = np.isfinite(distances)
    places = np.minimum(usable.sum(axis=1, keepdims=True), k)
    cut = np.take_along_axis(np.sort(distances), np.maximum(places - 1, 0), axis=1)
    inside, border = distances < cut, usable & (distances == cut)
    left = (places - inside.sum(axis=1, keepdims=True)) / np.maximum(border.sum(axis=1, keepdims=True), 1)
    return (inside + border * left) / np.maximum(places, 1)


def relieff(X: np.ndarray, distances: np.ndarray, y: np.ndarray, k: int) -> tuple[np.ndarray, bool]:
    """Compute each feature's mean gap to the k nearest misses of each class, less that to the k nearest hits.

    Also tells whether any sample found fewer than k neighbours in some class.
    """
    # A sample is no neighbour of itself, nor of its bootstrap copies, whose gaps of 0 would reward noise.
    distances = np.where((distances == 0) & (y[:, None] == y), np.inf, distances)
    counts = np.bincount(y)
    weights, capped = np.empty_like(distances), False
    for label, count in enumerate(counts):
        prior = np.where(y == label, -1, count / (len(y) - counts[y]))
        to_class = distances[:, y == label]
        weights[:, y == label] = prior[:, None] * nearest_shares(to_class, k)
        capped |= bool(np.isfinite(to_class).sum(axis=1).min() < k)
    return relief_weights(X, weights), capped


@parameters
class ReliefF(Selector):
    """Scores are ReliefF's weights, from -1 to 1, with every sample a target once.

    A gene scores high if a target resembles its nearest neighbours of the same class (hits) in it, and
    differs from those of other classes (misses). Distances are Manhattan's, on range-scaled features, and
    misses are weighted by their class's frequency. On continuous data the weights equal those of fast-select
    0.3 to 1e-6, and skrebate's for two classes larger than `n_neighbors`. It departs from them in three ways:

    - Every feature is continuous, even one with few distinct values, such as a floored gene.
    - A bootstrap's copies of the target are not its hits, which would make every feature look consistent.
    - Neighbours at equal distance share their place, whatever the order of the rows.

    Args:
        n_neighbors: The neighbours in each class. A smaller class gives all that it has, with a notice.
    """

    n_neighbors: int = 10

    cost = 0.03

    def check_parameters(self) -> None:
        require_count("n_neighbors", self.n_neighbors)

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 6 * 8 * n_samples**2

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        weights, capped = relieff(X, remembered(self, scaled_distances, X), y, self.n_neighbors)
        if capped:
            self.notices_.append(
                f"A class is too small for {self.n_neighbors} neighbours (n_neighbors), "
                "so ReliefF's neighbours in it are capped at the samples that it has."
            )
        return weights
