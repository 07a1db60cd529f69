"""Keeping a model to the differences within batches, so that a batch neither hides nor fakes a signal."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.special import expit, logit

from featstab.stats.background import COLLINEAR, Background, group_means, lengths, quotient
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import cumulative_hazard

#: The priors that are tried: the share of the genes with an effect, and its variance in squared errors.
SHARES, VARIANCES = np.geomspace(1e-4, 0.9, 9), np.geomspace(0.01, 1000, 11)


def outcome_within_batches(outcome: Outcome, batches: np.ndarray) -> Outcome:
    """Remove the differences between batches from an outcome, and keep its order within each.

    A continuous outcome gets the same mean in every batch. A survival time becomes its batch's cumulative
    hazard at that time. Classes stay as they are. `batches` holds codes from 0.
    """
    if outcome.classes or (batches == batches[0]).all():
        return outcome
    values = outcome.values.copy()
    for rows in (batches == code for code in np.unique(batches)):
        if outcome.kind == "survival":
            values["time"][rows] = cumulative_hazard(values[rows])
        else:
            values[rows] += outcome.values.mean() - values[rows].mean()
    return replace(outcome, values=values)


def real_shares(X: np.ndarray, outcome: Outcome, batches: np.ndarray) -> np.ndarray:
    """Estimate the share of each gene's class difference within batches that new samples would show.

    Chosen genes differ between the classes even in noise. Giving a batch that difference back would make its
    samples look like its commonest class. The estimate is empirical Bayes, with a spike and a normal slab.

    Args:
        X: Samples x all the genes that could have been chosen, without gaps.
        outcome: The samples' classes.
        batches: Their batches, as codes from 0.
    """
    background = Background.of(X[:, :0], batches)
    axes, residuals = background.axes_of(outcome.regressors), background.residuals(X)
    tested, sizes = np.count_nonzero(axes.any(axis=0)), lengths(residuals)
    explained = np.minimum(quotient(lengths(axes.T @ residuals), sizes) ** 2, 1 - COLLINEAR)
    # Wilks's statistic with Bartlett's correction.
    chi_squared = -max(background.df - tested / 2 - 1, 0) * np.log1p(-explained)
    best, shares = -np.inf, np.zeros(X.shape[1])
    for share, variance in product(SHARES, VARIANCES):
        kept = variance / (1 + variance)
        log_odds = logit(share) + (kept * chi_squared - tested * np.log1p(variance)) / 2
        if (fit := (np.log1p(-share) + np.logaddexp(0, log_odds[sizes > 0])).sum()) > best:
            best, shares = fit, kept * expit(log_odds)
    return shares


@dataclass(frozen=True, eq=False)
class WithinBatches:
    """Training samples without their batches' effects, and how to correct other samples alike.

    Attributes:
        X: Samples x features. A batch has the mean that its mix of classes implies, or the overall one.
        outcome: The outcome within batches.
        sizes: The number of training samples of each batch, by its code.
        offsets: Batches x features: each batch's mean, less the overall one.
        from_mix: The part of those that the batches' mixes of classes explain.
    """

    X: np.ndarray
    outcome: Outcome
    sizes: np.ndarray
    offsets: np.ndarray
    from_mix: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray, outcome: Outcome, batches: np.ndarray) -> Self:
        """Learn from complete samples x features, their outcome, and their batches as codes from 0."""
        sizes, mean = np.bincount(batches), X.mean(axis=0)
        from_mix = np.zeros((len(sizes), X.shape[1]))
        if sizes.max() == len(X):
            return cls(X, outcome, sizes, from_mix, from_mix)
        background = Background.of(X[:, :0], batches)
        residuals = background.residuals(X)
        if outcome.classes:
            effects = np.linalg.pinv(background.residuals(outcome.regressors), COLLINEAR) @ residuals
            from_mix = group_means(outcome.regressors, batches) @ effects
        within, offsets = outcome_within_batches(outcome, batches), group_means(X - mean, batches)
        return cls(mean + residuals + from_mix[batches], within, sizes, offsets, from_mix)

    def in_any_batch(self) -> np.ndarray:
        """Give X with the batches' effects dealt out evenly within each class.

        A classifier that is fitted to this learns to disregard those effects, and needs no sample's batch.
        """
        X, batches = self.X.copy(), np.repeat(np.arange(len(self.sizes)), self.sizes)
        for code in np.unique(self.outcome.values) if self.outcome.classes else ():
            rows = np.flatnonzero(self.outcome.values == code)
            dealt = batches[((np.arange(len(rows)) + 0.5) * len(X) / len(rows)).astype(int)]
            effects = (self.offsets - self.from_mix)[dealt]
            X[rows] += effects - effects.mean(axis=0)
        return X

    def corrected(self, X: np.ndarray, batches: np.ndarray, real: np.ndarray | float = 1) -> np.ndarray:
        """Remove their batches' effects from held-out samples x features, given the features' `real_shares`.

        A batch that training lacked is centred. With classes it is left as it is, since its mix is unknown.
        """
        X, mean = X.copy(), self.X.mean(axis=0)
        for code in np.unique(batches):
            rows, size = batches == code, self.sizes[code] if code < len(self.sizes) else 0
            if size:
                X[rows] -= self.offsets[code] - real * self.from_mix[code]
            if self.outcome.classes or size == len(self.X):
                continue
            if size:
                # The outcome is measured from a mean that includes the sample, so its features are too.
                X[rows] -= (X[rows] - mean) / (size + 1)
            else:
                X[rows] += mean - X[rows].mean(axis=0)
        return X
