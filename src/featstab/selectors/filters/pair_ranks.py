"""Rank the genes by their difference between two samples, which is nearly all of the rank product's work."""

import time

import numpy as np

from featstab.support.errors import InputError
from featstab.support.kernels import kernel
from featstab.support.keys import digest

# numpy sorts plain integers several times faster than it argsorts. So each difference becomes an integer key
# whose last bits are the feature's number. A key has room for three numbers of this many bits.
BITS = 21
MASK = 2**BITS - 1
#: The ranks that are kept for later fits take at most this much memory: all pairs of 100 samples on a
#: whole-genome array.
KNOWN_BYTES = 256 * 2**20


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
    """Write, for each feature in the sorted `keys`, the sum of the first and last position of its tie."""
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


def sample_digests(X: np.ndarray) -> list[str]:
    """Name each sample by its values."""
    return [digest(row) for row in X]


class PairRanker:
    """Ranks the differences between samples of X (samples x genes).

    The training sets of a run consist of the same samples, so most pairs need ranking only once. `known`
    lasts from fit to fit, and maps two of the `digests` to their places and the CPU seconds they took.
    """

    def __init__(self, X: np.ndarray, known: dict | None = None, digests: list[str] | None = None) -> None:
        n_features = X.shape[1]
        if n_features > MASK:
            raise InputError(
                f"the rank product takes up to {MASK:,} features, not {n_features:,}; filter them first"
            )
        self.X, self.saved_seconds = X, 0.0
        self._scratch = np.empty((3, n_features), dtype=np.int64)
        self._dtype = np.min_scalar_type(2 * n_features)
        self._known = {} if known is None else known
        self._free_bytes = (
            0 if known is None else KNOWN_BYTES - sum(each.nbytes for each, _ in known.values())
        )
        self._names: list = digests or list(range(len(X)))

    def in_order(self, a: int, b: int) -> bool:
        """Tell whether a pair is kept as (a, b). If not, it is kept as (b, a), whose ranks are mirrored."""
        return self._names[a] <= self._names[b]

    def make_room(self, pairs: np.ndarray) -> None:
        """Forget the known pairs that are of other samples, if these pairs might not fit beside them."""
        if self._free_bytes < len(pairs) * self.X.shape[1] * self._dtype.itemsize:
            ours = set(self._names)
            for key in [key for key in self._known if ours.isdisjoint(key)]:
                self._free_bytes += self._known.pop(key)[0].nbytes

    def places(self, a: int, b: int) -> np.ndarray:
        """Give twice each gene's mid-rank, counted from 0, in X[a] - X[b]."""
        key = self._names[a], self._names[b]
        if key in self._known:
            places, seconds = self._known[key]
            self.saved_seconds += seconds
            return places
        start = time.process_time()
        ordinals, keys, firsts = self._scratch
        _coarse_keys(self.X[a], self.X[b], ordinals, keys)
        keys.sort()
        if not _exact_keys(ordinals, keys):
            keys.sort()
        places = np.empty(len(keys), self._dtype)
        _write_places(keys, firsts, places)
        if places.nbytes <= self._free_bytes:
            self._free_bytes -= places.nbytes
            self._known[key] = places, time.process_time() - start
        return places
