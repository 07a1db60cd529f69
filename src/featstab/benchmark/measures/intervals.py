"""A measure with its interval, and the part of it that the labels earn."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from featstab.benchmark.measures.catalogue import get_measure
from featstab.benchmark.measures.nogueira import NogueiraEstimate
from featstab.benchmark.measures.selections import Selections
from featstab.benchmark.resampling.design import Design
from featstab.stats.significance import ALPHA, ROUNDING

FEWEST_UNITS = 3


@dataclass(frozen=True, eq=False)
class StabilityEstimate:
    """A value with its 95% interval.

    `replicates` has a jackknife pseudo-value for each unit of the design. Their mean is `value`, and
    two selectors' replicates on one design can be paired. With too few units they are NaN. The
    interval needs three.
    """

    value: float
    ci_low: float
    ci_high: float
    replicates: np.ndarray


def pseudo_values(value: float, without: np.ndarray) -> np.ndarray:
    """Give the jackknife's pseudo-values, centred on `value`, from the statistic without each unit."""
    return value + (len(without) - 1) * (without.mean() - without)


def estimate(measure: str, selections: Selections, design: Design) -> StabilityEstimate:
    """Compute the measure over the design's pairs, from one list per split.

    The interval is the authors' for Nogueira where all pairs are compared, and otherwise a t interval
    from leaving out one unit at a time.
    """
    if selections.pairs is None:
        selections = replace(selections, pairs=design.pairs)
    known, units = get_measure(measure), design.units
    statistic, n = known.prepare(selections), units.max() + 1
    value = statistic(np.ones(len(units), dtype=bool))
    if n < 2 or len(design.pairs) < 2:
        return StabilityEstimate(value, np.nan, np.nan, np.full(n, np.nan))

    without = np.array([statistic(units != unit) for unit in range(n)])
    replicates = design.restore_spread(pseudo_values(value, without))
    if n < FEWEST_UNITS:
        return StabilityEstimate(value, np.nan, np.nan, replicates)
    if measure == "nogueira" and len(selections.blocks) == 1:
        low, high = NogueiraEstimate.of(selections).interval(ALPHA)
    else:
        margin = stdtrit(n - 1, 1 - ALPHA / 2) * replicates.std(ddof=1) / np.sqrt(n)
        low, high = np.clip([value - margin, value + margin], known.low, known.high)
    if high - low < ROUNDING and value < 1 - ROUNDING:
        # A few short lists can agree equally by luck. That is no certainty.
        low = high = np.nan
    return StabilityEstimate(value, float(low), float(high), replicates)


def excess(value: float, null: float) -> float:
    """Give the share of the room above `null` that `value` fills; NaN if there is no room."""
    if not null < 1 - ROUNDING:
        return np.nan
    return 0.0 if abs(value - null) < ROUNDING else float((value - null) / (1 - null))
