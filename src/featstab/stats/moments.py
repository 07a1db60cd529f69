"""Class means and sums of squares, on which the t- and F-type statistics are built."""

from dataclasses import dataclass

import numpy as np

from featstab.stats.blocks import Matrix, by_blocks, lazy

#: Below this share of a dataset's columns, it is quicker to gather them than to read all of them.
FEW_COLUMNS = 0.2


@dataclass(frozen=True)
class Moments:
    """Samples per class, means (classes x features), and each feature's squares about its class means."""

    counts: np.ndarray
    means: np.ndarray
    within: np.ndarray

    @property
    def df(self) -> int:
        """Residual degrees of freedom."""
        return int(self.counts.sum()) - len(self.counts)

    @property
    def variance(self) -> np.ndarray:
        """The pooled variance. With one sample per class there is none, and all features get 1."""
        return self.within / self.df if self.df else np.ones_like(self.within)

    @property
    def between(self) -> np.ndarray:
        """Squares of the class means about the grand mean, weighted by the class sizes."""
        sizes, offsets = self.counts[:, None], self.means - self.means[0]
        return (sizes * (offsets - (sizes * offsets).sum(axis=0) / sizes.sum()) ** 2).sum(axis=0)


def class_moments(X: Matrix, y: np.ndarray) -> Moments:
    """Compute the moments of each class in one pass.

    Args:
        X: Samples x features.
        y: Each sample's class, as a code from 0.
    """
    from featstab.stats.class_sums import class_sums  # It loads numba.

    X, counts, by_class = lazy(X), np.bincount(y), np.argsort(y, kind="stable")
    if X.changes or X.shape[1] < FEW_COLUMNS * X.source.shape[1]:
        found = by_blocks(lambda block: class_sums(block, by_class, counts), X)
    else:
        found = class_sums(X.source, X.rows[by_class], counts).take(X.columns, axis=1)
    return Moments(counts, found[:-1], found[-1])


def pooled_moments(X: Matrix) -> Moments:
    """Compute the moments of X (samples x features) as one class."""
    return class_moments(X, np.zeros(len(X), dtype=np.intp))


def signal_to_noise(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Divide signal by noise. A signal without noise is infinite, and no signal is 0."""
    with np.errstate(divide="ignore"):
        return np.divide(signal, noise, out=np.zeros_like(signal), where=signal != 0)
