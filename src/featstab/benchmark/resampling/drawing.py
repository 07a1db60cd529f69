"""Drawing a design's splits."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from featstab.benchmark.options import MOST_SPLITS, Resampling
from featstab.benchmark.resampling.design import Design, Split
from featstab.selectors.folds import classes_held, deal_folds
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.wording import count

#: The control needs other places for the smallest class from which it still reaches every training set.
MIN_PLACEMENTS = 10
#: A repeat in which a training set lacks a class is drawn again, this often.
ATTEMPTS = 100


def make_design(
    outcome: Outcome,
    groups: np.ndarray,
    resampling: Resampling,
    seed: int,
    parts: np.ndarray | None = None,
) -> Design:
    """Draw stratified splits that keep groups whole, with every class in every training set.

    `parts` names each sample's cohort or level, for the schemes that follow those; "" is none.
    """
    group = np.unique(groups, return_inverse=True)[1]
    y, names = outcome.required, [f'class "{name}"' for name in outcome.classes] or ["the dataset"]
    if resampling.scheme in ("leave_out", "cross_cohort", "pooled"):
        assert parts is not None
        follow = _leave_out if resampling.scheme == "leave_out" else _cohorts
        return follow(y, group, resampling, parts, names)
    strata = group_strata(outcome, group)
    holds = classes_held(y, group)
    rarest, smallest = names[holds.sum(axis=0).argmin()], int(holds.sum(axis=0).min())
    if smallest < 2:
        raise InputError(
            f"{rarest} has fewer than two independent samples (a group counts as one), so it "
            "cannot be in every training set; leave it out with the option classes, or check the groups"
        )
    scheme, parameters, notices = resampling.scheme, resampling.parameters, []
    if parameters.get("folds", 0) > len(holds):
        notices.append(
            f"Folds were capped from {parameters['folds']} to {len(holds)}, "
            "the number of independent samples."
        )
        parameters["folds"] = len(holds)

    draws = [
        draw(scheme, parameters, strata, group, holds, np.random.default_rng([seed, 0, number]))
        for number in range(parameters["repeats"])
    ]
    kept = len(draws)
    # A mixed group keeps its classes under shuffling, so only a class without one needs other places.
    pure = holds.sum(axis=1) == 1
    if outcome.classes and len(movable := np.flatnonzero(~holds[~pure].any(axis=0))):
        tightest = movable[holds[:, movable].sum(axis=0).argmin()]
        rarest, smallest = names[tightest], int(holds[:, tightest].sum())
        kept = _draws_with_control([counts[:, pure] for counts in draws], smallest)
    if kept < len(draws):
        notices.append(
            f"Repeats were capped from {len(draws)} to {kept}: with more, shuffled labels could not put "
            f"{rarest} ({smallest} independent samples) into every training set."
        )
        parameters["repeats"] = kept
    splits, pairs = _arrange(scheme, draws[:kept], group)
    return Design(
        splits, pairs, _describe(scheme, parameters), tuple(notices), _shared(splits, pairs), resampling
    )


def group_strata(outcome: Outcome, group: np.ndarray) -> np.ndarray:
    """Give each sample's stratum. Only classes may differ within a group; other strata are averaged."""
    if outcome.classes:
        return outcome.strata
    means = np.bincount(group, outcome.strata) / np.bincount(group)
    return np.unique(np.rint(means), return_inverse=True)[1][group]


def draw(
    scheme: str,
    parameters: dict[str, Any],
    strata: np.ndarray,
    group: np.ndarray,
    holds: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw one repeat: how often each of its training sets (rows) takes each group (columns).

    Each training set gets a group of every column of `holds`.
    """
    for attempt in range(ATTEMPTS):
        # Groups with rare mixtures of classes can make every stratified draw fail in the same way.
        used = strata if attempt < ATTEMPTS // 2 else np.zeros_like(strata)
        if scheme in ("kfold", "halves"):
            folds = parameters.get("folds", 2)
            fold = np.empty(len(holds), dtype=np.int64)
            fold[group] = deal_folds(used, group, folds, rng)
            counts = (fold != np.arange(folds)[:, None]).astype(np.int64)
        else:
            kinds = np.unique(classes_held(used, group), axis=0, return_inverse=True)[1].ravel()
            counts = np.zeros((2 if scheme == "fixed_overlap" else 1, len(holds)), dtype=np.int64)
            for kind in range(kinds.max() + 1):
                members = rng.permutation(np.flatnonzero(kinds == kind))
                counts[:, members] = _take(scheme, parameters, len(members), rng)
        if (counts @ holds).all():
            return counts
    raise InputError(
        f"{scheme} finds no splits that keep the groups whole and put every class into every training "
        "set; use kfold with more folds, or leave the smallest classes out with the option classes"
    )


def _take(scheme: str, parameters: dict[str, Any], n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw how often each of a stratum's n groups, which are in random order, is taken."""
    if scheme == "bootstrap":
        return np.bincount(rng.integers(n, size=n), minlength=n)
    position = np.arange(n)
    # Rounding at random gives a tiny class its share on average. Any other share would set the true
    # labels apart from shuffled ones, and bias excess.
    size = max(1, int(parameters["fraction"] * n + rng.random()))
    if scheme == "subsample":
        return position < size
    shared = int(parameters["overlap"] * size + rng.random())
    size = min(size, (n + shared) // 2)
    return np.stack([position < size, (size - shared <= position) & (position < 2 * size - shared)])


def _draws_with_control(draws: list[np.ndarray], smallest: int) -> int:
    """Count the draws that leave a class of `smallest` groups enough places to be shuffled to."""
    n = draws[0].shape[1]
    ways = comb(n, smallest)
    missed = [sum(comb(n - np.count_nonzero(row), smallest) for row in counts) / ways for counts in draws]
    enough = np.cumprod(np.maximum(0, 1 - np.array(missed))) >= MIN_PLACEMENTS / ways
    return max(int(enough.sum()), 2 if len(draws[0]) == 1 else 1)


def _arrange(
    scheme: str, draws: list[np.ndarray], group: np.ndarray
) -> tuple[tuple[Split, ...], tuple[tuple[int, int], ...]]:
    """Turn the draws into named splits, and the pairs of them whose lists are compared."""
    splits: list[Split] = []
    pairs: list[tuple[int, int]] = []
    for repeat, counts in enumerate(draws):
        pairs += combinations(range(len(splits), len(splits) + len(counts)), 2)
        for part, row in enumerate(counts[:, group]):
            if scheme == "kfold":
                prefix = f"repeat{repeat + 1}_" if len(draws) > 1 else ""
                name, unit = f"{prefix}fold{part + 1}", part
            elif len(counts) == 2:
                name, unit = f"{'half' if scheme == 'halves' else 'pair'}{repeat + 1}{'ab'[part]}", repeat
            else:
                name, unit = f"{scheme}{repeat + 1}", repeat
            splits.append(Split(name, np.repeat(np.arange(len(row)), row), np.flatnonzero(row == 0), unit))
    return tuple(splits), tuple(pairs or combinations(range(len(splits)), 2))


def common_samples(splits: Sequence[Split]) -> np.ndarray:
    """Count the different samples that each two training sets share, as splits x splits."""
    trains = np.zeros((len(splits), max(split.train.max() for split in splits) + 1))
    for row, split in zip(trains, splits, strict=True):
        row[split.train] = 1
    return trains @ trains.T


def _shared(splits: Sequence[Split], pairs: Sequence[tuple[int, int]]) -> float:
    """Give the mean share of their samples that the compared training sets have in common."""
    common = common_samples(splits)
    a, b = np.array(pairs).T
    return float(np.mean(2 * common[a, b] / (common[a, a] + common[b, b])))


def _describe(scheme: str, parameters: dict[str, Any]) -> str:
    many = parameters["repeats"] > 1
    return {
        "kfold": "stratified {folds}-fold, {repeats} repeats" if many else "stratified {folds}-fold",
        "bootstrap": "{repeats} stratified bootstraps",
        "subsample": "{repeats} stratified subsamples of {fraction:.0%}",
        "halves": "{repeats} division{s} into disjoint stratified halves",
        "fixed_overlap": "{repeats} pair{s} of stratified subsamples of {fraction:.0%}, "
        "sharing {overlap:.0%}",
    }[scheme].format(**parameters, s="s" if many else "")


def _leave_out(
    y: np.ndarray, group: np.ndarray, resampling: Resampling, levels: np.ndarray, names: list[str]
) -> Design:
    column, splits, notices = resampling.column, list[Split](), []
    if not 2 <= len(found := sorted(set(levels) - {""})) <= MOST_SPLITS:
        raise InputError(f'leave_out needs 2 to {MOST_SPLITS:,} levels, and "{column}" has {len(found):,}')
    for level in found:
        test = np.flatnonzero(levels == level)
        train = np.flatnonzero(~np.isin(group, group[test]))
        if len(absent := np.setdiff1d(y, y[train])):
            raise InputError(
                f'without "{column}" {level}, {names[absent[0]]} has no sample to train on; '
                "leave those samples out with the option where, or use another scheme"
            )
        splits.append(Split(f"without {level}", train, test, len(splits)))
    if any(len(split.train) + len(split.test) < len(y) for split in splits):
        notices.append(f'A subject with samples at several "{column}" is in none of their training sets.')
    if unknown := np.count_nonzero(levels == ""):
        notices.append(f'{count(unknown, "sample")} without a "{column}" are never held out.')
    pairs = tuple(combinations(range(len(splits)), 2))
    description = f'each of the {len(splits)} levels of "{column}" left out in turn'
    return Design(tuple(splits), pairs, description, tuple(notices), _shared(splits, pairs), resampling)


def _cohorts(
    y: np.ndarray, group: np.ndarray, resampling: Resampling, cohorts: np.ndarray, names: list[str]
) -> Design:
    """Hold out each cohort in turn. Each must have every class, and subjects of its own."""
    sides = {
        name: (np.flatnonzero(cohorts != name), np.flatnonzero(cohorts == name))
        for name in dict.fromkeys(cohorts)
    }
    for name, (others, own) in sides.items():
        if np.isin(group[own], group[others]).any():
            raise InputError("the cohorts share samples or groups; remove those from one of them")
        if len(absent := np.setdiff1d(y, y[own])):
            raise InputError(
                f"{name} has no sample of {names[absent[0]]}; leave the class out with the option classes"
            )
    if resampling.scheme == "cross_cohort":
        splits = [Split(f"cohort{n}", own, others, 0) for n, (others, own) in enumerate(sides.values(), 1)]
        description = "two cohorts, each tested on the other"
    else:
        # Two cohorts are too few to tell how cohorts vary, so they make one observation.
        units = range(len(sides)) if len(sides) > 2 else (0, 0)
        splits = [
            Split(f"without {name}", *sides[name], unit) for name, unit in zip(sides, units, strict=True)
        ]
        description = f"{len(sides)} pooled cohorts, each left out in turn"
    pairs = tuple(combinations(range(len(splits)), 2))
    return Design(tuple(splits), pairs, description, (), _shared(splits, pairs), resampling)
