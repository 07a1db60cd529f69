"""Telling that one end of the outcome was sequenced deeper, or loaded higher, than the other."""

import numpy as np

from featstab.datasets.annotation.variation import FEWEST_FEATURES, Variation, basis, standardised
from featstab.datasets.preprocessing.distribution import FEATURES, SAMPLES, spaced

#: The outcome must explain this share of the samples' levels, with a p-value below the second.
SHARE, CHANCE = 0.25, 0.01
#: Biology leaves at least this share of the features unchanged, and of those no more than the second rise.
UNCHANGED, RISING = 0.3, 0.6


def depth_follows_outcome(X: np.ndarray, offset: float, regressors: np.ndarray) -> bool:
    """Whether linear values (samples x features) are higher throughout at one end of the outcome.

    Estimated counts of strong genes look just like intensities, and would be told apart by their depth.
    """
    rows = spaced(len(X), SAMPLES)
    some = X[rows, spaced(X.shape[1], FEATURES)] + offset
    regressors = regressors[rows] - regressors[rows].mean(axis=0)
    some = some[:, np.fmax.reduce(some, axis=0) > np.fmin.reduce(some, axis=0)]
    if some.shape[1] < FEWEST_FEATURES:
        return False
    values = standardised(np.log(some, where=some > 0, out=np.full_like(some, np.nan)))
    level = values.mean(axis=1, keepdims=True)
    share, p_value = Variation.of(level).effect(regressors)
    if share < SHARE or p_value > CHANCE:
        return False
    directions = basis(regressors)
    explained = (directions @ (directions.T @ level))[:, 0]
    correlations = explained @ values / (np.linalg.norm(explained) * np.sqrt(len(values)))
    # Many raised genes lift the level too, but then those with |t| < 2 fall as often as they rise.
    unchanged = correlations[np.square(correlations) < 4 / (len(values) + 2)]
    if len(unchanged) < UNCHANGED * len(correlations):
        return bool(np.mean(correlations > 0) > 0.8)
    return bool(np.mean(unchanged > 0) > RISING)
