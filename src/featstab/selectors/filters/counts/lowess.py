"""Robust locally weighted regression (Cleveland 1979), with the defaults of R's `lowess`."""

import numpy as np

#: After the first fit, points with large errors are weighted down this many times.
PASSES = 3
#: An error of this many times the median error has no weight.
ERROR_LIMIT = 6
#: R gives full weight below the first of these shares of the limit, and none above the second.
NEAR, FAR = 0.001, 0.999
#: Lines are fitted at points this share of the range apart, and the curve is straight between them.
SPACING = 0.01


def _taper(shares: np.ndarray, cubed: bool) -> np.ndarray:
    """Give the tricube (if `cubed`) or bisquare weight of distances, as shares of their limit."""
    rest = 1 - (shares * shares * shares if cubed else shares * shares)
    weights = rest * rest * rest if cubed else rest * rest
    weights[shares <= NEAR], weights[shares > FAR] = 1, 0
    return weights


def _knots(x: np.ndarray) -> np.ndarray:
    """Choose the values of x at which lines are fitted."""
    distinct, chosen = np.unique(x), [0]
    reach = SPACING * (distinct[-1] - distinct[0])
    while chosen[-1] < len(distinct) - 1:
        farthest = int(np.searchsorted(distinct, distinct[chosen[-1]] + reach, side="right")) - 1
        chosen.append(max(farthest, chosen[-1] + 1))
    return distinct[chosen]


def lowess(x: np.ndarray, y: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the curve's knots and its values there, each from the nearest share `span` of the points."""
    order = np.argsort(x, kind="stable")
    x, y, knots = x[order], y[order], _knots(x)
    distances = np.abs(knots[:, None] - x)
    nearest = min(max(int(span * len(x) + 1e-7), 2), len(x))
    limits = np.partition(distances, nearest - 1)[:, nearest - 1, None]
    closeness = _taper(distances / np.maximum(limits, 1e-50), cubed=True)
    u = x - x.mean()
    # The weighted means of these terms give each knot's line.
    terms = np.array([np.ones(len(x)), u, u * u, y, u * y])
    robustness = np.ones(len(x))
    for _ in range(PASSES + 1):
        total, *sums = (terms * robustness) @ closeness.T
        centre, square, level, product = np.array(sums) / np.where(total > 0, total, 1)
        spread = square - centre**2
        # As in R, a line through points that hardly differ in x is flat.
        slope = (product - centre * level) / np.where(spread > (0.001 * np.ptp(x)) ** 2, spread, np.inf)
        values = np.where(
            total > 0, level + slope * (knots - x.mean() - centre), y[np.searchsorted(x, knots)]
        )
        errors = np.abs(y - np.interp(x, knots, values))
        limit = ERROR_LIMIT * np.median(errors)
        if limit <= 1e-7 * errors.mean():  # Most points lie on the curve.
            break
        robustness = _taper(errors / limit, cubed=False)
    return knots, values
