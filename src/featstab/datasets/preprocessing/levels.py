"""Whether samples differ in their overall level, and whether that is depth or loading."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featstab.datasets.preprocessing.split import varying

#: With fewer features than the first, a sample's level is mostly its biology. A panel of fewer than the
#: second may have been chosen to rise as a whole.
FEWEST_FEATURES, LARGEST_PANEL = 20, 100
#: The levels differ if they vary this many times more than the features' own noise would make them.
BEYOND_NOISE = 4
#: Slopes on the level vary by 0.25 if a fifth of the features are unchanged.
SLOPE_VARIANCE = 0.2
#: Levels stand out if they explain this share of all variation, or two groups explain that share of them.
DOMINANT, TWO_GROUPS = 0.5, 0.8
#: If fewer features than this follow the level, enough are unchanged to show that it is biology.
MOST = 0.7


@dataclass(frozen=True)
class Levels:
    """What the samples' mean logs say about depth and loading.

    The levels may `differ` beyond noise. They are `in_step` if they multiply every feature alike, as depth
    and loading do (Mandel's test, 1961). They are `doubtful` if they stand out and most features follow them,
    which either loading or a wide biological change could cause.
    """

    differ: bool = False
    in_step: bool = False
    doubtful: bool = False

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        """Measure linear values, samples x features. Features that are often 0 or missing do not count."""
        X = X[:, (np.mean(X > 0, axis=0) > 0.75) & varying(X)]
        n_samples, n_features = X.shape
        if n_features < FEWEST_FEATURES or n_samples < 4:
            return cls()
        logs = np.log(X, where=X > 0, out=np.full_like(X, np.nan))
        logs -= np.nanmean(logs, axis=0)
        level = np.nansum(logs, axis=1) / np.maximum(np.count_nonzero(X > 0, axis=1), 1)
        rest = np.nan_to_num(logs - level[:, None])
        between, within = np.mean(level**2), np.mean(rest**2)
        if between * n_features <= BEYOND_NOISE * within:
            return cls()
        excess = level @ rest / (level @ level)  # Each feature's slope on the level, less 1.
        noise = (n_samples * within / (level @ level) - np.mean(excess**2)) / (n_samples - 2)
        # The slopes' variance beyond their noise must be 0 within its error, and that error small.
        spread, error = np.mean(excess**2) - noise, noise * np.sqrt(2 / n_features) + 1e-12
        in_step = n_features >= LARGEST_PANEL and spread < 4 * error and spread + 2 * error < SLOPE_VARIANCE
        stands_out = between > DOMINANT * (between + within) or _best_split(level) > TWO_GROUPS
        return cls(True, bool(in_step), bool(stands_out and np.mean(excess > -0.5) > MOST))


def _best_split(values: np.ndarray) -> float:
    """Compute the largest share of the variance that a cut explains, with a fifth or more on either side."""
    centred, lower = np.sort(values - values.mean()), np.arange(1, len(values))
    shares = np.cumsum(centred)[:-1] ** 2 / (lower * lower[::-1]) / centred.var()
    return float(shares[np.minimum(lower, lower[::-1]) >= len(values) / 5].max())
