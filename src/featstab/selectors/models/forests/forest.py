"""Random-forest importances (mean decrease in Gini impurity), alone and with recursive elimination."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.errors import InputError
from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.models.elimination import eliminate, require_step
from featstab.selectors.models.forests.trees import (
    MAX_CLASSES,
    MAX_SAMPLES,
    add_votes,
    dense_ranks,
    grow_trees,
)

# Trees per call of the kernel. Between calls Python can answer Ctrl-C.
BATCH = 100


@dataclass(frozen=True)
class Forest:
    """Importances of all features, which sum to 1 if any tree splits, and batches of (nodes, trees)."""

    importances: np.ndarray
    batches: list[tuple[np.ndarray, int]]


def rank_features(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dense ranks of X, and its features in an order that follows from their values, not their places."""
    if len(X) > MAX_SAMPLES or y.max() >= MAX_CLASSES:
        raise InputError(
            f"the forests take up to {MAX_SAMPLES:,} samples and {MAX_CLASSES:,} classes, not {len(X):,} and "
            f"{y.max() + 1:,}; pass scikit-learn's RandomForestClassifier as the selector instead"
        )
    ranks = dense_ranks(X)
    return ranks, ranks.view(f"S{ranks[0].nbytes}").ravel().argsort()


def grow_forest(
    X: np.ndarray,
    ranks: np.ndarray,
    y: np.ndarray,
    features: np.ndarray,
    n_trees: int,
    rng: np.random.Generator,
) -> Forest:
    """A forest on the columns `features` of X, with scikit-learn's defaults."""
    importances, pool = np.zeros(X.shape[1]), features.copy()
    sizes = [min(BATCH, int(n_trees) - start) for start in range(0, n_trees, BATCH)]
    batches = [(grow_trees(X, ranks, y, pool, size, rng, importances), size) for size in sizes]
    return Forest(importances / (np.sort(importances).sum() or 1), batches)


@parameters
class RFGini(Selector):
    """Scores are the mean decrease in Gini impurity. `predict` is the forest's majority vote."""

    n_trees: int = 1000

    stochastic = True

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * 1.5e-4

    def check_parameters(self) -> None:
        require_count("n_trees", self.n_trees)

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 8 * n_samples * self.n_trees

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, features = rank_features(X, y)
        self.forest_ = grow_forest(X, ranks, y, features, self.n_trees, self.rng_)
        return self.forest_.importances

    def predict(self, X: Any) -> np.ndarray:
        """The label that most trees give to each row of X."""
        check_is_fitted(self, "forest_")
        X = validate_data(self, X, dtype=np.float64, order="C", force_writeable=True, reset=False)
        votes = np.zeros((len(X), len(self.classes_)), dtype=np.int64)
        for nodes, n_trees in self.forest_.batches:
            add_votes(X, nodes, n_trees, votes)
        return self.classes_[votes.argmax(axis=1)]


@parameters
class RFERF(Selector):
    """Scores are the places in the order of elimination, by a new forest's importances at each step."""

    n_trees: int = 500
    step: float = 0.5

    stochastic = True

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * 6e-4

    def check_parameters(self) -> None:
        require_count("n_trees", self.n_trees)
        require_step(self.step)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, features = rank_features(X, y)

        def weigh(remaining: np.ndarray, dropped: np.ndarray) -> np.ndarray:
            return grow_forest(X, ranks, y, remaining, self.n_trees, self.rng_).importances[remaining]

        return eliminate(weigh, features, self.step)
