"""The preprocessing that learns from data, and so is done inside each training split."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featstab.stats.counts import expressed
from featstab.stats.outcome import Outcome

#: Against a quantity or a survival time, a feature must leave its usual value in this share of the samples.
VARYING_SHARE = 0.05
#: A filter that would leave less than this share of the features does not suit the data, and is not used.
FEWEST_LEFT = 0.05


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """For each feature, what fills its missing cells and whether it passes the filters."""

    medians: np.ndarray
    kept: np.ndarray

    @classmethod
    def learn(
        cls,
        X: np.ndarray,
        gaps: np.ndarray | None = None,
        variance_filter: int | None = None,
        outcome: Outcome | None = None,
        counts: np.ndarray | None = None,
    ) -> Self:
        """Learn from training samples x features. Of the outcome, only its kind and group sizes count.

        `gaps` are the columns in which any sample may lack a value; by default, all. With `counts`, barely
        expressed genes are left out; any columns beyond those of X only add to the library sizes.
        `variance_filter` keeps that many of the most variable features, and those tied with the last, so
        that column order decides nothing.
        """
        gaps = np.arange(X.shape[1]) if gaps is None else gaps
        medians, kept = np.full(X.shape[1], np.nan), np.ones(X.shape[1], dtype=bool)
        if len(gaps):
            medians[gaps] = _training_medians(X, gaps)
            X = np.where(np.isnan(X), medians, X)
        for passed in _passed(X, outcome, counts) if outcome is not None else ():
            if np.mean(kept & passed) >= FEWEST_LEFT:
                kept &= passed
        if variance_filter is not None and variance_filter < kept.sum():
            # Measured from the first row, a constant feature's variance is exactly 0.
            variances = np.where(kept, (X - X[0]).var(axis=0), -1)
            kept = variances >= np.partition(variances, -variance_filter)[-variance_filter]
            if (variances > 0).any():
                kept &= variances > 0
        return cls(medians, kept)

    def fill(self, X: np.ndarray) -> np.ndarray:
        """Fill the missing cells of samples x all features. X itself is never changed."""
        return X if np.isnan(self.medians).all() else np.where(np.isnan(X), self.medians, X)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Fill the missing cells, and cut X to the kept features."""
        return self.fill(X) if self.kept.all() else self.fill(X)[:, self.kept]


def varying(X: np.ndarray) -> np.ndarray:
    """Mark the columns that hold more than one value."""
    return np.asarray(np.fmax.reduce(X, axis=0, initial=-np.inf) > np.fmin.reduce(X, axis=0, initial=np.inf))


def find_gaps(X: np.ndarray) -> np.ndarray:
    """List the columns that have a missing cell."""
    return np.flatnonzero(np.isnan(X.sum(axis=0)))


def filled(X: np.ndarray) -> np.ndarray:
    """Fill the missing cells of X with its own medians."""
    return Preprocessing.learn(X, find_gaps(X)).fill(X)


def _passed(X: np.ndarray, outcome: Outcome, counts: np.ndarray | None) -> list[np.ndarray]:
    masks = []
    if counts is not None:
        sizes = np.bincount(outcome.strata)
        masks.append(expressed(counts, sizes[sizes > 0].min())[: X.shape[1]])
    if not outcome.classes:
        # One sample at an extreme of the outcome would give such a feature a huge score.
        usual = np.maximum(*(np.count_nonzero(end == X, axis=0) for end in (X.min(axis=0), X.max(axis=0))))
        masks.append(len(X) - usual >= max(3, VARYING_SHARE * len(X)))
    return masks


def _training_medians(X_train: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Take the present values' medians. A feature without any gets the lowest value seen."""
    ordered = np.sort(X_train[:, columns], axis=0)
    present = (~np.isnan(ordered)).sum(axis=0)
    positions = np.arange(len(columns))
    medians = (ordered[(present - 1) // 2, positions] + ordered[present // 2, positions]) / 2
    if not present.all():
        medians[present == 0] = np.nan_to_num(np.fmin.reduce(X_train, axis=None))
    return medians
