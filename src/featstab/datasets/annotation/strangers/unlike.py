"""The features whose values are plainly unlike the others'.

A name only hints: it lets a weaker sign count. A sign that many features share is no sign at all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import binary_propagation
from scipy.special import chdtr, pdtr

#: Most features of a table of logs or Ct values stay below this.
BOUND = 40
#: More than this many strangers, scattered among the features, would be a kind of feature.
MOST_SCATTERED = 12
#: A value's rounding is compared with that of this many values on either side of it.
NEAREST = 25
#: Sex, stage and the like are coded with whole numbers up to this.
LARGEST_CODE = 10


@dataclass(frozen=True, eq=False)
class Features:
    """The features' values in some samples, each column sorted with NaN last, and how many each has."""

    values: np.ndarray
    present: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        """From samples x features."""
        return cls(np.sort(X, axis=0), np.count_nonzero(~np.isnan(X), axis=0))

    def quantile(self, share: float) -> np.ndarray:
        """Each feature's value at this share of its order."""
        rows = np.rint(share * np.maximum(self.present - 1, 0)).astype(np.intp)
        return self.values[rows, np.arange(len(rows))]

    @cached_property
    def top(self) -> np.ndarray:
        """The largest size of each feature's values."""
        return np.fmax(self.quantile(1), -self.quantile(0))

    @cached_property
    def levels(self) -> np.ndarray:
        """How many different values each feature has."""
        return (self.present > 0) + np.count_nonzero(self.values[1:] > self.values[:-1], axis=0)

    def rounded(self, decimals: int) -> np.ndarray:
        """The features that vary and have no more decimals than this."""
        mask = (self.levels > 1) & _is_round(self.values[0], decimals) & _is_round(self.top, decimals)
        mask[mask] = _is_round(self.values[:, mask], decimals).all(axis=0)
        return mask


def _is_round(values: np.ndarray, decimals: int) -> np.ndarray:
    scaled = values * 10**decimals
    return ~(np.abs(scaled - np.rint(scaled)) > 1e-9)


def find_unlike(
    X: np.ndarray, features: Features, hinted: np.ndarray, clinical: np.ndarray, beside: np.ndarray
) -> np.ndarray:
    """The mask of the columns of X (some samples x features, in the file's order) that are no measurements.

    `hinted` have names that annotation often has, and `clinical` such names as no gene has. `beside` lie next
    to known annotation.
    """
    crowd = ~hinted & (features.levels > 1)
    if crowd.sum() < 3:
        return clinical
    usual, high = np.quantile(features.top[crowd], [0.5, 0.75])
    # Logs, fractions and standard scores share one range. Linear values may have any size.
    bounded = high <= min(BOUND, 1.6 * usual)
    scattered = MOST_SCATTERED if bounded else int(np.clip(crowd.sum() // 100, 1, MOST_SCATTERED))

    signs = [_rounder(features, crowd, decimals) for decimals in range(0 if bounded else -1, 3)]
    signs += [_unlike_counts(features, crowd)] if high > 30 else []
    signs += [_larger(features, crowd)] if bounded else []
    plain, odd = np.zeros((2, len(crowd)), dtype=bool)
    outer = _from_ends(np.any([hinted, *(weak for _, weak in signs)], axis=0), beside)
    for strong, weak in signs:
        inner = weak & crowd & ~outer
        most = crowd.sum() / (2 if bounded and not inner.any() else 3)
        if inner.sum() <= scattered and (weak & crowd).sum() <= most:
            plain, odd = plain | strong, odd | weak
    odd |= _outside(features, crowd & ~odd, bounded)
    odd[hinted] |= _is_bookkeeping(X[:, hinted], X[:, crowd & ~plain]) if hinted.any() else False
    if not bounded and clinical.any():
        odd[clinical] |= _ignores_depth(X[:, clinical], X[:, crowd & (features.quantile(0) > 0)])
        small = features.rounded(0) & (features.top <= LARGEST_CODE)
        odd |= clinical & small & (np.mean(small[crowd]) < 0.1)
    found = binary_propagation(plain | (odd & (hinted | beside)), mask=odd)
    # Among linear values an age looks like a gene, so there the name counts, at either end of the table.
    return found if bounded else found | (clinical & _from_ends(found | hinted, beside))


def _from_ends(mask: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """The runs of the mask that touch an end of the table or its annotation. One gap does not end a run."""
    mask = mask.copy()
    mask[1:-1] |= mask[:-2] & mask[2:]
    start = beside.copy()
    start[[0, -1]] = True
    return np.asarray(binary_propagation(start & mask, mask=mask))


def _rounder(features: Features, crowd: np.ndarray, decimals: int) -> tuple[np.ndarray, np.ndarray]:
    """The features with fewer decimals than other values of their size: beyond chance, and probably."""
    rounded = features.rounded(decimals)
    surprise = np.zeros(len(crowd))
    finer = np.flatnonzero(crowd & ~rounded)
    if rounded.any() and len(finer) > crowd.sum() / 2:
        others = features.values[:, finer[:: max(1, len(finer) * len(features.values) // 200_000)]]
        others = np.sort(np.abs(others[np.isfinite(others)]))
        hits = np.r_[0, np.cumsum(_is_round(others, decimals))]
        own = features.values[:, rounded]
        sizes = np.abs(own)
        low = np.maximum(np.searchsorted(others, sizes) - NEAREST, 0)
        high = np.minimum(np.searchsorted(others, sizes, side="right") + NEAREST, len(others))
        chance = (hits[high] - hits[low] + 0.5) / (high - low + 1)
        # A file with four significant digits has no room for decimals from 1,000 on.
        telling = (chance < 0.25) & (sizes < 10.0 ** (_digits(others) - decimals - 1))
        telling &= (sizes > 0) | (others[0] > 0)
        if decimals > 0:
            telling[1:] &= own[1:] > own[:-1]
        surprise[rounded] = -np.log(chance, where=telling, out=np.zeros_like(chance)).sum(axis=0)
    return surprise > np.log(1000 * len(crowd)), surprise > np.log(1000)


def _digits(sizes: np.ndarray) -> int:
    """The most significant digits among some of these values."""
    some = sizes[:: max(1, len(sizes) // 500)]
    return max(len(f"{size:.14e}".partition("e")[0].replace(".", "").rstrip("0")) for size in some)


def _unlike_counts(features: Features, crowd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among counts: decimals, small codes that no rarely read gene would give, and too little noise."""
    whole = features.rounded(0)
    if (whole & crowd).sum() <= crowd.sum() / 2:
        return np.zeros_like(whole), np.zeros_like(whole)
    decimal = ~whole & (features.levels > 1)
    mostly = decimal.copy()
    mostly[decimal] = 2 * (~_is_round(features.values[:, decimal], 0)).sum(axis=0) > features.present[decimal]
    low, top = features.quantile(0), features.top
    # A code has common values at both of its ends, where a count has a tail.
    codes = whole & (low >= 0) & (top <= LARGEST_CODE) & (features.quantile(0.8) > features.quantile(0.2))
    if codes.any():
        mean = np.nanmean(features.values[:, codes], axis=0)
        inside = pdtr(top[codes], mean) - np.where(low[codes] > 0, pdtr(low[codes] - 1, mean), 0)
        alone = 10 * top[codes] < features.quantile(0.75)[crowd & ~codes].min(initial=np.inf)
        alone &= features.present[codes] >= 12
        codes[codes] = alone | (inside ** features.present[codes] < 1e-3 / len(crowd))
    # Counting alone gives a variance as large as the mean. Years have far less; percentages may too.
    quiet = whole & (low > 100) & (top - low < 2 * np.sqrt(np.abs(low)))
    if quiet.any():
        values, freedom = features.values[:, quiet], features.present[quiet] - 1
        spread = features.present[quiet] * np.nanvar(values, axis=0) / np.nanmean(values, axis=0)
        quiet[quiet] = chdtr(freedom, spread) < 1e-4 / len(crowd)
    return mostly | codes | quiet, decimal | codes | quiet


def _larger(features: Features, crowd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features whose values mostly lie far beyond every value of the smaller ones."""
    size = np.fmax(np.fmax(features.quantile(0.25), -features.quantile(0.75)), 0)
    order = np.flatnonzero(crowd)[np.argsort(size[crowd])]
    reach = np.maximum.accumulate(features.top[order])
    bound = np.minimum(3 * reach, np.maximum(1.5 * reach, 30))
    start = len(order) // 2
    gaps = np.flatnonzero(size[order][start + 1 :] > bound[start:-1])
    larger = (features.levels > 1) & (size > bound[start + gaps[0] if len(gaps) else -1])
    return larger, larger


def _outside(features: Features, crowd: np.ndarray, bounded: bool) -> np.ndarray:
    """The features that mostly lie well outside the range of the others."""
    if crowd.sum() < 3:
        return np.zeros_like(crowd)
    lows, highs = features.quantile(0), features.quantile(1)
    (first, second), (runner_up, last) = np.sort(lows[crowd])[:2], np.sort(highs[crowd])[-2:]
    # A feature at an end of the range is compared with the next.
    low, high = np.full_like(lows, first), np.full_like(highs, last)
    low[crowd & (lows == first)], high[crowd & (highs == last)] = second, runner_up
    upper = features.quantile(0.75)
    if not bounded:
        return (low > 0) & (features.top < low / 10) & (upper > 0)
    return (upper > high + (high - low) / 2) | ((low > 0) & (features.top < low / 3) & (upper > 0))


def _ignores_depth(X: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The columns that plainly do not rise with the samples' depth, as the positive `others` do."""
    logs = np.log(others[:, ~np.isnan(others).any(axis=0)])
    if logs.shape[1] < 10:
        return np.zeros(X.shape[1], dtype=bool)
    depth = np.median(logs - logs.mean(axis=0), axis=1)
    found = []
    for column in X.T:
        present = column >= 0
        if present.sum() < 6 or not np.ptp(depth[present]):
            found.append(False)
            continue
        (slope, _), covariance = np.polyfit(depth[present], np.log1p(column[present]), 1, cov=True)
        # A gene's slope is 1. The depths must differ enough to tell that from 0.
        found.append(max(slope, 0) + 3 * np.sqrt(covariance[0, 0]) < 1 and slope < 0.5)
    return np.array(found)


def _is_bookkeeping(X: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The columns that number the samples, or that hold the total or the mean of the others."""
    steps = np.diff(X, axis=0)
    numbering = (steps > 0).all(axis=0) & _is_round(X, 0).all(axis=0) & (np.median(steps, axis=0) == 1)
    total = np.nansum(others, axis=1)[:, None]
    close = [
        np.isclose(X, value, rtol=1e-3).all(axis=0) for value in (total, total / max(others.shape[1], 1))
    ]
    return np.asarray(numbering | close[0] | close[1])
