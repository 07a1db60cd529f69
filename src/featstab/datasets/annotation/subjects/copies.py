"""Finding the samples that were measured more than once, within a dataset or in two."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featstab.datasets.annotation.variation import FEWEST_FEATURES, squared_distances

#: Copies are sets of at most this many samples, sought among at most that many.
MOST_COPIES, MOST_SAMPLES = 6, 20_000
#: The squared distance among copies over that to the next sample. No two patients of a public cohort that
#: was tried come below the first, and only a few below the second, which counts if many pairs do.
ONE_COPY, MANY_COPIES = 0.05, 0.5
#: Many pairs hold at least this many samples, and this share of the study.
MANY, MANY_SHARE = 10, 0.15


def find_copies(values: np.ndarray, n_study: int) -> np.ndarray:
    """Give each sample the position of its first copy, or its own.

    Copies are identical, or much nearer to one another than to any other sample. `values` are standardised
    samples x features, and `n_study` counts the samples of the study, or of the smaller of two.
    """
    if values.shape[1] < FEWEST_FEATURES or not 5 <= len(values) <= MOST_SAMPLES:
        return find_identical(values)
    rows, distances = _nearest(values, min(MOST_COPIES, max(2, len(values) // 4)))
    gaps = distances[:, :-1] / np.maximum(distances[:, 1:], np.finfo(np.float32).tiny)
    # A sample is linked to all its neighbours that come before a gap.
    linked = np.logical_or.accumulate(gaps[:, ::-1] < ONE_COPY, axis=1)[:, ::-1]
    paired = (gaps[:, 0] < MANY_COPIES) & (rows[rows[:, 0], 0] == np.arange(len(rows)))
    if paired.sum() >= max(MANY, MANY_SHARE * n_study):
        linked[:, 0] |= paired
    ends = np.nonzero(linked)[0], rows[:, :-1][linked]
    links = sparse.csr_array((np.ones(linked.sum()), ends), shape=(len(rows), len(rows)))
    return merged(connected_components(links.minimum(links.T))[1], find_identical(values))


def find_identical(values: np.ndarray) -> np.ndarray:
    """Give each row the position of the first that equals it."""
    return merged(np.array([hash(row.tobytes()) for row in values]))


def merged(*groupings: np.ndarray) -> np.ndarray:
    """Give each sample the position of the first that it is linked to by sharing a label in any grouping."""
    n_samples = len(groupings[0])
    samples = np.tile(np.arange(n_samples), len(groupings))
    firsts = np.concatenate([_firsts(labels) for labels in groupings])
    links = sparse.csr_array((np.ones(len(samples)), (samples, firsts)), shape=(n_samples, n_samples))
    return _firsts(connected_components(links)[1])


def _firsts(labels: np.ndarray) -> np.ndarray:
    codes = pd.factorize(labels)[0]
    return np.unique(codes, return_index=True)[1][codes]


def _nearest(values: np.ndarray, many: int) -> tuple[np.ndarray, np.ndarray]:
    """Find each row's `many` nearest other rows, in order, and their squared distances."""
    rows, distances = [], []
    for start in range(0, len(values), 1000):
        squared = squared_distances(values[start : start + 1000], values)
        np.fill_diagonal(squared[:, start:], np.inf)
        rows.append(np.argpartition(squared, range(many), axis=1)[:, :many].copy())
        distances.append(np.take_along_axis(squared, rows[-1], axis=1))
    return np.vstack(rows), np.vstack(distances, dtype=float)
