"""The compiled solver of the penalised models. With eta = b0 + Z b, it minimises

    loss(eta) + sum_j [P(|b_j|) + (ridge lambda1 / 2) b_j^2] + (lambda2 / 2) b' L b

by proximal Newton steps (Friedman et al. 2010). P is the MCP with slope max(0, lambda1 - |b| / gamma),
which is the lasso when gamma is infinite. `Z` is features x samples, and its rows from `n_genes` on are not
penalised.
"""

from typing import NamedTuple

import numpy as np

from featstab.selectors.models.linear.columns import (
    OPTIONS,
    Columns,
    allocating_kernel,
    inner_kernel,
    make_column,
    rough_products,
)
from featstab.selectors.models.linear.losses import COX, GAUSSIAN, Quadratic, Response, expand, loss
from featstab.selectors.models.linear.steps import (
    PenaltyShape,
    Smoothing,
    descend,
    dot,
    jump,
    penalty,
    slope,
    smoothing_gradient,
)
from featstab.support.kernels import kernel

MAX_STEPS = 2000
#: A descent gets this many sweeps, and one more for so many features. That is about the cost of a `jump`.
FEWEST_SWEEPS, FEATURES_PER_SWEEP = 8, 4
#: With more features than this allows for, a jump would cost too much.
MAX_SWEEPS = 200
#: A share of the null deviance. Below it the fit is perfect, and MCP coefficients grow without end.
SEPARATED = 0.01
#: If no sample's eta moves further, the weights hardly change, and the quadratic model needs no check.
SHORT_STEP = 0.3
#: The descent on a quadratic model goes on until its violation is this many times smaller.
INNER_GAIN = 20
#: A step leaves out a feature at 0 whose gradient is more than this share short of moving it.
NEAR = 0.03
#: In the first steps at a lambda1 the MCP's tangents stay fixed, so that correlated genes compete as in a
#: lasso, and not by their order. Later the tangents follow each move, which converges much sooner.
CAREFUL_STEPS = 5


class PathState(NamedTuple):
    """Where a path stands: coefficients (the intercept last) now and one lambda1 earlier."""

    b: np.ndarray
    earlier: np.ndarray
    eta: np.ndarray
    gradient: np.ndarray

    def copy(self) -> "PathState":
        """Give a state that can move on while this one stays."""
        return PathState(*(part.copy() for part in self))


@inner_kernel
def _list_marked(marks: np.ndarray, numbers: np.ndarray) -> int:
    """Write the numbers of the marked features to the start of `numbers`, and count them."""
    count = 0
    for j in range(len(marks)):
        numbers[count] = j
        count += marks[j]
    return count


@allocating_kernel
def _screen(
    columns: Columns,
    smoothing: Smoothing,
    b: np.ndarray,
    residual: np.ndarray,
    lambda1: float,
    gradient: np.ndarray,
    working: np.ndarray,
) -> bool:
    """Find the gradient of the features that are not `working`. Tell whether any of them now has to work.

    The gradient is exact where it may exceed lambda1 or be the largest, and elsewhere nearly so.
    """
    Z, kept, step, made = columns.Z, columns.kept, columns.step, columns.made
    products, bar, joined = np.empty(columns.X.shape[1], np.float32), 0.0, False
    error = rough_products(columns.rounded, columns.rows, residual, products)
    (_, indptr, indices, values), pulls = smoothing, np.empty(len(working))
    for j in range(len(working)):
        pulls[j] = 0.0
    for j in range(len(working)):
        if b[j]:  # The network pulls only on the neighbours of the genes in the model.
            for edge in range(indptr[j], indptr[j + 1]):
                pulls[indices[edge]] += values[edge] * b[j]
    for j in range(len(working)):
        if not working[j]:
            gradient[j] = products[np.uint64(kept[j])] * step[j] - pulls[j]
            if abs(gradient[j]) + error * step[j] >= bar:
                if not made[j]:
                    make_column(columns, j)
                gradient[j] = dot(Z, j, residual) - pulls[j]
                bar = min(max(bar, abs(gradient[j])), lambda1)
                working[j] = abs(gradient[j]) > lambda1
                joined |= working[j]
    return joined


@kernel(inline="always")
def _solve(
    columns: Columns,
    response: Response,
    smoothing: Smoothing,
    shape: PenaltyShape,
    state: PathState,
    working: np.ndarray,
    tol: float,
    least_loss: float,
) -> bool:
    """Move the state until no optimality condition is missed by more than `tol`. Tell whether that worked.

    Steps touch only the `working` features. The others are checked at the end, and join if they must.
    """
    Z, (p, n) = columns.Z, columns.Z.shape
    b, _, eta, gradient = state
    model, moved = Quadratic(np.empty(n), np.empty(n), np.empty((2, n))), np.empty(n)
    residual, start, crawling = model.residual, b.copy(), False
    workers, movable = np.empty(p, np.int64), np.empty(p, np.int64)
    n_working = _list_marked(working, workers)
    for step in range(MAX_STEPS):
        if least_loss > 0 and loss(response, eta) < least_loss:
            return False
        expand(response, eta, model)
        total, violation, size = 0.0, 0.0, 0
        for i in range(n):
            total += residual[i]
        for j in workers[:n_working]:
            if not columns.made[j]:
                make_column(columns, j)
            start[j], gradient[j] = b[j], dot(Z, j, residual) - smoothing_gradient(smoothing, j, b)
            bar = slope(shape, j, abs(b[j]))
            missed = abs(gradient[j] - np.sign(b[j]) * bar) if b[j] else abs(gradient[j]) - bar
            violation, movable[size] = max(violation, missed), j
            size += b[j] != 0 or missed > -NEAR * bar
        violation = max(violation, abs(total))
        if violation <= tol:
            if _screen(columns, smoothing, b, residual, shape.lambda1 + tol, gradient, working):
                n_working = _list_marked(working, workers)
                continue
            return True

        active, enough = movable[:size], max(tol, violation / INNER_GAIN)
        if crawling:
            jump(Z, response, model, smoothing, shape, b, active, gradient)
            crawling = False
        else:
            sweeps = min(FEWEST_SWEEPS + size // FEATURES_PER_SWEEP, MAX_SWEEPS)
            anchor = start if step < CAREFUL_STEPS else b
            settled = descend(
                Z, response, model, smoothing, shape, b, active, gradient, anchor, enough, sweeps
            )
            crawling = not settled and sweeps < MAX_SWEEPS
        for i in range(n):
            moved[i] = eta[i]
        for j in active:
            change = b[j] - start[j]
            if change:
                for i in range(n):
                    moved[i] += change * Z[j, i]
        # The intercept takes up what is left of the residuals' sum.
        total_weight = 0.0
        for i in range(n):
            total -= model.weight[i] * (moved[i] - eta[i])
            total_weight += model.weight[i]
        shift = 0.0 if response.family == COX else total / total_weight
        for i in range(n):
            moved[i] += shift
        longest = 0.0
        if response.family != GAUSSIAN:  # For least squares the quadratic model is exact.
            for i in range(n):
                longest = max(longest, abs(moved[i] - eta[i]))
        # Halve a long step until it lowers the objective.
        before = (
            loss(response, eta) + penalty(smoothing, shape, start, active) if longest > SHORT_STEP else 0.0
        )
        while longest > SHORT_STEP and loss(response, moved) + penalty(smoothing, shape, b, active) > before:
            for j in active:
                b[j] = (b[j] + start[j]) / 2
            for i in range(n):
                moved[i] = (moved[i] + eta[i]) / 2
            shift, longest = shift / 2, longest / 2
        for i in range(n):
            eta[i] = moved[i]
        b[p] += shift
    return False


@kernel(**OPTIONS)
def follow_path(
    columns: Columns,
    n_genes: int,
    response: Response,
    smoothing: Smoothing,
    state: PathState,
    lambdas: np.ndarray,
    first: int,
    ridge: float,
    gamma: float,
    tols: np.ndarray,
    limit: int,
    least_loss: float,
) -> np.ndarray:
    """Fit a row of coefficients, the intercept last, for each of the descending `lambdas` from `first` on.

    `state` is the fit at the lambda1 before those, and is moved along. The path ends early where it fails
    to converge, has more than `limit` non-zero genes, or has a loss below `least_loss`.
    """
    Z, (p, n) = columns.Z, columns.Z.shape
    b, earlier, eta, gradient = state
    path, working = np.empty((len(lambdas) - first, p + 1)), np.empty(p, dtype=np.bool_)
    diagonal = np.empty(p)
    for position in range(first, len(lambdas)):
        lambda1, previous, reach = lambdas[position], lambdas[max(position - 1, 0)], 0.0
        if position > 1 and np.isinf(gamma):
            # A lasso path is smooth between its kinks, so its last stretch predicts the next.
            reach = min(np.log(previous / lambda1) / np.log(lambdas[position - 2] / previous), 1.0)
        # The strong rule of Tibshirani et al. (2012), which after a long step would let in most features.
        strong = max(2 * lambda1 - previous, 0.8 * previous)
        for j in range(p):
            working[j] = b[j] != 0 or j >= n_genes or abs(gradient[j]) > strong
            diagonal[j] = smoothing[0][j] + (ridge * lambda1 if j < n_genes else 0.0)
            change, earlier[j] = reach * (b[j] - earlier[j]), b[j]
            if b[j] != 0:
                change = change if (b[j] + change) * b[j] > 0 else -b[j]
                b[j] += change
                for i in range(n):
                    eta[i] += change * Z[j, i]
        shift, earlier[p] = reach * (b[p] - earlier[p]), b[p]
        b[p] += shift
        for i in range(n):
            eta[i] += shift
        here = diagonal, smoothing[1], smoothing[2], smoothing[3]
        shape = PenaltyShape(lambda1, gamma, n_genes)
        sound = _solve(columns, response, here, shape, state, working, tols[position], least_loss)
        size = 0
        for j in range(p + 1):
            path[position - first, j] = b[j]
            size += b[j] != 0 and j < n_genes
        if not sound or size > limit:
            return path[: position - first]
    return path
