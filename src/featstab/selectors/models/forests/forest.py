"""Random-forest importances, alone and with recursive elimination."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featstab.selectors.base import parameters
from featstab.selectors.memo import remembered
from featstab.selectors.models.elimination import eliminate, require_step
from featstab.selectors.models.forests.permutation import add_permutation_losses
from featstab.selectors.models.forests.selector import TreeSelector, ranks_and_genes
from featstab.stats.outcome import Outcome
from featstab.stats.trees import growing
from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.workspace import make_workspace

#: One call of the kernel grows trees on about so many draws. Between calls Python can answer Ctrl-C.
BATCH_DRAWS = 2**17


@dataclass(frozen=True)
class Forest:
    """Importances of all features, and batches of (nodes, trees)."""

    importances: np.ndarray
    batches: list[tuple[np.ndarray, int]]


def grow_forest(
    ranks: Ranks, outcome: Outcome, features: np.ndarray, n_trees: int, rng: np.random.Generator
) -> Forest:
    """Grow a forest on these `features`, with the importances that `RFGini` describes."""
    work, pool = make_workspace(outcome), features.astype(np.uint32)
    decreases, losses = np.zeros((2, len(ranks.dense)))
    batches, batch = [], BATCH_DRAWS // len(outcome)
    for start in range(0, n_trees, batch):
        bags = np.zeros((min(batch, n_trees - start), len(outcome)), dtype=np.uint8)
        nodes = growing.grow_trees(work, ranks, pool, bags, rng, decreases)
        if outcome.kind == "survival":
            add_permutation_losses(nodes, bags, ranks.dense, outcome.values, rng, losses)
        batches.append((nodes, len(bags)))
    if outcome.kind == "survival":
        return Forest(losses / n_trees, batches)
    if outcome.kind == "continuous":
        return Forest(decreases * outcome.values.var() / n_trees, batches)
    # In the order of `features`, the sum does not depend on that of the columns.
    return Forest(decreases / (decreases[features].sum() or 1), batches)


@parameters
class RFGini(TreeSelector):
    """Scores are a random forest's importances. Each split tries the square root of the number of genes.

    - Classes: the mean decrease in Gini impurity, as in scikit-learn's `RandomForestClassifier`.
    - A quantity: the decrease in the sum of squares, down to leaves of five samples, as in ranger.
    - Survival: the loss in Harrell's C on a tree's left-out samples when the gene is shuffled, with log-rank
      splits, as in ranger. A gene whose shuffling helped by chance scores below 0.

    The scores agree with each package about as closely as two seeds of that package do.
    """

    n_trees: int = 1000

    cost_per_tree = 3e-4

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 12 * n_samples * self.n_trees

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, genes = remembered(self, ranks_and_genes, X)
        self.forest_ = grow_forest(ranks, self.outcome_, genes, self.n_trees, self.rng_)
        for nodes, _ in self.forest_.batches:
            growing.set_thresholds(nodes, X)
        return self.forest_.importances

    def predict(self, X: Any) -> np.ndarray:
        """Predict for each row of X the label that most trees give, or their mean quantity or risk."""
        X = self._new_samples(X)
        batches = (nodes["value"][growing.find_leaves(X, nodes, n)] for nodes, n in self.forest_.batches)
        if self.outcome_.kind == "classes":
            n_classes = len(self.classes_)
            cells = (batch.astype(np.intp) + n_classes * np.arange(len(X)) for batch in batches)
            votes = np.sum(
                [np.bincount(each.ravel(), minlength=n_classes * len(X)) for each in cells], axis=0
            )
            return self.classes_[votes.reshape(len(X), n_classes).argmax(axis=1)]
        mean = np.sum([batch.sum(axis=0) for batch in batches], axis=0) / self.n_trees
        y = self.outcome_.values
        return mean if self.outcome_.kind == "survival" else y.mean() + mean * y.std()


@parameters
class RFERF(TreeSelector):
    """Scores are the places in the order of elimination, by a new `rf_gini` forest at each step.

    caret's `rfe` with `rfFuncs` is another method: it ranks once in each resample, by permutation importance.

    Args:
        step: The genes dropped at each step: a count, or a share of those that remain.
    """

    step: float = 0.5

    cost_per_tree = 6e-4

    def check_parameters(self) -> None:
        super().check_parameters()
        require_step(self.step)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, genes = remembered(self, ranks_and_genes, X)

        def weigh(remaining: np.ndarray, dropped: np.ndarray) -> np.ndarray:
            forest = grow_forest(ranks, self.outcome_, remaining, self.n_trees, self.rng_)
            return forest.importances[remaining]

        return eliminate(weigh, genes, self.step)
