"""Held-out performance as ratios of sums, so that test sets can be pooled, or left out one at a time.

A `*_counts` function gives one test set's sums. A metric takes them, behind any leading axes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featstab.stats.background import group_means, quotient
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import outcome_within_batches


@dataclass(frozen=True, eq=False)
class Observed:
    """The true outcomes, in a form that no prediction can match by knowing the samples' batches.

    Attributes:
        outcome: The classes; or values or times without the differences between batches.
        weights: Samples x classes. When a class is set against the rest, a sample weighs as much as the
            other side's share of its batch. With these overlap weights both sides have one mix of batches.
        centre: The mean of a continuous outcome, which is taken off before sums of squares are formed.
        in_batches: Whether each batch's level of the outcome is taken as given, as it is with several.
    """

    outcome: Outcome
    weights: np.ndarray
    centre: float
    in_batches: bool

    @classmethod
    def of(cls, outcome: Outcome, batches: np.ndarray | None = None) -> Self:
        """Prepare the outcome of all the samples that will be scored. `batches` holds codes from 0."""
        batches = np.zeros(len(outcome), dtype=np.int64) if batches is None else batches
        members = (
            np.eye(len(outcome.classes))[outcome.values] if outcome.classes else np.empty((len(outcome), 0))
        )
        weights = np.abs(members - group_means(members, batches)[batches])
        centre = outcome.values.mean() if outcome.kind == "continuous" else 0
        return cls(outcome_within_batches(outcome, batches), weights, centre, bool(np.ptp(batches)))

    def take(self, rows: np.ndarray) -> Self:
        """Keep these samples."""
        return replace(self, outcome=self.outcome.take(rows), weights=self.weights[rows])


def label_counts(truth: Observed, predicted: np.ndarray) -> np.ndarray:
    """Count the calls of each class (columns).

    The rows are the samples that are in it, and that are called it; the weight of its own samples that are
    called it, and of all its own; and the same two weights for the other classes' samples.
    """
    classes = np.arange(truth.weights.shape[1])
    own, called = truth.outcome.values[:, None] == classes, predicted[:, None] == classes
    ours, theirs = truth.weights * own, truth.weights * ~own
    return np.array([own, called, ours * called, ours, theirs * called, theirs]).sum(axis=1)


def class_counts(truth: Observed, scores: np.ndarray) -> np.ndarray:
    """Add two rows to `label_counts`: the weight of the pairs that each class wins, and of all its pairs."""
    pairs = np.empty((2, scores.shape[1]))
    for code, (score, weights) in enumerate(zip(scores.T, truth.weights.T, strict=True)):
        own = truth.outcome.values == code
        order = np.argsort(score[~own])
        rest, below = score[~own][order], np.append(0, weights[~own][order].cumsum())
        won = (
            below[rest.searchsorted(score[own], "left")] + below[rest.searchsorted(score[own], "right")]
        ) / 2
        pairs[:, code] = (weights[own] * won).sum(), (weights[own] * below[-1]).sum()
    return np.vstack([label_counts(truth, scores.argmax(axis=1)), pairs])


def _confusion(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each class's right calls, true samples and calls.

    The right calls are those of chance, plus what follows from how much more often a class's own samples are
    called it than others of their batch. With one batch that is simply their number.
    """
    true, called, own_called, own, rest_called, rest = np.moveaxis(counts, -2, 0)[:6]
    samples = true.sum(axis=-1, keepdims=True)
    gain = quotient(own_called, own) - quotient(rest_called, rest)
    right = true * (called + (samples - true) * gain) / samples
    return np.clip(right.round(9), 0, np.minimum(true, called)), true, called


def _mean_share(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Average top / bottom over the classes (last axis) for which it is defined."""
    return quotient(top, bottom).sum(axis=-1) / (bottom > 0).sum(axis=-1)


def accuracy(counts: np.ndarray) -> np.ndarray:
    """Give the share of right calls."""
    right, true, _ = _confusion(counts)
    return right.sum(axis=-1) / true.sum(axis=-1)


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    """Average the classes' shares of right calls."""
    right, true, _ = _confusion(counts)
    return _mean_share(right, true)


def f1_weighted(counts: np.ndarray) -> np.ndarray:
    """Average the classes' F1 scores, weighted by their sizes."""
    right, true, called = _confusion(counts)
    return (true * quotient(2 * right, true + called)).sum(axis=-1) / true.sum(axis=-1)


def auc(counts: np.ndarray) -> np.ndarray:
    """Average the areas under the ROC curves of each class against the rest."""
    return _mean_share(counts[..., -2, :], counts[..., -1, :])


def survival_counts(truth: Observed, scores: np.ndarray) -> np.ndarray:
    """Count the pairs won, and all pairs: an event, and a sample that lasts longer or is censored then."""
    event, time, risk = truth.outcome.values["event"], truth.outcome.values["time"], scores[:, 0]
    place = 2 * np.unique(time, return_inverse=True)[1].astype(np.int32) + ~event
    outlasts = place > place[event, None]
    pairs = np.count_nonzero(outlasts)
    won = np.count_nonzero(outlasts & (risk[event, None] > risk))
    tied = np.count_nonzero(outlasts & (risk[event, None] == risk))
    return np.array([np.nan if np.isnan(risk).any() else won + tied / 2, pairs])


def c_index(counts: np.ndarray) -> np.ndarray:
    """Give Harrell's concordance."""
    return counts[..., 0] / counts[..., 1]


def value_counts(truth: Observed, scores: np.ndarray) -> np.ndarray:
    """Sum the products of (1, observed, predicted, any second column of `scores`), 4 x 4.

    That column is the prediction less the one for an average training sample. The correlation goes by it,
    since a training mean falls as its test set's mean rises, which would count against the genes.
    """
    predicted = scores[:, 0] - truth.centre
    relative = scores[:, -1] if scores.shape[1] > 1 else predicted
    # Each batch's own level of the outcome is given, and is not the model's to predict.
    predicted = relative if truth.in_batches else predicted
    columns = np.column_stack(
        [np.ones(len(scores)), truth.outcome.values - truth.centre, predicted, relative]
    )
    return columns.T @ columns


def _covariation(counts: np.ndarray, a: int, b: int) -> np.ndarray:
    return counts[..., a, b] - counts[..., 0, a] * counts[..., 0, b] / counts[..., 0, 0]


def r2(counts: np.ndarray) -> np.ndarray:
    """Give the share of the variance that the predictions explain; negative if the mean would do better."""
    errors = counts[..., 1, 1] - 2 * counts[..., 1, 2] + counts[..., 2, 2]
    return 1 - errors / _covariation(counts, 1, 1)


def pearson(counts: np.ndarray) -> np.ndarray:
    """Give the correlation of the predicted with the observed values."""
    return _covariation(counts, 1, 3) / np.sqrt(_covariation(counts, 1, 1) * _covariation(counts, 3, 3))
