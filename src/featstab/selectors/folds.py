"""Stratified folds that keep groups whole, for tuning inside a fit and for the outer designs."""

import numpy as np


def deal_folds(y: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold number for each sample.

    Groups are shuffled, sorted by the classes that they hold and dealt round-robin, so a class smaller
    than `n_folds` is no obstacle. There must be at least `n_folds` groups for every fold to be used.
    """
    group = np.unique(groups, return_inverse=True)[1]
    holds = np.zeros((y.max() + 1, group.max() + 1), dtype=bool)
    holds[y, group] = True
    rarest_last = np.argsort(-holds.sum(axis=1), kind="stable")
    order = np.lexsort((rng.permutation(holds.shape[1]), *holds[rarest_last]))
    fold = np.empty(len(order), dtype=np.int64)
    fold[order] = np.arange(len(order)) % n_folds
    return fold[group]


def smallest_class(y: np.ndarray, groups: np.ndarray) -> int:
    """The number of groups in the class that has fewest."""
    return min(len(np.unique(groups[y == c])) for c in np.unique(y))
