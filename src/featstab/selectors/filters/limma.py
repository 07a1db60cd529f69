"""LIMMA's moderated t and F statistics (Smyth 2004), with the defaults of `eBayes`."""

import numpy as np

from featstab.selectors.base import Selector
from featstab.stats.linear_model import least_squares
from featstab.stats.moderation import moderated_statistic


class Limma(Selector):
    """Scores are the absolute moderated t for two classes or a quantity, and the moderated F for more."""

    outcomes = ("classes", "continuous")
    takes_covariates = True
    takes_pairs = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return moderated_statistic(least_squares(X, self.outcome_, self.covariates_, self.pairs_))
