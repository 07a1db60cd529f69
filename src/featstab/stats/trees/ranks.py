"""The order of the samples in each feature, which is all that a tree needs of the values."""

from typing import NamedTuple

import numpy as np

from featstab.stats.trees.workspace import OPTIONS
from featstab.support.errors import InputError
from featstab.support.kernels import kernel

#: Ranks are held in 16 bits.
MAX_SAMPLES = 2**15 - 1
#: So many features at a time are transposed within the processor's cache.
BLOCK = 256


class Ranks(NamedTuple):
    """Each sample's rank in each feature, from 0, as features x samples.

    `dense` counts the smaller distinct values, and `places` also parts ties. `levels` is the number of
    distinct values of each feature.
    """

    dense: np.ndarray
    places: np.ndarray
    levels: np.ndarray


@kernel(**OPTIONS)
def _number_values(values: np.ndarray, order: np.ndarray, dense: np.ndarray, places: np.ndarray) -> None:
    """Write both kinds of rank, given the `order` that sorts each row of `values`."""
    for j in range(len(values)):
        rank = 0
        for i in range(1, values.shape[1]):
            rank += values[j, order[j, i]] > values[j, order[j, i - 1]]
            dense[j, order[j, i]], places[j, order[j, i]] = rank, i


def rank_samples(X: np.ndarray) -> Ranks:
    """Rank the samples in each column of X (samples x features)."""
    if len(X) > MAX_SAMPLES:
        raise InputError(
            f"the tree selectors take up to {MAX_SAMPLES:,} samples, not {len(X):,}; pass a forest of "
            "scikit-learn as the selector instead"
        )
    dense, places = np.zeros((2, *X.shape[::-1]), dtype=np.int16)
    for start in range(0, len(dense), BLOCK):
        part = slice(start, start + BLOCK)
        values = X[:, part].T.copy()
        _number_values(values, values.argsort(), dense[part], places[part])
    # Without ties one table serves as both, and takes half the room in the cache.
    return Ranks(dense, dense if np.array_equal(dense, places) else places, dense.max(axis=1) + 1)
