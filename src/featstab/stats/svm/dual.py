"""The dual of the hinge-loss SVM with an unpenalised intercept, solved from a warm start.

With c = alpha * sign, it minimises c'Kc / 2 - sign'c, where sum(c) = 0 and each c lies between 0 and
C * sign. Pair steps (SMO; Fan, Chen and Lin 2005) find which samples are at a bound and guarantee
convergence. Newton steps on the others then reach in one move what takes SMO thousands.
"""

import numpy as np

from featstab.stats.cholesky import factorise, remove_from_factor, substitute
from featstab.support.kernels import kernel

# The largest violation of the optimality conditions, in units of the margin.
TOLERANCE = 1e-10
# Added to the diagonal, relative to its size: the Gram matrix of few features is singular.
RIDGE = 1e-11
#: The relative rounding error of a sum, below which no tolerance can be met.
ROUNDING = 1e-15
MAX_ROUNDS = 10_000
#: After so many pair steps in a row among samples off their bounds, a Newton step is the quicker way on.
FREE_STEPS = 6


@kernel(fastmath={"reassoc", "contract"})
def row_products(matrix: np.ndarray, rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Compute matrix[rows] @ vector. Unlike in BLAS, equal rows give equal results wherever they stand."""
    products = np.empty(len(rows))
    for i in range(len(rows)):
        row, total = matrix[rows[i]], 0.0
        for j in range(len(vector)):
            total += row[j] * vector[j]
        products[i] = total
    return products


@kernel(error_model="numpy")
def _pair_steps(
    gram: np.ndarray, low: np.ndarray, high: np.ndarray, c: np.ndarray, residual: np.ndarray, tolerance: float
) -> bool:
    """Take some steps of SMO with second-order choice of the pair. Return whether `c` is optimal."""
    n, free_steps = len(c), 0
    diagonal = np.empty(n)
    for t in range(n):
        diagonal[t] = gram[t, t]
    for _ in range(n):
        i, top = 0, -np.inf
        for t in range(n):
            value = residual[t] if c[t] < high[t] else -np.inf
            if value > top:
                i, top = t, value
        j, best, step = -1, 0.0, 0.0
        for t in range(n):
            gap = top - residual[t] if c[t] > low[t] else 0.0
            gap = gap if gap > tolerance else 0.0
            curvature = max(diagonal[i] + diagonal[t] - 2 * gram[i, t], 1e-12)
            if gap * gap > best * curvature:
                j, best, step = t, gap * gap / curvature, gap / curvature
        if j < 0:
            return True
        free_steps = free_steps + 1 if low[i] < c[i] and c[j] < high[j] else 0
        if free_steps > FREE_STEPS:
            break
        step = min(step, high[i] - c[i], c[j] - low[j])
        c[i] = high[i] if step == high[i] - c[i] else c[i] + step
        c[j] = low[j] if step == c[j] - low[j] else c[j] - step
        for t in range(n):
            residual[t] -= step * (gram[i, t] - gram[j, t])
    return False


@kernel(error_model="numpy")
def _newton_steps(
    gram: np.ndarray, low: np.ndarray, high: np.ndarray, c: np.ndarray, residual: np.ndarray
) -> None:
    """Minimise over the samples that are not at a bound, fixing each one that reaches a bound on the way."""
    free, size = np.empty(len(c), dtype=np.int64), 0
    for t in range(len(c)):
        free[size] = t
        size += low[t] < c[t] < high[t]
    factor, moves = np.empty((size, size)), np.empty((3, size))
    slope, move, balance = moves[0], moves[1], moves[2]
    ridge = RIDGE
    for a in range(size):
        slope[a], ridge = residual[free[a]] - residual[free[0]], max(ridge, RIDGE * gram[free[a], free[a]])
        for b in range(a + 1):
            # A constant added to every entry changes nothing where sum(c) = 0, and undoes the centring.
            factor[a, b] = gram[free[a], free[b]] + 1.0
    factorise(factor, ridge)
    while size > 1:
        for a in range(size):
            move[a], balance[a] = slope[a], 1.0
        substitute(factor, move[:size])
        substitute(factor, balance[:size])
        moved = balanced = drift = 0.0
        for a in range(size):
            moved, balanced = moved + move[a], balanced + balance[a]
        intercept = moved / balanced
        for a in range(size):
            move[a] -= intercept * balance[a]
            drift += move[a] / size
        length, blocked = 1.0, -1
        for a in range(size):
            move[a] -= drift
            to_bound = (high[free[a]] if move[a] > 0 else low[free[a]]) - c[free[a]]
            if abs(to_bound) < length * abs(move[a]):
                length, blocked = abs(to_bound / move[a]), a
        for a in range(size):
            c[free[a]] = min(max(c[free[a]] + length * move[a], low[free[a]]), high[free[a]])
        if blocked < 0:
            return
        c[free[blocked]] = high[free[blocked]] if move[blocked] > 0 else low[free[blocked]]
        remove_from_factor(factor, size, blocked)
        size -= 1
        for a in range(size):
            source = a + (a >= blocked)
            free[a], slope[a] = free[source], (1 - length) * (slope[source] - intercept)


@kernel(error_model="numpy")
def _residuals(gram: np.ndarray, target: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, float]:
    """Compute target - gram @ c, and the tolerance that its rounding errors allow."""
    residual, magnitude = target.copy(), 0.0
    for i in range(len(c)):
        weight = c[i]
        if weight != 0:
            magnitude += abs(weight) * gram[i, i]
            for t in range(len(c)):
                residual[t] -= weight * gram[i, t]
    return residual, max(TOLERANCE, ROUNDING * magnitude)


def solve_dual(gram: np.ndarray, sign: np.ndarray, target: np.ndarray, C: np.ndarray, c: np.ndarray) -> None:
    """Move the feasible point `c` (zeros will do) to the optimum, for labels `sign` of -1.0 and 1.0.

    Each sample has its own `C`. `target` is `sign`, less what other samples, whose c is held fixed, add to
    each sample's margin.
    """
    low, high = np.minimum(C * sign, 0), np.maximum(C * sign, 0)
    residual, tolerance = _residuals(gram, target, c)
    for _ in range(MAX_ROUNDS):
        _newton_steps(gram, low, high, c, residual)
        residual, tolerance = _residuals(gram, target, c)
        if _pair_steps(gram, low, high, c, residual, tolerance):
            return
    raise RuntimeError("the SVM did not converge; try a smaller C")
