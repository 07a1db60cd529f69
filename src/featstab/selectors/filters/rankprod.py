"""The rank product over pairs of samples (Breitling et al. 2004)."""

from itertools import combinations
from math import lcm

import numpy as np

from featstab.errors import InputError
from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.kernels import kernel

# numpy sorts plain integers several times faster than it argsorts. So each difference becomes an integer key
# whose last bits are the feature's number. A key has room for three numbers of this many bits.
BITS = 21
MASK = 2**BITS - 1


@kernel()
def _coarse_keys(a: np.ndarray, b: np.ndarray, ordinals: np.ndarray, keys: np.ndarray) -> None:
    """Write integers that order as a - b does, and keys that hold all but their last bits."""
    for j in range(len(a)):
        bits = np.float64(a[j] - b[j]).view(np.int64)
        ordinal = -(bits & (2**63 - 1)) if bits < 0 else bits
        ordinals[j], keys[j] = ordinal, ordinal & ~MASK | j


@kernel()
def _exact_keys(ordinals: np.ndarray, keys: np.ndarray) -> bool:
    """Turn sorted coarse keys into (dense rank, last bits, feature). True if these are sorted too."""
    rank, coarse, previous, in_order = 0, keys[0] >> BITS, 0, True
    for i in range(len(keys)):
        feature = keys[i] & MASK
        rank += keys[i] >> BITS != coarse
        coarse = keys[i] >> BITS
        key = rank << 2 * BITS | (ordinals[feature] & MASK) << BITS | feature
        in_order &= key >= previous
        keys[i] = previous = key
    return in_order


@kernel()
def _add_log_ranks(keys: np.ndarray, firsts: np.ndarray, log_ranks: np.ndarray, sums: np.ndarray) -> None:
    """Add each feature's log mid-ranks to `sums`. A tie from position i to j has `log_ranks[i + j]`."""
    # Ties come unpredictably, so their ends are tracked by arithmetic and not by branches.
    p, first = len(keys), 0
    firsts[0] = 0
    for i in range(1, p):
        first += (i - first) & (MASK - (keys[i] ^ keys[i - 1])) >> 63
        firsts[i] = first
    last = p - 1
    for i in range(p - 1, -1, -1):
        sums[keys[i] & MASK] += log_ranks[np.uint64(firsts[i] + last)]
        last += (i - 1 - last) & (i - 1 - firsts[i]) >> 63


def log_rank_sums(X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Summed log mid-ranks of X[a] - X[b] over the rows (a, b) of `pairs`: up (higher in b), then down."""
    p = X.shape[1]
    if p > MASK:
        raise InputError(f"the rank product takes up to {MASK:,} features, not {p:,}; filter them first")
    ascending = np.log(1 + np.arange(2 * p - 1) / 2)
    # Both directions travel as one complex number, which halves the scattered memory accesses.
    log_ranks, sums = ascending + 1j * ascending[::-1], np.zeros(p, dtype=np.complex128)
    ordinals, keys, firsts = np.empty((3, p), dtype=np.int64)
    for a, b in pairs.tolist():
        _coarse_keys(X[a], X[b], ordinals, keys)
        keys.sort()
        if not _exact_keys(ordinals, keys):
            keys.sort()
        _add_log_ranks(keys, firsts, log_ranks, sums)
    return np.stack([sums.real, sums.imag])


def choose_pairs(a: np.ndarray, b: np.ndarray, count: int) -> np.ndarray:
    """`count` different rows (one of a, one of b) that use the members of each equally often."""
    turn = np.arange(count)
    # Two wheels turn together, and one slips a notch whenever their pairs would begin to repeat.
    return np.column_stack([a[turn % len(a)], b[(turn + turn // lcm(len(a), len(b))) % len(b)]])


def all_pairs(X: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Log rank products of each mask of samples against the rest: classes x (up, down) x features."""
    sums = np.zeros((len(members), 2, X.shape[1]))
    for c, d in combinations(range(len(members)), 2):
        a, b = np.flatnonzero(members[c]), np.flatnonzero(members[d])
        higher_in_d = log_rank_sums(X, choose_pairs(a, b, len(a) * len(b)))
        sums[d] += higher_in_d
        sums[c] += higher_in_d[::-1]
    sizes = np.sum(members, axis=1)
    return sums / (sizes * (len(X) - sizes))[:, None, None]


@parameters
class RankProd(Selector):
    """Scores are -log of the smaller of the two rank products, up and down. Values should be logged."""

    max_pairs: int = 2000

    binary_only = True
    cost = 0.15

    def check_parameters(self) -> None:
        require_count("max_pairs", self.max_pairs)

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether these integer labels give more than `max_pairs` pairs, so that the seed matters."""
        counts = np.bincount(y)
        return bool((counts * (len(y) - counts)).max() > self.max_pairs)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.is_stochastic(y):
            return self._sampled(X, [y == 1])[0]
        return -all_pairs(X, [y == 0, y == 1])[1].min(axis=0)

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        if self.is_stochastic(np.argmax(members, axis=0)):
            return self._sampled(X, members)
        return list(-all_pairs(X, members).min(axis=1))

    def _sampled(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        self.notices_.append(f"The rank product uses a random {self.max_pairs:,} sample pairs (max_pairs).")
        scores = []
        for member in members:
            a, b = (
                self.rng_.permutation(np.flatnonzero(~member)),
                self.rng_.permutation(np.flatnonzero(member)),
            )
            pairs = choose_pairs(a, b, min(len(a) * len(b), self.max_pairs))
            scores.append(-log_rank_sums(X, pairs).min(axis=0) / len(pairs))
        return scores
