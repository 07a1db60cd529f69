"""Simple rankings that a method has to beat. All but `Anova` are blind to the labels."""

from typing import Any

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.graphs import links
from featstab.stats.moments import class_moments, pooled_moments, signal_to_noise
from featstab.stats.outcome import KINDS


class Anova(Selector):
    """Scores are the ordinary one-way F statistic; for two classes, the square of Student's t."""

    _reads_blocks = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        moments = class_moments(X, y)
        return signal_to_noise(moments.between / (len(moments.counts) - 1), moments.variance)


class Variance(Selector):
    """Scores are the variance over all samples (divisor n - 1)."""

    outcomes = KINDS
    control = True
    _reads_blocks = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return pooled_moments(X).variance


class Random(Selector):
    """Scores are uniform random numbers."""

    stochastic = True
    outcomes = KINDS
    control = True
    _reads_blocks = True
    cost = 0.003

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.rng_.random(X.shape[1:])


@parameters
class Hub(Selector):
    """Scores are mean expression x sqrt(degree), which favours well-expressed genes with many neighbours.

    The degree is the number of neighbours. If any value is negative, expression is measured from the lowest
    one, so that more neighbours never lower a score.
    """

    network: Any = None

    needs_network = True
    outcomes = KINDS
    control = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        # With a negative mean, more neighbours would lower a gene's score.
        floor = min(X.min(), 0.0)
        if floor < 0:
            self.notices_.append("Some values are negative, so expression is measured from the lowest value.")
        return (X.mean(axis=0) - floor) * np.sqrt(links(self.network).sum(axis=1))
