"""Measures on plain sets, as Bommert and Lang (2021) define them for the R package stabm."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from featstab.benchmark.measures.selections import Selections, Statistic, ratio

# From the intersection r of two sets, their sizes a and b, and the number of features p.
PairFormula = Callable[[Any, Any, Any, int], Any]
# From how many sets hold each feature, the number of sets m, and the number of features p.
FrequencyFormula = Callable[[np.ndarray, int, int], float]


def jaccard(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r, a + b - r)


def dice(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(2 * r, a + b)


def ochiai(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r, np.sqrt(a * b))


def hamming(r: Any, a: Any, b: Any, p: int) -> Any:
    return 1 - (a + b - 2 * r) / p


def lustgarten(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r - a * b / p, np.minimum(a, b) - np.maximum(0, a + b - p))


def wald(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r - a * b / p, np.minimum(a, b) - a * b / p)


def kappa(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r - a * b / p, (a + b) / 2 - a * b / p)


def unadjusted(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r - a * b / p, np.sqrt(a * b) - a * b / p)


def phi(r: Any, a: Any, b: Any, p: int) -> Any:
    return ratio(r * p - a * b, np.sqrt(a * (p - a)) * np.sqrt(b * (p - b)))


def kuncheva(r: Any, a: Any, b: Any, p: int) -> Any:
    """Kuncheva (2007), who defines it for sets of one size only."""
    return np.where(a == b, kappa(r, a, b, p), np.nan)


def novovicova(h: np.ndarray, m: int, p: int) -> float:
    return ratio(xlogy(h, h).sum(), h.sum() * np.log(m))


def davis(h: np.ndarray, m: int, p: int) -> float:
    return ratio(h.sum(), m * np.count_nonzero(h))


def somol(h: np.ndarray, m: int, p: int) -> float:
    """Compute the relative weighted consistency, with its three terms multiplied by p q (m - 1)."""
    q = int(h.sum())
    u, v = q % p, q % m
    lowest = q * q - p * (q - u) - u * u
    highest = p * (v * v + q * (m - 1) - v * m)
    return ratio(float(p * int(h @ (h - 1)) - lowest), float(highest - lowest))


def over_pairs(formula: PairFormula, selections: Selections) -> Statistic:
    """Average `formula` over the compared pairs."""
    first, second = selections.compared
    a, b = selections.sizes[first], selections.sizes[second]
    return selections.pair_mean(formula(selections.shared[first, second], a, b, selections.n_features))


def over_blocks(formula: FrequencyFormula, selections: Selections) -> Statistic:
    """Average `formula` over the blocks of fits that are compared with each other."""

    def mean(keep: np.ndarray) -> float:
        values = [
            formula(selections.indicators[block].sum(axis=0), int(block.sum()), selections.n_features)
            for block in selections.blocks & keep
            if block.sum() > 1
        ]
        return float(ratio(sum(values), len(values)))

    return mean


def expected(formula: PairFormula, a: int, b: int, p: int) -> float:
    """Average `formula` over all pairs of sets of sizes a and b, whose overlap r is hypergeometric."""
    r = np.arange(max(0, a + b - p), min(a, b) + 1, dtype=float)
    log_ways = -(gammaln(r + 1) + gammaln(a - r + 1) + gammaln(b - r + 1) + gammaln(p - a - b + r + 1))
    ways = np.exp(log_ways - log_ways.max())
    return float(ways @ formula(r, float(a), float(b), p) / ways.sum())
