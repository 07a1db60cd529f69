"""Bringing another cohort onto the scale of the training one, without its outcomes or its mix of them."""

import numpy as np

from featstab.stats.outcome import Outcome
from featstab.stats.prediction.models import Predictor

ROUNDS = 10


def spread_ratio(X: np.ndarray, like: np.ndarray) -> float:
    """How much more the typical feature varies in X than in `like`, as it does on another platform."""
    theirs, ours = X.std(axis=0), like.std(axis=0)
    varying = (theirs > 0) & (ours > 0)
    return float(np.median(theirs[varying] / ours[varying])) if varying.any() else 1.0


def recentred(
    genes: np.ndarray, others: np.ndarray, train: np.ndarray, outcome: Outcome, predictor: Predictor
) -> np.ndarray:
    """The new cohort's `genes` without the offset that each has against `train`.

    A gene's expected mean follows from the mix of classes, first predicted from `genes` as they are. Other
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
