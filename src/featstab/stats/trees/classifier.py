"""A random forest that gives class probabilities, and in which every class weighs the same."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from featstab.stats.outcome import Outcome
from featstab.stats.trees import growing
from featstab.stats.trees.ranks import rank_samples
from featstab.stats.trees.workspace import MAX_CLASSES, MAX_SAMPLES, make_workspace

#: A tree counts up to 63 draws of a sample. One that is drawn this often on average never gets so many.
MEAN_DRAWS = 16


def can_grow(outcome: Outcome) -> bool:
    """Tell whether the trees can hold so many classes, and so many samples with their copies."""
    return len(outcome.classes) <= MAX_CLASSES and len(outcome) * (1 + 1 / MEAN_DRAWS) <= MAX_SAMPLES


def balanced_forest(X: np.ndarray, outcome: Outcome, n_trees: int) -> Callable[[np.ndarray], np.ndarray]:
    """Grow trees on bootstrap samples that draw each class equally often, as scikit-learn's "balanced" does.

    The function that is returned gives samples x classes: each class's mean share of a sample's leaves.
    """
    rng, sizes = np.random.default_rng(0), np.bincount(outcome.values)
    chances = 1 / (sizes[outcome.values] * np.count_nonzero(sizes))
    # A sample of a very rare class shares its draws with copies of itself, which no split can part.
    copies = np.ceil(len(X) * chances / MEAN_DRAWS).astype(np.intp)
    bags = rng.multinomial(len(X), np.repeat(chances / copies, copies), n_trees).astype(np.uint8)
    rows = np.repeat(np.arange(len(X)), copies)
    X, copied, pool = X[rows], outcome.take(rows), np.arange(X.shape[1], dtype=np.uint32)

    nodes = growing.grow_trees(make_workspace(copied), rank_samples(X), pool, bags, rng, np.zeros(len(pool)))
    growing.set_thresholds(nodes, X)
    # Leaves x classes. A leaf has several classes where their samples are equal in every feature.
    cells = growing.find_leaves(X, nodes, n_trees).ravel(), np.tile(copied.values, n_trees)
    draws = sparse.csr_array((bags.ravel(), cells), shape=(len(nodes), len(outcome.classes)), dtype=float)
    totals = draws.sum(axis=1)

    def shares(other: np.ndarray) -> np.ndarray:
        leaves = growing.find_leaves(other, nodes, n_trees).ravel()
        reached = sparse.csr_array(
            (1 / totals[leaves], (np.tile(np.arange(len(other)), n_trees), leaves)), (len(other), len(nodes))
        )
        return (reached @ draws).toarray() / n_trees

    return shares
