"""What the lists from disjoint halves show, before any forecast is made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

#: The lists from the two sets of a pair, and from the first set with a decoy in it.
Trio = tuple[np.ndarray, np.ndarray, np.ndarray]


def overlap(a: np.ndarray, b: np.ndarray, n_features: int) -> float:
    """Compute Kuncheva's index of two lists of feature indices, at their mean size; 0 if both are empty."""
    size = (len(a) + len(b)) / 2
    chance = len(a) * len(b) / n_features
    in_a = np.zeros(n_features, dtype=bool)
    in_a[a] = True
    shared = int(np.count_nonzero(in_a[b]))
    return (shared - chance) / (size - chance) if size > chance else 0.0


def by_pair(trios: Sequence[Trio], n_features: int) -> np.ndarray:
    """Give the overlaps of the second set's list with the first's and with the decoy's, as 2 x pairs."""
    return np.array([[overlap(trio[i], trio[1], n_features) for trio in trios] for i in (0, 2)])


@dataclass(frozen=True)
class Agreement:
    """Mean overlaps for one selector at one size.

    `halves` is between the two halves of a pair, and `whole` between a half and all samples. `decoy_halves`
    and `decoy_whole` are the same with a decoy in the half. `support` is that of `Signal`.
    """

    size: int
    n_features: int
    pairs: int
    halves: float
    whole: float
    decoy_halves: float
    decoy_whole: float
    support: float

    @classmethod
    def of(cls, listed: np.ndarray, trios: Sequence[Trio], n_features: int, support: float) -> Self:
        """Measure the agreement of the whole-data list, `listed`, and the lists from its halves."""
        halves, decoy_halves = by_pair(trios, n_features).mean(axis=1)
        first, second, decoy = np.mean(
            [[overlap(listed, x, n_features) for x in trio] for trio in trios], axis=0
        )
        whole = (first + second) / 2
        # As a share of the first halves' own, it is exactly `whole` for a selector that ignores the outcome.
        decoy_whole = whole * np.clip(decoy / first, 0, 1) if first > 0 else whole
        return cls(len(listed), n_features, len(trios), halves, whole, decoy_halves, decoy_whole, support)

    @property
    def led(self) -> float:
        """The share of the whole-data list's hold on the halves that is lost under another outcome."""
        return (self.whole - self.decoy_whole) / np.maximum(self.whole, 1 / self.size)
