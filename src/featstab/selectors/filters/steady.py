"""A correlation with the outcome, from which four kinds of luck are taken out so that its list comes back.

These are the samples' overall levels, outlying values, the luck of genes whose mean and spread seldom go
with an effect, and the luck of one gene among those that vary with it.
"""

import numpy as np
from scipy.special import ndtri

from featstab.selectors.base import Selector
from featstab.stats.background import lengths, quotient
from featstab.stats.linear_model import LinearModel
from featstab.stats.moments import signal_to_noise
from featstab.stats.outcome import KINDS
from featstab.stats.ranking import midranks, single_precision

#: The part of the samples' level that follows the outcome is taken for chance up to this F.
CHANCE_F = 4
#: No value stays further than this many standard deviations from its gene's mean.
SOFT_LIMIT = 2
#: This share of the median gene's spread is added to each gene's.
PADDING = 0.25
#: A gene borrows this share of the effects of the leading genes that it correlates with.
BORROWED = 0.25
#: So many genes lead.
LEADERS = 100
#: Only the part of a correlation beyond this many standard errors counts.
CHANCE_ERRORS = 2
#: Correlations that sum to this earn half of the share.
HALF_TRUST = 0.5
#: The unexplained share of a gene's variance counts as at least this, which keeps its effect finite.
LEAST_UNEXPLAINED = 0.01
#: No gene's prior weight falls below this.
LEAST_WEIGHT = 0.05


def sample_levels(X: np.ndarray, model: LinearModel, residual_squares: np.ndarray) -> np.ndarray:
    """Estimate how far all genes of a sample are raised together, less what the outcome explains of that.

    X is centred samples x genes, of which the model leaves `residual_squares`. Genes that are few or
    independent share no level, and it is then near 0.
    """
    spread = lengths(X)
    weights = 1 / (spread + np.median(spread))
    weights /= weights.sum()
    level = X @ weights
    between = model.tested @ (model.tested.T @ level)
    within = level - between
    seen = within @ within
    if_independent = weights**2 @ residual_squares
    if not model.df or seen <= if_independent or not if_independent:
        return np.zeros(len(X))
    f = (between @ between / model.tested.shape[1]) / (seen / model.df)
    return (1 - if_independent / seen) * (within + between * CHANCE_F / max(f, CHANCE_F))


def prior_weights(correlation: np.ndarray, traits: list[np.ndarray]) -> np.ndarray:
    """Estimate the effect that is usual for genes with these traits, relative to that of all genes.

    It is a parabola in each trait's normal scores, shrunk to 1 after James and Stein.
    """
    effect = correlation / np.sqrt(np.maximum(1 - correlation**2, LEAST_UNEXPLAINED))
    scores = [ndtri((midranks(trait.round(6)) - 0.5) / len(trait)) for trait in traits]
    terms = np.column_stack([*scores, *np.square(scores)])
    terms -= terms.mean(axis=0)
    fitted = terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ effect, rcond=1e-10)[0]
    explained, by_chance = fitted @ fitted, terms.shape[1] * effect.var()
    if explained <= by_chance or not by_chance:
        return np.ones(len(effect))
    return np.maximum(1 + (1 - by_chance / explained) * fitted / effect.mean(), LEAST_WEIGHT)


def borrowed_effects(effects: np.ndarray, leaders: np.ndarray, residuals: np.ndarray, df: int) -> np.ndarray:
    """Average, for each gene, the effects of the leading genes that it varies with at a given outcome."""
    unit = quotient(residuals, lengths(residuals))
    correlations = unit[:, leaders].T @ unit
    chance = CHANCE_ERRORS / np.sqrt(max(df, 1))
    correlations[np.arange(len(leaders)), leaders] = 0
    correlations -= correlations.clip(-chance, chance)
    borrowed = effects[:, leaders] @ correlations
    return borrowed / (np.abs(correlations, out=correlations).sum(axis=0) + HALF_TRUST)


def steady_scores(X: np.ndarray, model: LinearModel, residual_squares: np.ndarray) -> np.ndarray:
    """Score each column of X (samples x genes). All must vary beyond the covariates and subjects."""
    means = X.mean(axis=0)
    X = model.background.residuals(X)
    X -= sample_levels(X, model, residual_squares)[:, None]
    deviation = lengths(X) / np.sqrt(len(X))
    X = np.tanh(quotient(X, SOFT_LIMIT * deviation), out=X)
    X *= deviation
    along, residuals = model.tested.T @ X, model.residuals(X)
    spread = np.hypot(lengths(along), lengths(residuals))

    traits = [trait / np.median(deviation) for trait in (deviation, means)]
    weights = prior_weights(signal_to_noise(lengths(along), spread), traits)
    effects = along / (spread + PADDING * np.median(spread))
    first_scores = single_precision(weights * lengths(effects))
    cut = np.sort(first_scores)[-LEADERS - 1] if len(first_scores) > LEADERS else 0
    leaders = np.flatnonzero(first_scores > cut)
    effects = effects + BORROWED * borrowed_effects(effects, leaders, residuals, model.df)
    return single_precision(weights * lengths(effects))


class Steady(Selector):
    """Scores are about the absolute correlation with the outcome, times a prior weight that averages 1.

    It aims at a list that comes back in a new study, and has no p-value. It learns five steps from the
    training samples:

    1. Each sample's overall level is removed, as when one array is brighter than the others. If that level
       follows the outcome beyond chance it may be biology, and most of that part stays.
    2. Outlying values are damped, so that no single sample decides a gene's score.
    3. A gene's effect is its correlation with the outcome, lowered for genes that hardly vary. For survival
       the outcome is the martingale residual: observed less expected events.
    4. Each gene borrows a part of the effects of the leading genes that it is co-expressed with.
    5. Genes are weighted by how strong the effects are among genes of their mean and spread, as far as chance
       does not explain that. If a gene of low variance matters as much as any other, use `limma`.
    """

    outcomes = KINDS
    takes_covariates = True
    takes_pairs = True
    cost = 0.1

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = LinearModel.of(self.outcome_, self.covariates_, self.pairs_)
        squares, scores = model.squares(X), np.zeros(X.shape[1])
        varying = squares.explained + squares.residual > 0
        if varying.any():
            scores[varying] = steady_scores(
                X if varying.all() else X.compress(varying, axis=1), model, squares.residual[varying]
            )
        return scores
