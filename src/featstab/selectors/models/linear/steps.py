"""Two ways to lower a penalised quadratic model: one coefficient at a time, or all non-zero ones at once.

The penalty is that of `solver`. Both replace P by its tangent (Zou and Li 2008).
"""

from typing import NamedTuple

import numpy as np

from featstab.selectors.models.linear.columns import allocating_kernel, inner_kernel
from featstab.selectors.models.linear.losses import COX, Quadratic, Response, hessian_times
from featstab.stats.cholesky import factorise, remove_from_factor, substitute

#: lambda2 L as (diagonal, indptr, indices, off-diagonal values).
Smoothing = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

#: Added to the Hessian's diagonal, relative to its size: with more features than samples it is singular.
RIDGE = 1e-10
#: A move goes this share beyond its minimum, which speeds up correlated genes (successive over-relaxation).
OVERSHOOT = 0.3
#: A move below this share of the tolerance is not made. In a long descent that is true of most.
NEGLIGIBLE = 0.3
#: A feature that has stayed twice in a row is tried again only once in so many sweeps, and in the last.
REST = 4


class PenaltyShape(NamedTuple):
    """What sets P, which only the first `n_genes` features have."""

    lambda1: float
    gamma: float
    n_genes: int


@inner_kernel
def dot(Z: np.ndarray, j: int | np.integer, vector: np.ndarray) -> float:
    """Multiply row j of Z with a vector, in the precision of that."""
    total = vector.dtype.type(0)
    for i in range(len(vector)):
        total += Z[j, i] * vector[i]
    return total


@inner_kernel
def smoothing_gradient(smoothing: Smoothing, j: int | np.integer, b: np.ndarray) -> float:
    """Compute element j of lambda2 L b."""
    diagonal, indptr, indices, values = smoothing
    total = diagonal[j] * b[j]
    for edge in range(indptr[j], indptr[j + 1]):
        total += values[edge] * b[indices[edge]]
    return total


@inner_kernel
def slope(shape: PenaltyShape, j: int, size: float) -> float:
    """Give the slope of P for feature j, at a coefficient of this size."""
    return max(shape.lambda1 - size / shape.gamma, 0.0) if j < shape.n_genes else 0.0


@inner_kernel
def penalty(smoothing: Smoothing, shape: PenaltyShape, b: np.ndarray, active: np.ndarray) -> float:
    """Sum the penalty on the `active` coefficients."""
    total = 0.0
    for j in active:
        size = min(abs(b[j]), shape.gamma * shape.lambda1)
        total += slope(shape, j, size / 2) * size + b[j] * smoothing_gradient(smoothing, j, b) / 2
    return total


@allocating_kernel
def descend(
    Z: np.ndarray,
    response: Response,
    model: Quadratic,
    smoothing: Smoothing,
    shape: PenaltyShape,
    b: np.ndarray,
    active: np.ndarray,
    gradient: np.ndarray,
    anchor: np.ndarray,
    tol: float,
    sweeps: int,
) -> bool:
    """Move b, which has this `gradient`, by coordinate descent. Tell whether it settled within `sweeps`.

    P's tangents are those at `anchor`, which may be b itself. Single precision is enough for the residual's
    `drift`, since the next step starts from exact values again.
    """
    n, cox, total = Z.shape[1], response.family == COX, 0.0
    drift, weight = np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        drift[i], weight[i], total = 0.0, model.weight[i], total + model.residual[i]
    curvature, centre, at_start = (
        np.empty(len(active)),
        np.empty(len(active), np.float32),
        np.empty(len(active)),
    )
    # Only Cox's products are too dear to make again at each move.
    products = np.empty((len(active) if cox else 1, n), np.float32)
    order, stayed = np.empty(len(active), np.int64), np.empty(len(active), np.int64)
    rough = Quadratic(model.residual, weight, model.risks)
    for m in range(len(active)):
        j, product, order[m], stayed[m] = active[m], products[m if cox else 0], m, 0
        centre[m] = hessian_times(Z[j], response, rough, product)
        curvature[m] = max(dot(Z, j, product), 1e-12) + smoothing[0][j]
        at_start[m] = gradient[j] + smoothing_gradient(smoothing, j, b) - centre[m] * total
    state, settled = 1, False
    for sweep in range(sweeps):
        # Co-expressed genes make a fixed cycle crawl. This shuffle is the same in every fit.
        for last in range(len(order) - 1, 0, -1):
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (state * (last + 1)) >> 32
            order[last], order[other] = order[other], order[last]
        complete, settled = settled or sweep % REST == 0, True
        for a in order:
            if stayed[a] > 1 and not complete:
                continue
            j = active[a]
            target = (
                curvature[a] * b[j] + at_start[a] + dot(Z, j, drift) - smoothing_gradient(smoothing, j, b)
            )
            new = np.sign(target) * max(abs(target) - slope(shape, j, abs(anchor[j])), 0.0) / curvature[a]
            missed, keeps_sign = abs(new - b[j]) * curvature[a], new * b[j] > 0
            if new == b[j] or (keeps_sign and missed < NEGLIGIBLE * tol):
                stayed[a] += 1
                continue
            if keeps_sign and OVERSHOOT * abs(new - b[j]) < abs(new):
                new += OVERSHOOT * (new - b[j])
            change, mean = np.float32(new - b[j]), centre[a]
            b[j], stayed[a], settled = new, 0, settled and missed <= tol
            if cox:
                for i in range(n):
                    drift[i] -= change * products[a, i]
            else:
                for i in range(n):
                    drift[i] -= change * weight[i] * (Z[j, i] - mean)
        if settled and complete:
            return True
    return False


@allocating_kernel
def jump(
    Z: np.ndarray,
    response: Response,
    model: Quadratic,
    smoothing: Smoothing,
    shape: PenaltyShape,
    b: np.ndarray,
    active: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Move the non-zero coefficients to their minimum at once. One that reaches 0 on the way stays there.

    Near a perfect fit that does what takes coordinate descent thousands of sweeps.
    """
    (diagonal, indptr, indices, values), product, total = smoothing, np.empty(Z.shape[1]), 0.0
    free, size = np.empty(len(active), np.int64), 0
    for j in active:
        free[size], size = j, size + (b[j] != 0)
    for i in range(len(product)):
        total += model.residual[i]
    factor, downhill, move, links = np.empty((size, size)), np.empty(size), np.empty(size), np.empty(len(Z))
    ridge = 0.0
    for a in range(size):
        j = free[a]
        centre = hessian_times(Z[j], response, model, product)
        downhill[a] = gradient[j] - centre * total - np.sign(b[j]) * slope(shape, j, abs(b[j]))
        for c in range(a):
            links[free[c]] = 0.0
        for edge in range(indptr[j], indptr[j + 1]):
            links[indices[edge]] = values[edge]
        links[j] = diagonal[j]
        for c in range(a + 1):
            factor[a, c] = dot(Z, free[c], product) + links[free[c]]
        ridge = max(ridge, RIDGE * max(factor[a, a], 1e-12))
    factorise(factor, ridge)
    while size:
        for a in range(size):
            move[a] = downhill[a]
        substitute(factor, move[:size])
        length, blocked = 1.0, -1
        for a in range(size):
            if b[free[a]] * (b[free[a]] + length * move[a]) < 0:
                length, blocked = -b[free[a]] / move[a], a
        for a in range(size):
            b[free[a]] += length * move[a]
        if blocked < 0:
            return
        b[free[blocked]] = 0.0
        remove_from_factor(factor, size, blocked)
        size -= 1
        for a in range(size):
            source = a + (a >= blocked)
            free[a], downhill[a] = free[source], (1 - length) * downhill[source]
