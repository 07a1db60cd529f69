"""Pairs of disjoint sets of samples, which stand for two independent studies."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.decoy import Decoy
from featstab.benchmark.resampling.design import Split
from featstab.benchmark.resampling.drawing import group_strata
from featstab.selectors.folds import classes_held, deal_folds
from featstab.stats.exchanges import exchanges
from featstab.support.keys import derive_seed

#: Each set needs this many independent samples, and this many of every class or with an event.
FEWEST, FEWEST_OF_A_CLASS = 4, 2
#: With `curve`, the samples are also divided into this many parts, of which two are compared.
CURVE_PARTS = (4, 8)
#: A division in which a set lacks a class is drawn again, this often.
ATTEMPTS = 50


@dataclass(frozen=True, eq=False)
class Pair:
    """Two of `parts` disjoint sets of the samples, with a decoy for the first. `number` counts from 0."""

    parts: int
    number: int
    first: Split
    second: Split
    decoy: Decoy


@dataclass(frozen=True, eq=False)
class Halves:
    """A dataset's pairs, which all selectors share. Groups stay whole, and every batch is divided evenly."""

    data: DatasetPlan
    curve: bool
    _drawn: dict[tuple[int, int], Pair | None] = field(default_factory=dict)

    def pairs(self, count: int) -> list[Pair]:
        """Draw the first `count` pairs of each size that the samples allow."""
        places = [(parts, n) for parts in (2, *(CURVE_PARTS if self.curve else ())) for n in range(count)]
        self._drawn.update({place: self._draw(*place) for place in places if place not in self._drawn})
        return [pair for place in places if (pair := self._drawn[place])]

    @cached_property
    def obstacle(self) -> str:
        """Why the samples cannot be halved, or "" if they can."""
        if any(pair.parts == 2 for pair in self.pairs(1)):
            return ""
        counts, outcome = self._holds.sum(axis=0), self.data.outcome
        if len(self._holds) < 2 * FEWEST:
            needed = f"{2 * FEWEST} independent samples, and it has {len(self._holds)}"
        elif counts.min() >= 2 * FEWEST_OF_A_CLASS:
            return "the groups cannot be divided into two halves that both hold every class"
        elif outcome.classes:
            rarest = f'"{outcome.classes[counts.argmin()]}" has {counts.min()}'
            needed = f"{2 * FEWEST_OF_A_CLASS} independent samples of each class, and {rarest}"
            needed += "; leave it out with the option classes" if len(counts) > 2 else ""
        else:
            needed = f"{2 * FEWEST_OF_A_CLASS} events, and it has {counts.min()}"
        return f"the cohort is too small to halve: that takes {needed}"

    @cached_property
    def _group(self) -> np.ndarray:
        return np.unique(self.data.groups[self.data.whole.train], return_inverse=True)[1]

    @cached_property
    def _holds(self) -> np.ndarray:
        """Groups x what every set needs: each class, or an event."""
        outcome = self.data.outcome.take(self.data.whole.train)
        if outcome.kind == "survival":
            return np.sign(np.bincount(self._group, outcome.values["event"])).astype(np.int64)[:, None]
        return classes_held(outcome.required, self._group)

    def _draw(self, parts: int, number: int) -> Pair | None:
        data, rows, group, holds = self.data, self.data.whole.train, self._group, self._holds
        if len(holds) < parts * FEWEST or holds.sum(axis=0).min() < parts * FEWEST_OF_A_CLASS:
            return None
        outcome = data.outcome.take(rows)
        rng = np.random.default_rng([data.seed, 2, parts, number])
        for _ in range(ATTEMPTS):
            part = deal_folds(group_strata(outcome, group), group, parts, rng, data.batches[rows])
            sides = [np.flatnonzero(part == side) for side in rng.permutation(parts)[:2]]
            if all(holds[np.unique(group[side])].sum(axis=0).min() >= FEWEST_OF_A_CLASS for side in sides):
                break
        else:
            return None
        name = f"{'halves' if parts == 2 else f'{parts}parts'}{number + 1}"
        first, second = (
            Split(name + end, rows[s], rows[:0], number) for s, end in zip(sides, "ab", strict=True)
        )
        return Pair(parts, number, first, second, self._decoy(first, name, rng))

    @cached_property
    def cohort_decoys(self) -> dict[str, Decoy]:
        """A decoy for the training set of each cohort that is left out."""
        rng = np.random.default_rng([self.data.seed, 3])
        return {name: self._decoy(split, split.name, rng) for name, split in self.data.left_out.items()}

    def _decoy(self, split: Split, name: str, rng: np.random.Generator) -> Decoy:
        data, rows = self.data, split.train
        source = next(exchanges(data.outcome.take(rows), data.groups[rows], data.blocks[rows], rng))
        return Decoy(source, derive_seed("decoy", data.seed, name))
