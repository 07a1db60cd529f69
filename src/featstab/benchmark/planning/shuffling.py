"""Shuffled labels that respect groups and cohorts, and suit splits that are already made."""

import numpy as np

from featstab.selectors.folds import classes_held

REDRAWS = 20
SPARE_SWAPS = 300


def shuffle(
    y: np.ndarray,
    group: np.ndarray,
    cohorts: np.ndarray,
    trains: np.ndarray,
    need: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, bool]:
    """Shuffled labels, and whether every training set then holds every class.

    Groups of one class exchange labels as wholes, within their cohort; a mixed group shuffles its own.
    `trains` (splits x groups) marks the training sets, and the aim is `need` (splits x classes) groups
    of each class in each.
    """
    holds = classes_held(y, group)
    pure = holds.sum(axis=1) == 1
    cohort = np.empty(len(holds), dtype=np.int64)
    cohort[group] = cohorts
    mixed_counts = trains[:, ~pure] @ holds[~pure]
    for _ in range(REDRAWS):
        label = holds.argmax(axis=1)
        drawn = _within(cohort[pure], label[pure], rng)
        label[pure], counts = _repair(drawn, cohort[pure], trains[:, pure], mixed_counts, need, rng)
        shuffled = np.where(pure[group], label[group], _within(group, y, rng))
        if counts.all() and not _same_partition(y, shuffled):
            return shuffled, True
    return shuffled, bool(counts.all())


def _within(blocks: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`values`, permuted within each block."""
    permuted = np.empty_like(values)
    permuted[np.argsort(blocks, kind="stable")] = values[np.lexsort((rng.random(len(values)), blocks))]
    return permuted


def _same_partition(y: np.ndarray, other: np.ndarray) -> bool:
    return classes_held(y, other).sum() == y.max() + 1


def _repair(
    label: np.ndarray,
    cohort: np.ndarray,
    trains: np.ndarray,
    counts: np.ndarray,
    need: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Swap labels until `need` is met or the search gives up; also gives the counts that it reached."""
    counts = counts + trains @ np.eye(need.shape[1], dtype=np.int64)[label]
    for _ in range(SPARE_SWAPS + 2 * np.maximum(need - counts, 0).sum()):
        lack = need - counts
        short = np.argwhere(lack > 0)
        if not len(short):
            break
        split, wanted = short[rng.integers(len(short))]
        giver = rng.choice(np.flatnonzero((label == wanted) & (trains[split] == 0)))
        takers = rng.permutation(np.flatnonzero((label != wanted) & (cohort == cohort[giver])))
        gain = trains[:, takers] - trains[:, [giver]]
        own, theirs = lack[:, [wanted]], lack[:, label[takers]]
        change = (own - gain).clip(0) - own.clip(0) + (theirs + gain).clip(0) - theirs.clip(0)
        # Where no swap helps, a random one leads out of the dead end.
        best = change.sum(axis=0).clip(max=0).argmin()
        counts[:, wanted] += gain[:, best]
        counts[:, label[takers[best]]] -= gain[:, best]
        label[giver], label[takers[best]] = label[takers[best]], wanted
    return label, counts
