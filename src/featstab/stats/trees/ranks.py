"""The order of the samples in each feature, which is all that a tree needs of the values."""

from typing import NamedTuple

import numpy as np

from featstab.stats.trees.workspace import MAX_SAMPLES, OPTIONS
from featstab.support.errors import InputError
from featstab.support.kernels import kernel

#: So many values at a time are transposed and sorted within the processor's cache.
BLOCK_VALUES = 2**15


class Ranks(NamedTuple):
    """Each sample's rank in each feature, from 0, as features x samples.

    `dense` counts the smaller distinct values, and `places` also parts ties.
    """

    dense: np.ndarray
    places: np.ndarray


@kernel(**OPTIONS)
def _number_values(values: np.ndarray, order: np.ndarray, ranks: Ranks, first: int) -> bool:
    """Write the ranks of the features from `first` on, and tell whether `order` sorts all `values`."""
    is_sorted = True
    for j in range(len(values)):
        rank, previous = 0, values[j, order[j, 0]]
        for i in range(values.shape[1]):
            sample = order[j, i]
            value = values[j, sample]
            rank, is_sorted, previous = rank + (value > previous), is_sorted & (value >= previous), value
            ranks.dense[first + j, sample], ranks.places[first + j, sample] = rank, i
    return is_sorted


def _rough_order(values: np.ndarray) -> np.ndarray:
    """Argsort each row, by all but the last bits of its values.

    numpy sorts several times faster than it argsorts, so those bits give way to the sample's number.
    """
    last_bits = 2 ** values.shape[1].bit_length() - 1
    keys = values.view(np.int64) & ~last_bits
    keys |= np.arange(values.shape[1])
    keys.view(np.float64).sort()
    return keys.astype(np.uint16) & last_bits


def rank_samples(X: np.ndarray) -> Ranks:
    """Rank the samples in each column of X (samples x features)."""
    if len(X) > MAX_SAMPLES:
        raise InputError(
            f"the tree selectors take up to {MAX_SAMPLES:,} samples, not {len(X):,}; pass a forest of "
            "scikit-learn as the selector instead"
        )
    ranks = Ranks(*np.empty((2, *X.shape[::-1]), np.int16))
    block = max(BLOCK_VALUES // len(X), 8)
    for first in range(0, X.shape[1], block):
        values = np.array(X[:, first : first + block].T, np.float64, order="C")
        if not _number_values(values, _rough_order(values), ranks, first):
            _number_values(values, values.argsort().astype(np.uint16), ranks, first)
    # Without ties one table serves as both, and takes half the room in the cache.
    return Ranks(ranks.dense, ranks.dense) if np.array_equal(*ranks) else ranks
