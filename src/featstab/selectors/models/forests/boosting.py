"""Gradient boosting of small regression trees (Friedman 2001), with an exact search over all genes."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.memo import remembered
from featstab.selectors.models.forests.selector import TreeSelector, ranks_and_genes
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import RiskSets
from featstab.support.kernels import kernel
from featstab.support.simd import aligned, any_lane, lanes, load, spread, store, where

#: Gains that differ by less than this share are the same sum in another order.
TIED = 1e-9
#: Residuals with less variance than this are equal, and their node is a leaf.
PURE = np.finfo(float).eps
#: So many levels have room for more leaves than there can be samples.
DEEPEST = 16
#: So many nodes are searched at once, each in a lane of a vector.
NODES = 8
WIDTH = lanes(NODES)
#: Below this share of the samples, sorting the nodes' members anew is quicker than passing all others.
FEW_SAMPLES = 0.2


def null_model(outcome: Outcome) -> np.ndarray:
    """Give the predictions without genes, as rows x samples. Only three classes or more need a row each."""
    if outcome.kind != "classes":
        return np.zeros((1, len(outcome)))
    log_shares = np.log(np.unique(outcome.values, return_counts=True)[1] / len(outcome))
    return np.outer(np.diff(log_shares) if len(log_shares) == 2 else log_shares, np.ones(len(outcome)))


def gradient(outcome: Outcome, risk: Any, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the residuals of the predictions `eta` and the curvature of the loss, both in eta's shape.

    The loss is least squares, logistic, multinomial, or Cox's over the risk sets `risk`.
    """
    y = outcome.values
    if outcome.kind == "continuous":
        return (y - y.mean()) / (y.std() or 1) - eta, np.ones_like(eta)
    if outcome.kind == "survival":
        ratios = np.exp(eta - eta.max()).T
        return y["event"] - (ratios * risk.exposure(1 / risk.sums(ratios))).T, np.ones_like(eta)
    members = y == np.unique(y)[:, None]
    if len(members) == 2:
        chance = expit(eta)
        return members[1] - chance, chance * (1 - chance)
    chance = softmax(eta, axis=0)
    return members - chance, chance * (1 - chance) * (len(members) / (len(members) - 1))


@kernel(error_model="numpy")
def _search(
    order: np.ndarray,
    dense: np.ndarray,
    terms: np.ndarray,
    sizes: np.ndarray,
    rng: np.random.Generator,
    splits: np.ndarray,
) -> None:
    """Do the work of `best_splits`, in one walk along each feature's `order` for all nodes.

    `terms` is samples x (residual, 1) x nodes, and 0 where a sample is not in the node. A cut's gain is the
    squared sum of the residuals on its left over the product of the sizes of its sides.
    """
    gains, features, cuts, ties = splits[0], splits[1], splits[2], splits[3]
    zero = spread(0.0, WIDTH)
    size = load(zero, sizes, (0,))
    for j in range(len(order)):
        total = taken = best = cut = zero
        bar = load(zero, gains, (0,)) * (1 - TIED)
        for i in range(order.shape[1] - 1):
            sample = order[j, i]
            total, taken = total + load(zero, terms, (sample, 0)), taken + load(zero, terms, (sample, 1))
            product = taken * (size - taken)
            better = (total * total > bar * product) & (product > 0)
            if any_lane(better) and dense[j, order[j, i + 1]] > dense[j, sample]:
                best = where(better, total * total / product, best)
                bar, cut = where(better, best * (1 + TIED), bar), where(better, zero + dense[j, sample], cut)
        if any_lane(best > 0):
            store(best, splits, (4,))
            store(cut, splits, (5,))
            for k in range(NODES):
                gain = splits[4, k]
                if gain > 0:
                    ties[k] = 1 if gain > gains[k] * (1 + TIED) else ties[k] + 1
                    if rng.random() * ties[k] < 1:
                        gains[k], features[k], cuts[k] = gain, j, splits[5, k]


def best_splits(
    order: np.ndarray,
    dense: np.ndarray,
    samples: np.ndarray,
    nodes: np.ndarray,
    residuals: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find for each node the decrease in squares (0 for none), the feature, and the last rank on the left.

    `samples`, `nodes` (below `NODES`) and `residuals` (centred in each node) list the nodes' members. `order`
    lists each feature's samples from the lowest. Features with equal cuts win equally often.
    """
    terms = aligned(order.shape[1], 2, NODES, dtype=float)
    terms[samples, 0, nodes], terms[samples, 1, nodes] = residuals, 1
    if len(samples) < FEW_SAMPLES * len(terms):
        own = np.unique(samples).astype(np.uint16)
        order = own.take(dense.take(own, axis=1).argsort(kind="stable"))
    sizes, splits = np.bincount(nodes, minlength=NODES).astype(float), np.zeros((6, NODES))
    _search(order, dense, terms, sizes, rng, splits)
    return splits[0] * sizes, *splits[1:3].astype(np.intp)


def grow_trees(
    order: np.ndarray,
    dense: np.ndarray,
    residuals: np.ndarray,
    depth: int,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Grow a least-squares tree for each row of `residuals`, and add the decreases to `importances`.

    Gives the leaf of each residual, in a flat array. Nodes are numbered through all trees.
    """
    (node, sample), residual = np.indices(residuals.shape).reshape(2, -1), residuals.ravel()
    for _ in range(depth):
        sizes = np.bincount(node)
        centred = residual - (np.bincount(node, residual) / sizes)[node]
        mixed = np.bincount(node, centred**2) > PURE * sizes
        batch, lane = np.divmod(np.where(mixed, mixed.cumsum() - 1, -1), NODES)
        batches, child = batch[node], 2 * node
        for number in range(batch.max() + 1):
            own = np.flatnonzero(batches == number)
            samples, nodes = sample[own], lane[node[own]]
            gains, features, cuts = best_splits(order, dense, samples, nodes, centred[own], rng)
            np.add.at(importances, features, gains)
            child[own] += (gains[nodes] > 0) & (dense[features[nodes], samples] > cuts[nodes])
        node = np.cumsum(np.bincount(child) > 0)[child] - 1
    return node


@parameters
class Boosting(TreeSelector):
    """Scores are each gene's share of the decrease in squared residuals.

    They are the importances of scikit-learn's and scikit-survival's gradient boosting with their defaults,
    except that the seed decides between genes that give the same split. Where one gene separates the classes,
    hardly any other is used.

    Args:
        learning_rate: The share of each tree's fit that is added.
        max_depth: The depth of a tree, 16 at most.
    """

    n_trees: int = 100
    learning_rate: float = 0.1
    max_depth: int = 3

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * self.max_depth * 2.7e-3

    def check_parameters(self) -> None:
        super().check_parameters()
        require_number("learning_rate", self.learning_rate, above=0, at_most=1)
        require_count("max_depth", self.max_depth, maximum=DEEPEST)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, genes = remembered(self, ranks_and_genes, X)
        dense, importances = ranks.dense[genes], np.zeros(len(genes))
        order = dense.argsort(kind="stable").astype(np.uint16)
        risk = RiskSets(y, efron=False) if self.outcome_.kind == "survival" else None
        eta = null_model(self.outcome_)
        for _ in range(self.n_trees):
            residuals, curvature = gradient(self.outcome_, risk, eta)
            leaf = grow_trees(order, dense, residuals, self.max_depth, self.rng_, importances)
            weights = np.maximum(np.bincount(leaf, curvature.ravel()), 1e-150)
            newton = np.bincount(leaf, residuals.ravel()) / weights
            eta += self.learning_rate * newton[leaf].reshape(eta.shape)
        return (importances / (importances.sum() or 1))[np.argsort(genes)]
