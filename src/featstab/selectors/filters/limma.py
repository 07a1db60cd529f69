"""LIMMA's moderated t and F statistics (Smyth 2004), with the defaults of `eBayes`."""

import numpy as np

from featstab.selectors.base import Selector
from featstab.stats.linear_model import least_squares
from featstab.stats.moderation import moderated_statistic


class Limma(Selector):
    """Scores are the absolute moderated t for two classes or a quantity, and the moderated F for more.

    They equal those of `eBayes(lmFit(x, design))` in limma 3.54 to 1e-8, with no trend and not robust. The
    design is `~ outcome + covariates + subject`. As in limma, constant features stay in the prior of the
    variances, so removing them changes the other scores.
    """

    outcomes = ("classes", "continuous")
    takes_covariates = True
    takes_pairs = True
    _reads_blocks = True
    cost = 0.005

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return moderated_statistic(least_squares(X, self.outcome_, self.covariates_, self.pairs_))
