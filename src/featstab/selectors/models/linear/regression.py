"""A penalised regression on standardised data, in the terms of its user and not of the solver."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from featstab.selectors.models.linear import losses, solver
from featstab.selectors.models.linear.columns import Columns, Part, parts_of
from featstab.selectors.models.linear.losses import Response
from featstab.selectors.models.linear.solver import PathState
from featstab.selectors.models.linear.steps import Smoothing
from featstab.stats.cox import score
from featstab.stats.outcome import Kind, Outcome
from featstab.stats.risk_sets import RiskSets

#: How far a fit that only serves tuning may miss its optimality conditions, as a share of lambda1.
TUNING_TOLERANCE = 5e-3
#: A covariate that separates the outcome, such as a batch with one class, needs this to stay finite.
COVARIATE_RIDGE = 1e-8
#: A column with a smaller standard deviation is constant.
CONSTANT_SD = 1e-6
#: A final fit is reached in this many steps for each factor of e in lambda1.
STEPS_PER_E_FOLD = 20
#: Standardised columns that differ by less than this in every sample are copies.
COPY_GAP = 1e-5
FAMILIES: dict[Kind, int] = {
    "classes": losses.LOGISTIC,
    "continuous": losses.GAUSSIAN,
    "survival": losses.COX,
}


@dataclass(frozen=True)
class Penalty:
    """The form of the penalty on the first `n_genes` columns. Later columns are covariates, and have none.

    `ddof` is taken from the number of samples in the standard deviations: 0 in glmnet, 1 in glmgraph.
    `factors` multiply the genes' L1 penalties, and their squares the ridge.
    """

    n_genes: int
    l1_ratio: float = 1.0
    laplacian: sparse.csr_array | None = None
    gamma: float = np.inf
    ddof: int = 0
    factors: np.ndarray | float = 1.0


def default_ratio(n_samples: int, n_genes: int) -> float:
    """Give glmnet's ratio of the smallest penalty of a path to the largest."""
    return 1e-4 if n_samples > n_genes else 0.01


def outlier_factors(X: np.ndarray, outcome: Outcome) -> np.ndarray | float:
    """Give penalty factors that hold back genes that a few outlying events carry, as much as `cox` does."""
    if outcome.kind != "survival":
        return 1.0
    test = score(X, RiskSets(outcome.values, efron=False))
    informed = test.information > 0
    return np.sqrt(np.divide(test.variance, test.information, out=np.ones(X.shape[1]), where=informed))


def as_response(outcome: Outcome) -> tuple[Response, np.ndarray]:
    """Put the outcome in the form that the solver takes, and give the order of the samples in that."""
    order, y, deaths = np.arange(len(outcome)), outcome.values, np.empty(0)
    if outcome.kind == "survival":
        order = np.argsort(y["time"], kind="stable")
        time, y = y["time"][order], y["event"][order]
        deaths = np.bincount(np.searchsorted(time, time), y, len(y)).astype(np.float64)
    return Response(FAMILIES[outcome.kind], y.astype(np.float64), deaths), order


class PenalisedRegression:
    """Standardised data for two classes, a quantity or survival. Constant columns are left out.

    Only the samples of a `part` are used, if one is given.
    """

    def __init__(self, X: np.ndarray, outcome: Outcome, penalty: Penalty, part: Part | None = None) -> None:
        X = np.require(X, np.float64, ["C", "W"])  # Other forms would compile anew.
        rows, mean, squares, rounded, step = part or next(parts_of(X, [np.ones(len(X), bool)]))
        self.penalty, outcome = penalty, outcome.take(rows)
        self.response, order = as_response(outcome)
        self.offset, self.unit = 0.0, 1.0
        if outcome.kind == "continuous":
            self.offset, self.unit = outcome.values.mean(), outcome.values.std() or 1.0
            self.response = self.response._replace(y=(outcome.values - self.offset) / self.unit)
        sd = np.sqrt(squares / max(len(rows) - penalty.ddof, 1))
        self.kept, scale = np.flatnonzero(sd > CONSTANT_SD), sd.copy()
        scale[: penalty.n_genes] *= penalty.factors
        self.mean, self.sd, self.scale = mean[self.kept], sd[self.kept], scale[self.kept]
        self.columns = Columns(
            X,
            rows[order],
            self.kept,
            self.mean,
            self.scale,
            Z=np.empty((len(self.kept), len(rows)), np.float32),
            made=np.zeros(len(self.kept), bool),
            rounded=rounded,
            step=step[self.kept] / self.scale,
        )
        self.n_genes = int(np.searchsorted(self.kept, penalty.n_genes))
        # As in glmnet, the genes share the penalty that the covariates are spared.
        self._strength = penalty.l1_ratio * X.shape[1] / penalty.n_genes / self.unit

    def smoothing(self, lambda2: float) -> Smoothing:
        """Put lambda2 L, and the covariates' ridge, in the form that the solver takes."""
        size, genes = len(self.kept), self.kept[: self.n_genes]
        ridge = np.where(np.arange(size) < self.n_genes, 0, COVARIATE_RIDGE)
        # Unsigned indices spare the kernel a test for negative ones.
        if not lambda2 or self.penalty.laplacian is None:
            return ridge, np.zeros(size + 1, np.uint32), np.empty(0, np.uint32), np.empty(0)
        L = lambda2 * self.penalty.laplacian[genes][:, genes]
        L.resize((size, size))
        edges = sparse.csr_array(L - sparse.diags_array(L.diagonal()))
        return (
            ridge + L.diagonal(),
            edges.indptr.astype(np.uint32),
            edges.indices.astype(np.uint32),
            edges.data,
        )

    @cached_property
    def _no_smoothing(self) -> Smoothing:
        return self.smoothing(0)

    @cached_property
    def _null_fit(self) -> PathState:
        """Fit the model without genes."""
        p, n = self.columns.Z.shape
        y = self.response.y
        b = np.zeros(p + 1)
        if self.response.family == losses.LOGISTIC:
            b[p] = np.log(y.sum() / (n - y.sum()))
        state = PathState(b, b.copy(), np.full(n, b[p]), np.zeros(p))
        # Under this penalty only the intercept and the covariates move.
        huge, tol = np.array([1e30]), np.array([1e-11])
        solver.follow_path(
            self.columns,
            self.n_genes,
            self.response,
            self._no_smoothing,
            state,
            huge,
            0,
            0.0,
            np.inf,
            tol,
            p,
            0.0,
        )
        return state

    def lambda_max(self) -> float:
        """Find the least lambda1 at which every gene's coefficient is zero."""
        return float(np.abs(self._null_fit.gradient[: self.n_genes]).max(initial=1e-9)) / self._strength

    def start(self) -> PathState:
        """Give the state at which every path begins."""
        return self._null_fit.copy()

    def advance(
        self,
        state: PathState,
        lambda1: np.ndarray,
        first: int,
        tol: Any,
        limit: int | None,
        smoothing: Smoothing | None = None,
    ) -> np.ndarray:
        """Give the rows of `path` from `first` on, and move the `state` there from the lambda1 before."""
        lambdas, gamma = self._strength * lambda1, float(self.penalty.gamma)
        ridge = (1 - self.penalty.l1_ratio) / self.penalty.l1_ratio
        unbounded = np.isfinite(gamma) and self.response.family == losses.LOGISTIC
        least_loss = solver.SEPARATED * losses.loss(self.response, self._null_fit.eta) if unbounded else 0.0
        problem = self.columns, self.n_genes, self.response, smoothing or self._no_smoothing
        settings = ridge, gamma, np.maximum(tol * lambdas, 1e-14), limit or self.n_genes, least_loss
        rows = solver.follow_path(*problem, state, lambdas, first, *settings)
        rows *= self.unit
        rows[:, -1] += self.offset
        return rows

    def path(self, lambda1: np.ndarray, lambda2: float, tol: Any, limit: int | None = None) -> np.ndarray:
        """Fit a row of standardised coefficients, the intercept last, for each lambda1 that is reached.

        Args:
            lambda1: The L1 penalties, descending.
            lambda2: The penalty on the network.
            tol: How far a fit may miss its optimality conditions, as a share of each lambda1.
            limit: The path ends before it holds more genes than this.
        """
        return self.advance(self.start(), lambda1, 0, tol, limit, self.smoothing(lambda2))

    def predictions(self, path: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Compute the linear predictor for any rows of X, as penalties x samples."""
        used = np.flatnonzero(path[:, :-1].any(axis=0))
        centred = self.columns.X[np.ix_(rows, self.kept[used])] - self.mean[used]
        return path[:, used] / self.scale[used] @ centred.T + path[:, -1:]

    def solve(
        self, lambda1: float, lambda2: float, tol: float, may_stop: bool = False
    ) -> tuple[np.ndarray, float]:
        """Fit at these penalties by a path from zero. Also give the lambda1 where that path ended.

        With `may_stop`, a path that cannot reach `lambda1` ends at its last sound fit, and raises no error.
        """
        top = max(self.lambda_max(), lambda1)
        route = np.geomspace(top, lambda1, 1 + int(np.ceil(STEPS_PER_E_FOLD * np.log(top / lambda1))))
        route[-1] = lambda1
        while True:
            path = self.path(route, lambda2, np.where(route > route[-1], max(tol, TUNING_TOLERANCE), tol))
            if len(path) == len(route):
                return self._share_among_copies(path[-1], lambda2), float(route[-1])
            if not may_stop or len(path) == 0:
                raise ValueError(f"no convergence at lambda1 = {route[len(path)]:.3g}; raise tol or lambda1")
            route = route[: len(path)]

    def _share_among_copies(self, b: np.ndarray, lambda2: float) -> np.ndarray:
        """Give equal weights to perfectly correlated features, which the lasso cannot tell apart."""
        if lambda2 or np.isfinite(self.penalty.gamma):
            return b
        # A copy of a gene in the model has the same gradient, so the solver has made its column.
        genes = np.flatnonzero(self.columns.made[: self.n_genes])
        Z, active = self.columns.Z[genes], np.flatnonzero(b[genes])
        for j, products in zip(active, Z[active] @ Z.T, strict=True):
            near = np.flatnonzero(np.abs(products) > 0.999 * products[j])  # A quick first sieve.
            signs = np.sign(products[near])
            same = np.abs(Z[near] * signs[:, None] - Z[j]).max(axis=1) < COPY_GAP
            copies = genes[near[same]]
            b[copies] = signs[same] * np.mean(signs[same] * b[copies])
        return b
