"""The compiled solver of the penalised models. With eta = b0 + Z b, it minimises

    loss(eta) + sum_j [P(|b_j|) + (ridge lambda1 / 2) b_j^2] + (lambda2 / 2) b' L b

by proximal Newton steps (Friedman et al. 2010). The loss is minus the log likelihood per sample: logistic,
Gaussian, or Cox's with Breslow's ties. P is the MCP with slope max(0, lambda1 - |b| / gamma), which is the
lasso when gamma is infinite; each move of a coefficient replaces it by its tangent (Zou and Li 2008).

`Z` is features x samples, and its rows from `n_genes` on are not penalised. `smoothing` is lambda2 L as
(diagonal, indptr, indices, off-diagonal values).
"""

from typing import NamedTuple

import numpy as np

from featstab.selectors.models.linear.columns import (
    OPTIONS,
    Columns,
    inner_kernel,
    make_column,
    rough_products,
)
from featstab.support.kernels import kernel
from featstab.support.simd import CACHE_LINE, prefetch

Smoothing = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

LOGISTIC, GAUSSIAN, COX = range(3)
MAX_STEPS = 2000
MAX_SWEEPS = 200
#: On a handful of samples many genes are all but copies, and the lasso moves weight between them for ever.
#: After so many steps its tolerance grows, up to this share of lambda1.
CRAWLING, COPIES_TOLERANCE = 100, 1e-3
#: A share of the null deviance. Below it the fit is perfect, and MCP coefficients grow without end.
SEPARATED = 0.01
#: If no sample's eta moves further, the weights hardly change, and the quadratic model needs no check.
SHORT_STEP = 0.3
#: The descent on a quadratic model goes on until its violation is this many times smaller.
INNER_GAIN = 20
#: A step leaves out a feature at 0 whose gradient is more than this share short of moving it.
NEAR = 0.03


class Response(NamedTuple):
    """`y` holds labels 0 and 1, a quantity, or the events of samples that are sorted by time.

    For Cox, `deaths` counts the events of each time at the first sample that has that time.
    """

    family: int
    y: np.ndarray
    deaths: np.ndarray


class PenaltyShape(NamedTuple):
    """What sets P, which only the first `n_genes` features have."""

    lambda1: float
    gamma: float
    n_genes: int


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
def _dot(Z: np.ndarray, j: int | np.integer, vector: np.ndarray) -> float:
    """Multiply row j of Z with a vector, in the precision of that."""
    total = vector.dtype.type(0)
    for i in range(len(vector)):
        total += Z[j, i] * vector[i]
    return total


@inner_kernel
def _largest(vector: np.ndarray) -> float:
    top = vector[0]
    for i in range(len(vector)):
        top = max(top, vector[i])
    return top


@inner_kernel
def _smoothing_gradient(smoothing: Smoothing, j: int | np.integer, b: np.ndarray) -> float:
    """Compute element j of lambda2 L b."""
    diagonal, indptr, indices, values = smoothing
    total = diagonal[j] * b[j]
    for edge in range(indptr[j], indptr[j + 1]):
        total += values[edge] * b[indices[edge]]
    return total


@kernel(**OPTIONS)
def loss(response: Response, eta: np.ndarray) -> float:
    """Compute minus the log likelihood per sample."""
    family, y, deaths = response
    total, at_risk, top = 0.0, 1e-300, _largest(eta)
    for i in range(len(y) - 1, -1, -1):
        if family == LOGISTIC:
            total += max(eta[i], 0.0) + np.log1p(np.exp(-abs(eta[i]))) - y[i] * eta[i]
        elif family == GAUSSIAN:
            total += (y[i] - eta[i]) ** 2 / 2
        else:
            at_risk += np.exp(eta[i] - top)
            total += (deaths[i] * np.log(at_risk) if deaths[i] else 0.0) - y[i] * (eta[i] - top)
    return total / len(y)


@inner_kernel
def _quadratic_model(
    response: Response, eta: np.ndarray, residual: np.ndarray, weight: np.ndarray, risks: np.ndarray
) -> None:
    """Expand the loss to second order: `residual` gets minus its gradient, and `weight` its diagonal Hessian.

    Cox's Hessian has a further term, for which `risks` gets each sample's hazard ratio and 1 / their sum
    from that sample on.
    """
    family, y, deaths = response
    n = len(y)
    if family == COX:
        at_risk, top = 1e-300, _largest(eta)
        for i in range(n - 1, -1, -1):
            risks[0, i] = np.exp(eta[i] - top)
            at_risk += risks[0, i]
            risks[1, i] = 1 / at_risk
    hazard = 0.0
    for i in range(n):
        if family == LOGISTIC:
            mu = 1 / (1 + np.exp(-eta[i]))
            variance = max(mu * (1 - mu), 1e-8)
        elif family == GAUSSIAN:
            mu, variance = eta[i], 1.0
        else:
            hazard += deaths[i] * risks[1, i]
            mu = variance = hazard * risks[0, i]
        weight[i], residual[i] = variance / n, (y[i] - mu) / n


@inner_kernel
def _cox_hessian_times(
    z: np.ndarray, deaths: np.ndarray, weight: np.ndarray, risks: np.ndarray, product: np.ndarray
) -> None:
    """Multiply z by Cox's whole Hessian. That spares the many steps which its diagonal would need."""
    n, total = len(z), 0.0
    for i in range(n - 1, -1, -1):
        total += risks[0, i] * z[i]
        product[i] = total * risks[1, i]
    total = 0.0
    for i in range(n):
        total += deaths[i] * risks[1, i] * product[i]
        product[i] = weight[i] * z[i] - risks[0, i] * total * (1 / n)


@inner_kernel
def _slope(shape: PenaltyShape, j: int, size: float) -> float:
    """Give the slope of P for feature j, at a coefficient of this size."""
    return max(shape.lambda1 - size / shape.gamma, 0.0) if j < shape.n_genes else 0.0


@inner_kernel
def _penalty(smoothing: Smoothing, shape: PenaltyShape, b: np.ndarray, active: np.ndarray) -> float:
    """Sum the penalty on the `active` coefficients."""
    total = 0.0
    for j in active:
        size = min(abs(b[j]), shape.gamma * shape.lambda1)
        total += _slope(shape, j, size / 2) * size + b[j] * _smoothing_gradient(smoothing, j, b) / 2
    return total


@inner_kernel
def _descend(
    Z: np.ndarray,
    response: Response,
    smoothing: Smoothing,
    shape: PenaltyShape,
    b: np.ndarray,
    active: np.ndarray,
    weight: np.ndarray,
    risks: np.ndarray,
    residual: np.ndarray,
    fit_gradient: np.ndarray,
    tol: float,
) -> float:
    """Run coordinate descent on the quadratic model. Update b, and return the intercept's change.

    `fit_gradient` is Z times the residual. Single precision is enough for the `drift` of the residual from
    there, since the next step starts from exact values again.
    """
    n, cox = len(weight), response.family == COX
    total_weight = offset = 0.0
    drift, weight32 = np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        drift[i], weight32[i] = 0.0, weight[i]
        total_weight, offset = total_weight + weight[i], offset + residual[i]
    offset, total_weight = (0.0, 1.0) if cox else (offset / total_weight, total_weight)
    curvature, centre = np.empty(len(active)), np.empty(len(active))
    hessian_z = np.empty((len(active) if cox else 0, n), np.float32)
    order, state = np.empty(len(active), np.int64), 1
    for m in range(len(active)):
        j, centre[m], order[m] = active[m], 0.0, m
        if cox:
            _cox_hessian_times(Z[j], response.deaths, weight, risks, hessian_z[m])
            second = _dot(Z, j, hessian_z[m])
        else:
            first, second = 0.0, 0.0
            for i in range(n):
                first += weight[i] * Z[j, i]
                second += weight[i] * Z[j, i] * Z[j, i]
            centre[m], second = first, second - first * first / total_weight
        curvature[m] = max(second, 1e-12) + smoothing[0][j]
    for _ in range(MAX_SWEEPS):
        # Co-expressed genes make a fixed cycle crawl. This shuffle is the same in every fit.
        for last in range(len(order) - 1, 0, -1):
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (state * (last + 1)) >> 32
            order[last], order[other] = order[other], order[last]
        largest = 0.0
        for place in range(len(order)):
            m, following = order[place], active[order[min(place + 1, len(order) - 1)]]
            for i in range(0, n, CACHE_LINE):
                prefetch(Z, (following, i))
            j = active[m]
            # The intercept moves with every coefficient, by `offset` in all.
            downhill = fit_gradient[j] + _dot(Z, j, drift) - offset * centre[m]
            target = curvature[m] * b[j] + downhill - _smoothing_gradient(smoothing, j, b)
            new = np.sign(target) * max(abs(target) - _slope(shape, j, abs(b[j])), 0.0) / curvature[m]
            change = new - b[j]
            if change != 0:
                b[j] = new
                if cox:
                    for i in range(n):
                        drift[i] -= np.float32(change) * hessian_z[m, i]
                else:
                    for i in range(n):
                        drift[i] -= np.float32(change) * weight32[i] * Z[j, i]
                offset -= change * centre[m] / total_weight
                largest = max(largest, abs(change) * curvature[m])
        if largest <= tol:
            break
    return offset


@inner_kernel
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
    for j in range(len(working)):
        if not working[j]:
            pull = _smoothing_gradient(smoothing, j, b)
            gradient[j] = products[np.uint64(kept[j])] * step[j] - pull
            if abs(gradient[j]) + error * step[j] >= bar:
                if not made[j]:
                    make_column(columns, j)
                gradient[j] = _dot(Z, j, residual) - pull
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
    weight, residual, risks, moved = np.empty(n), np.empty(n), np.empty((2, n)), np.empty(n)
    movable, start, fit_gradient = np.empty(p, np.int64), np.empty(p), np.empty(p)
    for step in range(MAX_STEPS):
        if step > CRAWLING and np.isinf(shape.gamma) and tol < COPIES_TOLERANCE * shape.lambda1:
            tol *= 2
        if least_loss > 0 and loss(response, eta) < least_loss:
            return False
        _quadratic_model(response, eta, residual, weight, risks)
        total, violation, size = 0.0, 0.0, 0
        for i in range(n):
            total += residual[i]
        for j in range(p):
            start[j] = b[j]
            if working[j]:
                if not columns.made[j]:
                    make_column(columns, j)
                fit_gradient[j] = _dot(Z, j, residual)
                gradient[j] = fit_gradient[j] - _smoothing_gradient(smoothing, j, b)
                slope = _slope(shape, j, abs(b[j]))
                missed = abs(gradient[j] - np.sign(b[j]) * slope) if b[j] else abs(gradient[j]) - slope
                violation, movable[size] = max(violation, missed), j
                size += b[j] != 0 or missed > -NEAR * slope
        violation = max(violation, abs(total))
        if violation <= tol:
            if _screen(columns, smoothing, b, residual, shape.lambda1 + tol, gradient, working):
                continue
            return True

        active, enough = movable[:size], max(tol, violation / INNER_GAIN)
        shift = _descend(
            Z, response, smoothing, shape, b, active, weight, risks, residual, fit_gradient, enough
        )
        for i in range(n):
            moved[i] = eta[i] + shift
        for j in active:
            change = b[j] - start[j]
            if change:
                for i in range(n):
                    moved[i] += change * Z[j, i]
        longest = 0.0
        if response.family != GAUSSIAN:  # For least squares the quadratic model is exact.
            for i in range(n):
                longest = max(longest, abs(moved[i] - eta[i]))
        # Halve a long step until it lowers the objective.
        before = (
            loss(response, eta) + _penalty(smoothing, shape, start, active) if longest > SHORT_STEP else 0.0
        )
        while longest > SHORT_STEP and loss(response, moved) + _penalty(smoothing, shape, b, active) > before:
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
        if position > 1:
            # A path is smooth between its kinks, so its last stretch predicts the next.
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
