"""Class means and sums of squares, on which the t- and F-type statistics are built."""

from dataclasses import dataclass

import numpy as np

# Rows are read in blocks of about this many values, which stay in the processor's cache.
BLOCK_VALUES = 2**16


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


def class_moments(X: np.ndarray, y: np.ndarray) -> Moments:
    """Compute the moments of each class in one pass.

    Args:
        X: Samples x features.
        y: Each sample's class, as a code from 0.
    """
    counts = np.bincount(y)
    means, within = np.empty((len(counts), X.shape[1])), np.zeros(X.shape[1])
    height = max(8, BLOCK_VALUES // X.shape[1])
    for label, count in enumerate(counts):
        rows = np.flatnonzero(y == label)
        # Measured from one of its own samples, a constant class has exactly no variance.
        origin, sums, squares = X[rows[0]], np.zeros(X.shape[1]), np.zeros(X.shape[1])
        for start in range(1, count, height):
            block = X[rows[start : start + height]]
            block -= origin
            sums += block.sum(axis=0)
            squares += np.einsum("ij,ij->j", block, block)
        means[label] = origin + sums / count
        within += squares - sums**2 / count
    return Moments(counts, means, within)


def pooled_moments(X: np.ndarray) -> Moments:
    """Compute the moments of X (samples x features) as one class."""
    return class_moments(X, np.zeros(len(X), dtype=np.intp))


def signal_to_noise(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Divide signal by noise. A signal without noise is infinite, and no signal is 0."""
    with np.errstate(divide="ignore"):
        return np.divide(signal, noise, out=np.zeros_like(signal), where=signal != 0)
