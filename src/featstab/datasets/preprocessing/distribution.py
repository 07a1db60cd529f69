"""What kind of measurement a matrix holds, judged from the distribution of its values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from featstab.datasets.preprocessing.levels import Levels
from featstab.datasets.preprocessing.split import varying

Measurement = Literal["discrete", "logs", "bounded", "composition", "counts", "linear", "signed"]

#: Most logs stay below the first, and none reaches the second: log2 intensities end near 40, Ct values at 50.
USUAL_LOG, HIGHEST_LOG = 30, 100
#: The distribution is read from at most about this many samples and features, evenly spaced.
SAMPLES, FEATURES = 200, 2000
#: A gene's variance over its mean is 1 if it only has the noise of counting, and is never much less.
COUNTING_NOISE = 0.2
#: Among the quietest genes of a count table it stays below this; or below the second, with no weak genes.
QUIET_GENES, QUIET_STRONG_GENES = 5, 100
#: A count table has values below this. In single cells most genes that are seen have fewer reads.
FEW_READS = 5
#: Mutations, genotypes and copy numbers take this many values, in this share of the cells.
HANDFUL, NEARLY_ALL = 10, 0.98
#: A table of abundances may list each sample's whole once for each of this many taxonomic ranks.
MOST_RANKS = 10


def spaced(length: int, most: int) -> slice:
    """Choose evenly spaced positions: all of them, or between `most` and twice as many."""
    return slice(None, None, max(1, length // most))


def whole_share(values: np.ndarray) -> float:
    """Compute the share of whole numbers among the values that are neither 0 nor missing."""
    present = values[np.abs(values) > 0]
    return np.count_nonzero(present == np.rint(present)) / max(len(present), 1)


@dataclass(frozen=True, eq=False)
class Distribution:
    """The values of a samples x features array, before any transform.

    `named_counts` says that its file is called so. That is a hint, which the values must bear out.
    """

    X: np.ndarray
    named_counts: bool = False

    @cached_property
    def measurement(self) -> Measurement:
        """The kind of values. Standardised ones count as "logs", since they need no transform either."""
        if not len(self.sizes) or self.is_discrete:
            return "discrete"
        if self.lowest < 0:
            return "signed" if self._is_large else "logs"
        if self._is_composition:
            return "composition"
        if self._spans(1) or (self._spans(100) and not self.named_counts):
            return "bounded"
        if self.highest > USUAL_LOG and self._is_counted:
            return "counts"
        return "linear" if self._is_large or self._is_lognormal else "logs"

    @cached_property
    def lowest(self) -> float:
        return float(np.fmin.reduce(self.X, axis=None))

    @cached_property
    def highest(self) -> float:
        return float(np.fmax.reduce(self.X, axis=None))

    @cached_property
    def totals(self) -> np.ndarray:
        return np.asarray([np.nansum(sample) for sample in self.X])

    @property
    def is_per_million(self) -> bool:
        """Whether most samples sum to a million, as TPM and CPM do."""
        return bool(np.mean(np.abs(self.totals / 1e6 - 1) < 0.001) > 0.5)

    @cached_property
    def some(self) -> np.ndarray:
        """A part of the matrix that stands for it, less a minority of features in whole numbers.

        Large whole numbers among decimals are ages, days or IDs, and say nothing about the scale.
        """
        some = self.X[spaced(len(self.X), SAMPLES), spaced(self.X.shape[1], FEATURES)]
        return some[:, (np.floor(some) < some).any(axis=0)] if whole_share(some) < 0.25 else some

    @cached_property
    def sizes(self) -> np.ndarray:
        """The sizes of the values that are neither 0 nor missing, in order."""
        return np.sort(np.abs(self.some[np.abs(self.some) > 0]))

    def quantile(self, share: float) -> float:
        """Look up a quantile of `sizes`."""
        return float(self.sizes[int(share * (len(self.sizes) - 1))])

    @cached_property
    def zero_share(self) -> float:
        return float(np.mean(self.some == 0))

    @cached_property
    def zeros_are_missing(self) -> bool:
        """Whether 0 lies far below every measurement, and so was written for "not detected"."""
        if self.lowest != 0 or self.measurement not in ("logs", "linear") or not len(self.sizes):
            return False
        if not self.zero_share and self.X.shape[1] < FEATURES:
            return False
        smallest = self.quantile(0)
        if self.measurement == "linear":
            return smallest > HIGHEST_LOG
        # In sparse counts per million the log of a single read is high too, but stays below 14.
        gap = smallest > max(4, 2 * (self.quantile(0.75) - self.quantile(0.25)))
        return gap and (smallest > 14 or (self.zero_share < 0.5 and whole_share(self.some) < 1))

    @cached_property
    def offset(self) -> float:
        """What is added before a log: 1 if there are zeros, or half the detection limit for small values."""
        if self.lowest > 0:
            return 0.0
        if len(self.sizes) and (self._is_composition or self.quantile(0.9) < 1):
            return float(f"{self.quantile(0.01) / 2:.2g}")
        return 1.0

    @cached_property
    def levels(self) -> Levels:
        """How the samples differ in their overall level, if the values are linear."""
        return Levels.of(self.some)

    @cached_property
    def is_discrete(self) -> bool:
        """A handful of values fill the matrix. Sparse counts are mostly 0 too, but reach high."""
        values, uses = np.unique(self.some[~np.isnan(self.some)], return_counts=True)
        if len(values) <= HANDFUL or whole_share(values) < 1:
            return len(values) <= HANDFUL and self.highest <= HIGHEST_LOG
        sparse_counts = values[uses.argmax()] == 0 and self.highest > USUAL_LOG
        return bool(np.sort(uses)[-HANDFUL:].sum() > NEARLY_ALL * uses.sum() and not sparse_counts)

    def _many_above(self, level: float) -> bool:
        # One or two large features prove nothing: they may be clinical variables.
        width = self.some.shape[1]
        return int((self.some > level).any(axis=0).sum()) > max(width / 50, min(2, width / 2))

    @cached_property
    def _is_large(self) -> bool:
        """Beyond all logs; or beyond the usual ones, with a long tail, which high logs do not have."""
        top = self.quantile(0.99)
        if top <= 10:
            return False
        return self._many_above(HIGHEST_LOG) or (self._many_above(USUAL_LOG) and top > 3 * self.quantile(0.5))

    @cached_property
    def _is_lognormal(self) -> bool:
        """Whether the values become symmetric by a log, and the strong features vary with their means."""
        low, middle, high = (self.quantile(share) for share in (0.01, 0.5, 0.99))
        # Ratios to a reference lie about 1. Elsewhere it takes a longer tail to rule out logs.
        if self.some.shape[1] < 20 or low == middle or high < (2.5 if 0.5 < middle < 1.5 else 5) * middle:
            return False
        if not 0.55 < np.log(high / middle) / np.log(middle / low) < 1.8:
            return False
        # A few raised genes make a tail too, but leave the bulk as it was.
        if np.log(self.quantile(0.9) / middle) < 0.5 * np.log(middle / self.quantile(0.1)):
            return False
        means, variances = _moments(self.some)
        strong = means >= np.median(means) if len(means) else means > 0
        if len(np.unique(means[strong])) < 5:
            return False
        return bool(np.polyfit(np.log(means[strong]), np.log(variances[strong]) / 2, 1)[0] > 0.7)

    @cached_property
    def _is_composition(self) -> bool:
        """Shares of 1 or of 100, at one taxonomic rank or several. Rare features may have been taken out."""
        whole = 1 if self.highest <= 1.02 else 100
        ranks = np.ceil(self.totals.max() / whole - 0.1)
        if self.X.shape[1] < 5 or self.highest > 1.02 * whole or not 1 <= ranks <= MOST_RANKS:
            return False
        # A table of several ranks has a kingdom that takes most of a sample.
        if ranks > 1 and self.highest < whole / 2:
            return False
        filled = self.totals / (ranks * whole)
        skewed = self.quantile(0.99) > 4 * ranks * self.quantile(0.5)
        return bool(filled.min() > 0.98 or (skewed and np.median(filled) > 0.7))

    def _spans(self, bound: float) -> bool:
        """Whether many values come near the bound and none passes it, which a long tail would."""
        return self.highest <= bound and self.quantile(0.99) > bound / 2

    @cached_property
    def _is_counted(self) -> bool:
        """Read counts, whole or estimated. They reach down to single reads, or show the noise of counting."""
        smallest, whole = self.quantile(0), whole_share(self.some) >= 0.25
        # Many equal values at the low end are a floor, which intensities get and counts do not.
        if self.is_per_million or (smallest > FEW_READS and np.mean(self.sizes == smallest) > 0.05):
            return False
        if whole and smallest <= FEW_READS:
            return True
        totals = self.totals[spaced(len(self.X), SAMPLES)]
        means, variances = _moments(self.some[totals > 0] * (np.median(totals) / totals[totals > 0])[:, None])
        quiet = np.quantile(variances / means, 0.1) if len(means) >= 5 else 0
        if whole or quiet < COUNTING_NOISE:
            return bool(COUNTING_NOISE < quiet < QUIET_STRONG_GENES)
        if not self._many_above(HIGHEST_LOG) or self.totals.max() < 1.02 * self.totals.min():
            return False
        # A gene with less than a read on average often has none, where an intensity only becomes small.
        small = np.mean(self.sizes < 0.5) > 0.01 + 3 * self.zero_share
        by_noise = quiet < QUIET_GENES and not small and (self.zero_share > 0.01 or self.levels.differ)
        return bool(self.named_counts or by_noise)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the means and variances of the features that vary."""
    values = values[:, varying(values)]
    return np.nanmean(values, axis=0), np.nanvar(values, axis=0, ddof=1)
