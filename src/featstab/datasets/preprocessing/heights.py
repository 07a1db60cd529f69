"""Telling a sample that is on another scale than the rest, by how high its values reach."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from featstab.datasets.preprocessing.distribution import FEATURES, HIGHEST_LOG, USUAL_LOG, spaced, whole_share
from featstab.support.errors import InputError
from featstab.support.wording import examples

FEWEST_FEATURES = 10
#: The least factor by which a height must differ: for positive logs and fractions, which end at much the same
#: height in every sample; for logs among linear values; and for ratios and z-scores.
STEADY, LOGGED, UNSTEADY = 2.5, 8, 30
#: It must also be this many times the median deviation of the samples' heights, on the log scale.
DEVIATIONS = 8


def heights(X: np.ndarray) -> np.ndarray:
    """How high each sample's values reach: the 99th percentile of their sizes, and never the two largest."""
    sizes = np.sort(np.nan_to_num(np.abs(X[:, spaced(X.shape[1], FEATURES)])), axis=1)
    skipped = np.maximum(np.count_nonzero(sizes, axis=1) // 100, min(2, sizes.shape[1] - 1))
    return sizes[np.arange(len(X)), -1 - skipped]


class Heights(BaseModel):
    """The height of the usual sample, and the bounds for others. Counts and intensities have no upper one.

    `centred` values lie on both sides of 0.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    usual: float
    lowest: float
    highest: float | None = None
    centred: bool = False

    @classmethod
    def learn(cls, X: np.ndarray) -> Self | None:
        """From samples x features, up to half of which may be on another scale. None if there are too few."""
        found = heights(X)
        rows = np.flatnonzero(found > 0)
        if X.shape[1] < FEWEST_FEATURES or not len(rows):
            return None
        middle = rows[np.argsort(found[rows], kind="stable")[(len(rows) - 1) // 2]]
        usual, sample = found[middle], X[middle][np.abs(X[middle]) > 0]
        scatter = DEVIATIONS * np.quantile(np.abs(np.log(found[rows] / usual)), 0.5, method="lower")
        if usual > HIGHEST_LOG or whole_share(sample) > 0.5:
            # These may lie at any height, so only one that a log could have is suspect.
            return cls(usual=usual, lowest=min(1.5 * USUAL_LOG, usual / max(LOGGED, np.exp(min(scatter, 4)))))
        negative = np.mean(sample < 0)
        steady = negative < 0.1 and usual < 4 * np.median(sample)
        # The third largest of a dozen values is often low by chance.
        least = STEADY if X.shape[1] >= 2 * FEWEST_FEATURES else LOGGED
        reach = max(least if steady else UNSTEADY, np.exp(min(scatter, 10)))
        return cls(usual=usual, lowest=usual / reach, highest=usual * reach, centred=0.25 < negative < 0.75)

    def check(self, source: str, X: np.ndarray, samples: pd.Index, way_out: str, part: float = 1) -> None:
        """Refuse the samples that are on another scale. X's features reach the share `part` of the height."""
        if X.shape[1] < FEWEST_FEATURES:
            return
        found = heights(X) / part
        strange = (found > 0) & (found < self.lowest)
        if self.highest is None:
            # Small whole numbers among large ones are a shallow library, and no logs.
            strange[strange] = [whole_share(row) < 0.5 for row in X[strange]]
        else:
            strange |= found > self.highest
        if self.centred:
            high = np.flatnonzero(found > STEADY * self.usual)
            strange[high] |= np.array([np.nanmin(X[row]) >= 0 for row in high], dtype=bool)
        if strange.any():
            raise InputError(
                f"{source}: the values of {examples(samples[strange], 10)} are on another scale: they reach "
                f"about {part * np.median(found[strange]):,.4g} instead of {part * self.usual:,.4g}; "
                + way_out
            )
