"""Bringing another cohort onto the scale of the training one, without its outcomes or its mix of them."""

import numpy as np
from scipy.stats import rankdata

from featstab.outcome import Outcome
from featstab.prediction.models import Predictor

#: With fewer features, a sample's distribution is mostly its signal, and is left alone.
FEWEST_FOR_QUANTILES = 100
ROUNDS = 10


def to_quantiles(X: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Each sample of X with the mean distribution of the samples of `like`. Ties stay tied."""
    if X.shape[1] < FEWEST_FOR_QUANTILES:
        return X
    return np.interp(rankdata(X, axis=1), np.arange(1, X.shape[1] + 1), np.sort(like, axis=1).mean(axis=0))


def recentred(
    genes: np.ndarray, others: np.ndarray, train: np.ndarray, outcome: Outcome, predictor: Predictor
) -> np.ndarray:
    """The new cohort's `genes` without the offset that each has against `train`.

    A gene's expected mean follows from the mix of classes, which is predicted and refined in turn. Other
    outcomes are scored by order, to which an offset does nothing. `others` are the model's further inputs.
    """
    centred = genes - genes.mean(axis=0)
    if not outcome.classes:
        return centred
    classes = np.arange(len(outcome.classes))
    means = np.stack([train[outcome.values == c].mean(axis=0) for c in classes])

    for _ in range(ROUNDS):
        genes = centred + means[predictor(np.hstack([genes, others])).argmax(axis=1)].mean(axis=0)
    return genes
