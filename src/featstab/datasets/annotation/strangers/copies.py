"""The features that only repeat the outcome."""

import numpy as np
from scipy.special import gammaln


def find_copies(X: np.ndarray, outcome: np.ndarray, ordered: bool) -> np.ndarray:
    """The columns of X that the outcome determines: one value a class, or rising or falling with it."""
    order = np.argsort(outcome, kind="stable")
    steps = np.diff(X[order], axis=0)
    tied = outcome[order][1:] == outcome[order][:-1]
    copies = ~(np.abs(steps[tied]) > 0).any(axis=0)
    if ordered:
        copies &= ~(steps > 0).any(axis=0) | ~(steps < 0).any(axis=0)
    return np.flatnonzero(copies & (np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)))


def is_no_accident(values: np.ndarray, outcome: np.ndarray, ordered: bool, levels: np.ndarray) -> bool:
    """Whether a feature copies the outcome, and none with as few `levels` is likely to do so by chance.

    Among thousands of rarely read genes, some count 0 in three controls and 1 in three cases.
    """
    present = ~np.isnan(values)
    values, outcome = values[present], outcome[present]
    if 2 * len(values) <= len(present) or not len(find_copies(values[:, None], outcome, ordered)):
        return False
    sizes = np.unique(values, return_counts=True)[1]
    arrangements = gammaln(len(values) + 1) - gammaln(sizes + 1).sum()
    rivals = int(np.count_nonzero((levels > 1) & (levels <= len(sizes))))
    if ordered:
        return bool(
            sizes.max() < 0.9 * len(values) and np.log(2 * max(rivals, 1)) - arrangements < np.log(1e-3)
        )
    classes = len(np.unique(outcome))
    # The ways to give each class a value, of which those with one value for all do not count.
    ways = classes * np.log(len(sizes)) + np.log1p(-(float(len(sizes)) ** (1 - max(classes, 2))))
    chance = np.exp(min(ways - arrangements, 0))
    return bool(len(values) > classes + 2 and (rivals - 1) * chance < 0.05)
