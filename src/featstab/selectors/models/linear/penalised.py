"""What the penalised selectors share: their parameters, the choice of penalties, and the fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.models.checks import is_between, require_between
from featstab.selectors.models.linear.problem import Penalty, Problem, outlier_factors
from featstab.selectors.models.linear.tuning import cross_validate
from featstab.stats.covariates import Adjustment, Coding
from featstab.stats.linear_model import LinearModel
from featstab.stats.outcome import KINDS, Outcome
from featstab.support.errors import InputError

#: How a search goes on from the end of its grid. The deviance changes slowly there, so the steps are long.
BEYOND = np.geomspace(1, 1e-4, 43)[1:]


def penalty_grid(name: str, value: object, zero_allowed: bool = False) -> np.ndarray:
    """The distinct values of a penalty that is given as a number or as a list, ascending."""
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not values or not all(is_between(v, 0, np.inf) or (zero_allowed and v == 0) for v in values):
        least = "at least" if zero_allowed else "above"
        raise InputError(f"{name} must be a number {least} 0, or a list of them, not {value!r}")
    return np.unique(np.array(values, dtype=np.float64))


@parameters
class Penalised(Selector):
    """Scores are the absolute standardised coefficients, and the zeros are tied.

    `coef_`, `covariate_coef_` and `intercept_` are on the scale of X and the covariates. They give the
    quantity, the log hazard ratio, or the log-odds of the second class. With more classes they have a row
    for each class against the rest. `details_` holds the penalties used.
    """

    lambda1: float | Sequence[float] | None = None
    n_lambda1: int = 100
    lambda1_ratio: float | None = None
    inner_folds: int = 5
    tol: float = 1e-8

    binary_only = True
    outcomes = KINDS
    takes_covariates = True

    def _penalty(self, genes: int) -> Penalty:
        raise NotImplementedError

    def _lambda2(self) -> np.ndarray:
        return np.zeros(1)

    def _searches(self) -> bool:
        """Whether the default candidates go on for as long as the held-out deviance falls."""
        return self.lambda1 is None and self.lambda1_ratio is None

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
        outcome, genes = Outcome(self.outcome_.kind, y), X.shape[1]
        self.coding_ = Coding({}, ()) if self.covariates_ is None else Coding.learn(self.covariates_)
        penalty = replace(self._penalty(genes), factors=outlier_factors(X, outcome))
        if self.covariates_ is not None:
            LinearModel.of(
                self.outcome_, self.covariates_
            )  # Refuses an outcome that the covariates determine.
            # For `adjusted`: a model asked without covariates takes them as average.
            self.adjustment_ = Adjustment.learn(X, self.covariates_, self.outcome_, self.pairs_)
            X = np.hstack([X, self.coding_.matrix(self.covariates_)])
        problem = Problem(X, outcome, penalty)
        lambda1, lambda2 = self._tune(X, outcome, problem)
        b, reached = problem.solve(lambda1, lambda2, self.tol)
        if reached > lambda1:
            self.notices_.append(
                "MCP separated the classes or stopped converging above the lambda1 asked for, so the last "
                "sound fit on its path is used."
            )
        scores, coef = np.zeros((2, X.shape[1]))
        coef[problem.kept] = b[:-1] / problem.scale
        scores[problem.kept] = np.abs(b[:-1]) * (problem.sd / problem.scale)
        intercept = b[-1] - coef[problem.kept] @ problem.mean - coef[genes:] @ np.array(self.coding_.means)
        details = {"lambda1": reached, "lambda2": lambda2, "nonzero": int(np.count_nonzero(coef[:genes]))}
        self._models.append({"coef": coef, "intercept": float(intercept), **details})
        each = {key: [model[key] for model in self._models] for key in self._models[0]}
        fitted = self._models[0] if len(self._models) == 1 else each
        self.coef_, self.covariate_coef_ = np.split(np.array(fitted["coef"]), [genes], axis=-1)
        self.intercept_ = np.array(fitted["intercept"])[()]
        self.details_ = {key: fitted[key] for key in details}
        return scores[:genes]

    def _tune(self, X: np.ndarray, outcome: Outcome, problem: Problem) -> tuple[float, float]:
        lambda2, limit = self._lambda2(), None
        if self.lambda1 is None:
            ratio = self.lambda1_ratio or (1e-4 if len(X) > problem.penalty.genes else 0.01)
            # The grid's first value selects nothing, so it is no candidate.
            lambda1 = problem.lambda_max() * np.geomspace(1, ratio, self.n_lambda1)[1:]
            if self._searches():
                lambda1 = np.concatenate([lambda1, lambda1[-1] * BEYOND])
            elif lambda2.any():
                limit = round(problem.penalty.genes / 2)
        else:
            lambda1 = penalty_grid("lambda1", self.lambda1)[::-1]
        if not self.stochastic:
            return float(lambda1[0]), float(lambda2[0])
        fold = self._folds(outcome)
        if fold.max() < 0:
            return float(lambda1[0]), float(lambda2[0])
        deviance = cross_validate(
            X, outcome, problem.penalty, fold, lambda1, lambda2, limit, past_minimum=not self._searches()
        )
        # Of equal deviances the first wins: the larger lambda1, then the smaller lambda2.
        column, row = divmod(int(deviance.T.argmin()), len(lambda2))
        return float(lambda1[column]), float(lambda2[row])

    def _folds(self, outcome: Outcome) -> np.ndarray:
        """Each sample's inner fold. The only group of a class gets -1, which is never held out."""
        needed = outcome.required
        fewest = smallest_class(needed, self.groups_)
        fold = deal_folds(outcome.strata, self.groups_, min(self.inner_folds, max(fewest, 2)), self.rng_)
        holder = "A class" if outcome.kind == "classes" else "The dataset"
        notice = (
            f"The penalties were tuned on fewer than {self.inner_folds} inner folds, "
            f"as {holder.lower()} is small."
        )
        for groups in (np.unique(self.groups_[needed == c]) for c in np.unique(needed)):
            if len(groups) == 1:
                fold[self.groups_ == groups[0]] = -1
                notice = (
                    f"{holder} has one independent training sample, so it could not help to tune the "
                    "penalties."
                )
        if fewest < self.inner_folds and notice not in self.notices_:
            self.notices_.append(notice)
        return fold

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The likeliest class, the quantity, or the log hazard ratio to the average training sample.

        Without `covariates`, every sample is taken to have the average ones.
        """
        check_is_fitted(self, "coef_")
        given = np.array(self.coding_.means)
        if covariates is not None:
            given = given + self.coding_.matrix(pd.DataFrame(covariates))
        eta = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T
        eta += given @ self.covariate_coef_.T + self.intercept_
        if self.outcome_.kind != "classes":
            return eta
        return self.classes_[(eta > 0).astype(int) if eta.ndim == 1 else eta.argmax(axis=1)]
