"""The fixed classifier that judges a gene list on held-out samples."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.storage.store import Entry
from featstab.datasets.preprocessing.split import prepare_split


def standardise(X: np.ndarray, like: np.ndarray) -> np.ndarray:
    """X in units of the columns of `like`. A column that is constant there becomes 0."""
    varies = (like != like[0]).any(axis=0)
    return (X - like.mean(axis=0)) * np.divide(1, like.std(axis=0), out=np.zeros(len(varies)), where=varies)


def _onto_span(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate into the span of the training samples, where an L2-penalised model's weights lie."""
    values, vectors = np.linalg.eigh(train @ train.T)
    keep = values > values[-1] * 1e-12
    basis = vectors[:, keep] / np.sqrt(values[keep])
    return basis * values[keep], test @ train.T @ basis


def class_scores(classifier: str, train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Test samples x classes, highest for the predicted class, from standardised values."""
    n_classes = y.max() + 1
    if not train.any():
        return np.zeros((len(test), n_classes))
    if train.shape[1] > len(train):
        train, test = _onto_span(train, test)
    if classifier == "centroid":
        centres = np.stack([train[y == c].mean(axis=0) for c in range(n_classes)])
        scores = test @ centres.T - (centres**2).sum(axis=1) / 2
    else:
        scores = _model(classifier).fit(train, y).decision_function(test)
    return log_softmax(np.column_stack([np.zeros(len(test)), scores]) if scores.ndim == 1 else scores, axis=1)


def _model(classifier: str) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

    if classifier == "svm":
        return SVC(kernel="linear", C=1, class_weight="balanced")
    return LogisticRegression(C=1, class_weight="balanced", max_iter=2000)


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """Train on one split with each of several gene lists, given by store key."""

    classifier: str
    lists: dict[str, np.ndarray]
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    isolated: bool = False

    def run(self, payload: Payload) -> Reply:
        used = np.unique(np.concatenate(list(self.lists.values())))
        train, test = payload.X[np.ix_(self.train, used)], payload.X[np.ix_(self.test, used)]
        if payload.two_cohorts:
            train, test = (prepare_split(X, X[:0], None)[0] for X in (train, test))
            train, test = standardise(train, train), standardise(test, test)
        else:
            train, test, _ = prepare_split(train, test, None)
            train, test = standardise(train, train), standardise(test, train)
        reply = Reply()
        for key, features in self.lists.items():
            columns = np.searchsorted(used, features)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                scores = class_scores(
                    self.classifier, train[:, columns], self.y[self.train], test[:, columns]
                )
            reply.entries[key] = Entry({"scores": scores}).to_bytes()
        return reply
