"""The order of the samples in each feature, which is all that a tree needs of the values."""

from typing import NamedTuple

import numpy as np

from featstab.support.errors import InputError
from featstab.support.kernels import kernel

MAX_SAMPLES = 2**15 - 1


class Ranks(NamedTuple):
    """Both are features x samples. `dense` counts the smaller distinct values; `places` also parts ties.

    `levels` is the number of distinct values of each feature.
    """

    dense: np.ndarray
    places: np.ndarray
    levels: np.ndarray


@kernel()
def _number_values(values: np.ndarray, order: np.ndarray, dense: np.ndarray, places: np.ndarray) -> None:
    for j in range(len(values)):
        rank = 0
        for i in range(1, values.shape[1]):
            rank += values[j, order[j, i]] > values[j, order[j, i - 1]]
            dense[j, order[j, i]], places[j, order[j, i]] = rank, i


def rank_samples(X: np.ndarray) -> Ranks:
    """The ranks of X (samples x features)."""
    if len(X) > MAX_SAMPLES:
        raise InputError(
            f"the tree selectors take up to {MAX_SAMPLES:,} samples, not {len(X):,}; pass a forest of "
            "scikit-learn as the selector instead"
        )
    dense, places = np.zeros((2, *X.shape[::-1]), dtype=np.int16)
    for part in (slice(start, start + 256) for start in range(0, len(dense), 256)):
        values = X[:, part].T.copy()
        _number_values(values, values.argsort(), dense[part], places[part])
    # Without ties one table serves as both, and takes half the room in the cache.
    return Ranks(dense, dense if np.array_equal(dense, places) else places, dense.max(axis=1) + 1)


def by_content(ranks: Ranks) -> np.ndarray:
    """The features in an order that follows from their values, and not from their columns."""
    return ranks.dense.view(f"S{ranks.dense[0].nbytes}").ravel().argsort()
