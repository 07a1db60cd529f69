"""A random forest explained by TreeSHAP (Lundberg et al. 2020), through scikit-learn and shap."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.base import Selector, parameters
from featstab.selectors.models.checks import require_trees


@parameters
class RFShap(Selector):
    """Scores are the positive SHAP values for each training sample's true class, averaged over samples.

    For a quantity they are the mean absolute SHAP values.
    """

    n_trees: int = 500

    stochastic = True
    outcomes = ("classes", "continuous")
    cost = 5.0

    def check_parameters(self) -> None:
        require_trees(self.n_trees)

    def unavailable(self) -> str | None:
        return None if find_spec("shap") else "needs shap: pip install shap"

    def memory(self, n_samples: int, n_features: int) -> int:
        return 2 * super().memory(n_samples, n_features)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        import shap

        seed = int(self.rng_.integers(2**31))
        if self.outcome_.kind == "continuous":
            self.forest_ = RandomForestRegressor(self.n_trees, max_features="sqrt", random_state=seed).fit(
                X, y
            )
            return np.abs(shap.TreeExplainer(self.forest_).shap_values(X)).mean(axis=0)
        self.forest_ = RandomForestClassifier(self.n_trees, random_state=seed).fit(X, y)
        values = shap.TreeExplainer(self.forest_).shap_values(X)
        return np.maximum(values[np.arange(len(y)), :, y], 0).mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """The forest's label or quantity for each row of X."""
        check_is_fitted(self, "forest_")
        predicted = self.forest_.predict(validate_data(self, X, reset=False))
        return self.classes_[predicted] if self.outcome_.kind == "classes" else predicted
