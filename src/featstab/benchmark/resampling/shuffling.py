"""Shuffled outcomes that respect groups and blocks, and suit splits that are already made."""

from dataclasses import dataclass, replace

import numpy as np

from featstab.benchmark.resampling.design import Design
from featstab.benchmark.resampling.drawing import make_design
from featstab.selectors.folds import classes_held
from featstab.stats.exchanges import exchanges, permuted_within
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

#: A shuffling that leaves a training set without a class is drawn again, this often.
REDRAWS = 20
#: The repair of one draw gives up after this many swaps more than it should need.
SPARE_SWAPS = 300


@dataclass(frozen=True, eq=False)
class Shuffling:
    """For each sample, the sample whose outcome it takes; and the design to run that on.

    With `of_residuals`, outcomes and covariates stay where they are. Each sample takes from its source what
    the covariates leave unexplained of the expression.
    """

    source: np.ndarray
    design: Design
    of_residuals: bool = False


def make_shuffling(
    outcome: Outcome,
    groups: np.ndarray,
    design: Design,
    number: int,
    seed: int,
    blocks: np.ndarray | None = None,
    parts: np.ndarray | None = None,
    of_residuals: bool = False,
) -> Shuffling:
    """Draw the shuffling of that number. `parts` is what the design was made with.

    It runs on `design`, unless no shuffling that suits those splits is found. Then it has a design of its
    own, whose last notice says so.
    """
    rng = np.random.default_rng([seed, 1, number])
    blocks = np.zeros(len(outcome), dtype=np.int64) if blocks is None else blocks
    if of_residuals or not outcome.classes:
        return Shuffling(next(exchanges(outcome, groups, blocks, rng)), design, of_residuals)
    y, group = outcome.values, np.unique(groups, return_inverse=True)[1]
    holds = classes_held(y, group)
    trains = np.zeros((len(design.splits), len(holds)), dtype=np.int64)
    for row, split in zip(trains, design.splits, strict=True):
        row[group[split.train]] = 1
    need = np.ones((len(trains), holds.shape[1]), dtype=np.int64)
    if design.resampling.scheme == "kfold":
        # One round is stratified for the shuffled labels too. Asking that of many would single out
        # the true labels.
        folds = design.units.max() + 1
        need[:folds] = (trains[:folds] @ holds).min(axis=0)
    shuffled, suits = _shuffle_classes(y, group, blocks, trains, need, rng)
    source = np.unique(y, return_index=True)[1][shuffled]
    if suits:
        return Shuffling(source, design)
    try:
        other = make_design(outcome.take(source), groups, design.resampling, seed, parts)
    except InputError:
        raise InputError(
            "the classes are too small to be shuffled; set the option permutations to 0"
        ) from None
    notice = "The classes are so small that shuffled labels needed their own splits; excess is approximate."
    return Shuffling(source, replace(other, notices=(*other.notices, notice)))


def _shuffle_classes(
    y: np.ndarray,
    group: np.ndarray,
    blocks: np.ndarray,
    trains: np.ndarray,
    need: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, bool]:
    """Shuffle the labels, and tell whether every training set then holds every class.

    Groups of one class exchange labels as wholes, within their block; a mixed group shuffles its own.
    `trains` (splits x groups) marks the training sets, and the aim is `need` (splits x classes) groups
    of each class in each.
    """
    holds = classes_held(y, group)
    pure = holds.sum(axis=1) == 1
    block = np.empty(len(holds), dtype=np.int64)
    block[group] = blocks
    mixed_counts = trains[:, ~pure] @ holds[~pure]
    for _ in range(REDRAWS):
        label = holds.argmax(axis=1)
        drawn = permuted_within(block[pure], label[pure], rng)
        label[pure], counts = _repair(drawn, block[pure], trains[:, pure], mixed_counts, need, rng)
        shuffled = np.where(pure[group], label[group], permuted_within(group, y, rng))
        if counts.all() and not _same_partition(y, shuffled):
            return shuffled, True
    return shuffled, bool(counts.all())


def _same_partition(y: np.ndarray, other: np.ndarray) -> bool:
    return classes_held(y, other).sum() == y.max() + 1


def _repair(
    label: np.ndarray,
    block: np.ndarray,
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
        takers = rng.permutation(np.flatnonzero((label != wanted) & (block == block[giver])))
        if not len(takers):
            continue
        gain = trains[:, takers] - trains[:, [giver]]
        own, theirs = lack[:, [wanted]], lack[:, label[takers]]
        change = (own - gain).clip(0) - own.clip(0) + (theirs + gain).clip(0) - theirs.clip(0)
        # Where no swap helps, a random one leads out of the dead end.
        best = change.sum(axis=0).clip(max=0).argmin()
        counts[:, wanted] += gain[:, best]
        counts[:, label[takers[best]]] -= gain[:, best]
        label[giver], label[takers[best]] = label[takers[best]], wanted
    return label, counts
