"""Finding the columns that are written unlike the measurements."""

import numpy as np
from scipy.ndimage import binary_propagation, label

from featstab.datasets.annotation.variation import standardised
from featstab.datasets.preprocessing.distribution import USUAL_LOG, Distribution, spaced, whole_share
from featstab.datasets.preprocessing.split import varying

#: A sign that shows in more separate places than this marks a kind of feature, and no annotation.
MOST_PLACES = 12
#: A value's rounding is compared with that of this many values on either side of it.
NEAREST = 25
#: Chance must give a column as coarsely rounded in fewer tables than this.
BY_CHANCE = 1e-3
#: A code or a ratio among unlogged values stays this many times below the weakest feature.
FAR_BELOW = 20


def find_unlike(X: np.ndarray, clinical: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Mark the columns of X (samples x features, in the file's order) that are no measurements.

    They are rounded more coarsely than the others, have decimals among whole numbers, or lie far outside the
    others' range. `clinical` marks the names that no gene has, and `ends` the columns at an end of the table
    or beside its text, where blocks of annotation lie.
    """
    varies = varying(X)
    if np.count_nonzero(usual := varies & ~clinical) < 3:
        return clinical
    values, present = Distribution(X[:, usual]), np.count_nonzero(~np.isnan(X), axis=0)
    logged = values.measurement in ("logs", "bounded", "discrete")
    highest = np.fmax.reduce(np.abs(X), axis=0)
    if whole_share(values.some) > 0.5:
        signs = [2 * np.count_nonzero(X % 1 > 0, axis=0) > present]
    else:
        signs = [_coarser(X, usual, decimals) for decimals in range(3)]
    if logged:
        bound = max(USUAL_LOG, 1.5 * np.quantile(highest[usual], 0.75))
        signs.append(2 * np.count_nonzero(np.abs(X) > bound, axis=0) > present)
    else:
        lowest = np.sort(highest[varies])[: MOST_PLACES + 1]
        far_below = highest <= lowest[:-1][lowest[1:] > FAR_BELOW * lowest[:-1]].max(initial=0)
        # A gene that is nearly always 0 may have any tiny value.
        signs.append(far_below & (4 * np.count_nonzero(X > 0, axis=0) > present))

    found = np.zeros_like(clinical)
    most_places = MOST_PLACES if logged else np.clip(X.shape[1] // 100, 1, MOST_PLACES)
    for sign in signs:
        sign &= varies
        inside = sign & ~_blocks(sign | clinical, ends)
        if label(inside)[1] <= most_places and np.mean(sign[usual]) < 0.5:
            found |= sign
    if logged:
        return found | (clinical & ((highest > 2 * values.quantile(1)) | _is_round(X, 0).all(axis=0)))
    # Among unlogged values an age looks like a gene, but it lies at an end or does not rise with depth.
    if (clinical & ~found).any():
        found |= clinical & (_blocks(found | clinical, ends) | _ignores_depth(X, usual))
    return found


def _blocks(marked: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Mark the runs of marked columns that touch one of the `ends`."""
    return np.asarray(binary_propagation(ends & marked, mask=marked))


def _ignores_depth(X: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Mark the columns that barely follow the samples' depth, if the `usual` ones plainly do."""
    logs = standardised(np.log1p(np.abs(X)))
    correlations = standardised(logs[:, usual].mean(axis=1)) @ logs / len(X)
    typical = np.median(correlations[usual])
    return np.asarray((correlations < typical / 2) & (typical > 0.5))


def _is_round(values: np.ndarray, decimals: int) -> np.ndarray:
    scaled = values * 10**decimals
    return ~(np.abs(scaled - np.rint(scaled)) > 1e-9)


def _coarser(X: np.ndarray, usual: np.ndarray, decimals: int) -> np.ndarray:
    """Mark the columns with at most this many decimals, where other values of their size have more."""
    rounded = _is_round(X[0], decimals)
    rounded[rounded] = _is_round(X[:, rounded], decimals).all(axis=0)
    others = np.flatnonzero(usual & ~rounded)
    if not rounded.any() or len(others) < usual.sum() / 2:
        return np.zeros_like(rounded)
    others = np.abs(X[:, others[spaced(len(others), 2000)]])
    others = np.sort(others[~np.isnan(others)])
    hits = np.r_[0, np.cumsum(_is_round(others, decimals))]
    own = np.abs(X[:, rounded])
    low = np.maximum(np.searchsorted(others, own) - NEAREST, 0)
    high = np.minimum(np.searchsorted(others, own, side="right") + NEAREST, len(others))
    chances = (hits[high] - hits[low] + 0.5) / (high - low + 1)
    # A file with four significant digits has no room for decimals from 1,000 on.
    telling = (chances < 0.25) & (own < max(others[-1], 1000 / 10**decimals))
    rounded[rounded] = np.prod(chances, axis=0, where=telling) < BY_CHANCE / X.shape[1]
    return rounded
