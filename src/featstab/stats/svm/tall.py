"""Solve the SVM's dual in parts, where the samples far outnumber the features."""

import numpy as np

from featstab.stats.svm.dual import MAX_ROUNDS, ROUNDING, TOLERANCE, solve_dual

#: With many samples, those on the margin are solved together with this many from each side of it.
FRINGE = 120
#: The widths to which the hinge's corner is rounded in turn, and the most Newton steps at each.
CORNER_WIDTHS, NEWTON_STEPS = (2.0, 0.5, 0.1, 0.02), 15


def is_tall(n_features: int, n_samples: int) -> bool:
    """Tell whether `solve_in_parts` is the faster way. At most n_features + 1 samples lie on the margin."""
    return n_samples > 2 * (n_features + 2 * FRINGE)


def _rough_start(samples: np.ndarray, sign: np.ndarray, C: np.ndarray) -> np.ndarray:
    """Find a feasible c near the optimum, by Newton steps on the primal with the hinge's corner rounded.

    The rounding is narrowed step by step (Chapelle 2007). From zeros, every sample would have to cross the
    margin in turn.
    """
    signed = np.column_stack([samples, np.ones(len(sign))]) * sign[:, None]
    w, penalised = np.zeros(signed.shape[1]), np.append(np.ones(samples.shape[1]), 0)

    def primal(w: np.ndarray, width: float) -> tuple[float, np.ndarray]:
        slack = 1 - signed @ w
        share = np.clip(slack / width, 0, 1)
        return (penalised * w) @ w / 2 + C * share @ (slack - share * width / 2), share

    for width in CORNER_WIDTHS:
        for _ in range(NEWTON_STEPS):
            value, share = primal(w, width)
            bent, slope = (share > 0) & (share < 1), penalised * w - C * share @ signed
            corner = signed[bent]
            corner *= np.sqrt(C[bent, None] / width)
            step = np.linalg.solve(np.eye(len(w)) + corner.T @ corner, slope)
            while primal(w - step, width)[0] > value:
                step /= 2
            w -= step
            if step @ slope < 1e-6 * value:
                break
    alpha = C * primal(w, width)[1]
    # The classes must weigh the same, so the heavier one gives up its lightest samples.
    excess = alpha @ sign
    heavier = np.flatnonzero(sign * excess > 0)
    heavier = heavier[np.argsort(alpha[heavier])]
    alpha[heavier] = np.clip(np.cumsum(alpha[heavier]) - abs(excess), 0, alpha[heavier])
    return alpha * sign


def solve_in_parts(samples: np.ndarray, sign: np.ndarray, C: np.ndarray, c: np.ndarray) -> None:
    """Do as `solve_dual`, for `samples` x features and without their Gram matrix (Joachims 1999).

    Each round solves for the samples on the margin and those that miss their conditions by most.
    """
    low, high = np.minimum(C * sign, 0), np.maximum(C * sign, 0)
    if not c.any():
        c[:] = _rough_start(samples, sign, C)
    lengths = np.linalg.norm(samples, axis=1)
    rounding = ROUNDING * lengths.max() * lengths  # What a unit of each c adds to a residual's error.
    for rounds in range(1, MAX_ROUNDS):
        residual = sign - samples @ (c @ samples)
        rising, falling = np.where(c < high, residual, -np.inf), np.where(c > low, residual, np.inf)
        # Long sums of equal terms round worse than usual, so each round that fails allows for more.
        if rising.max() - falling.min() <= 2 * max(TOLERANCE, rounds * np.abs(c) @ rounding):
            return
        chosen = (low < c) & (c < high)
        for side in (-rising, falling):
            chosen[np.argpartition(np.where(chosen, np.inf, side), FRINGE)[:FRINGE]] = True
        part, own = samples[chosen], c[chosen]
        gram = part @ part.T
        solve_dual(gram, sign[chosen], residual[chosen] + gram @ own, C[chosen], own)
        c[chosen] = own
    raise RuntimeError("the SVM did not converge; try a smaller C")
