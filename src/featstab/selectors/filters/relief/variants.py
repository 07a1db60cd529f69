"""SURF, SURF* and MultiSURF* (Urbanowicz et al. 2018), through skrebate."""

import numpy as np

from featstab.selectors.base import Selector


class Skrebate(Selector):
    """A form of Relief that skrebate computes, with every feature taken as continuous.

    A fit takes many seconds. The forms with a star look for interactions and miss a gene that acts alone, so
    prefer `multisurf` on expression data.
    """

    outcomes = ("classes", "continuous")
    cost = 30.0

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        import skrebate

        # Left to guess, skrebate takes genes with few values for categories and many classes for a quantity.
        label_type = {0: "continuous", 2: "binary"}.get(len(self.classes_), "multiclass")
        relief = getattr(skrebate, type(self).__name__)(categorical_features=[], label_type=label_type)
        scores = np.zeros(X.shape[1])
        if not self.constant_.all():  # It divides by each feature's range.
            scores[~self.constant_] = relief.fit(X[:, ~self.constant_], y).feature_importances_
        return scores


class SURF(Skrebate):
    """Relief weights over the neighbours nearer than the mean distance of all pairs."""


class SURFstar(Skrebate):
    """SURF, with the samples beyond that distance counted the other way round."""


class MultiSURFstar(Skrebate):
    """MultiSURF, with the samples beyond the mean distance plus half its deviation counted as well."""
