"""Designs: which samples each fit trains on, and which fits are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from featstab.benchmark.planning.shuffling import shuffle
from featstab.errors import InputError
from featstab.selectors.folds import classes_held, deal_folds

Scheme = Literal["kfold", "bootstrap", "subsample", "halves", "fixed_overlap", "cross_cohort"]

# Each scheme's parameters, with their defaults.
PARAMETERS: dict[str, dict[str, float]] = {
    "kfold": {"folds": 10, "repeats": 1},
    "bootstrap": {"repeats": 20},
    "subsample": {"repeats": 20, "fraction": 0.8},
    "halves": {"repeats": 10},
    "fixed_overlap": {"repeats": 10, "fraction": 0.5, "overlap": 0.5},
    "cross_cohort": {},
}
# The control needs other places for the smallest class from which it still reaches every training set.
MIN_PLACEMENTS = 10
ATTEMPTS = 100


class Resampling(BaseModel):
    """A suite's `[resampling]` table. A parameter that is left out takes its scheme's default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scheme: Scheme = "kfold"
    folds: int | None = Field(default=None, ge=2, description="Number of folds")
    repeats: int | None = Field(
        default=None, ge=1, description="Rounds of k-fold, resamples, or pairs of sets"
    )
    fraction: float | None = Field(
        default=None, gt=0, lt=1, description="Share of the samples in a training set"
    )
    overlap: float | None = Field(
        default=None, ge=0, le=1, description="Share of a training set in its partner"
    )

    @property
    def parameters(self) -> dict[str, Any]:
        """The scheme's parameters, with the defaults filled in."""
        return PARAMETERS[self.scheme] | self.model_dump(exclude={"scheme"}, exclude_none=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given, known = self.parameters, PARAMETERS[self.scheme]
        if extra := [name for name in given if name not in known]:
            raise InputError(f"{self.scheme} has no {extra[0]}; it takes {', '.join(known) or 'nothing'}")
        if self.scheme in ("bootstrap", "subsample") and given["repeats"] < 2:
            raise InputError(f"{self.scheme} needs 2 or more repeats to have lists to compare")
        if self.scheme == "fixed_overlap" and given["fraction"] * (2 - given["overlap"]) > 1 + 1e-9:
            raise InputError(
                f"two training sets with overlap {given['overlap']:g} do not fit into the samples; "
                f"lower fraction to {int(100 / (2 - given['overlap'])) / 100:g} or less"
            )
        return self


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices: `train` may repeat rows and `test` may be empty.

    Splits with one `unit` make one observation: the two sets of a pair, or one fold number in all the
    repeats of k-fold. Pass their means through `Design.restore_spread`, since a plain mean would let repeats
    narrow an interval.
    """

    name: str
    train: np.ndarray
    test: np.ndarray
    unit: int


@dataclass(frozen=True, eq=False)
class Design:
    """The splits, and the `pairs` of them whose lists are compared."""

    splits: tuple[Split, ...]
    pairs: tuple[tuple[int, int], ...]
    description: str
    notices: tuple[str, ...]
    shared_samples: float
    resampling: Resampling

    @property
    def units(self) -> np.ndarray:
        """The unit of each split."""
        return np.array([split.unit for split in self.splits])

    def restore_spread(self, means: np.ndarray) -> np.ndarray:
        """Give means over the repeats of k-fold the spread of a single round.

        Averaging r rounds divides the variance between folds by r, although no sample was added.
        """
        rounds = np.count_nonzero(self.units == 0) if self.resampling.scheme == "kfold" else 1
        if rounds == 1 or np.isnan(means).all():
            return means
        centre = np.nanmean(means)
        return centre + np.sqrt(rounds) * (means - centre)


def make_design(
    y: np.ndarray,
    groups: np.ndarray,
    resampling: Resampling,
    seed: int,
    cohorts: np.ndarray | None = None,
    classes: Sequence[str] | None = None,
) -> Design:
    """Stratified splits that keep groups whole, with every class in every training set.

    `y` and `groups` are integer codes, `cohorts` is 0 or 1 per sample, and `classes` names the codes
    of `y` in messages.
    """
    group = np.unique(groups, return_inverse=True)[1]
    names = [f'"{name}"' for name in classes] if classes is not None else list(map(str, range(y.max() + 1)))
    if resampling.scheme == "cross_cohort":
        return _cross_cohort(y, group, resampling, cohorts, names)

    holds = classes_held(y, group)
    rarest, smallest = names[holds.sum(axis=0).argmin()], int(holds.sum(axis=0).min())
    if smallest < 2:
        raise InputError(
            f"class {rarest} has fewer than two independent samples (a group counts as one), so it "
            "cannot be in every training set; leave it out with the classes option, or check the groups"
        )
    scheme, parameters, notices = resampling.scheme, resampling.parameters, []
    if parameters.get("folds", 0) > len(holds):
        notices.append(
            f"Folds were capped from {parameters['folds']} to {len(holds)}, "
            "the number of independent samples."
        )
        parameters["folds"] = len(holds)

    draws = [
        _draw(scheme, parameters, y, group, holds, np.random.default_rng([seed, 0, number]))
        for number in range(parameters["repeats"])
    ]
    kept = len(draws)
    # A mixed group keeps its classes under shuffling, so only a class without one needs other places.
    pure = holds.sum(axis=1) == 1
    if len(movable := np.flatnonzero(~holds[~pure].any(axis=0))):
        tightest = movable[holds[:, movable].sum(axis=0).argmin()]
        rarest, smallest = names[tightest], int(holds[:, tightest].sum())
        kept = _draws_with_control([counts[:, pure] for counts in draws], smallest)
    if kept < len(draws):
        notices.append(
            f"Repeats were capped from {len(draws)} to {kept}: with more, shuffled labels could not put "
            f"class {rarest} ({smallest} independent samples) into every training set."
        )
        parameters["repeats"] = kept
    splits, pairs = _arrange(scheme, draws[:kept], group)
    return Design(
        splits, pairs, _describe(scheme, parameters), tuple(notices), _shared(splits, pairs), resampling
    )


def shuffle_labels(
    y: np.ndarray,
    groups: np.ndarray,
    design: Design,
    index: int,
    seed: int,
    cohorts: np.ndarray | None = None,
) -> tuple[np.ndarray, Design]:
    """Shuffling number `index` of the labels, and the design to run it on.

    That is `design` itself, unless no shuffling that suits its splits is found. Then it is a new one,
    whose last notice says so.
    """
    group = np.unique(groups, return_inverse=True)[1]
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
    rng = np.random.default_rng([seed, 1, index])
    shuffled, suits = shuffle(y, group, np.zeros_like(y) if cohorts is None else cohorts, trains, need, rng)
    if suits:
        return shuffled, design
    other = make_design(shuffled, groups, design.resampling, seed, cohorts)
    notice = "The classes are so small that shuffled labels needed their own splits; excess is approximate."
    return shuffled, replace(other, notices=(*other.notices, notice))


def _draw(
    scheme: str,
    parameters: dict[str, Any],
    y: np.ndarray,
    group: np.ndarray,
    holds: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """One repeat: how often each of its training sets (rows) takes each group (columns)."""
    for attempt in range(ATTEMPTS):
        # Groups with rare mixtures of classes can make every stratified draw fail in the same way.
        stratified = attempt < ATTEMPTS // 2
        if scheme in ("kfold", "halves"):
            folds = parameters.get("folds", 2)
            fold = np.empty(len(holds), dtype=np.int64)
            fold[group] = deal_folds(y * stratified, group, folds, rng)
            counts = (fold != np.arange(folds)[:, None]).astype(np.int64)
        else:
            strata = np.unique(holds * stratified, axis=0, return_inverse=True)[1].ravel()
            counts = np.zeros((2 if scheme == "fixed_overlap" else 1, len(holds)), dtype=np.int64)
            for stratum in range(strata.max() + 1):
                members = rng.permutation(np.flatnonzero(strata == stratum))
                counts[:, members] = _take(scheme, parameters, len(members), rng)
        if (counts @ holds).all():
            return counts
    raise InputError(
        f"{scheme} finds no splits that keep the groups whole and put every class into every training "
        "set; use kfold with more folds, or leave the smallest classes out with the classes option"
    )


def _take(scheme: str, parameters: dict[str, Any], n: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of a stratum's n groups, in random order, is taken."""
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
    """How many of the draws leave a class of `smallest` groups enough places to be shuffled to."""
    n = draws[0].shape[1]
    ways = comb(n, smallest)
    missed = [sum(comb(n - np.count_nonzero(row), smallest) for row in counts) / ways for counts in draws]
    enough = np.cumprod(np.maximum(0, 1 - np.array(missed))) >= MIN_PLACEMENTS / ways
    return max(int(enough.sum()), 2 if len(draws[0]) == 1 else 1)


def _arrange(
    scheme: str, draws: list[np.ndarray], group: np.ndarray
) -> tuple[tuple[Split, ...], tuple[tuple[int, int], ...]]:
    splits: list[Split] = []
    pairs: list[tuple[int, int]] = []
    for repeat, counts in enumerate(draws):
        pairs += combinations(range(len(splits), len(splits) + len(counts)), 2)
        for part, row in enumerate(counts[:, group]):
            if scheme == "kfold":
                name, unit = f"repeat{repeat + 1}_" * (len(draws) > 1) + f"fold{part + 1}", part
            elif len(counts) == 2:
                name, unit = f"{'half' if scheme == 'halves' else 'pair'}{repeat + 1}{'ab'[part]}", repeat
            else:
                name, unit = f"{scheme}{repeat + 1}", repeat
            splits.append(Split(name, np.repeat(np.arange(len(row)), row), np.flatnonzero(row == 0), unit))
    return tuple(splits), tuple(pairs or combinations(range(len(splits)), 2))


def _shared(splits: Sequence[Split], pairs: Sequence[tuple[int, int]]) -> float:
    trains = np.zeros((len(splits), max(split.train.max() for split in splits) + 1))
    for row, split in zip(trains, splits, strict=True):
        row[split.train] = 1
    common = trains @ trains.T
    a, b = np.array(pairs).T
    return float(np.mean(2 * common[a, b] / (common[a, a] + common[b, b])))


def _describe(scheme: str, parameters: dict[str, Any]) -> str:
    many = parameters["repeats"] > 1
    return {
        "kfold": "stratified {folds}-fold" + ", {repeats} repeats" * many,
        "bootstrap": "{repeats} stratified bootstraps",
        "subsample": "{repeats} stratified subsamples of {fraction:.0%}",
        "halves": "{repeats} division{s} into disjoint stratified halves",
        "fixed_overlap": "{repeats} pair{s} of stratified subsamples of {fraction:.0%}, "
        "sharing {overlap:.0%}",
    }[scheme].format(**parameters, s="s" * many)


def _cross_cohort(
    y: np.ndarray, group: np.ndarray, resampling: Resampling, cohorts: np.ndarray | None, names: list[str]
) -> Design:
    if cohorts is None or set(cohorts) != {0, 1}:
        raise InputError("cross_cohort needs two datasets; give two, or choose another scheme")
    first, second = np.flatnonzero(cohorts == 0), np.flatnonzero(cohorts == 1)
    if np.isin(group[first], group[second]).any():
        raise InputError("the two cohorts share samples or groups; remove those from one of them")
    for number, rows in enumerate((first, second), 1):
        if len(absent := np.setdiff1d(y, y[rows])):
            raise InputError(
                f"cohort {number} has no sample of class {names[absent[0]]}; "
                "leave the class out with the classes option"
            )
    splits = (Split("cohort1", first, second, 0), Split("cohort2", second, first, 0))
    return Design(splits, ((0, 1),), "two cohorts, each tested on the other", (), 0.0, resampling)
