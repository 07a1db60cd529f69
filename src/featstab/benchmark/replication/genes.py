"""Single genes: the chance that each comes back, and how many of them are worth listing."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from featstab.benchmark.replication.agreement import Agreement, Trio
from featstab.benchmark.replication.forecast import CALIBRATION, Calibration, Estimate

SIZES, LARGEST_SHARE = (5, 10, 20, 50, 100, 200), 0.25
#: No size is advised for earning less.
WORTH_LISTING = 0.3
#: No gene is called impossible or certain.
LEAST_CHANCE = 1e-3
#: A stronger gene is no more certain to come back.
STRONGEST = 12


def clues(listed: np.ndarray, trios: Sequence[Trio], strength: np.ndarray, seen: Agreement) -> np.ndarray:
    """Give two columns for the listed genes: the log odds of being in a half's list, and the strength."""
    halves = [half for trio in trios for half in trio[:2]]
    times = np.bincount(np.concatenate(halves), minlength=len(strength))[listed]
    led = seen.led * np.minimum(strength[listed], STRONGEST)
    return np.column_stack([logit((times + 0.5) / (len(halves) + 1)), led])


def mean_chance(value: float, size: int, n_features: int) -> float:
    """Give the share of a list that comes back at this replication, with what comes back by chance."""
    return np.clip(value + (1 - value) * size / n_features, LEAST_CHANCE, 1 - LEAST_CHANCE)


def chances(
    clues: np.ndarray, value: float, n_features: int, constants: Calibration = CALIBRATION
) -> np.ndarray:
    """Give each listed gene's chance of being in a new cohort's list. They add up to the forecast `value`."""
    mean = mean_chance(value, len(clues), n_features)
    odds = clues @ [constants.frequency, constants.strength]
    bounds = logit(mean) - odds.max() - 1, logit(mean) - odds.min() + 1
    return expit(odds + brentq(lambda shift: expit(odds + shift).mean() - mean, *bounds))


def sizes_tried(n_features: int, asked: Sequence[int]) -> set[int]:
    """Give the sizes among which one is advised: the usual ones, and those of the run."""
    return {k for k in SIZES if k <= LARGEST_SHARE * n_features} | {k for k in asked if k < n_features}


def advised_size(estimates: Mapping[int, Estimate]) -> int | None:
    """Find the size beyond which a list is clearly diluted, or None if the data show no such drop.

    That is the longest list that earns as much as some list surely does, provided that every longer one
    earns less than that, and that most of the genes it adds would not come back.
    """
    sure = max((each.low - each.null for each in estimates.values()), default=0)
    size = max((k for k, each in estimates.items() if each.earned >= max(sure, WORTH_LISTING)), default=None)
    if size is None:
        return None
    back = size * estimates[size].value
    drops = [
        each.earned < sure and k * each.value - back < (k - size) / 2
        for k, each in estimates.items()
        if k > size
    ]
    return size if drops and all(drops) else None
