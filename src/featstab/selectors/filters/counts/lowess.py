"""Robust locally weighted regression (Cleveland 1979), with the defaults of R's `lowess`."""

import numpy as np

PASSES = 3
#: Lines are fitted at points this share of the range apart, and the curve is straight between them.
SPACING = 0.01


def _taper(shares: np.ndarray, cubed: bool) -> np.ndarray:
    """The tricube or bisquare weight of distances, given as shares of their limit."""
    rest = 1 - (shares * shares * shares if cubed else shares * shares)
    weights = rest * rest * rest if cubed else rest * rest
    weights[shares <= 0.001], weights[shares > 0.999] = 1, 0
    return weights


def _knots(x: np.ndarray) -> np.ndarray:
    distinct, chosen = np.unique(x), [0]
    reach = SPACING * (distinct[-1] - distinct[0])
    while chosen[-1] < len(distinct) - 1:
        farthest = int(np.searchsorted(distinct, distinct[chosen[-1]] + reach, side="right")) - 1
        chosen.append(max(farthest, chosen[-1] + 1))
    return distinct[chosen]


def lowess(x: np.ndarray, y: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """The curve's knots and its values there, each from the nearest share `span` of the points."""
    order = np.argsort(x, kind="stable")
    x, y, knots = x[order], y[order], _knots(x)
    distances, nearest = np.abs(knots[:, None] - x), min(max(int(span * len(x) + 1e-7), 2), len(x))
    limits = np.partition(distances, nearest - 1)[:, nearest - 1, None]
    closeness = _taper(distances / np.maximum(limits, 1e-50), cubed=True)
    u = x - x.mean()
    terms, trust = np.array([np.ones(len(x)), u, u * u, y, u * y]), np.ones(len(x))
    for _ in range(PASSES + 1):
        total, *sums = (terms * trust) @ closeness.T
        centre, square, level, product = np.array(sums) / np.where(total > 0, total, 1)
        spread = square - centre**2
        slope = (product - centre * level) / np.where(spread > (0.001 * np.ptp(x)) ** 2, spread, np.inf)
        values = np.where(
            total > 0, level + slope * (knots - x.mean() - centre), y[np.searchsorted(x, knots)]
        )
        errors = np.abs(y - np.interp(x, knots, values))
        if (limit := 6 * np.median(errors)) <= 1e-7 * errors.mean():
            break
        trust = _taper(errors / limit, cubed=False)
    return knots, values
