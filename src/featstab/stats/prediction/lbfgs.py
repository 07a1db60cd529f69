"""The weights of a penalised logistic regression, by L-BFGS (Byrd et al. 1995).

The steps and the stopping rule are those of scikit-learn's default solver, so the weights are too. A run fits
thousands of these small models, and calling that solver takes ten times as long as their arithmetic.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from featstab.support.kernels import kernel

MEMORY, MOST_STEPS, MOST_TRIALS = 10, 2000, 50
EPSILON = float(np.finfo(float).eps)
#: The search ends at this largest gradient, or at this relative gain.
FLAT, LEAST_GAIN = 1e-4, 64 * EPSILON
#: Wolfe's conditions: a step gains this share of what its slope promised, and leaves this share of the slope.
DECREASE, CURVATURE = 1e-3, 0.9

#: Marks a function that is compiled only as a part of the kernel that calls it.
inner_kernel = register_jitable(error_model="numpy")


class Problem(NamedTuple):
    """Samples x inputs, classes from 0, each sample's weight, and each input's L2 penalty."""

    Z: np.ndarray
    y: np.ndarray
    share: np.ndarray
    penalty: np.ndarray


@inner_kernel
def _objective(problem: Problem, flat_weights: np.ndarray, flat_gradient: np.ndarray) -> float:
    """Give the loss at classes x inputs weights, and write its gradient. One row is for the second of two."""
    Z, y, share, penalty = problem
    rows, loss = len(flat_weights) // len(penalty), 0.0
    weights, gradient = (
        flat_weights.reshape((rows, len(penalty))),
        flat_gradient.reshape((rows, len(penalty))),
    )
    scores = np.empty((len(Z), rows))
    if rows == 1:
        np.dot(Z, weights[0], scores.reshape(len(Z)))
    else:
        np.dot(Z, weights.T, scores)
    for i in range(len(Z)):
        own = y[i] - (rows == 1)
        top = 0.0 if rows == 1 else -np.inf
        for c in range(rows):
            top = max(top, scores[i, c])
        total, right = np.exp(-top) if rows == 1 else 0.0, scores[i, own] if own >= 0 else 0.0
        for c in range(rows):
            scores[i, c] = np.exp(scores[i, c] - top)
            total += scores[i, c]
        loss += share[i] * (np.log(total) + (top - right))
        for c in range(rows):
            scores[i, c] = share[i] * (scores[i, c] / total - (c == own))
    if rows == 1:
        np.dot(scores.reshape(len(Z)), Z, gradient[0])
    else:
        np.dot(scores.T, Z, gradient)
    for c in range(rows):
        for j in range(len(penalty)):
            gradient[c, j] += penalty[j] * weights[c, j]
            loss += penalty[j] * weights[c, j] * weights[c, j] / 2
    return loss


@inner_kernel
def _next_trial(best: tuple, last: tuple, far: float, bracketed: bool) -> float:
    """Choose a step after Moré and Thuente (1994), from (step, loss, slope) at the best and the last trial.

    `far` is the other end of the bracket. The loss is convex, so its slope never falls along the line.
    """
    (a, loss_a, slope_a), (b, loss_b, slope_b) = best, last
    theta = 3 * (loss_a - loss_b) / (b - a) + slope_a + slope_b
    gamma = np.sqrt(max(theta * theta - slope_a * slope_b, 0.0)) * np.sign(a - b)
    share = (gamma - slope_b + theta) / (2 * gamma - slope_b + slope_a)
    cubic, secant = b + share * (a - b), b + slope_b / (slope_b - slope_a) * (a - b)
    if loss_b > loss_a:
        quadratic = a + slope_a / ((loss_a - loss_b) / (b - a) + slope_a) / 2 * (b - a)
        return cubic if abs(cubic - a) < abs(quadratic - a) else (cubic + quadratic) / 2
    if slope_a * slope_b < 0:
        return cubic if abs(cubic - b) > abs(secant - b) else secant
    limit = far if bracketed else b + 4 * (b - a)
    to_cubic, to_secant = abs(cubic - b) if share < 0 and gamma else abs(limit - b), abs(secant - b)
    if bracketed:
        return b + np.sign(b - a) * min(min(to_cubic, to_secant), 0.66 * abs(limit - b))
    return min(max(b + max(to_cubic, to_secant), b + 1.1 * (b - a) * (a > 0)), limit)


@kernel(inline="always")
def _line_search(
    problem: Problem, x: np.ndarray, gradient: np.ndarray, loss: float, direction: np.ndarray, step: float
) -> float:
    """Move `x` and its `gradient` along `direction` until Wolfe's conditions hold, and give the new loss."""
    start, first = x.copy(), np.dot(gradient, direction)
    best, far, bracketed, found = (0.0, loss, first), 0.0, False, loss
    for _ in range(MOST_TRIALS):
        for j in range(len(x)):
            x[j] = start[j] + step * direction[j]
        found = _objective(problem, x, gradient)
        slope, promised = np.dot(gradient, direction), DECREASE * first
        enough = found <= loss + step * promised
        if enough and abs(slope) <= -CURVATURE * first:
            break
        # A step that gains, but too little, is judged against the line of the gain that it needs.
        tilt = promised if found <= best[1] and not enough else 0.0
        old, new = (
            (best[0], best[1] - best[0] * tilt, best[2] - tilt),
            (step, found - step * tilt, slope - tilt),
        )
        chosen = _next_trial(old, new, far, bracketed)
        if new[1] > old[1]:
            far, bracketed = step, True
        else:
            if old[2] * new[2] < 0:
                far, bracketed = best[0], True
            best = step, found, slope
        if not np.isfinite(chosen):
            break
        step = chosen
    return found


@inner_kernel
def _shift(vector: np.ndarray, by: float, other: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] += by * other[j]


def solve(problem: Problem, rows: int) -> np.ndarray:
    """Find the weights, as `rows` x inputs, starting from 0."""
    size = rows * len(problem.penalty)
    x, gradient, direction = np.zeros((3, size))
    _minimise(problem, x, gradient, direction, *np.zeros((2, MEMORY, size)), *np.zeros((2, MEMORY)))
    return x.reshape(rows, -1)


@kernel(error_model="numpy")
def _minimise(
    problem: Problem,
    x: np.ndarray,
    gradient: np.ndarray,
    direction: np.ndarray,
    moves: np.ndarray,
    turns: np.ndarray,
    bends: np.ndarray,
    alphas: np.ndarray,
) -> None:
    """Move `x` to the minimum. The last steps' changes in it and in the gradient are `moves` and `turns`."""
    loss, scale, size = _objective(problem, x, gradient), 1.0, len(x)
    for count in range(MOST_STEPS):
        steepest, oldest = 0.0, count - MEMORY if count > MEMORY else 0
        for j in range(size):
            direction[j], steepest = -gradient[j], max(steepest, abs(gradient[j]))
        if steepest <= FLAT:
            break
        for step in range(count - 1, oldest - 1, -1):
            i = step % MEMORY
            alphas[i] = np.dot(moves[i], direction) / bends[i]
            _shift(direction, -alphas[i], turns[i])
        for j in range(size):
            direction[j] *= scale
        for step in range(oldest, count):
            i = step % MEMORY
            _shift(direction, alphas[i] - np.dot(turns[i], direction) / bends[i], moves[i])
        i, before = count % MEMORY, loss
        move, turn = moves[i], turns[i]
        for j in range(size):
            move[j], turn[j] = -x[j], -gradient[j]
        length = 1.0 if count else 1 / np.sqrt(np.dot(direction, direction))
        loss = _line_search(problem, x, gradient, loss, direction, length)
        _shift(move, 1.0, x)
        _shift(turn, 1.0, gradient)
        bends[i] = np.dot(move, turn)
        if before - loss <= LEAST_GAIN * max(before, 1.0) or bends[i] <= 0:
            break
        scale = bends[i] / np.dot(turn, turn)
