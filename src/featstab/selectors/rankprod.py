"""The rank product over pairs of samples (Breitling et al. 2004)."""

from math import lcm

import numpy as np
from numba import njit

from featstab.selectors.base import Selector, parameters, require_count


@njit(cache=True)
def _tag_differences(
    a: np.ndarray, b: np.ndarray, tag: int, differences: np.ndarray, keys: np.ndarray
) -> None:
    """Write a - b, and integers that sort as it does, with the feature's number in the bits of `tag`."""
    for j in range(len(a)):
        differences[j] = a[j] - b[j] + 0.0  # Adding zero turns -0.0 into 0.0.
    bits = differences.view(np.int64)
    for j in range(len(a)):
        keys[j] = ((-(bits[j] & (2**63 - 1)) if bits[j] < 0 else bits[j]) & ~tag) | j


@njit(cache=True)
def _settle(keys: np.ndarray, tag: int, differences: np.ndarray) -> None:
    """Order keys that differ only in their tags by their full differences (Shell's sort)."""
    gap = len(keys)
    while gap > 1:
        gap = (gap + 1) // 3
        for i in range(gap, len(keys)):
            key, at = keys[i], i
            while at >= gap and differences[keys[at - gap] & tag] > differences[key & tag]:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key


@njit(cache=True)
def _add_log_ranks(
    keys: np.ndarray, tag: int, differences: np.ndarray, log_ranks: np.ndarray, sums: np.ndarray
) -> None:
    """Add each feature's log mid-ranks to `sums`. Positions i to j share row i + j of `log_ranks`."""
    p, first, settled = len(keys), 0, 0
    while first < p:
        last = first
        if first + 1 < p and keys[first] | tag == keys[first + 1] | tag:
            if first >= settled:
                settled, equal = first + 1, True
                while settled < p and keys[settled] | tag == keys[first] | tag:
                    equal &= differences[keys[settled] & tag] == differences[keys[first] & tag]
                    settled += 1
                if equal:
                    last = settled - 1
                else:
                    _settle(keys[first:settled], tag, differences)
            while last + 1 < settled and differences[keys[last + 1] & tag] == differences[keys[first] & tag]:
                last += 1
            for i in range(first, last):
                sums[keys[i] & tag] += log_ranks[first + last]
        sums[keys[last] & tag] += log_ranks[first + last]
        first = last + 1


def log_rank_products(X: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean log mid-ranks (up, down) of X[a] - X[b] over the rows (a, b) of `pairs`; up is higher in b."""
    p = X.shape[1]
    tag = 2 ** p.bit_length() - 1
    ascending = np.log(1 + np.arange(2 * p - 1) / 2)
    # Both directions travel as one complex number, which halves the scattered memory accesses.
    log_ranks, sums = ascending + 1j * ascending[::-1], np.zeros(p, dtype=np.complex128)
    differences, keys = np.empty(p), np.empty(p, dtype=np.int64)
    for a, b in pairs.tolist():
        _tag_differences(X[a], X[b], tag, differences, keys)
        keys.sort()  # numpy sorts plain integers several times faster than it argsorts.
        _add_log_ranks(keys, tag, differences, log_ranks, sums)
    return sums.real / len(pairs), sums.imag / len(pairs)


def choose_pairs(y: np.ndarray, max_pairs: int, rng: np.random.Generator) -> np.ndarray:
    """Rows (sample of class 0, sample of class 1): all, or `max_pairs` that use each class's samples evenly."""
    a, b = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    if len(a) * len(b) > max_pairs:
        a, b = rng.permutation(a), rng.permutation(b)
    turn = np.arange(min(len(a) * len(b), max_pairs))
    # Two wheels turn together, and one slips a notch whenever their pairs would begin to repeat.
    return np.column_stack([a[turn % len(a)], b[(turn + turn // lcm(len(a), len(b))) % len(b)]])


@parameters
class RankProd(Selector):
    """Scores are -log of the smaller of the two rank products, up and down. Values should be logged."""

    max_pairs: int = 2000

    binary_only = True
    cost = 0.1

    def check_parameters(self) -> None:
        require_count("max_pairs", self.max_pairs)

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether these integer labels give more than `max_pairs` pairs, so that the seed matters."""
        counts = np.bincount(y)
        return bool((counts * (len(y) - counts)).max() > self.max_pairs)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        notice = f"The rank product uses a random {self.max_pairs:,} of the sample pairs (max_pairs)."
        if self.is_stochastic(y) and notice not in self.notices_:
            self.notices_.append(notice)
        return -np.minimum(*log_rank_products(X, choose_pairs(y, self.max_pairs, self.rng_)))
