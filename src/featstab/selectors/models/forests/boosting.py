"""Gradient boosting of small regression trees (Friedman 2001), with an exact search over all genes."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax

from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.memo import remembered
from featstab.selectors.models.checks import require_share, require_trees
from featstab.selectors.models.forests.ranks import by_content, rank_samples
from featstab.stats.outcome import KINDS, Outcome
from featstab.stats.risk_sets import RiskSets
from featstab.support.errors import InputError
from featstab.support.kernels import kernel

#: Gains that differ by less than this share are the same sum in another order.
TIED = 1e-9
#: Residuals with less variance than this are equal, and their node is a leaf.
PURE = np.finfo(float).eps
DEEPEST = 16

#: From the model's predictions to its residuals and the curvature of its loss; all are columns x samples.
Gradient = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def start(outcome: Outcome) -> tuple[np.ndarray, Gradient]:
    """The model without genes and its gradient: Cox's, least squares, logistic or multinomial."""
    y, ones = outcome.values, np.ones((1, len(outcome)))
    if outcome.kind == "continuous":
        standard = (y - y.mean()) / (y.std() or 1)
        return 0 * ones, lambda eta: (standard - eta, ones)
    if outcome.kind == "survival":
        risk = RiskSets(y, efron=False)

        def martingale(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            ratios = np.exp(eta - eta.max()).T
            return y["event"] - (ratios * risk.exposure(1 / risk.sums(ratios))).T, ones

        return 0 * ones, martingale
    members = y == np.unique(y)[:, None]
    prior, classes = np.log(members.mean(axis=1))[:, None] * ones, len(members)

    def missed(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(eta) if classes == 2 else softmax(eta, axis=0)
        return members[-len(eta) :] - chance, chance * (1 - chance) * (
            1 if classes == 2 else classes / (classes - 1)
        )

    return (np.diff(prior, axis=0) if classes == 2 else prior), missed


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
    """For each node the decrease in squares, the feature (-1 for none) and the last rank on the left.

    `order` lists each feature's samples from the lowest, and one walk along it serves all nodes. A cut's
    decrease is the squared sum of the centred residuals on its left times its entry in `factors`, where each
    node has one for each of its samples from `firsts` on. Equal cuts win equally often.
    """
    (p, n), count = order.shape, len(firsts)
    gains, features, cuts = np.zeros(count), np.full(count, -1), np.zeros(count, dtype=np.int64)
    sums, at, ties, bar = np.empty(count), np.empty_like(firsts), np.zeros(count), np.zeros(count)
    for j in range(p):
        for k in range(count):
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
    """Each sample's leaf in a least-squares tree, whose decreases are added to `importances`."""
    node, samples = np.zeros(len(residual), dtype=np.uint16), np.arange(len(residual))
    for _ in range(depth):
        sizes = np.bincount(node)
        centred = residual - (np.bincount(node, residual) / sizes)[node]
        mixed = np.bincount(node, centred**2) > PURE * sizes
        if not mixed.any():
            break
        firsts, size = np.cumsum(sizes) - sizes, np.repeat(sizes, sizes)
        left = samples + 1 - np.repeat(firsts, sizes)
        factors = np.repeat(mixed, sizes) * (left < size) * size / np.maximum(left * (size - left), 1)
        gains, features, cuts = best_splits(
            order, dense, node, centred, factors, firsts.astype(np.uint32), rng
        )
        np.add.at(importances, features[features >= 0], gains[features >= 0])
        right = (features[node] >= 0) & (dense[features[node], samples] > cuts[node])
        node = np.unique(2 * node + right, return_inverse=True)[1].astype(np.uint16)
    return node


@parameters
class Boosting(Selector):
    """Scores are each gene's share of the decrease in squared residuals. Unused genes are tied at 0."""

    n_trees: int = 100
    learning_rate: float = 0.1
    max_depth: int = 3

    stochastic = True
    outcomes = KINDS

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * self.max_depth * 2.7e-3

    def check_parameters(self) -> None:
        require_trees(self.n_trees)
        require_share("learning_rate", self.learning_rate)
        require_count("max_depth", self.max_depth)
        if self.max_depth > DEEPEST:
            raise InputError(f"max_depth must be at most {DEEPEST}, not {self.max_depth}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks = remembered(self, rank_samples, X)
        genes = by_content(ranks)
        dense, importances = ranks.dense[genes], np.zeros(len(genes))
        order = dense.argsort(kind="stable").astype(np.uint16)
        eta, gradient = start(self.outcome_)
        for _ in range(self.n_trees):
            for column, residual, curvature in zip(eta, *gradient(eta), strict=True):
                leaf = grow_tree(order, dense, residual, self.max_depth, self.rng_, importances)
                newton = np.bincount(leaf, residual) / np.maximum(np.bincount(leaf, curvature), 1e-150)
                column += self.learning_rate * newton[leaf]
        return (importances / (importances.sum() or 1))[np.argsort(genes)]
