"""Testing whether genes tell of the outcome beyond the covariates."""

import numpy as np
from scipy.special import stdtr

from featstab.stats.background import Background, lengths, quotient
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import outcome_within_batches


def added_value(
    scores: np.ndarray,
    outcome: Outcome,
    covariates: np.ndarray,
    batches: np.ndarray,
    subjects: np.ndarray,
    cross_validated: bool,
) -> float:
    """Give the one-sided p-value for held-out scores that follow the outcome beyond covariates and batches.

    The scores stand in for the genes, as in pre-validation (Tibshirani and Efron 2002). Both they and the
    outcome are freed of the covariates, and the products of what is left are summed by subject and tested.

    Args:
        scores: Samples x columns, from models of the genes that never saw the sample.
        outcome: The samples' outcome.
        covariates: Samples x covariates, as numbers.
        batches: Each sample's batch, as a code from 0.
        subjects: Each sample's subject.
        cross_validated: Whether these samples also trained the models that scored the others.
    """
    if outcome.classes:
        observed = np.eye(len(outcome.classes))[outcome.values]
        # The log odds against the average class.
        scores = scores - scores.mean(axis=1, keepdims=True)
    else:
        observed, scores = outcome_within_batches(outcome, batches).regressors, scores[:, -1:]
    background = Background.of(covariates, batches)
    products = (background.residuals(observed) * background.residuals(scores)).sum(axis=1)
    by_subject = np.bincount(np.unique(subjects, return_inverse=True)[1], products)
    # A chance likeness of two samples counts in the scores of both, which doubles the variance.
    error = lengths(by_subject[:, None])[0] * np.sqrt(2 if cross_validated else 1)
    df = min(background.df, len(by_subject) - 1)
    return float(stdtr(df, -quotient(by_subject.sum(), error)))
