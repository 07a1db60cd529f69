"""From the agreement of halves to that of whole cohorts, with constants fitted on independent patients.

The functions are plain arithmetic, so the calibration study can pass arrays in place of the numbers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featstab.benchmark.measures.genes import moved
from featstab.benchmark.replication.agreement import Agreement


@dataclass(frozen=True)
class Calibration:
    """The fitted constants. `studies/calibration.py` prints them, and checks them on other cohorts."""

    #: The forecast's two terms beyond what the halves measure.
    step: float = 0.78
    lift: float = 0.17
    #: The interval's three parts: the luck of the cohort, of a short list, and of few pairs.
    cohort: float = 0.27
    short: float = 0.59
    few: float = 0.16
    #: How fast replication grows with the samples, and how much less certain each doubling makes it.
    growth: float = 1.05
    doubt: float = 0.14
    #: A gene's log odds of coming back, per log odds among the halves and per unit of strength.
    frequency: float = 0.45
    strength: float = 0.31


CALIBRATION = Calibration()


@dataclass(frozen=True)
class Estimate:
    """A replication, its 90% interval, and the part of it that the selector has with any outcome."""

    value: float
    low: float
    high: float
    null: float

    @property
    def earned(self) -> float:
        """The part that the outcome earns."""
        return self.value - self.null


def forecast(seen: Agreement, constants: Calibration = CALIBRATION) -> Estimate:
    """Forecast the replication of the whole-data list in a new cohort of the same size.

    Two halves agree less than two whole cohorts would. A half and the whole agree more, since they share
    samples. If scores are a true value plus noise, the answer lies between the two, and nearer the second
    the better the scores repeat; that is the step. Near 0 the halves miss what all samples can already find,
    and the lift adds it for lists that follow the outcome and hold genes that chance does not explain.
    """

    def stepped(halves: float, whole: float) -> float:
        return halves + constants.step * np.maximum(halves, 0) * np.maximum(whole - halves, 0)

    lift = constants.lift * seen.led * seen.support * (1 - seen.halves) ** 2
    value = np.clip(stepped(seen.halves, seen.whole) + lift, 0, 1)
    null = np.clip(stepped(seen.decoy_halves, seen.decoy_whole), 0, 1)
    return Estimate(value, *interval(value, margin(seen, constants), seen), null)


def margin(seen: Agreement, constants: Calibration = CALIBRATION) -> float:
    """Give half the width of the 90% interval on the arcsine scale.

    The gap between `whole` and `halves` tells how much the list depends on which samples it is given.
    """
    gap = np.maximum(seen.whole - seen.halves, 0)
    return np.sqrt(
        gap * (constants.cohort**2 + constants.few**2 / seen.pairs) + constants.short**2 / seen.size
    )


def interval(value: float, by: float, seen: Agreement) -> tuple[float, float]:
    """Move the value down and up on the arcsine scale. Lists with no gene in common lie just below 0."""
    least = np.maximum(-1, -seen.size / (seen.n_features - seen.size))
    lower = moved(value, -by)
    low: Any = np.where(lower > 0, lower, least)[()]
    return low, moved(value, by)


def enlarged(seen: Agreement, factor: float, constants: Calibration = CALIBRATION) -> Estimate:
    """Forecast the replication between cohorts `factor` times as large. Only the earned part grows.

    With e for that part's share of the way from the null to 1, e / (1 - e)^2 grows as a power of the samples:
    fast at first, and slowly once only the genes at the end of the list are in doubt.
    """
    now = forecast(seen, constants)

    def grown(value: float) -> float:
        share = np.clip((value - now.null) / np.maximum(1 - now.null, 1e-9), 1e-9, 1 - 1e-9)
        middle = 1 + (1 - share) ** 2 / (2 * share * factor**constants.growth)
        return now.null + (1 - now.null) / (middle + np.sqrt(middle**2 - 1))

    value = grown(now.value)
    by = np.hypot(margin(seen, constants), constants.doubt * np.log2(factor))
    return Estimate(value, *interval(value, by, seen), now.null)
