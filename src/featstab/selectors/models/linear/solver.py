"""The compiled solver of the penalised models. With eta = b0 + Z b, it minimises

    loss(eta) + sum_j [P(|b_j|) + (ridge lambda1 / 2) b_j^2] + (lambda2 / 2) b' L b

by proximal Newton steps (Friedman et al. 2010). The loss is minus the log likelihood per sample: logistic,
Gaussian, or Cox's with Breslow's ties. P is the MCP with slope max(0, lambda1 - |b| / gamma), which is the
lasso when gamma is infinite; each step replaces it by its tangent (Zou and Li 2008).

`Z` is features x samples, and its rows from `n_genes` on are not penalised. It is stored in single precision,
since reading it is what takes the time, and all arithmetic is double. `smoothing` is lambda2 L as
(diagonal, indptr, indices, off-diagonal values).
"""

from typing import NamedTuple

import numpy as np

from featstab.support.kernels import kernel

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

compiled = kernel(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


class Response(NamedTuple):
    """`y` holds labels 0 and 1, a quantity, or the events of samples that are sorted by time.

    For Cox, `deaths` counts the events of each time at the first sample that has that time.
    """

    family: int
    y: np.ndarray
    deaths: np.ndarray


class PathState(NamedTuple):
    """Where a path stands: coefficients (the intercept last) now and one lambda1 earlier."""

    b: np.ndarray
    earlier: np.ndarray
    eta: np.ndarray
    gradient: np.ndarray


@compiled
def _dot(Z: np.ndarray, j: int | np.integer, vector: np.ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += Z[j, i] * vector[i]
    return total


@compiled
def _smoothing_gradient(smoothing: Smoothing, j: int | np.integer, b: np.ndarray) -> float:
    """Compute element j of lambda2 L b."""
    diagonal, indptr, indices, values = smoothing
    total = diagonal[j] * b[j]
    for edge in range(indptr[j], indptr[j + 1]):
        total += values[edge] * b[indices[edge]]
    return total


@compiled
def loss(response: Response, eta: np.ndarray) -> float:
    """Compute minus the log likelihood per sample."""
    family, y, deaths = response
    total, at_risk, top = 0.0, 1e-300, eta.max()
    for i in range(len(y) - 1, -1, -1):
        if family == LOGISTIC:
            total += max(eta[i], 0.0) + np.log1p(np.exp(-abs(eta[i]))) - y[i] * eta[i]
        elif family == GAUSSIAN:
            total += (y[i] - eta[i]) ** 2 / 2
        else:
            at_risk += np.exp(eta[i] - top)
            total += (deaths[i] * np.log(at_risk) if deaths[i] else 0.0) - y[i] * (eta[i] - top)
    return total / len(y)


@compiled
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
        at_risk, top = 1e-300, eta.max()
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


@compiled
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


@compiled
def _penalty(smoothing: Smoothing, b: np.ndarray, active: np.ndarray, slope: np.ndarray) -> float:
    """Sum the penalty on the `active` coefficients, with P replaced by its tangent."""
    total = 0.0
    for j in active:
        total += slope[j] * abs(b[j]) + b[j] * _smoothing_gradient(smoothing, j, b) / 2
    return total


@compiled
def _descend(
    Z: np.ndarray,
    response: Response,
    smoothing: Smoothing,
    b: np.ndarray,
    active: np.ndarray,
    slope: np.ndarray,
    weight: np.ndarray,
    risks: np.ndarray,
    residual: np.ndarray,
    tol: float,
) -> float:
    """Run coordinate descent on the quadratic model. Update b and residual; return the intercept's change."""
    n, cox = len(weight), response.family == COX
    total_weight = 1.0 if cox else weight.sum()
    curvature, centre = np.zeros(len(active)), np.zeros(len(active))
    hessian_z = np.empty((len(active) if cox else 0, n))
    order, state = np.arange(len(active)), 1
    offset = 0.0 if cox else residual.sum() / total_weight
    for _ in range(MAX_SWEEPS):
        # Co-expressed genes make a fixed cycle crawl. This shuffle is the same in every fit.
        for last in range(len(order) - 1, 0, -1):
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (state * (last + 1)) >> 32
            order[last], order[other] = order[other], order[last]
        largest = 0.0
        for m in order:
            j = active[m]
            downhill = _dot(Z, j, residual) - _smoothing_gradient(smoothing, j, b)
            if curvature[m] == 0 and cox:
                if b[j] == 0 and abs(downhill) <= slope[j]:
                    continue
                _cox_hessian_times(Z[j], response.deaths, weight, risks, hessian_z[m])
                curvature[m] = max(_dot(Z, j, hessian_z[m]), 1e-12) + smoothing[0][j]
            elif curvature[m] == 0:
                first, second = 0.0, 0.0
                for i in range(n):
                    first += weight[i] * Z[j, i]
                    second += weight[i] * Z[j, i] * Z[j, i]
                centre[m] = first
                curvature[m] = max(second - first * first / total_weight, 1e-12) + smoothing[0][j]
            # The intercept moves with every coefficient, by `offset` in all.
            target = curvature[m] * b[j] + downhill - offset * centre[m]
            new = np.sign(target) * max(abs(target) - slope[j], 0.0) / curvature[m]
            change = new - b[j]
            if change != 0:
                b[j] = new
                if cox:
                    for i in range(n):
                        residual[i] -= change * hessian_z[m, i]
                else:
                    for i in range(n):
                        residual[i] -= change * weight[i] * Z[j, i]
                offset -= change * centre[m] / total_weight
                largest = max(largest, abs(change) * curvature[m])
        if largest <= tol:
            break
    return offset


@compiled
def _solve(
    Z: np.ndarray,
    n_genes: int,
    response: Response,
    smoothing: Smoothing,
    state: PathState,
    working: np.ndarray,
    lambda1: float,
    gamma: float,
    tol: float,
) -> bool:
    """Move the state until no optimality condition is missed by more than `tol`.

    Steps touch only the `working` features. The others are checked at the end, and join if they must.
    """
    p, n = Z.shape
    b, _, eta, gradient = state
    active = np.flatnonzero(working)
    weight, residual, risks, moved = np.empty(n), np.empty(n), np.empty((2, n)), np.empty(n)
    slope, start = np.empty(p), np.zeros(p)
    for step in range(MAX_STEPS):
        if step > CRAWLING and np.isinf(gamma) and tol < COPIES_TOLERANCE * lambda1:
            tol *= 2
        _quadratic_model(response, eta, residual, weight, risks)
        violation = abs(residual.sum())
        for j in active:
            gradient[j] = _dot(Z, j, residual) - _smoothing_gradient(smoothing, j, b)
            slope[j] = max(lambda1 - abs(b[j]) / gamma, 0.0) if j < n_genes else 0.0
            start[j] = b[j]
            violation = max(
                violation,
                abs(gradient[j] - np.sign(b[j]) * slope[j]) if b[j] else abs(gradient[j]) - slope[j],
            )
        if violation <= tol:
            for u in range(p):
                if not working[u]:
                    gradient[u] = _dot(Z, u, residual) - _smoothing_gradient(smoothing, u, b)
                    working[u] = abs(gradient[u]) > lambda1
                    slope[u], violation = lambda1, max(violation, abs(gradient[u]) - lambda1)
            if violation <= tol:
                return True
            active = np.flatnonzero(working)

        shift = _descend(
            Z,
            response,
            smoothing,
            b,
            active,
            slope,
            weight,
            risks,
            residual,
            max(tol, violation / INNER_GAIN),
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
            loss(response, eta) + _penalty(smoothing, start, active, slope) if longest > SHORT_STEP else 0.0
        )
        while longest > SHORT_STEP and loss(response, moved) + _penalty(smoothing, b, active, slope) > before:
            for j in active:
                b[j] = (b[j] + start[j]) / 2
            for i in range(n):
                moved[i] = (moved[i] + eta[i]) / 2
            shift, longest = shift / 2, longest / 2
        for i in range(n):
            eta[i] = moved[i]
        b[p] += shift
    return False


@compiled
def follow_path(
    Z: np.ndarray,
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
    p, n = Z.shape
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
        sound = _solve(Z, n_genes, response, here, state, working, lambda1, gamma, tols[position])
        size = 0
        for j in range(p + 1):
            path[position - first, j] = b[j]
            size += b[j] != 0 and j < n_genes
        if not sound or size > limit or (least_loss > 0 and loss(response, eta) < least_loss):
            return path[: position - first]
    return path
