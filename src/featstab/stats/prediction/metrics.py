"""Held-out performance as ratios of sums, so that test sets can be pooled, or left out one at a time.

A `*_counts` function gives one test set's sums. A metric takes them, behind any leading axes.
"""

import numpy as np

from featstab.stats.outcome import Outcome


def label_counts(truth: Outcome, predicted: np.ndarray) -> np.ndarray:
    """(right, true, predicted, pairs won, pairs) x classes, with no pairs."""
    y, counts = truth.values, np.zeros((5, len(truth.classes)))
    for row, labels in enumerate((y[y == predicted], y, predicted)):
        counts[row] = np.bincount(labels, minlength=len(truth.classes))
    return counts


def class_counts(truth: Outcome, scores: np.ndarray) -> np.ndarray:
    """The same, with the pairs of each class against the rest."""
    y, counts = truth.values, label_counts(truth, scores.argmax(axis=1))
    for c in range(len(truth.classes)):
        own, rest = scores[y == c, c], np.sort(scores[y != c, c])
        won = (np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")).sum() / 2
        counts[3:, c] = won, len(own) * len(rest)
    return counts


def _mean_share(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The mean of top / bottom over the classes (last axis) for which it is defined."""
    return (top / np.where(bottom > 0, bottom, np.inf)).sum(axis=-1) / (bottom > 0).sum(axis=-1)


def accuracy(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0, :].sum(axis=-1) / counts[..., 1, :].sum(axis=-1)


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    return _mean_share(counts[..., 0, :], counts[..., 1, :])


def f1_weighted(counts: np.ndarray) -> np.ndarray:
    right, true, predicted = (counts[..., row, :] for row in range(3))
    return (true * 2 * right / np.maximum(true + predicted, 1)).sum(axis=-1) / true.sum(axis=-1)


def auc(counts: np.ndarray) -> np.ndarray:
    return _mean_share(counts[..., 3, :], counts[..., 4, :])


def survival_counts(truth: Outcome, scores: np.ndarray) -> np.ndarray:
    """(pairs won, pairs). A pair is an event, and a sample that lasts longer or is censored at that time."""
    event, time, risk = truth.values["event"], truth.values["time"], scores[:, 0]
    outlasts = (time > time[event, None]) | ((time == time[event, None]) & ~event)
    won = (np.sign(risk[event, None] - risk) + 1) / 2
    return np.array([won[outlasts].sum(), outlasts.sum()])


def c_index(counts: np.ndarray) -> np.ndarray:
    """Harrell's concordance."""
    return counts[..., 0] / counts[..., 1]


def value_counts(truth: Outcome, scores: np.ndarray) -> np.ndarray:
    """The sums of products of (1, observed, predicted, the last column of `scores`), 4 x 4.

    That column is the prediction less the one for an average training sample. The correlation goes by it,
    since a training mean falls as its test set's mean rises, which would count against the genes.
    """
    columns = np.column_stack([np.ones(len(truth)), truth.values, scores[:, [0, -1]]]).astype(np.longdouble)
    return columns.T @ columns


def _covariation(counts: np.ndarray, a: int, b: int) -> np.ndarray:
    return counts[..., a, b] - counts[..., 0, a] * counts[..., 0, b] / counts[..., 0, 0]


def r2(counts: np.ndarray) -> np.ndarray:
    """The share of the variance that the predictions explain; negative if the mean would do better."""
    errors = counts[..., 1, 1] - 2 * counts[..., 1, 2] + counts[..., 2, 2]
    return 1 - errors / _covariation(counts, 1, 1)


def pearson(counts: np.ndarray) -> np.ndarray:
    return _covariation(counts, 1, 3) / np.sqrt(_covariation(counts, 1, 1) * _covariation(counts, 3, 3))
