"""Read a large matrix one block of columns at a time, so that a statistic of each gene needs no copy of it.

A block stays in the processor's cache through all the steps of a calculation.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

#: A block has about this many values, and at least this many columns.
BLOCK_VALUES, NARROWEST = 2**18, 64

#: Gives new values for a block (samples x columns), which it may overwrite, from it and its columns' numbers.
Change = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class LazyMatrix:
    """Some rows and columns of `source`, with `changes` that are made only as they are read.

    `np.asarray` gives all of it as a new array. The source itself is never changed.
    """

    source: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    changes: tuple[Change, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, columns: np.ndarray | slice) -> Self:
        """Keep these columns, given by their numbers, as a mask or as a slice."""
        return replace(self, columns=self.columns[columns])

    def changed(self, change: Change) -> Self:
        """Add a change, which must treat each column by itself, and leave a varying one varying."""
        numbers = np.zeros(self.source.shape[1], dtype=np.intp)
        numbers[self.columns] = np.arange(len(self.columns))
        return replace(self, changes=(*self.changes, lambda block, columns: change(block, numbers[columns])))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        columns = self.columns
        first, end = (columns.min(), columns.max() + 1) if len(columns) else (0, 0)
        if np.array_equal(columns, np.arange(first, end)):
            values = self.source[self.rows, first:end]
        else:
            values = self.source.take(columns, axis=1)[self.rows]
        for change in self.changes:
            values = change(values, columns)
        return values


Matrix = np.ndarray | LazyMatrix


def lazy(X: Matrix, rows: np.ndarray | None = None) -> LazyMatrix:
    """View an array of samples x genes, or only these of its rows. A lazy matrix is given back as it is."""
    if isinstance(X, LazyMatrix):
        return X
    rows = np.arange(len(X)) if rows is None else rows
    return LazyMatrix(np.ascontiguousarray(X, dtype=np.float64), rows, np.arange(X.shape[1]))


def by_blocks(statistic: Callable[[np.ndarray], Any], X: Matrix) -> np.ndarray:
    """Compute a statistic that treats each column by itself.

    Args:
        statistic: Takes samples x columns, which it must not change, and gives an array whose last axis is
            those columns.
        X: Samples x genes.
    """
    width = max(BLOCK_VALUES // max(len(X), 1), NARROWEST)
    found = None
    for start in range(0, max(X.shape[1], 1), width):
        block = slice(start, start + width)
        part = np.asarray(statistic(np.asarray(X.take(block)) if isinstance(X, LazyMatrix) else X[:, block]))
        if found is None:
            found = np.empty((*part.shape[:-1], X.shape[1]), part.dtype)
        found[..., block] = part
    return cast(np.ndarray, found)


def column_means(X: Matrix) -> np.ndarray:
    """Average each column of samples x genes."""
    return by_blocks(lambda block: block.mean(axis=0), X)


def constant_columns(X: Matrix, exceptions: int = 0) -> np.ndarray:
    """Mark the columns in which all samples but so many have the lowest value, or all have the highest."""

    def is_constant(block: np.ndarray) -> np.ndarray:
        usual = [np.count_nonzero(block == end, axis=0) for end in (block.min(axis=0), block.max(axis=0))]
        return len(block) - np.maximum(*usual) <= exceptions

    # Each unequal pair of samples holds an exception, so a few pairs clear most columns.
    X, pairs = lazy(X), 2 * exceptions + 3
    unequal = np.zeros(X.source.shape[1], dtype=np.intp)
    for first, second in zip(X.rows[: 2 * pairs : 2], X.rows[1::2], strict=False):
        unequal += np.abs(X.source[first] - X.source[second]) > 0  # A gap is no difference.
    constant = unequal[X.columns] <= exceptions
    constant[constant] = by_blocks(is_constant, X.take(constant))
    return constant
