"""A random forest explained by TreeSHAP (Lundberg et al. 2020), through scikit-learn and shap."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from featstab.selectors.base import parameters
from featstab.selectors.models.forests.selector import TreeSelector


@parameters
class RFShap(TreeSelector):
    """Scores are the positive SHAP values for each training sample's true class, averaged over samples.

    For a quantity they are the mean absolute SHAP values.
    """

    outcomes = ("classes", "continuous")
    cost_per_tree = 0.01

    def unavailable(self) -> str | None:
        return None if find_spec("shap") else "needs shap: pip install shap"

    def memory(self, n_samples: int, n_features: int) -> int:
        return 2 * super().memory(n_samples, n_features)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        import shap

        seed = int(self.rng_.integers(2**31))
        forest = RandomForestClassifier if self.outcome_.classes else RandomForestRegressor
        self.forest_ = forest(self.n_trees, max_features="sqrt", random_state=seed).fit(X, y)
        values = shap.TreeExplainer(self.forest_).shap_values(X)
        if self.outcome_.kind == "continuous":
            return np.abs(values).mean(axis=0)
        return np.maximum(values[np.arange(len(y)), :, y], 0).mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the forest's label or quantity for each row of X."""
        X = self._new_samples(X)
        predicted = self.forest_.predict(X)
        return self.classes_[predicted] if self.outcome_.kind == "classes" else predicted
