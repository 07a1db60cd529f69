"""Finding the features that only repeat the outcome."""

import numpy as np
from scipy.special import gammaln

from featstab.datasets.preprocessing.split import varying

#: A feature is taken for a copy if chance would give fewer such features than this.
BY_CHANCE = 1e-3


def follow_outcome(X: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Mark the columns of X that the outcome determines.

    They have one value for each class (`outcome` holds codes) or only rise or fall with a quantity (floats).
    """
    order = np.argsort(outcome, kind="stable")
    steps = np.diff(X[order], axis=0)
    copies = ~(np.abs(steps[np.diff(outcome[order]) == 0]) > 0).any(axis=0)
    if outcome.dtype.kind == "f":
        copies &= ~(steps > 0).any(axis=0) | ~(steps < 0).any(axis=0)
    return np.asarray(copies & varying(X))


def is_no_accident(values: np.ndarray, outcome: np.ndarray, levels: np.ndarray) -> bool:
    """Tell whether a feature copies the outcome, and none with as few `levels` is likely to by chance.

    Among thousands of rarely read genes, some count 0 in three controls and 1 in three cases.
    """
    present = ~np.isnan(values)
    values, outcome = values[present], outcome[present]
    if 2 * len(values) <= len(present) or not follow_outcome(values[:, None], outcome)[0]:
        return False
    sizes = np.unique(values, return_counts=True)[1]
    arrangements = gammaln(len(values) + 1) - gammaln(sizes + 1).sum()
    rivals = int(np.count_nonzero((levels > 1) & (levels <= len(sizes))))
    if outcome.dtype.kind == "f":
        return bool(np.log(2 * max(rivals, 1)) - arrangements < np.log(BY_CHANCE))
    # The only feature with so few values needs no more than enough samples to repeat them.
    n_classes = len(set(outcome))
    log_chance = n_classes * np.log(len(sizes)) - arrangements
    return len(values) > n_classes + 2 and (rivals <= 1 or np.log(rivals) + log_chance < np.log(BY_CHANCE))
