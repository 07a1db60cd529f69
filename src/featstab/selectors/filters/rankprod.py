"""The rank product over pairs of samples (Breitling et al. 2004)."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice
from math import lcm

import numpy as np

from featstab.selectors.base import Selector, parameters, require_count
from featstab.support.errors import InputError
from featstab.support.kernels import kernel
from featstab.support.keys import digest

# numpy sorts plain integers several times faster than it argsorts. So each difference becomes an integer key
# whose last bits are the feature's number. A key has room for three numbers of this many bits.
BITS = 21
MASK = 2**BITS - 1
#: So many ranks can be multiplied without overflow.
FACTORS = 1023 // BITS
KNOWN_BYTES = 100 * 2**20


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
def _write_places(keys: np.ndarray, firsts: np.ndarray, places: np.ndarray) -> None:
    """For each feature in the sorted `keys`, the sum of the first and the last position of its tie."""
    # Ties come unpredictably, so their ends are tracked by arithmetic and not by branches.
    p, first = len(keys), 0
    firsts[0] = 0
    for i in range(1, p):
        first += (i - first) & (MASK - (keys[i] ^ keys[i - 1])) >> 63
        firsts[i] = first
    last = p - 1
    for i in range(p - 1, -1, -1):
        places[keys[i] & MASK] = firsts[i] + last
        last += (i - 1 - last) & (i - 1 - firsts[i]) >> 63


@kernel()
def _multiply(places: np.ndarray, ascending: np.ndarray, descending: np.ndarray) -> None:
    """Multiply by each feature's mid-rank, counted from either end."""
    for j in range(len(places)):
        rank = 1 + np.int32(places[j]) / 2
        ascending[j] *= rank
        descending[j] *= len(places) + 1 - rank


@dataclass
class KnownPairs:
    """The ranks of pairs of samples, by the samples' content, and the CPU seconds that each pair took.

    The training sets of a run consist of the same samples, so most pairs need ranking only once.
    """

    places: dict[tuple[str, str], tuple[np.ndarray, float]] = field(default_factory=dict)
    size: int = 0
    saved_seconds: float = 0.0

    def make_room(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Start again, if it is full and holds none of these."""
        if self.size >= KNOWN_BYTES and self.places.keys().isdisjoint(pairs):
            self.places, self.size = {}, 0


def log_rank_sums(X: np.ndarray, pairs: np.ndarray, known: KnownPairs | None = None) -> np.ndarray:
    """Summed log mid-ranks of X[a] - X[b] over the rows (a, b) of `pairs`: up (higher in b), then down."""
    p = X.shape[1]
    if p > MASK:
        raise InputError(f"the rank product takes up to {MASK:,} features, not {p:,}; filter them first")
    ordinals, keys, firsts = np.empty((3, p), dtype=np.int64)

    def ranked(a: int, b: int) -> np.ndarray:
        _coarse_keys(X[a], X[b], ordinals, keys)
        keys.sort()
        if not _exact_keys(ordinals, keys):
            keys.sort()
        _write_places(keys, firsts, places := np.empty(p, np.min_scalar_type(2 * p)))
        return places

    found: Iterator[tuple[np.ndarray, bool]] = ((ranked(a, b), False) for a, b in pairs.tolist())
    if known is not None:
        found = _recalled([digest(row) for row in X], pairs.tolist(), ranked, known)
    sums = np.zeros((2, p))
    for _ in range(0, len(pairs), FACTORS):
        products = up, down = np.ones((2, p))
        for places, mirrored in islice(found, FACTORS):
            _multiply(places, *((down, up) if mirrored else (up, down)))
        sums += np.log(products)
    return sums


def _recalled(
    names: list[str], pairs: list[list[int]], ranked: Callable[[int, int], np.ndarray], known: KnownPairs
) -> Iterator[tuple[np.ndarray, bool]]:
    """Each pair's places, and whether they are those of its two samples the other way round."""
    keys = [(min(names[a], names[b]), max(names[a], names[b])) for a, b in pairs]
    known.make_room(keys)
    for (a, b), key in zip(pairs, keys, strict=True):
        mirrored = names[a] > names[b]
        if key in known.places:
            places, seconds = known.places[key]
            known.saved_seconds += seconds
        else:
            start, places = time.process_time(), ranked(b, a) if mirrored else ranked(a, b)
            if known.size < KNOWN_BYTES:
                known.places[key] = places, time.process_time() - start
                known.size += places.nbytes
        yield places, mirrored


def choose_pairs(a: np.ndarray, b: np.ndarray, count: int) -> np.ndarray:
    """`count` different rows (one of a, one of b) that use the members of each equally often."""
    turn = np.arange(count)
    # Two wheels turn together, and one slips a notch whenever their pairs would begin to repeat.
    return np.column_stack([a[turn % len(a)], b[(turn + turn // lcm(len(a), len(b))) % len(b)]])


def all_pairs(X: np.ndarray, members: list[np.ndarray], known: KnownPairs | None = None) -> np.ndarray:
    """Log rank products of each mask of samples against the rest: classes x (up, down) x features."""
    sums = np.zeros((len(members), 2, X.shape[1]))
    for c, d in combinations(range(len(members)), 2):
        a, b = np.flatnonzero(members[c]), np.flatnonzero(members[d])
        higher_in_d = log_rank_sums(X, choose_pairs(a, b, len(a) * len(b)), known)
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

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + KNOWN_BYTES

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether these integer labels give more than `max_pairs` pairs, so that the seed matters."""
        counts = np.bincount(y)
        return bool((counts * (len(y) - counts)).max() > self.max_pairs)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.is_stochastic(y):
            return self._sampled(X, [y == 1])[0]
        return self._exact(X, [y == 0, y == 1])[1]

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        if self.is_stochastic(np.argmax(members, axis=0)):
            return self._sampled(X, members)
        return self._exact(X, members)

    def _exact(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        known = None if self.memo is None else self.memo.setdefault("rankprod", KnownPairs())
        scores = list(-all_pairs(X, members, known).min(axis=1))
        if known is not None:
            self.reused_seconds_, known.saved_seconds = known.saved_seconds, 0.0
        return scores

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
