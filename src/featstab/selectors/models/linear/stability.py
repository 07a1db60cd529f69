"""Stability selection (Meinshausen and Bühlmann 2010), on complementary halves (Shah and Samworth 2013)."""

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.folds import deal_folds
from featstab.selectors.models.linear.regression import (
    PenalisedRegression,
    Penalty,
    default_ratio,
    outlier_factors,
)
from featstab.stats.outcome import KINDS, Outcome
from featstab.stats.ranking import order_by_content

#: Which genes have entered is more delicate than a deviance, so these fits are tighter than those of tuning.
TOLERANCE = 1e-3
#: The path is first walked this many penalties at a time.
STRIDE = 9


def first_genes(regression: PenalisedRegression, q: int) -> np.ndarray:
    """List the columns in the lasso just before it holds more than q, on glmnet's grid of penalties."""
    ratio = default_ratio(len(regression.response.y), regression.n_genes)
    grid = regression.lambda_max() * ratio ** (np.arange(100) / 99)
    strides = grid[STRIDE::STRIDE]
    path = regression.path(strides, 0, TOLERANCE, q)
    if len(path) < len(strides):
        between = grid[len(path) * STRIDE + 1 :][: STRIDE - 1]
        path = regression.path(np.concatenate([strides[: len(path)], between]), 0, TOLERANCE, q)
    return regression.kept[np.flatnonzero(path[-1:, :-1])]


@parameters
class StabilitySelection(Selector):
    """Scores are the share of half-samples in which a gene is among the first `q` of the lasso.

    `stable_` marks the genes with a share of at least `cutoff`, and `details_["error_bound"]` is the most
    false genes to be expected among those. The bound says nothing of a list of size k, and assumes that genes
    without an effect are all equally likely to be picked, which co-expression breaks. With more than two
    classes, a gene scores its highest share against the rest. It follows R's `stabs::stabsel` with
    `assumption = "none"`, which also counts genes that left the model again towards `q`.

    Args:
        n_pairs: How often the samples are halved, with groups kept whole.
        cutoff: The share that makes a gene stable.
        max_false: The error bound that the default `q` keeps to.
        q: The most genes that are picked in a half.
    """

    n_pairs: int = 50
    cutoff: float = 0.75
    max_false: float = 1.0
    q: int | None = None

    stochastic = True
    outcomes = KINDS
    cost = 0.8

    def check_parameters(self) -> None:
        require_count("n_pairs", self.n_pairs)
        require_number("cutoff", self.cutoff, above=0.5, at_most=1)
        require_number("max_false", self.max_false, above=0)
        if self.q is not None:
            require_count("q", self.q)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        outcomes = [self.outcome_]
        if len(self.classes_) > 2:
            outcomes = [Outcome.of(y == c) for c in range(len(self.classes_))]
        # The paper bounds the expected number of false genes by q ** 2 / divisor.
        divisor = (2 * self.cutoff - 1) * max(int(np.count_nonzero(~self.constant_)), 1)
        # Each class against the rest is a selection of its own, and their errors add up.
        q = self.q or max(int(np.sqrt(self.max_false / len(outcomes) * divisor)), 1)
        # Which gene enters first can be a close call, which the order of the columns must not decide.
        genes = order_by_content(X.T)
        X = X.take(genes, axis=1)
        shares = np.array([self._shares(X, outcome, q) for outcome in outcomes])[:, np.argsort(genes)]
        self.stable_ = shares.max(axis=0) >= self.cutoff
        bound = float((shares.sum(axis=1) ** 2).sum() / divisor)
        self.details_ = {"q": q, "stable": int(self.stable_.sum()), "error_bound": bound}
        return shares.max(axis=0)

    def _shares(self, X: np.ndarray, outcome: Outcome, q: int) -> np.ndarray:
        """Give the share of the half-samples in which each gene is among the first q."""
        penalty, counts = Penalty(X.shape[1], factors=outlier_factors(X, outcome)), np.zeros(X.shape[1])
        for _ in range(self.n_pairs):
            side = deal_folds(outcome.strata, self.groups_, 2, self.rng_)
            for half in (side == 0, side == 1):
                if half.sum() > 1 and len(set(outcome.required[half])) == len(set(outcome.required)):
                    counts[first_genes(PenalisedRegression(X, outcome, penalty, half), q)] += 1
        return counts / (2 * self.n_pairs)
