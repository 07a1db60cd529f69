"""Stability selection (Meinshausen and Bühlmann 2010), on complementary halves (Shah and Samworth 2013)."""

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.folds import deal_folds
from featstab.selectors.models.linear.columns import parts_of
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
#: The path skips ahead by at most this many penalties.
STRIDE = 9


def first_genes(regression: PenalisedRegression, q: int) -> np.ndarray:
    """List the columns in the lasso just before it holds more than q, on glmnet's grid of penalties."""
    ratio = default_ratio(len(regression.response.y), regression.n_genes)
    shares, state = ratio ** (np.arange(100) / 99), regression.start()
    grid = regression.lambda_max() * shares
    entry = np.abs(state.gradient).max(initial=1e-9) * shares  # The gradient at which a gene enters.
    visited, stride = [0], STRIDE
    gap_before, closing = 0.0, 1.0
    while (at := visited[-1]) < len(grid) - 1:
        # How far the gene that would be one too many is from entering, and how fast that gap has closed.
        gap = entry[at] + (np.partition(-np.abs(state.gradient), q)[q] if q < regression.n_genes else 0.0)
        if at:
            closing = (gap_before - gap) / (entry[visited[-2]] - entry[at])
        safe_steps = int(np.count_nonzero(closing * (entry[at] - entry[at + 1 :]) <= gap))
        route, moved = [*visited, at + min(max(safe_steps, 1), stride)], state.copy()
        if len(regression.advance(moved, grid[route], len(visited), TOLERANCE, q)):
            visited, state, gap_before = route, moved, gap
        elif route[-1] > at + 1:
            stride = (route[-1] - at) // 2
        else:
            break
    return regression.kept[np.flatnonzero(state.b[:-1])]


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
        sides = [deal_folds(outcome.strata, self.groups_, 2, self.rng_) for _ in range(self.n_pairs)]
        halves, needed = [side == which for side in sides for which in (0, 1)], np.unique(outcome.required)
        usable = [half for half in halves if half.sum() > 1 and np.isin(needed, outcome.required[half]).all()]
        for part in parts_of(X, usable):
            counts[first_genes(PenalisedRegression(X, outcome, penalty, part), q)] += 1
        return counts / (2 * self.n_pairs)
