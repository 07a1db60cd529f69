"""The compiled solver of glmgraph. With eta = b0 + Z b, it minimises

    mean(ln(1 + exp(eta)) - y eta) + sum_j P(|b_j|) + (lambda2 / 2) b' L b

by proximal Newton steps (Friedman et al. 2010). P is the MCP with slope max(0, lambda1 - |b| / gamma),
which is the lasso when gamma is infinite; each step replaces it by its tangent (Zou and Li 2008).

`Z` is features x samples. It is stored in single precision, since reading it is what takes the time, and
all arithmetic is double. `graph` is lambda2 L as (diagonal, indptr, indices, off-diagonal values).
"""

import numpy as np

from featstab.selectors.kernels import kernel

Graph = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

MAX_STEPS = 2000
MAX_SWEEPS = 200
#: A share of the null deviance. Below it the classes are separated, and MCP coefficients grow without end.
SEPARATED = 0.01

compiled = kernel(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@compiled
def _dot(Z: np.ndarray, j: int | np.integer, vector: np.ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += Z[j, i] * vector[i]
    return total


@compiled
def _pull(graph: Graph, j: int | np.integer, b: np.ndarray) -> float:
    """Element j of lambda2 L b."""
    diagonal, indptr, indices, values = graph
    total = diagonal[j] * b[j]
    for edge in range(indptr[j], indptr[j + 1]):
        total += values[edge] * b[indices[edge]]
    return total


@compiled
def _loss(y: np.ndarray, eta: np.ndarray) -> float:
    total = 0.0
    for i in range(len(y)):
        total += max(eta[i], 0.0) + np.log1p(np.exp(-abs(eta[i]))) - y[i] * eta[i]
    return total / len(y)


@compiled
def _objective(
    y: np.ndarray, eta: np.ndarray, graph: Graph, b: np.ndarray, work: np.ndarray, slope: np.ndarray
) -> float:
    total = _loss(y, eta)
    for j in work:
        total += slope[j] * abs(b[j]) + b[j] * _pull(graph, j, b) / 2
    return total


@compiled
def _descend(
    Z: np.ndarray,
    graph: Graph,
    b: np.ndarray,
    work: np.ndarray,
    slope: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    tol: float,
) -> float:
    """Coordinate descent on the quadratic model. Updates b and residual; returns the intercept's change."""
    n, total_weight = len(weight), weight.sum()
    curvature, centre = np.zeros(len(work)), np.empty(len(work))
    order, state = np.arange(len(work)), 1
    offset = residual.sum() / total_weight
    for _ in range(MAX_SWEEPS):
        # Co-expressed genes make a fixed cycle crawl. This shuffle is the same in every fit.
        for last in range(len(order) - 1, 0, -1):
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (state * (last + 1)) >> 32
            order[last], order[other] = order[other], order[last]
        largest = 0.0
        for m in order:
            j = work[m]
            if curvature[m] == 0:
                first, second = 0.0, 0.0
                for i in range(n):
                    first += weight[i] * Z[j, i]
                    second += weight[i] * Z[j, i] * Z[j, i]
                centre[m] = first
                curvature[m] = max(second - first * first / total_weight, 1e-12) + graph[0][j]
            # The intercept moves with every coefficient, by `offset` in all.
            target = curvature[m] * b[j] + _dot(Z, j, residual) - offset * centre[m] - _pull(graph, j, b)
            new = np.sign(target) * max(abs(target) - slope[j], 0.0) / curvature[m]
            change = new - b[j]
            if change != 0:
                b[j] = new
                for i in range(n):
                    residual[i] -= change * weight[i] * Z[j, i]
                offset -= change * centre[m] / total_weight
                largest = max(largest, abs(change) * curvature[m])
        if largest <= tol:
            break
    for i in range(n):
        residual[i] -= offset * weight[i]
    return offset


@compiled
def _solve(
    Z: np.ndarray,
    y: np.ndarray,
    graph: Graph,
    b: np.ndarray,
    eta: np.ndarray,
    gradient: np.ndarray,
    working: np.ndarray,
    lambda1: float,
    gamma: float,
    tol: float,
) -> bool:
    """Move b (the intercept last) and eta until no optimality condition is missed by more than `tol`.

    Steps touch only the `working` features. The others are checked at the end, and join if they must.
    """
    p, n = Z.shape
    work = np.flatnonzero(working)
    weight, residual, step = np.empty(n), np.empty(n), np.empty(n)
    slope, start = np.empty(p), np.zeros(p)
    for _ in range(MAX_STEPS):
        for i in range(n):
            mu = 1 / (1 + np.exp(-eta[i]))
            weight[i], residual[i] = max(mu * (1 - mu), 1e-8) / n, (y[i] - mu) / n
        miss = abs(residual.sum())
        for j in work:
            gradient[j] = _dot(Z, j, residual) - _pull(graph, j, b)
            slope[j], start[j] = max(lambda1 - abs(b[j]) / gamma, 0.0), b[j]
            miss = max(miss, abs(gradient[j] - np.sign(b[j]) * slope[j]) - (b[j] == 0) * lambda1)
        if miss <= tol:
            for j in np.flatnonzero(~working):
                gradient[j] = _dot(Z, j, residual) - _pull(graph, j, b)
                working[j] = abs(gradient[j]) > lambda1
                slope[j], miss = lambda1, max(miss, abs(gradient[j]) - lambda1)
            if miss <= tol:
                return True
            work = np.flatnonzero(working)

        left = residual.copy()
        shift = _descend(Z, graph, b, work, slope, weight, left, max(tol, miss / 20))
        longest = 0.0
        for i in range(n):
            step[i] = (residual[i] - left[i]) / weight[i]
            longest = max(longest, abs(step[i]))
        # Over a short step the weights hardly change, and the quadratic model needs no check.
        before = _objective(y, eta, graph, start, work, slope) if longest > 0.3 else 0.0
        while longest > 0.3 and _objective(y, eta + step, graph, b, work, slope) > before:
            for j in work:
                b[j] = (b[j] + start[j]) / 2
            step /= 2
            shift, longest = shift / 2, longest / 2
        eta += step
        b[p] += shift
    return False


@compiled
def solve_path(
    Z: np.ndarray,
    y: np.ndarray,
    graph: Graph,
    lambdas: np.ndarray,
    gamma: float,
    tols: np.ndarray,
    limit: int,
) -> np.ndarray:
    """One row of coefficients, the intercept last, for each lambda1 in the descending `lambdas`.

    The path ends early where it fails to converge, has more than `limit` non-zeros, or separates the
    classes under MCP.
    """
    p, n = Z.shape
    path, b = np.zeros((len(lambdas), p + 1)), np.zeros(p + 1)
    b[p] = np.log(y.sum() / (n - y.sum()))
    eta, gradient, working = np.full(n, b[p]), np.zeros(p), np.zeros(p, dtype=np.bool_)
    null_loss = _loss(y, eta)
    for position, lambda1 in enumerate(lambdas):
        previous = lambdas[max(position - 1, 0)]
        for j in range(p):  # The strong rule of Tibshirani et al. (2012).
            working[j] = b[j] != 0 or abs(gradient[j]) > max(2 * lambda1 - previous, lambda1 / 2)
        if position > 1 and np.isinf(gamma):
            # A lasso path is smooth between its kinks, so its last stretch predicts the next.
            reach = min(np.log(previous / lambda1) / np.log(lambdas[position - 2] / previous), 1.0)
            for j in range(p):
                if b[j] != 0:
                    change = reach * (b[j] - path[position - 2, j])
                    change = change if (b[j] + change) * b[j] > 0 else -b[j]
                    b[j] += change
                    for i in range(n):
                        eta[i] += change * Z[j, i]
            shift = reach * (b[p] - path[position - 2, p])
            b[p] += shift
            eta += shift
        if not _solve(Z, y, graph, b, eta, gradient, working, lambda1, gamma, tols[position]):
            return path[:position]
        size = 0
        for j in range(p + 1):
            path[position, j] = b[j]
            size += b[j] != 0 and j < p
        if size > limit or (np.isfinite(gamma) and _loss(y, eta) < SEPARATED * null_loss):
            return path[:position]
    return path
