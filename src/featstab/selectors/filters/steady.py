"""A correlation with the outcome, from which four kinds of luck are taken out so that its list comes back."""

import numpy as np
from scipy.special import ndtri

from featstab.selectors.base import Selector
from featstab.selectors.ranking import midranks
from featstab.stats.linear_model import LinearModel
from featstab.stats.moments import signal_to_noise
from featstab.stats.outcome import KINDS

#: The part of the samples' level that follows the outcome is taken for chance up to this F.
CHANCE_F = 4
#: No value stays further than this many standard deviations from its gene's mean.
REACH = 2
#: This share of the median gene's spread is added to each gene's.
PADDING = 0.25
#: A gene borrows this share of the effects of the leading genes, of which there are this many...
BORROWED, LEADERS = 0.25, 100
#: ...as far as it correlates with them beyond this many standard errors. Correlations that sum to
#: `HALF_TRUST` earn half of the share.
CHANCE_ERRORS, HALF_TRUST = 2, 0.5
#: No gene's prior weight falls below this.
LEAST_WEIGHT = 0.05


def _lengths(columns: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Single precision keeps rounding error from breaking a tie."""
    return values.astype(np.float32).astype(np.float64)


def stray_level(X: np.ndarray, design: LinearModel) -> np.ndarray:
    """How far all genes of a sample are raised together, less what the outcome explains of that.

    X is centred samples x genes. Genes that are few or independent share no level, and it is then near 0.
    """
    spread = _lengths(X)
    weights = 1 / (spread + np.median(spread))
    weights /= weights.sum()
    level = X @ weights
    between = design.tested @ (design.tested.T @ level)
    within = level - between
    seen, if_independent = within @ within, weights**2 @ design.squares(X).residual
    if not design.df or seen <= if_independent or not if_independent:
        return np.zeros(len(X))
    f = (between @ between / design.tested.shape[1]) / (seen / design.df)
    return (1 - if_independent / seen) * (within + between * CHANCE_F / max(f, CHANCE_F))


def prior_weights(correlation: np.ndarray, traits: list[np.ndarray]) -> np.ndarray:
    """The effect that is usual for genes with these traits, over that of all genes.

    It is a parabola in each trait's normal scores, shrunk to 1 after James and Stein.
    """
    effect = correlation / np.sqrt(np.maximum(1 - correlation**2, 0.01))
    scores = [ndtri((midranks(trait.round(6)) - 0.5) / len(trait)) for trait in traits]
    terms = np.column_stack([*scores, *np.square(scores)])
    terms -= terms.mean(axis=0)
    fitted = terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ effect, rcond=1e-10)[0]
    explained, by_chance = fitted @ fitted, terms.shape[1] * effect.var()
    if explained <= by_chance or not by_chance:
        return np.ones(len(effect))
    return np.maximum(1 + (1 - by_chance / explained) * fitted / effect.mean(), LEAST_WEIGHT)


def borrowed(effects: np.ndarray, leaders: np.ndarray, residuals: np.ndarray, df: int) -> np.ndarray:
    """For each gene, the mean effect of the other leading genes that it varies with at a given outcome."""
    unit = signal_to_noise(residuals, _lengths(residuals))
    ties, chance = unit[:, leaders].T @ unit, CHANCE_ERRORS / np.sqrt(max(df, 1))
    ties[np.arange(len(leaders)), leaders] = 0
    ties -= ties.clip(-chance, chance)
    return effects[:, leaders] @ ties / (np.abs(ties).sum(axis=0) + HALF_TRUST)


def steady_scores(X: np.ndarray, design: LinearModel) -> np.ndarray:
    """The score of each column of X (samples x genes). All must vary beyond the covariates and subjects."""
    means = X.mean(axis=0)
    X = design.residuals(X) + design.tested @ (design.tested.T @ (X - means))
    X -= stray_level(X, design)[:, None]
    deviation = X.std(axis=0)
    X = deviation * np.tanh(signal_to_noise(X, REACH * deviation))
    along, residuals = design.tested.T @ X, design.residuals(X)
    spread = np.hypot(_lengths(along), _lengths(residuals))

    traits = [trait / np.median(deviation) for trait in (deviation, means)]
    weights = prior_weights(signal_to_noise(_lengths(along), spread), traits)
    effects = along / (spread + PADDING * np.median(spread))
    first = _rounded(weights * _lengths(effects))
    leaders = np.flatnonzero(first > np.sort(np.append(first, 0))[::-1][: LEADERS + 1][-1])
    return _rounded(weights * _lengths(effects + BORROWED * borrowed(effects, leaders, residuals, design.df)))


class Steady(Selector):
    """Scores are about the absolute correlation with the outcome, times a prior weight that averages 1."""

    outcomes = KINDS
    takes_covariates = True
    takes_pairs = True
    cost = 0.1

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        design = LinearModel.of(self.outcome_, self.covariates_, self.pairs_)
        squares, scores = design.squares(X), np.zeros(X.shape[1])
        if (varying := squares.explained + squares.residual > 0).any():
            scores[varying] = steady_scores(X[:, varying], design)
        return scores
