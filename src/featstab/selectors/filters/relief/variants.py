"""SURF, SURF* and MultiSURF* (Urbanowicz et al. 2018)."""

import numpy as np

from featstab.selectors.filters.relief.distances import relief_weights, scaled_distances
from featstab.selectors.filters.relief.multisurf import RadiusRelief, band
from featstab.selectors.memo import remembered


class SURF(RadiusRelief):
    """Relief weights over the neighbours nearer than the mean distance of all pairs.

    As in skrebate, that mean counts the distance of each sample from itself.
    """

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        distances = remembered(self, scaled_distances, X)
        return relief_weights(X, self._shares(distances < distances.mean()))


class SURFstar(RadiusRelief):
    """SURF, with the samples beyond that distance counted the other way round."""

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        distances = remembered(self, scaled_distances, X)
        radius = distances.mean()
        return relief_weights(X, self._shares(distances < radius) - self._shares(distances > radius))


class MultiSURFstar(RadiusRelief):
    """MultiSURF, with the samples beyond the mean distance plus half its deviation counted as well."""

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        distances = remembered(self, scaled_distances, X)
        inner, outer = band(distances)
        near, far = self._shares(distances < inner), self._shares(distances > outer)
        # A far sample counts by its likeness, which is 1 less its gap.
        return np.where(self.constant_, 0, relief_weights(X, near - far) + far.sum() / len(X))
