"""Gradient boosting of small regression trees (Friedman 2001), with an exact search over all genes."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.memo import remembered
from featstab.selectors.models.forests.selector import TreeSelector, ranks_and_genes
from featstab.stats.background import quotient
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import RiskSets
from featstab.support.kernels import kernel

#: Gains that differ by less than this share are the same sum in another order.
TIED = 1e-9
#: Residuals with less variance than this are equal, and their node is a leaf.
PURE = np.finfo(float).eps
#: The nodes of one level are numbered in 16 bits.
DEEPEST = 16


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
def best_splits(
    order: np.ndarray,
    dense: np.ndarray,
    node: np.ndarray,
    residual: np.ndarray,
    factors: np.ndarray,
    firsts: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find for each node the decrease in squares, the feature (-1 for none) and the last rank on the left.

    `order` lists each feature's samples from the lowest, and one walk along it serves all nodes. A cut's
    decrease is the squared sum of the centred residuals on its left times its entry in `factors`, where each
    node has one for each of its samples from `firsts` on. Equal cuts win equally often.
    """
    n_features, n = order.shape
    n_nodes = len(firsts)
    gains, features, cuts = np.zeros(n_nodes), np.full(n_nodes, -1), np.zeros(n_nodes, dtype=np.int64)
    sums, at, ties, bar = np.empty(n_nodes), np.empty_like(firsts), np.zeros(n_nodes), np.zeros(n_nodes)
    for j in range(n_features):
        for k in range(n_nodes):
            sums[k], at[k] = 0.0, firsts[k]
        for i in range(n):
            sample = order[j, i]
            own = node[sample]
            total, place = sums[own] + residual[sample], at[own]
            sums[own], at[own] = total, place + np.uint32(1)
            gain = total * total * factors[place]
            if gain > bar[own]:
                following = i + 1
                while node[order[j, following]] != own:
                    following += 1
                if dense[j, order[j, following]] > dense[j, sample]:
                    ties[own] = 1 if gain > gains[own] * (1 + TIED) else ties[own] + 1
                    if ties[own] == 1 or rng.random() * ties[own] < 1:
                        gains[own], features[own], cuts[own] = gain, j, dense[j, sample]
                        bar[own] = gain * (1 - TIED)
    return gains, features, cuts


def grow_tree(
    order: np.ndarray,
    dense: np.ndarray,
    residual: np.ndarray,
    depth: int,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Grow a least-squares tree, add its decreases to `importances`, and return each sample's leaf."""
    node, samples = np.zeros(len(residual), dtype=np.uint16), np.arange(len(residual))
    for _ in range(depth):
        sizes = np.bincount(node)
        centred = residual - (np.bincount(node, residual) / sizes)[node]
        mixed = np.bincount(node, centred**2) > PURE * sizes
        if not mixed.any():
            break
        firsts, size = np.cumsum(sizes) - sizes, np.repeat(sizes, sizes)
        left = samples + 1 - np.repeat(firsts, sizes)
        # A cut with nothing on its right, or in a pure node, gains nothing.
        factors = quotient(size, left * (size - left))
        factors[~np.repeat(mixed, sizes)] = 0
        gains, features, cuts = best_splits(
            order, dense, node, centred, factors, firsts.astype(np.uint32), rng
        )
        np.add.at(importances, features[features >= 0], gains[features >= 0])
        right = (features[node] >= 0) & (dense[features[node], samples] > cuts[node])
        node = np.unique(2 * node + right, return_inverse=True)[1].astype(np.uint16)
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
            for predictions, residual, curvature in zip(
                eta, *gradient(self.outcome_, risk, eta), strict=True
            ):
                leaf = grow_tree(order, dense, residual, self.max_depth, self.rng_, importances)
                newton = np.bincount(leaf, residual) / np.maximum(np.bincount(leaf, curvature), 1e-150)
                predictions += self.learning_rate * newton[leaf]
        return (importances / (importances.sum() or 1))[np.argsort(genes)]
