"""The fixed models that judge a gene list. Each takes standardised values, and gives a function of others.

That function gives samples x columns: the log-probability of each class, the predicted value, or the risk.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg.blas import dsymv, dsyr2
from scipy.linalg.lapack import dpotrf, dpotri, dpstrf, dtrtrs
from scipy.special import log_softmax

from featstab.stats.outcome import Outcome
from featstab.stats.prediction.metrics import Observed, auc, class_counts
from featstab.stats.risk_sets import RiskSets

Predictor = Callable[[np.ndarray], np.ndarray]
Model = Callable[[np.ndarray, Outcome], Predictor]

NEIGHBOURS = 5
TREES = 200
#: The candidates for C in `tuned_logistic`.
PENALTIES = 10.0 ** np.arange(-4, 1)
INNER_FOLDS = 5
#: The last step of `ridge_cox` promises less than this gain in log likelihood per event. It takes about 12.
LEAST_GAIN, MOST_STEPS = 1e-14, 500
#: An axis that holds less than this share of a sample's squared length is rounding error.
NO_EXTENT = 1e-12
#: A class without a vote gets this share, so that its logarithm is finite.
LEAST_SHARE = 1e-300


@dataclass(frozen=True, eq=False)
class Linear:
    """X @ weights + intercepts; with several columns, turned into log-probabilities."""

    weights: np.ndarray
    intercepts: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.weights + self.intercepts
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True) if scores.shape[1] > 1 else scores


def standardise(X: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Express X in units of the columns of `like`. A column that is constant there becomes 0."""
    varies, centred = (like != like[0]).any(axis=0), X - like.mean(axis=0)
    centred *= np.divide(1, like.std(axis=0), out=np.zeros(len(varies)), where=varies)
    return centred


def _in_span(X: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Give X along the axes that can hold an L2-penalised model's weights, and the way back for those."""
    if X.shape[1] <= len(X) or not (gram := X @ X.T).any():
        return X, lambda weights: weights
    # The pivoted Cholesky factor of X X' has each sample's place along orthonormal axes in the samples' span.
    factor, pivots, rank, _ = dpstrf(gram, tol=NO_EXTENT * gram.diagonal().max(), lower=True)
    factor, order = np.tril(factor[:, :rank]), np.argsort(pivots)

    def back(weights: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(X), *weights.shape[1:]))
        shares[:rank] = dtrtrs(factor[:rank].T, weights)[0]
        return X.T @ shares[order]

    return factor[order], back


def logistic(X: np.ndarray, outcome: Outcome, C: float = 1.0) -> Linear:
    """Fit logistic regression with an L2 penalty, in which every class weighs the same."""
    from featstab.stats.prediction.lbfgs import Problem, solve

    y, classes = outcome.values.astype(np.int64), len(outcome.classes)
    spanned, back = _in_span(X)
    if not spanned.any():
        return Linear(np.zeros((X.shape[1], classes)), np.zeros(classes))
    Z, penalty = np.ones((len(X), spanned.shape[1] + 1)), np.zeros(spanned.shape[1] + 1)
    Z[:, :-1], penalty[:-1] = spanned, 1 / C / len(y)
    sizes = np.bincount(y)
    found = solve(
        Problem(Z, y, 1 / (sizes[y] * np.count_nonzero(sizes)), penalty), 1 if classes == 2 else classes
    )
    weights, intercepts = np.zeros((classes, X.shape[1])), np.zeros(classes)
    weights[-len(found) :], intercepts[-len(found) :] = back(found[:, :-1].T).T, found[:, -1]
    return Linear(weights.T, intercepts)


def tuned_logistic(X: np.ndarray, outcome: Outcome) -> Linear:
    """Fit `logistic` with the strongest penalty whose AUC in inner folds is within one error of the best.

    The genes were chosen on these same samples, which flatters weak penalties; hence the strongest. The
    scores are then stretched to the spread that C = 1 gives, so that all splits' probabilities are alike.
    """
    y, plain = outcome.values, logistic(X, outcome)
    # Copies of a sample stay together, and each class is dealt round the folds.
    _, first, copy_of = np.unique(X, axis=0, return_index=True, return_inverse=True)
    folds = min(INNER_FOLDS, np.bincount(y[first], minlength=len(outcome.classes)).min())
    if folds < 2 or not plain.weights.any():
        return plain
    fold = (np.argsort(np.argsort(y[first], kind="stable")) % folds)[copy_of.ravel()]
    found = np.empty((len(PENALTIES), folds))
    for (row, column), _ in np.ndenumerate(found):
        held = fold == column
        scores = logistic(X[~held], outcome.take(~held), float(PENALTIES[row]))(X[held])
        found[row, column] = auc(class_counts(Observed.of(outcome.take(held)), scores))
    means = found.mean(axis=1)
    bar = means.max() - found[means.argmax()].std(ddof=1) / np.sqrt(folds)
    tuned = logistic(X, outcome, PENALTIES[np.argmax(means >= bar)])
    stretch = (X @ plain.weights).std() / ((X @ tuned.weights).std() or 1)
    return Linear(stretch * tuned.weights, stretch * tuned.intercepts)


def centroid(X: np.ndarray, outcome: Outcome) -> Linear:
    """Fit a classifier that calls the class with the nearest mean."""
    centres = np.stack([X[outcome.values == c].mean(axis=0) for c in range(len(outcome.classes))])
    return Linear(centres.T, -(centres**2).sum(axis=1) / 2)


def svm(X: np.ndarray, outcome: Outcome) -> Predictor:
    """Fit a linear support vector machine, in which every class weighs the same."""
    from featstab.stats.svm.classifier import balanced_svm

    if not X.any():
        return centroid(X, outcome)  # It finds all classes equally likely.
    scores = balanced_svm(X, outcome.values, len(outcome.classes))
    return lambda other: log_softmax(scores(other), axis=1)


def knn(X: np.ndarray, outcome: Outcome) -> Predictor:
    """Fit a vote of the nearest training samples, weighted by closeness."""
    from sklearn.neighbors import KNeighborsClassifier

    return from_estimator(KNeighborsClassifier(min(NEIGHBOURS, len(X)), weights="distance"), X, outcome)


def forest(X: np.ndarray, outcome: Outcome) -> Predictor:
    """Fit a random forest, in which every class weighs the same."""
    from featstab.stats.trees.classifier import balanced_forest, can_grow

    if not (X.any() and can_grow(outcome)):
        from sklearn.ensemble import RandomForestClassifier

        return from_estimator(RandomForestClassifier(TREES, class_weight="balanced"), X, outcome)
    shares = balanced_forest(X, outcome, TREES)
    return lambda other: np.log(np.maximum(shares(other), LEAST_SHARE))


def from_estimator(estimator: Any, X: np.ndarray, outcome: Outcome) -> Predictor:
    """Fit a copy of a scikit-learn estimator. A seed that it leaves open is fixed."""
    from sklearn.base import clone

    classes = len(outcome.classes)
    if not X.any():
        return Linear(np.zeros((X.shape[1], classes or 1)), np.zeros(classes or 1))
    unseeded = [n for n, v in estimator.get_params().items() if n.endswith("random_state") and v is None]
    model = clone(estimator).set_params(**dict.fromkeys(unseeded, 0)).fit(X, outcome.values)

    def predict(other: np.ndarray) -> np.ndarray:
        if not classes:
            return np.reshape(model.predict(other), (-1, 1)).astype(np.float64)
        if hasattr(model, "decision_function"):
            margins = model.decision_function(other)
            both = np.column_stack([np.zeros(len(other)), margins]) if margins.ndim == 1 else margins
            return log_softmax(both, axis=1)
        votes = model.predict_proba if hasattr(model, "predict_proba") else None
        shares = votes(other) if votes else np.eye(classes)[model.predict(other)]
        return np.log(np.maximum(shares, LEAST_SHARE))

    return predict


def ridge(X: np.ndarray, outcome: Outcome) -> Linear:
    """Fit least squares, with the number of genes as the penalty on the squared weights."""
    (Z, back), y = _in_span(X), outcome.values
    weights = np.linalg.solve(Z.T @ Z + max(X.shape[1], 1) * np.eye(Z.shape[1]), Z.T @ (y - y.mean()))
    return Linear(back(weights)[:, None], np.array([y.mean()]))


@lru_cache(maxsize=1)
def _risk_sets(outcome: Outcome) -> RiskSets:
    """Build an outcome's risk sets once for all the gene lists that are tested on a split."""
    return RiskSets(outcome.values, efron=False)


def ridge_cox(X: np.ndarray, outcome: Outcome) -> Linear:
    """Fit Cox's model with Breslow's ties, penalised by half the squared weights times their number.

    The steps are those of BFGS, which corrects a first guess at the information and never has to compute it.
    """
    if not ((event := outcome.values["event"]).any() and X.size):
        return Linear(np.zeros((X.shape[1], 1)), np.zeros(1))
    (Z, back), penalty, risk = _in_span(X), X.shape[1], _risk_sets(outcome)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        eta = Z @ weights
        eta -= eta.max()
        hazard = np.exp(eta)
        at_risk = risk.sums(hazard)
        loss = np.log(at_risk).sum() - eta @ event + penalty * weights @ weights / 2
        return loss, (hazard * risk.exposure(1 / at_risk) - event) @ Z + penalty * weights

    expected = risk.exposure(1 / risk.sums(np.ones(len(Z))))
    weights = np.zeros(Z.shape[1])
    loss, gradient = objective(weights)
    # The guess only sets the number of steps, so single precision will do.
    rough = np.multiply(Z, np.sqrt(expected)[:, None], dtype=np.float32)
    # Only the upper triangle of the inverse is kept.
    inverse = dpotri(dpotrf(rough.T @ rough + penalty * np.eye(len(weights)))[0])[0]
    for _ in range(MOST_STEPS):
        step = dsymv(-1, inverse, gradient)
        if -gradient @ step < LEAST_GAIN * event.sum():
            break
        while not (tried := objective(weights + step))[0] <= loss + 1e-9:
            step /= 2
        turn = tried[1] - gradient
        weights, (loss, gradient) = weights + step, tried
        bend, guess = step @ turn, dsymv(1, inverse, turn)
        correction = (1 + turn @ guess / bend) / 2 * step - guess
        inverse = dsyr2(1 / bend, step, correction, a=inverse, overwrite_a=True)
    return Linear(back(weights + step)[:, None], np.zeros(1))
