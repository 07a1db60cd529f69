"""Forecast how a new study would test a list's genes, with constants fitted on independent patients.

Each gene has a true z: the z that studies of this size give it on average. Its chance of being confirmed is
the power of a test at that z, averaged over what the true z may be. The functions are plain arithmetic, so
the calibration study can pass lists x genes, with a column for each single number.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from featstab.benchmark.measures.genes import WANTED_SHARE

Factor = float | np.ndarray

#: A gene is confirmed by a two-sided p-value below this, in the same direction.
LEVEL = 0.05
CRITICAL_Z, BY_CHANCE = -ndtri(LEVEL / 2), LEVEL / 2
#: No answer is given beyond this many times the study's size, which the data cannot speak for.
LARGEST_FACTOR = 100
#: A study shows its signal if its p-value for one is at most this. Among studies without any, so few may then
#: get a high forecast.
SHOWN_SIGNAL = 0.03
#: In a study that does not, this is the share of the forecast that is believed. Weak real signals would earn
#: more, but lists from pure noise would then be promised over a tenth of their genes.
DOUBTFUL_SHARE = 0.2


@dataclass(frozen=True)
class Constants:
    """The fitted constants. `studies/confirmation.py` prints them, and checks them on other cohorts."""

    #: The share of the winner's curse that empirical Bayes takes too much, as genes are correlated.
    restored: float = 0.28
    #: The weight of the halves' surprise, and what is added to every true z with and without halves.
    surprise: float = 0.6
    offset: float = -0.3
    offset_unhalved: float = -0.1
    #: What is unknown of a true z beyond its posterior standard deviation.
    spread: float = 0.3
    #: How far the whole list may lie below and above, in z, and what a short list adds to that.
    below: float = 0.6
    above: float = 0.6
    short: float = 1.0
    #: The true z grows as this power of the observations, less so many that a study needs to begin with.
    growth: float = 0.5
    start: float = 1.0
    #: The effect shrinks as this power of the z does. A lucky z is partly a small standard error.
    shrinkage: float = 1.0


CONSTANTS = Constants()


@dataclass(frozen=True, eq=False)
class ListClues:
    """What a study shows of the genes of one list.

    Attributes:
        z: Each gene's z, in its own direction and so not negative.
        mean: Its true z by empirical Bayes, which knows nothing of how the gene was chosen.
        sd: The posterior standard deviation of that.
        surprise: The mean z that the genes of a half's list get in the other half, less what empirical Bayes
            expects there. It shows what the selector knows beyond z. NaN without halves.
        signal: The study's p-value for any signal.
        observations: The number of its independent observations.
    """

    z: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    surprise: float
    signal: float
    observations: int

    @property
    def belief(self) -> np.ndarray:
        """Give the chance that the study has the signal that it seems to have."""
        return np.where(self.signal <= SHOWN_SIGNAL, 1, DOUBTFUL_SHARE)


def signal_p_value(shuffled: float, least: float, fdr: np.ndarray) -> float:
    """Give the p-value for a signal: that from shuffling or, where that is at its `least`, the best fdr."""
    return shuffled if shuffled > least else float(np.fmin.reduce(fdr, initial=shuffled))


def true_z(clues: ListClues, constants: Constants = CONSTANTS) -> np.ndarray:
    """Estimate each gene's true z, given that the study has a signal."""
    # A half's z is smaller than the whole study's by the root of 2.
    from_halves = constants.offset + constants.surprise * np.sqrt(2) * clues.surprise
    offset = np.where(np.isnan(from_halves), constants.offset_unhalved, from_halves)
    # A gene that cannot be tested, as it does not vary, has a z of exactly 0 and no direction to confirm.
    return np.where(clues.z > 0, clues.mean + constants.restored * (clues.z - clues.mean) + offset, -np.inf)


def _power(clues: ListClues, factor: Factor, shift: float, constants: Constants) -> np.ndarray:
    """Give each gene's chance in a study `factor` times as large, if every true z is `shift` higher."""
    start = constants.start
    growth = ((factor * clues.observations - start) / (clues.observations - start)) ** constants.growth
    sd = growth * np.hypot(clues.sd, constants.spread)
    return ndtr((growth * (true_z(clues, constants) + shift) - CRITICAL_Z) / np.hypot(1, sd))


def gene_chances(clues: ListClues, factor: Factor = 1, constants: Constants = CONSTANTS) -> np.ndarray:
    """Give each gene's chance of being confirmed by a new study `factor` times as large as this one."""
    return clues.belief * _power(clues, factor, 0, constants) + (1 - clues.belief) * BY_CHANCE


def confirmed_share(
    clues: ListClues, factor: float = 1, constants: Constants = CONSTANTS
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Forecast the share of the list that such a study confirms, with the ends of its 90% interval.

    The genes share the luck of their cohort, so the interval moves all their true z together. It is not cut
    down where the signal is in doubt, since a weak one may well be real.
    """
    short = constants.short / np.sqrt(clues.z.shape[-1])
    value = gene_chances(clues, factor, constants).mean(axis=-1)
    low = clues.belief * _power(clues, factor, -np.hypot(constants.below, short), constants)
    high = _power(clues, factor, np.hypot(constants.above, short), constants)
    return value, low.mean(axis=-1), np.maximum(high.mean(axis=-1), value)


def effect_shares(clues: ListClues, constants: Constants = CONSTANTS) -> np.ndarray:
    """Give the share of each gene's observed effect that new patients are expected to show."""
    share = np.clip(true_z(clues, constants) / np.maximum(clues.z, np.finfo(float).eps), 0, 1)
    return (clues.belief * share) ** constants.shrinkage


def observations_needed(clues: ListClues, fewest: int, constants: Constants = CONSTANTS) -> float:
    """Find the smallest study, of at least `fewest` observations, that confirms `WANTED_SHARE`; else NaN."""
    sizes = np.unique(np.geomspace(fewest, max(fewest, LARGEST_FACTOR * clues.observations), 200).round())
    shares = gene_chances(clues, sizes[:, None] / clues.observations, constants).mean(axis=-1)
    enough = sizes[shares >= WANTED_SHARE]
    return float(enough[0]) if len(enough) else np.nan
