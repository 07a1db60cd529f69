"""Sparse logistic regression with a network penalty, and the choice of both penalties by deviance."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.errors import InputError
from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.models.glmgraph_solver import solve_path

#: How far a fit that only serves tuning may miss its optimality conditions, as a share of lambda1.
TUNING_TOLERANCE = 5e-3


class Problem:
    """Standardised data (divisor n - 1) for labels 0 and 1. Constant features are left out."""

    def __init__(self, X: np.ndarray, y: np.ndarray, L: sparse.csr_array, gamma: float = np.inf) -> None:
        mean = X.mean(axis=0)
        centred = X - mean
        sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(X) - 1))
        self.kept = np.flatnonzero(sd > 1e-6)
        self.mean, self.sd = mean[self.kept], sd[self.kept]
        centred /= np.maximum(sd, 1e-6)
        self.Z = np.ascontiguousarray(centred.astype(np.float32).T[self.kept])
        self.y, self.gamma = y.astype(np.float64), float(gamma)
        L = L[self.kept][:, self.kept]
        self._diagonal = L.diagonal()
        self._edges = sparse.csr_array(L - sparse.diags_array(self._diagonal))

    def lambda_max(self) -> float:
        """The least lambda1 at which every coefficient is zero."""
        gradient = np.einsum("ji,i->j", self.Z, self.y - self.y.mean()) / len(self.y)
        return float(np.abs(gradient).max(initial=1e-9))

    def path(self, lambda1: np.ndarray, lambda2: float, tol: Any, limit: int | None = None) -> np.ndarray:
        """Standardised coefficients, the intercept last, for the descending `lambda1` values reached."""
        edges = self._edges if lambda2 else sparse.csr_array(self._edges.shape)
        # Unsigned indices spare the kernel a test for negative ones.
        indptr, indices = edges.indptr.astype(np.uint32), edges.indices.astype(np.uint32)
        graph = lambda2 * self._diagonal, indptr, indices, lambda2 * edges.data
        limit = len(self.kept) if limit is None else limit
        return solve_path(self.Z, self.y, graph, np.array(lambda1), self.gamma, tol * lambda1, limit)

    def solve(self, lambda1: float, lambda2: float, tol: float) -> tuple[np.ndarray, float]:
        """The fit at these penalties, reached by a path from zero, and the lambda1 where that path ended."""
        top = max(self.lambda_max(), lambda1)
        route = np.geomspace(top, lambda1, 1 + int(np.ceil(20 * np.log(top / lambda1))))
        route[-1] = lambda1
        while True:
            path = self.path(route, lambda2, np.where(route > route[-1], max(tol, TUNING_TOLERANCE), tol))
            if len(path) == len(route):
                return self._share_among_copies(path[-1], lambda2), float(route[-1])
            if np.isinf(self.gamma) or len(path) == 0:
                raise ValueError(f"no convergence at lambda1 = {route[len(path)]:.3g}; raise tol or lambda1")
            route = route[: len(path)]

    def _share_among_copies(self, b: np.ndarray, lambda2: float) -> np.ndarray:
        """The lasso cannot tell perfectly correlated features apart, so they get equal weights."""
        if lambda2 or np.isfinite(self.gamma):
            return b
        active = np.flatnonzero(b[:-1])
        for j, products in zip(active, self.Z[active] @ self.Z.T, strict=True):
            near = np.flatnonzero(np.abs(products) > 0.999 * products[j])
            signs = np.sign(products[near])
            same = np.abs(self.Z[near] * signs[:, None] - self.Z[j]).max(axis=1) < 1e-5
            b[near[same]] = signs[same] * np.mean(signs[same] * b[near[same]])
        return b


def cross_validate(
    X: np.ndarray,
    y: np.ndarray,
    L: sparse.csr_array,
    fold: np.ndarray,
    lambda1: np.ndarray,
    lambda2: np.ndarray,
    gamma: float = np.inf,
    limit: int | None = None,
    tol: float = TUNING_TOLERANCE,
) -> np.ndarray:
    """Held-out deviance, lambda2 x lambda1, as the mean over folds; infinite where a fold's path ended."""
    deviance = np.zeros((len(lambda2), len(lambda1)))
    folds = np.unique(fold[fold >= 0])
    for test in (fold == f for f in folds):
        problem = Problem(X[~test], y[~test], L, gamma)
        held_out = (X[test][:, problem.kept] - problem.mean) / problem.sd
        for row, penalty in zip(deviance, lambda2, strict=True):
            path = problem.path(lambda1[np.isfinite(row)], penalty, tol, limit)
            used = np.flatnonzero(path[:, :-1].any(axis=0))
            eta = path[:, used] @ held_out[:, used].T + path[:, -1:]
            probability = np.clip(expit(np.where(y[test] == 1, eta, -eta)), 1e-5, 1 - 1e-5)
            row[: len(path)] -= 2 * np.log(probability).mean(axis=1)
            row[len(path) :] = np.inf
    return deviance / len(folds)


def penalty_grid(name: str, value: object, zero_allowed: bool = False) -> np.ndarray:
    """The distinct values of a penalty that is given as a number or as a list, ascending."""
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not values or not all(_is_between(v, 0, np.inf) or (zero_allowed and v == 0) for v in values):
        least = "at least" if zero_allowed else "above"
        raise InputError(f"{name} must be a number {least} 0, or a list of them, not {value!r}")
    return np.unique(np.array(values, dtype=np.float64))


def require_between(name: str, value: object, low: float, high: float = np.inf) -> None:
    """Refuse a parameter that is not a number strictly between `low` and `high`."""
    if not _is_between(value, low, high):
        raise InputError(f"{name} must be a number between {low:g} and {high:g}, not {value!r}")


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high


@parameters
class PenalisedLogistic(Selector):
    """Scores are the absolute standardised coefficients, and the zeros are tied.

    `coef_` and `intercept_` are on the scale of X and give the log-odds of the second class. With more
    classes they have a row for each class against the rest. `details_` holds the penalties used.
    """

    lambda1: float | Sequence[float] | None = None
    n_lambda1: int = 100
    lambda1_ratio: float | None = None
    inner_folds: int = 5
    tol: float = 1e-8

    binary_only = True

    def _laplacian(self, n_features: int) -> sparse.csr_array:
        return sparse.csr_array((n_features, n_features))

    def _lambda2(self) -> np.ndarray:
        return np.zeros(1)

    def _gamma(self) -> float:
        return np.inf

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        """Only tuning draws anything: its folds."""
        return self.lambda1 is None or np.unique(self.lambda1).size * len(self._lambda2()) > 1

    def check_parameters(self) -> None:
        if self.lambda1 is not None:
            penalty_grid("lambda1", self.lambda1)
        if self.lambda1_ratio is not None:
            require_between("lambda1_ratio", self.lambda1_ratio, 0, 1)
        require_count("n_lambda1", self.n_lambda1, 2)
        require_count("inner_folds", self.inner_folds, 2)
        require_between("tol", self.tol, 0, 1)

    def _begin(self, X: Any, y: Any, groups: Any, covariates: Any = None) -> tuple[np.ndarray, np.ndarray]:
        self._models: list[dict[str, Any]] = []
        return super()._begin(X, y, groups, covariates)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        L = self._laplacian(X.shape[1])
        problem = Problem(X, y, L, self._gamma())
        lambda1, lambda2 = self._tune(X, y, L, problem)
        b, reached = problem.solve(lambda1, lambda2, self.tol)
        if reached > lambda1:
            self.notices_.append(
                "MCP separated the classes or stopped converging above the lambda1 asked for, so the last "
                "sound fit on its path is used."
            )
        scores, coef = np.zeros((2, X.shape[1]))
        scores[problem.kept], coef[problem.kept] = np.abs(b[:-1]), b[:-1] / problem.sd
        intercept = float(b[-1] - coef[problem.kept] @ problem.mean)
        details = {"lambda1": reached, "lambda2": lambda2, "nonzero": int(np.count_nonzero(coef))}
        self._models.append({"coef": coef, "intercept": intercept, **details})
        each = {key: [model[key] for model in self._models] for key in self._models[0]}
        fitted = self._models[0] if len(self._models) == 1 else each
        self.coef_, self.intercept_ = np.array(fitted["coef"]), np.array(fitted["intercept"])[()]
        self.details_ = {key: fitted[key] for key in details}
        return scores

    def _tune(
        self, X: np.ndarray, y: np.ndarray, L: sparse.csr_array, problem: Problem
    ) -> tuple[float, float]:
        lambda2, limit = self._lambda2(), None
        if self.lambda1 is None:
            ratio = self.lambda1_ratio or (1e-4 if X.shape[0] > X.shape[1] else 0.01)
            # The grid's first value selects nothing, so it is no candidate.
            lambda1 = problem.lambda_max() * np.geomspace(1, ratio, self.n_lambda1)[1:]
            limit = round(X.shape[1] / 2) if lambda2.any() else None
        else:
            lambda1 = penalty_grid("lambda1", self.lambda1)[::-1]
        if not self.stochastic:
            return float(lambda1[0]), float(lambda2[0])
        fold = self._folds(y)
        if fold.max() < 0:
            return float(lambda1[0]), float(lambda2[0])
        deviance = cross_validate(X, y, L, fold, lambda1, lambda2, problem.gamma, limit)
        # Of equal deviances the first wins: the larger lambda1, then the smaller lambda2.
        column, row = divmod(int(deviance.T.argmin()), len(lambda2))
        return float(lambda1[column]), float(lambda2[row])

    def _folds(self, y: np.ndarray) -> np.ndarray:
        """Each sample's inner fold. The only group of a class gets -1, which is never held out."""
        fewest = smallest_class(y, self.groups_)
        fold = deal_folds(y, self.groups_, min(self.inner_folds, max(fewest, 2)), self.rng_)
        notice = (
            f"The penalties were tuned on fewer than {self.inner_folds} inner folds, as a class is small."
        )
        for groups in (np.unique(self.groups_[y == c]) for c in (0, 1)):
            if len(groups) == 1:
                fold[self.groups_ == groups[0]] = -1
                notice = (
                    "A class has one independent training sample, so it could not help to tune the penalties."
                )
        if fewest < self.inner_folds and notice not in self.notices_:
            self.notices_.append(notice)
        return fold

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest log-odds."""
        check_is_fitted(self, "coef_")
        eta = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        return self.classes_[(eta > 0).astype(int) if eta.ndim == 1 else eta.argmax(axis=1)]
