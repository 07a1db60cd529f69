"""Draw folds and bootstraps that keep groups whole and classes in proportion."""

import numpy as np


def classes_held(y: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Tabulate groups x classes: 1 where the group has a sample of the class.

    Args:
        y: Each sample's class, as a code from 0.
        group: Each sample's group, as a code from 0.
    """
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
    """Give each sample a fold number.

    Groups are shuffled, sorted by the classes that they hold and by their block, and dealt round-robin,
    so a class smaller than `n_folds` is no obstacle.

    Args:
        y: Each sample's class or stratum, as a code from 0.
        groups: Each sample's subject. With fewer subjects than folds, some folds stay empty.
        n_folds: The number of folds.
        rng: The source of chance.
        blocks: A code for each sample's batch, to spread each batch over the folds.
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
    """Count the groups in the class that has fewest."""
    return min(len(np.unique(groups[y == c])) for c in np.unique(y))


def bootstrap_rows(strata: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw whole groups with replacement, among those that hold the same strata.

    A stratum that has two groups keeps at least two, so that a member can still tune itself.
    """
    holds = classes_held(strata, groups)
    stratum = np.unique(holds, axis=0, return_inverse=True)[1].ravel()
    copies = np.zeros(len(holds), dtype=np.int64)
    for code in np.unique(stratum):
        pool = np.flatnonzero(stratum == code)
        while np.count_nonzero(copies[pool]) < min(2, len(pool)):
            copies[pool] = rng.multinomial(len(pool), np.full(len(pool), 1 / len(pool)))
    return np.repeat(np.arange(len(strata)), copies[groups])
