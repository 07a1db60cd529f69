"""Forecast how a new study would test a list's genes, with constants fitted on independent patients.

Each gene has a true z: the z that studies of this size give it on average. Its chance of being confirmed is
the power of a test at that z, averaged over what the true z may be. The functions are plain arithmetic, so
the calibration study can pass lists x genes, with a column for each single number.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from featstab.benchmark.measures.genes import WANTED_SHARE, moved
from featstab.stats.gene_test import GeneTests
from featstab.stats.outcome import Kind

Factor = float | np.ndarray

#: A gene is confirmed by a two-sided p-value below this, in the same direction.
LEVEL = 0.05
CRITICAL_Z, BY_CHANCE = -ndtri(LEVEL / 2), LEVEL / 2
#: No answer is given beyond this many times the study's size, which the data cannot speak for.
LARGEST_FACTOR = 16
#: No study is advised with fewer observations than this for each class, or twice as many in all.
FEWEST_OF_A_CLASS = 3
#: Empirical Bayes cannot tell a true z below this from none, so more samples are not trusted to confirm it.
RESOLUTION = 0.75
#: A study shows its signal if its p-value for one is at most this. Among studies without any, so few may then
#: get a high forecast.
SHOWN_SIGNAL = 0.03
#: Up to five against five, shuffling can give no p-value below this, and has little power.
FEW_SHUFFLINGS = 0.005
#: Any other study may hold nothing, and is promised at most this share of a list. A weak real signal often
#: earns more, but cannot be told from noise.
MOST_WITHOUT_SIGNAL = 0.09


@dataclass(frozen=True)
class Constants:
    """The fitted constants. `studies/confirmation` prints them, and checks them on other cohorts."""

    #: The share of the winner's curse that empirical Bayes takes too much, as genes are correlated.
    restored: float = 0.4
    #: The weight of the halves' surprise, and what is added to every true z with and without halves.
    surprise: float = 0.27
    offset: float = -0.47
    offset_unhalved: float = -0.42
    #: What a variable gene gains, with and without halves. A lucky z often comes from a small variance.
    variable: float = 0.33
    variable_unhalved: float = 0.72
    #: What is unknown of a true z beyond its posterior standard deviation.
    spread: float = 0.59
    #: The interval's reach on the arcsine scale: a cohort's luck with and without halves, and a short list's.
    cohort: float = 0.2
    cohort_unhalved: float = 0.15
    short: float = 0.6
    #: The true z grows as this power of the observations.
    growth: float = 0.42


CONSTANTS = Constants()


@dataclass(frozen=True, eq=False)
class ListClues:
    """What a study shows of the genes of one list.

    Attributes:
        z: Each gene's z, in its own direction and so not negative.
        mean: Its true z by empirical Bayes, which knows nothing of how the gene was chosen.
        sd: The posterior standard deviation of that.
        variability: How much more it varies than the median gene, from -1 to 1.
        surprise: The mean z that the genes of a half's list get in the other half, less what empirical Bayes
            expects there. It shows what the selector knows beyond z. NaN without halves.
        signal: The study's p-value for any signal.
        observations: The number of its independent observations.
    """

    z: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    variability: np.ndarray
    surprise: float
    signal: float
    observations: int


def signal_p_value(shuffled: float, least: float, fdr: np.ndarray) -> float:
    """Give the p-value for a signal: that from shuffling or, where shufflings are few, the best `fdr` too."""
    return float(np.fmin.reduce(fdr, initial=shuffled)) if least > FEW_SHUFFLINGS else shuffled


def variability(tests: GeneTests, kind: Kind) -> np.ndarray:
    """Tell how much more each gene varies than the median gene, from -1 to 1, by its standard error."""
    squares = np.square(np.nan_to_num(tests.se))
    median = np.median(squares[squares > 0]) if squares.any() else 1
    relative = (squares - median) / (squares + median)
    # A hazard ratio is per unit of the gene, so there a variable gene has a small standard error.
    return -relative if kind == "survival" else relative


def true_z(clues: ListClues, constants: Constants = CONSTANTS) -> np.ndarray:
    """Estimate each gene's true z, given that the study has a signal."""
    # A half's z is smaller than the whole study's by the root of 2.
    halved = constants.offset + constants.surprise * np.sqrt(2) * clues.surprise
    correction = np.where(
        np.isnan(clues.surprise),
        constants.offset_unhalved + constants.variable_unhalved * clues.variability,
        halved + constants.variable * clues.variability,
    )
    estimate = clues.mean + constants.restored * (clues.z - clues.mean) + correction
    # A gene that cannot be tested, as it does not vary, has a z of exactly 0 and no direction to confirm.
    return np.where(clues.z > 0, estimate, -np.inf)


def _power(clues: ListClues, factor: Factor, constants: Constants) -> np.ndarray:
    """Give each gene's chance in a study `factor` times as large, given that there is a signal."""
    mean, sd = true_z(clues, constants), np.hypot(clues.sd, constants.spread)

    def power(growth: Factor) -> np.ndarray:
        return ndtr((growth * mean - CRITICAL_Z) / np.hypot(1, growth * sd))

    is_real = ndtr((clues.mean - RESOLUTION) / np.maximum(clues.sd, np.finfo(float).eps))
    return np.minimum(power(factor**constants.growth), np.maximum(power(1), is_real))


def _belief(clues: ListClues, constants: Constants) -> np.ndarray:
    """Give the weight of that forecast against chance: 1, unless the study shows no signal."""
    beyond_chance = _power(clues, 1, constants).mean(axis=-1, keepdims=True) - BY_CHANCE
    allowed = MOST_WITHOUT_SIGNAL - BY_CHANCE
    return np.where(clues.signal <= SHOWN_SIGNAL, 1, allowed / np.maximum(beyond_chance, allowed))


def gene_chances(clues: ListClues, factor: Factor = 1, constants: Constants = CONSTANTS) -> np.ndarray:
    """Give each gene's chance of being confirmed by a new study `factor` times as large as this one."""
    belief = _belief(clues, constants)
    return belief * _power(clues, factor, constants) + (1 - belief) * BY_CHANCE


def confirmed_share(
    clues: ListClues, factor: float = 1, constants: Constants = CONSTANTS
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Forecast the share of the list that such a study confirms, with the ends of its 90% interval.

    The upper end is not cut down for want of a signal, since a weak one may well be real.
    """
    value = gene_chances(clues, factor, constants).mean(axis=-1)
    luck = np.where(np.isnan(clues.surprise), constants.cohort_unhalved, constants.cohort).reshape(
        value.shape
    )
    margin = np.hypot(luck, constants.short / np.sqrt(clues.z.shape[-1]))
    high = moved(_power(clues, factor, constants).mean(axis=-1), margin)
    return value, np.maximum(moved(value, -margin), 0), high


def effect_shares(clues: ListClues, constants: Constants = CONSTANTS) -> np.ndarray:
    """Give the share of each gene's observed effect that new patients are expected to show."""
    # The constants were fitted on real signals. Without one, empirical Bayes alone promises less.
    estimate = np.where(clues.signal <= SHOWN_SIGNAL, true_z(clues, constants), clues.mean)
    return np.clip(estimate / np.maximum(clues.z, np.finfo(float).eps), 0, 1)


def fewest_observations(n_classes: int) -> int:
    """Give the size of the smallest study that is advised."""
    return FEWEST_OF_A_CLASS * max(n_classes, 2)


def observations_needed(clues: ListClues, fewest: int, constants: Constants = CONSTANTS) -> float:
    """Find the smallest study, of at least `fewest` observations, that confirms `WANTED_SHARE`; else NaN."""
    if clues.signal > SHOWN_SIGNAL:
        return np.nan
    sizes = _sizes_tried(fewest, clues.observations)
    # A larger study confirms more, so a few sizes are enough to find the place.
    place = bisect_left(
        sizes, WANTED_SHARE, key=lambda size: _power(clues, size / clues.observations, constants).mean()
    )
    return float(sizes[place]) if place < len(sizes) else np.nan


def subjects_needed_elsewhere(z: list[np.ndarray], subjects: list[int], fewest: int) -> float:
    """Find the same from the z that cohorts of so many subjects gave a list that they had no part in.

    Those z have no winner's curse. A part of such a cohort, or the cohort enlarged, has a z that is normal
    around the scaled one, so no constant is needed.
    """
    if np.mean([np.mean(each > CRITICAL_Z) for each in z]) <= MOST_WITHOUT_SIGNAL:
        return np.nan
    sizes, shares = _sizes_tried(fewest, max(subjects)), []
    for own, size in zip(z, subjects, strict=True):
        factor = sizes[:, None] / size
        spread = np.sqrt(np.abs(1 - factor)) + np.finfo(float).eps
        shares.append((ndtr((np.sqrt(factor) * own - CRITICAL_Z) / spread) * (own != 0)).mean(axis=1))
    enough = sizes[np.mean(shares, axis=0) >= WANTED_SHARE]
    return float(enough[0]) if len(enough) else np.nan


def _sizes_tried(fewest: int, size: int) -> np.ndarray:
    return np.unique(np.geomspace(fewest, max(fewest, LARGEST_FACTOR * size), 200).round())
