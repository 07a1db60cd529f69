"""What the Relief methods share: the distances between samples, and each feature's gaps between them."""

import numpy as np

from featstab.stats.moments import signal_to_noise
from featstab.support.kernels import kernel

# Distances are sums of integers, so the order of the columns cannot change a neighbour. A feature's range
# is cut into this many steps: a multiple of 1 to 16, which keeps features with few levels exact.
STEPS = 4 * 720720
# So many features at a time stay in the cache, and the sum of their steps fits 32 bits.
BLOCK = 512


@kernel()
def _add_steps(
    X: np.ndarray, low: np.ndarray, scale: np.ndarray, block: np.ndarray, distances: np.ndarray
) -> None:
    """Add each sample's distances to the earlier ones, with (X - low) * scale rounded into `block`."""
    n, p = X.shape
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


@kernel()
def _add_gaps(
    X: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add weight * |X[first] - X[second]| for each pair of samples to each feature's sum."""
    for start in range(0, X.shape[1], BLOCK):
        part = sums[start : start + BLOCK]
        for pair in range(len(weights)):
            a, b = X[first[pair], start : start + BLOCK], X[second[pair], start : start + BLOCK]
            weight = weights[pair]
            for j in range(len(part)):
                part[j] += weight * abs(a[j] - b[j])


def scaled_distances(X: np.ndarray) -> np.ndarray:
    """Compute Manhattan distances between all samples, with each feature's range as `STEPS`."""
    span = np.ptp(X, axis=0)
    # Arrays that a kernel makes itself would double the time to compile it.
    block, distances = np.zeros((len(X), BLOCK), np.int32), np.zeros((len(X), len(X)), np.int64)
    _add_steps(X, X.min(axis=0), STEPS / np.where(span > 0, span, 1), block, distances)
    return (distances + distances.T).astype(np.float64)


def relief_weights(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sum each feature's gaps, as shares of its range, weighted by `shares` (targets x neighbours)."""
    weights = np.triu(shares + shares.T) / len(X)
    first, second = np.divmod(np.flatnonzero(weights), len(X))
    sums = np.zeros(X.shape[1])
    _add_gaps(X, first, second, weights[first, second], sums)
    return signal_to_noise(sums, np.ptp(X, axis=0))
