"""MultiSURF (Urbanowicz et al. 2018), through skrebate."""

import numpy as np

from featstab.selectors.base import Selector


class MultiSURF(Selector):
    """Relief weights over the neighbours nearer than a sample's mean distance less half its deviation."""

    cost = 30.0

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        import skrebate

        # Left to guess, skrebate takes genes with few values for categories and many classes for a quantity.
        label_type = "binary" if y.max() == 1 else "multiclass"
        relief = skrebate.MultiSURF(categorical_features=[], label_type=label_type)
        scores = np.zeros(X.shape[1])
        if not self.constant_.all():  # It divides by each feature's range.
            scores[~self.constant_] = relief.fit(X[:, ~self.constant_], y).feature_importances_
        return scores
