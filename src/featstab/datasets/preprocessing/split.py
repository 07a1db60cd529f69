"""The preprocessing that learns from data, and so is done inside each training split."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from featstab.stats.blocks import LazyMatrix, Matrix, by_blocks, constant_columns, lazy
from featstab.stats.counts import expressed
from featstab.stats.outcome import Outcome

#: Against a quantity or a survival time, a feature must leave its usual value in this share of the samples,
#: and in at least so many.
VARYING_SHARE, FEWEST_VARYING = 0.05, 3
#: A filter that would leave less than this share of the features does not suit the data, and is not used.
FEWEST_LEFT = 0.05


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """For each feature, what fills its missing cells and whether it passes the filters.

    `medians` is empty if no feature has a gap.
    """

    medians: np.ndarray
    kept: np.ndarray

    @classmethod
    def learn(
        cls,
        X: Matrix,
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
        X = lazy(X)
        gaps = np.arange(X.shape[1]) if gaps is None else gaps
        medians, kept = np.full(X.shape[1] if len(gaps) else 0, np.nan), np.ones(X.shape[1], dtype=bool)
        medians[gaps] = by_blocks(_medians, X.take(gaps))
        if np.isnan(medians[gaps]).any():
            # A feature without any value gets the lowest value seen.
            lowest = np.nan_to_num(np.fmin.reduce(by_blocks(np.fmin.reduce, X)))
            medians[gaps] = np.nan_to_num(medians[gaps], nan=lowest)
        X = cls(medians, kept).apply(X)
        for passed in _passed(X, outcome, counts) if outcome is not None else ():
            if np.mean(kept & passed) >= FEWEST_LEFT:
                kept &= passed
        if variance_filter is not None and variance_filter < kept.sum():
            # Measured from the first row, a constant feature's variance is exactly 0.
            variances = np.where(kept, by_blocks(lambda block: (block - block[0]).var(axis=0), X), -1)
            kept = variances >= np.partition(variances, -variance_filter)[-variance_filter]
            if (variances > 0).any():
                kept &= variances > 0
        return cls(medians, kept)

    def fill(self, X: np.ndarray) -> np.ndarray:
        """Fill the missing cells of samples x all features. X itself is never changed."""
        return np.where(np.isnan(X), self.medians, X) if self.medians.size else X

    def apply(self, X: LazyMatrix) -> LazyMatrix:
        """Fill the missing cells as they are read, and cut X to the kept features."""
        if self.medians.size:
            X = X.changed(self._fill_block)
        return X if self.kept.all() else X.take(self.kept)

    def _fill_block(self, block: np.ndarray, columns: np.ndarray) -> np.ndarray:
        np.copyto(block, self.medians[columns], where=np.isnan(block))
        return block


def varying(X: np.ndarray) -> np.ndarray:
    """Mark the columns that hold more than one value."""
    return np.asarray(np.fmax.reduce(X, axis=0, initial=-np.inf) > np.fmin.reduce(X, axis=0, initial=np.inf))


def find_gaps(X: np.ndarray) -> np.ndarray:
    """List the columns that have a missing cell."""
    return np.flatnonzero(np.isnan(X.sum(axis=0)))


def filled(X: np.ndarray) -> np.ndarray:
    """Fill the missing cells of X with its own medians."""
    return Preprocessing.learn(X, find_gaps(X)).fill(X)


def lazily_filled(X: LazyMatrix, gaps: np.ndarray) -> LazyMatrix:
    """Do the same as X is read. `gaps` are the columns that may lack a value."""
    return Preprocessing.learn(X, gaps).apply(X)


def _passed(X: LazyMatrix, outcome: Outcome, counts: np.ndarray | None) -> list[np.ndarray]:
    masks = []
    if counts is not None:
        sizes = np.bincount(outcome.strata)
        masks.append(expressed(counts, sizes[sizes > 0].min())[: X.shape[1]])
    if not outcome.classes:
        # One sample at an extreme of the outcome would give such a feature a huge score.
        fewest = math.ceil(max(FEWEST_VARYING, VARYING_SHARE * len(X)))
        masks.append(~constant_columns(X, exceptions=fewest - 1))
    return masks


def _medians(X: np.ndarray) -> np.ndarray:
    """Take the median of each column's present values, or NaN. It is far quicker than `np.nanmedian`."""
    ordered = np.sort(X, axis=0)
    present, columns = (~np.isnan(ordered)).sum(axis=0), np.arange(X.shape[1])
    return (ordered[(present - 1) // 2, columns] + ordered[present // 2, columns]) / 2
