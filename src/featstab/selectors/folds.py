"""Stratified folds that keep groups whole, for tuning inside a fit and for the outer designs."""

import numpy as np


def classes_held(y: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Groups x classes: 1 where the group has a sample of the class. Both are codes from 0."""
    holds = np.zeros((group.max() + 1, y.max() + 1), dtype=np.int64)
    holds[group, y] = 1
    return holds


def deal_folds(
    y: np.ndarray,
    groups: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
    blocks: np.ndarray | None = None,
) -> np.ndarray:
    """A fold number for each sample.

    Groups are shuffled, sorted by the classes that they hold and by their block, and dealt round-robin,
    so a class smaller than `n_folds` is no obstacle.
    There must be at least `n_folds` groups for every fold to be used.
    """
    group = np.unique(groups, return_inverse=True)[1]
    holds = classes_held(y, group).T
    rarest_last = np.argsort(-holds.sum(axis=1), kind="stable")
    block = np.zeros(holds.shape[1], dtype=np.int64)
    block[group] = 0 if blocks is None else blocks
    order = np.lexsort((rng.permutation(holds.shape[1]), block, *holds[rarest_last]))
    fold = np.empty(len(order), dtype=np.int64)
    fold[order] = np.arange(len(order)) % n_folds
    return fold[group]


def smallest_class(y: np.ndarray, groups: np.ndarray) -> int:
    """The number of groups in the class that has fewest."""
    return min(len(np.unique(groups[y == c])) for c in np.unique(y))
