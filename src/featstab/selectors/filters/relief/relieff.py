"""ReliefF (Kononenko 1994), with every feature taken as continuous."""

import numpy as np

from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.memo import remembered
from featstab.stats.moments import signal_to_noise
from featstab.support.kernels import kernel

# Distances are sums of integers, so the order of the columns cannot change a neighbour. A feature's range
# is cut into this many steps: a multiple of 1 to 16, which keeps features with few levels exact.
STEPS = 4 * 720720
# So many features at a time stay in the cache, and the sum of their steps fits 32 bits.
BLOCK = 512


@kernel()
def manhattan_steps(X: np.ndarray, low: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Distances between all samples, after rounding (X - low) * scale to whole numbers up to `STEPS`."""
    n, p = X.shape
    distances = np.zeros((n, n), dtype=np.int64)
    block = np.zeros((n, BLOCK), dtype=np.int32)
    for start in range(0, p, BLOCK):
        lows, scales = low[start : start + BLOCK], scale[start : start + BLOCK]
        for a in range(n):
            values = X[a, start : start + BLOCK]
            for j in range(len(values)):
                block[a, j] = np.int32((values[j] - lows[j]) * scales[j] + 0.5)
            for b in range(a):
                total = np.int32(0)
                for j in range(len(values)):
                    total = np.int32(total + abs(np.int32(block[a, j] - block[b, j])))
                distances[a, b] += total
    return distances + distances.T


@kernel()
def weighted_gaps(X: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each feature, the sum over pairs of weight * |X[first] - X[second]|."""
    sums = np.zeros(X.shape[1])
    for start in range(0, X.shape[1], BLOCK):
        part = sums[start : start + BLOCK]
        for pair in range(len(weights)):
            a, b = X[first[pair], start : start + BLOCK], X[second[pair], start : start + BLOCK]
            weight = weights[pair]
            for j in range(len(part)):
                part[j] += weight * abs(a[j] - b[j])
    return sums


def scaled_distances(X: np.ndarray) -> np.ndarray:
    """Manhattan distances between all samples, with each feature's range as `STEPS`."""
    span = np.ptp(X, axis=0)
    return manhattan_steps(X, X.min(axis=0), STEPS / np.where(span > 0, span, 1)).astype(np.float64)


def relief_weights(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each feature's gaps, as shares of its range, weighted by `shares` (targets x neighbours)."""
    weights = np.triu(shares + shares.T) / len(X)
    first, second = np.divmod(np.flatnonzero(weights), len(X))
    return signal_to_noise(weighted_gaps(X, first, second, weights[first, second]), np.ptp(X, axis=0))


def nearest_shares(distances: np.ndarray, k: int) -> np.ndarray:
    """Each column's share in the mean over a row's k nearest finite distances; a tie splits its places."""
    usable = np.isfinite(distances)
    places = np.minimum(usable.sum(axis=1, keepdims=True), k)
    cut = np.take_along_axis(np.sort(distances), np.maximum(places - 1, 0), axis=1)
    inside, border = distances < cut, usable & (distances == cut)
    left = (places - inside.sum(axis=1, keepdims=True)) / np.maximum(border.sum(axis=1, keepdims=True), 1)
    return (inside + border * left) / np.maximum(places, 1)


def relieff(X: np.ndarray, distances: np.ndarray, y: np.ndarray, k: int) -> tuple[np.ndarray, bool]:
    """Each feature's mean gap to the k nearest misses of each class, less that to the k nearest hits.

    Also tells whether any sample found fewer than k neighbours in some class.
    """
    # A sample is no neighbour of itself, nor of its bootstrap copies, whose gaps of 0 would reward noise.
    distances = np.where((distances == 0) & (y[:, None] == y), np.inf, distances)
    counts = np.bincount(y)
    weights, capped = np.empty_like(distances), False
    for label, count in enumerate(counts):
        prior = np.where(y == label, -1, count / (len(y) - counts[y]))
        to_class = distances[:, y == label]
        weights[:, y == label] = prior[:, None] * nearest_shares(to_class, k)
        capped |= bool(np.isfinite(to_class).sum(axis=1).min() < k)
    return relief_weights(X, weights), capped


@parameters
class ReliefF(Selector):
    """Scores are ReliefF's weights, from -1 to 1, with every sample a target once."""

    n_neighbors: int = 10

    cost = 0.03

    def check_parameters(self) -> None:
        require_count("n_neighbors", self.n_neighbors)

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + 6 * 8 * n_samples**2

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        weights, capped = relieff(X, remembered(self, scaled_distances, X), y, self.n_neighbors)
        if capped:
            self.notices_.append(
                f"A class is too small for {self.n_neighbors} neighbours (n_neighbors), "
                "so ReliefF's neighbours in it are capped at the samples that it has."
            )
        return weights
