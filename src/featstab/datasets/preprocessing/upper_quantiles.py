"""Telling a sample that is on another scale than the rest, by how high its values reach."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from featstab.datasets.preprocessing.distribution import (
    FEATURES,
    HIGHEST_LOG,
    USUAL_LOG,
    Distribution,
    spaced,
    whole_share,
)
from featstab.support.errors import InputError
from featstab.support.wording import examples

FEWEST_FEATURES = 10
#: The least factor by which a sample must differ: for positive logs and fractions, which end at much the same
#: level in every sample; for logs among linear values; and for ratios, z-scores and totals.
STEADY, LOGGED, UNSTEADY = 2.5, 8, 30
#: It must also be this many times the samples' median deviation, on the log scale.
DEVIATIONS = 8


def upper_quantiles(X: np.ndarray) -> np.ndarray:
    """Compute each sample's 99th percentile of absolute values, which is never one of its two largest."""
    sizes = np.sort(np.nan_to_num(np.abs(X[:, spaced(X.shape[1], FEATURES)])), axis=1)
    skipped = np.maximum(np.count_nonzero(sizes, axis=1) // 100, min(2, sizes.shape[1] - 1))
    return sizes[np.arange(len(X)), -1 - skipped]


class SampleRange(BaseModel):
    """How high the usual sample reaches, and the bounds for others. Counts and intensities have no upper one.

    A sample's reach is its upper quantile, or, `by_total`, its sum: in a composition one species may
    take nearly all. `centred` values lie on both sides of 0.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    usual: float
    lowest: float
    highest: float | None = None
    centred: bool = False
    by_total: bool = False

    @classmethod
    def learn(cls, values: Distribution) -> Self | None:
        """Learn from samples of which up to half may be on another scale. None if the values cannot tell."""
        X, total = values.X, np.median(values.totals)
        if X.shape[1] < FEWEST_FEATURES or values.measurement == "discrete" or not len(values.sizes):
            return None
        if values.measurement == "composition" or values.is_per_million:
            return cls(usual=total, lowest=total / UNSTEADY, highest=total * UNSTEADY, by_total=True)
        found = upper_quantiles(X)
        if not len(rows := np.flatnonzero(found > 0)):
            return None
        middle = rows[np.argsort(found[rows], kind="stable")[(len(rows) - 1) // 2]]
        usual, sample = found[middle], X[middle][np.abs(X[middle]) > 0]
        scatter = DEVIATIONS * np.quantile(np.abs(np.log(found[rows] / usual)), 0.5, method="lower")
        if usual > HIGHEST_LOG or whole_share(sample) > 0.5:
            # These may reach any level, so only one that a log could have is suspect.
            return cls(usual=usual, lowest=min(1.5 * USUAL_LOG, usual / max(LOGGED, np.exp(min(scatter, 4)))))
        negative = np.mean(sample < 0)
        steady = negative < 0.1 and usual < 4 * np.median(sample)
        # The third largest of a dozen values is often low by chance.
        least = STEADY if X.shape[1] >= 2 * FEWEST_FEATURES else LOGGED
        reach = max(least if steady else UNSTEADY, np.exp(min(scatter, 10)))
        return cls(usual=usual, lowest=usual / reach, highest=usual * reach, centred=0.25 < negative < 0.75)

    def reach(self, X: np.ndarray) -> np.ndarray:
        """Measure how high each sample's values reach."""
        return np.asarray(np.nansum(X, axis=1)) if self.by_total else upper_quantiles(X)

    def check(self, source: str, X: np.ndarray, samples: pd.Index, way_out: str, part: float = 1) -> None:
        """Refuse the samples that are on another scale. X's features have the share `part` of the reach."""
        if X.shape[1] < FEWEST_FEATURES:
            return
        found = self.reach(X) / part
        strange = (found > 0) & (found < self.lowest)
        if self.highest is None:
            # Small whole numbers among large ones are a shallow library, and no logs.
            strange[strange] = [whole_share(row) < 0.5 for row in X[strange]]
        else:
            strange |= found > self.highest
        if self.centred:
            strange |= (found > STEADY * self.usual) & (np.fmin.reduce(X, axis=1) >= 0)
        if strange.any():
            raise InputError(
                f"{source}: the values of {examples(samples[strange], 10)} are on another scale: they reach "
                f"about {part * np.median(found[strange]):,.4g} instead of {part * self.usual:,.4g}; "
                + way_out
            )
