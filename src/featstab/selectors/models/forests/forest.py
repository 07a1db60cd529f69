"""Random-forest importances, alone and with recursive elimination."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.base import Selector, parameters
from featstab.selectors.memo import remembered
from featstab.selectors.models.checks import require_trees
from featstab.selectors.models.elimination import eliminate, require_step
from featstab.selectors.models.forests import trees
from featstab.selectors.models.forests.permutation import add_permutation_losses
from featstab.selectors.models.forests.ranks import Ranks, by_content, rank_samples
from featstab.selectors.models.forests.trees import Target
from featstab.stats.outcome import KINDS, Outcome
from featstab.support.errors import InputError

# Trees per call of the kernel. Between calls Python can answer Ctrl-C.
BATCH = 100


@dataclass(frozen=True)
class Forest:
    """Importances of all features, and batches of (nodes, trees)."""

    importances: np.ndarray
    batches: list[tuple[np.ndarray, int]]


def as_target(outcome: Outcome) -> Target:
    """The outcome as the trees take it. A quantity is standardised."""
    y, order = outcome.values, np.arange(len(outcome))
    if outcome.kind == "survival":
        later = np.unique(-y["time"], return_inverse=True)[1] + 1
        return Target(trees.SURVIVAL, later, y["event"].astype(float), np.argsort(y["time"], kind="stable"))
    if outcome.kind == "continuous":
        return Target(trees.QUANTITY, np.zeros_like(order), (y - y.mean()) / (y.std() or 1), order)
    if y.max() >= trees.MAX_CLASSES:
        raise InputError(f"the forests take up to {trees.MAX_CLASSES:,} classes, not {y.max() + 1:,}")
    return Target(trees.CLASSES, y.copy(), np.zeros(len(y)), order)


def grow_forest(
    ranks: Ranks, outcome: Outcome, features: np.ndarray, n_trees: int, rng: np.random.Generator
) -> Forest:
    """A forest on these `features`, with the importances that `RFGini` describes."""
    target, pool, batches = as_target(outcome), features.copy(), []
    room, (decreases, losses) = trees.make_room(target, len(pool)), np.zeros((2, len(ranks.dense)))
    for start in range(0, n_trees, BATCH):
        bags = np.zeros((min(BATCH, n_trees - start), len(outcome)), dtype=np.uint8)
        nodes = trees.grow_trees(room, ranks, target, pool, bags, rng, decreases)
        if outcome.kind == "survival":
            keys = -2 * target.labels + ~outcome.values["event"]
            places = np.unique(nodes["value"], return_inverse=True)[1].astype(np.int32)
            add_permutation_losses(nodes, places, bags, ranks.dense, keys, rng, losses)
        batches.append((nodes, len(bags)))
    if outcome.kind == "classes":
        return Forest(decreases / (np.sort(decreases).sum() or 1), batches)
    return Forest(
        (losses if outcome.kind == "survival" else decreases * outcome.values.var()) / n_trees, batches
    )


@parameters
class RFGini(Selector):
    """Scores are the mean decrease in Gini impurity, scaled to sum to 1, or that in the sum of squares.

    For survival they are the mean loss in Harrell's C on a tree's left-out samples when the gene is shuffled.
    """

    n_trees: int = 1000

    stochastic = True
    outcomes = KINDS

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * 3e-4

    def check_parameters(self) -> None:
        require_trees(self.n_trees)

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 12 * n_samples * self.n_trees

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks = remembered(self, rank_samples, X)
        self.forest_ = grow_forest(ranks, self.outcome_, by_content(ranks), self.n_trees, self.rng_)
        for nodes, _ in self.forest_.batches:
            trees.set_thresholds(nodes, X)
        return self.forest_.importances

    def predict(self, X: Any) -> np.ndarray:
        """For each row of X, the label that most trees give, or their mean quantity or risk."""
        check_is_fitted(self, "forest_")
        X = validate_data(self, X, dtype=np.float64, order="C", force_writeable=True, reset=False)
        batches = (trees.predict_trees(X, nodes, n_trees) for nodes, n_trees in self.forest_.batches)
        if self.outcome_.kind == "classes":
            places = len(self.classes_) * np.arange(len(X))[:, None]
            size = len(X) * len(self.classes_)
            votes = sum(
                np.bincount((places + batch.astype(int)).ravel(), minlength=size) for batch in batches
            )
            return self.classes_[np.reshape(votes, (len(X), -1)).argmax(axis=1)]
        mean, y = (
            np.sum([batch.sum(axis=1) for batch in batches], axis=0) / self.n_trees,
            self.outcome_.values,
        )
        return mean if self.outcome_.kind == "survival" else y.mean() + mean * y.std()


@parameters
class RFERF(Selector):
    """Scores are the places in the order of elimination, by a new forest's importances at each step."""

    n_trees: int = 500
    step: float = 0.5

    stochastic = True
    outcomes = KINDS

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * 6e-4

    def check_parameters(self) -> None:
        require_trees(self.n_trees)
        require_step(self.step)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks = remembered(self, rank_samples, X)

        def weigh(remaining: np.ndarray, dropped: np.ndarray) -> np.ndarray:
            return grow_forest(ranks, self.outcome_, remaining, self.n_trees, self.rng_).importances[
                remaining
            ]

        return eliminate(weigh, by_content(ranks), self.step)
