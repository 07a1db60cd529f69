"""Keeping a model to the differences within batches, so that a batch neither hides nor fakes a signal."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featstab.stats.background import COLLINEAR, Background, group_means, lengths
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import cumulative_hazard

#: The mix of classes of a batch of this size counts half. One sample then tilts no batch by over a twentieth.
HALF_TRUSTED = 10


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


@dataclass(frozen=True, eq=False)
class WithinBatches:
    """Training samples without their batches' effects, and how to correct other samples alike.

    Attributes:
        X: Samples x features. A batch has the mean that its mix of classes implies, or the overall one.
        outcome: The outcome within batches.
        sizes: The number of training samples of each batch, by its code.
        offsets: Batches x features: what is taken off a held-out sample.
    """

    X: np.ndarray
    outcome: Outcome
    sizes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray, outcome: Outcome, batches: np.ndarray) -> Self:
        """Learn from complete samples x features, their outcome, and their batches as codes from 0."""
        sizes, mean = np.bincount(batches), X.mean(axis=0)
        if sizes.max() == len(X):
            return cls(X, outcome, sizes, np.zeros((len(sizes), X.shape[1])))
        background = Background.of(X[:, :0], batches)
        residuals, offsets = background.residuals(X), group_means(X - mean, batches)
        if not outcome.classes:
            return cls(mean + residuals, outcome_within_batches(outcome, batches), sizes, offsets)

        members = background.residuals(outcome.regressors)
        mixes = group_means(outcome.regressors, batches)
        from_mix = mixes @ np.linalg.pinv(members, COLLINEAR) @ residuals
        # A held-out sample leaves its batch's training mix tilted towards the other classes, which would
        # count against the genes. So the mixes count only as far as they differ by more than chance (James
        # and Stein's 1 - 1 / F), and hardly at all in a small batch.
        between = sizes @ np.square(mixes).sum(axis=1) / (np.count_nonzero(sizes) - 1)
        chance = np.square(lengths(members)).sum() / max(background.df, 1)
        trust = 1 - chance / between if between > chance else 0
        trusted = from_mix * trust * (sizes**2 / (sizes**2 + HALF_TRUSTED**2))[:, None]
        return cls(mean + residuals + from_mix[batches], outcome, sizes, offsets - trusted)

    def corrected(self, X: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Remove their batches' effects from held-out samples x features.

        A batch that training lacked is centred. With classes it is left as it is, since its mix is unknown.
        """
        X, mean = X.copy(), self.X.mean(axis=0)
        for code in np.unique(batches):
            rows, size = batches == code, self.sizes[code] if code < len(self.sizes) else 0
            if size:
                X[rows] -= self.offsets[code]
            if self.outcome.classes or size == len(self.X):
                continue
            if size:
                # The outcome is measured from a mean that includes the sample, so its features are too.
                X[rows] -= (X[rows] - mean) / (size + 1)
            else:
                X[rows] += mean - X[rows].mean(axis=0)
        return X
