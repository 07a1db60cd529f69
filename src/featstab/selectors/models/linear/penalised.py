"""What the penalised selectors share: their parameters, the choice of penalties, and the fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.models.linear.regression import (
    PenalisedRegression,
    Penalty,
    default_ratio,
    outlier_factors,
)
from featstab.selectors.models.linear.tuning import cross_validate
from featstab.stats.covariates import Adjustment, Coding
from featstab.stats.linear_model import LinearModel
from featstab.stats.outcome import KINDS, Outcome

#: How a search goes on from the end of its grid. The deviance changes slowly there, so the steps are long.
BEYOND = np.geomspace(1, 1e-4, 43)[1:]


def penalty_grid(name: str, value: object, **limits: float) -> np.ndarray:
    """List the distinct values of a penalty that is given as a number or as a list, ascending."""
    values = list(value) if isinstance(value, list | tuple | np.ndarray) and len(value) else [value]
    for each in values:
        require_number(name, each, **limits)
    return np.unique(np.array(values, dtype=np.float64))


@parameters
class Penalised(Selector):
    """One regression on all genes, whose penalty sets most coefficients to 0. Scores are their absolute size.

    The model is logistic regression, least squares, or Cox's with Breslow's ties, on standardised genes.
    Covariates enter without a penalty. A gene whose effect rests on a few events gets a higher penalty, by
    the factor by which `cox` lowers its score. Coefficients of 0 are tied, so a long list is filled at
    random.

    Penalties are tuned by stratified cross-validation with groups kept whole, for the least held-out
    deviance, so the lists depend on the seed. The default grid runs down to 0.01 of its start, or 0.0001 with
    more samples than genes. The search stops once a fourfold smaller `lambda1` has brought no gain, and goes
    on beyond the grid while the deviance falls. A path that fits a few samples perfectly stops at its last
    sound fit, with a notice; a single `lambda1` that cannot be reached is an error.

    `coef_`, `covariate_coef_` and `intercept_` are on the scale of the data, and `details_` has the chosen
    penalties and the number of genes in the model. Fits equal those of glmnet 4.1 (least squares and Cox) and
    glmgraph 1.0.3 (logistic) within 1e-5.

    Args:
        lambda1: The strength of the penalty, glmnet's lambda: a number, or a list of candidates.
        n_lambda1: The number of default candidates, log-spaced from the smallest value that selects no gene.
        lambda1_ratio: Try all candidates down to this share of the first, and no further.
        inner_folds: The folds for tuning.
        tol: How far the final fit may miss its optimality conditions, as a share of `lambda1`.
    """

    lambda1: float | Sequence[float] | None = None
    n_lambda1: int = 100
    lambda1_ratio: float | None = None
    inner_folds: int = 5
    tol: float = 1e-8

    binary_only = True
    outcomes = KINDS
    takes_covariates = True

    def _penalty(self, n_genes: int) -> Penalty:
        """Describe the form of the penalty on this many genes."""
        raise NotImplementedError

    def _lambda2(self) -> np.ndarray:
        """List the candidates for the penalty on the network."""
        return np.zeros(1)

    def _searches(self) -> bool:
        """Tell whether the default candidates go on for as long as the held-out deviance falls."""
        return self.lambda1 is None and self.lambda1_ratio is None

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        """Tell whether there are penalties to tune, since only the inner folds are drawn at random."""
        return self.lambda1 is None or np.unique(self.lambda1).size * len(self._lambda2()) > 1

    def check_parameters(self) -> None:
        if self.lambda1 is not None:
            penalty_grid("lambda1", self.lambda1, above=0)
        if self.lambda1_ratio is not None:
            require_number("lambda1_ratio", self.lambda1_ratio, above=0, below=1)
        require_count("n_lambda1", self.n_lambda1, 2)
        require_count("inner_folds", self.inner_folds, 2)
        require_number("tol", self.tol, above=0, below=1)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        scores, coef, intercept, self.details_ = self._fit_model(X, Outcome(self.outcome_.kind, y))
        self.coef_, self.covariate_coef_ = np.split(coef, [X.shape[1]])
        self.intercept_ = intercept
        return scores

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        models = [self._fit_model(X, Outcome("classes", member.astype(np.intp))) for member in members]
        scores, coefs, intercepts, details = zip(*models, strict=True)
        self.coef_, self.covariate_coef_ = np.hsplit(np.array(coefs), [X.shape[1]])
        self.intercept_ = np.array(intercepts)
        self.details_ = {key: [each[key] for each in details] for key in details[0]}
        return list(scores)

    def _fit_model(self, X: np.ndarray, outcome: Outcome) -> tuple[np.ndarray, np.ndarray, Any, dict]:
        """Tune and fit one model. Return its scores, its coefficients, its intercept and its details."""
        n_genes = X.shape[1]
        self.coding_ = Coding({}, ()) if self.covariates_ is None else Coding.learn(self.covariates_)
        penalty = replace(self._penalty(n_genes), factors=outlier_factors(X, outcome))
        if self.covariates_ is not None:
            LinearModel.of(self.outcome_, self.covariates_)  # It refuses an outcome that they determine.
            # For `adjusted`: a model asked without covariates takes them as average.
            self.adjustment_ = Adjustment.learn(X, self.covariates_, self.outcome_, self.pairs_)
            X = np.hstack([X, self.coding_.matrix(self.covariates_)])
        regression = PenalisedRegression(X, outcome, penalty)
        lambda1, lambda2 = self._tune(X, outcome, regression)
        # Only a lasso's lambda1 that the user fixed must be reached. MCP's path may end by its nature.
        may_stop = self.stochastic or np.isfinite(penalty.gamma)
        b, reached = regression.solve(lambda1, lambda2, self.tol, may_stop)
        if reached > lambda1:
            self.notices_.append(
                "The model became a perfect fit or stopped converging above the chosen lambda1, so the last "
                "sound fit on its path is used."
            )
        kept = regression.kept
        scores, coef = np.zeros((2, X.shape[1]))
        coef[kept] = b[:-1] / regression.scale
        scores[kept] = np.abs(b[:-1]) * (regression.sd / regression.scale)
        intercept = b[-1] - coef[kept] @ regression.mean - coef[n_genes:] @ np.array(self.coding_.means)
        details = {"lambda1": reached, "lambda2": lambda2, "nonzero": int(np.count_nonzero(coef[:n_genes]))}
        return scores[:n_genes], coef, intercept, details

    def _tune(self, X: np.ndarray, outcome: Outcome, regression: PenalisedRegression) -> tuple[float, float]:
        """Choose lambda1 and lambda2 among their candidates, by the least held-out deviance."""
        penalty, lambda2, limit = regression.penalty, self._lambda2(), None
        if self.lambda1 is None:
            ratio = self.lambda1_ratio or default_ratio(len(X), penalty.n_genes)
            # The grid's first value selects nothing, so it is no candidate.
            lambda1 = regression.lambda_max() * np.geomspace(1, ratio, self.n_lambda1)[1:]
            if self._searches():
                lambda1 = np.concatenate([lambda1, lambda1[-1] * BEYOND])
            elif lambda2.any():
                limit = round(penalty.n_genes / 2)  # As glmgraph's `dfmax`.
        else:
            lambda1 = penalty_grid("lambda1", self.lambda1)[::-1]
        column = row = 0
        if self.stochastic:
            fold = self._folds(outcome)
            if fold.max() >= 0:
                deviance = cross_validate(
                    X, outcome, penalty, fold, lambda1, lambda2, limit, not self._searches()
                )
                # Of equal deviances the first wins: the larger lambda1, then the smaller lambda2.
                column, row = divmod(int(deviance.T.argmin()), len(lambda2))
        return float(lambda1[column]), float(lambda2[row])

    def _folds(self, outcome: Outcome) -> np.ndarray:
        """Give each sample an inner fold. The only group of a class gets -1, which is never held out."""
        needed = outcome.required
        fewest = smallest_class(needed, self.groups_)
        fold = deal_folds(outcome.strata, self.groups_, min(self.inner_folds, max(fewest, 2)), self.rng_)
        holder = "A class" if outcome.kind == "classes" else "The dataset"
        notice = (
            f"The penalties were tuned on fewer than {self.inner_folds} inner folds, "
            f"as {holder.lower()} is small."
        )
        for code in np.unique(needed):
            groups = np.unique(self.groups_[needed == code])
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
        """Predict the likeliest class, the quantity, or the log hazard ratio to the average training sample.

        Without `covariates`, every sample is taken to have the average ones.
        """
        eta = self._new_samples(X) @ self.coef_.T
        given = np.array(self.coding_.means)
        if covariates is not None:
            given = given + self.coding_.matrix(pd.DataFrame(covariates))
        eta += given @ self.covariate_coef_.T + self.intercept_
        if self.outcome_.kind != "classes":
            return eta
        return self.classes_[(eta > 0).astype(int) if eta.ndim == 1 else eta.argmax(axis=1)]
