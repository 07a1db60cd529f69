"""Sparse matrices, read a block of entries at a time, so that neither they nor a dense copy need be whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

#: A block has about this many entries, which take some 100 MB while they are added up.
BLOCK_ENTRIES = 2**21


class Entries(NamedTuple):
    """Some cells of a matrix, by their places."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class StreamedMatrix:
    """A matrix whose entries `read` yields, from a file or from memory. Those it omits are 0."""

    shape: tuple[int, int]
    read: Callable[[], Iterator[Entries]]

    def blocks(self) -> Iterator[Entries]:
        """Yield the entries. Raise `ValueError` at any that lies outside the matrix."""
        for block in self.read():
            for places, length in zip(block, self.shape, strict=False):
                if len(places) and not 0 <= places.min() <= places.max() < length:
                    raise ValueError("an index of its sparse matrix is out of range")
            yield block

    def transposed(self) -> "StreamedMatrix":
        """Exchange the rows and the columns."""
        return StreamedMatrix(self.shape[::-1], lambda: (Entries(c, r, v) for r, c, v in self.read()))

    def kept(self, mask: np.ndarray, axis: int) -> "StreamedMatrix":
        """Keep the rows (axis 0) or the columns (axis 1) that a mask chooses."""
        if axis:
            return self.transposed().kept(mask, 0).transposed()
        places = places_of(mask)

        def read() -> Iterator[Entries]:
            for rows, columns, values in self.blocks():
                chosen = mask[rows]
                yield Entries(places[rows[chosen]], columns[chosen], values[chosen])

        return StreamedMatrix((int(mask.sum()), self.shape[1]), read)

    def summed(self, places: np.ndarray) -> np.ndarray:
        """Add the rows up in a dense matrix. `places` has the row that each goes into, or -1."""
        width = self.shape[1]
        # Those with -1 go into a last row, which is cut off.
        sums = np.zeros((places.max(initial=-1) + 2) * width)
        for rows, columns, values in self.blocks():
            np.add.at(sums, places[rows] * width + columns, values.astype(float, casting="same_kind"))
        return sums.reshape(-1, width or 1)[:-1]


def places_of(kept: np.ndarray) -> np.ndarray:
    """Number the positions that a mask keeps, and give the others -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)


def compressed_rows(values: Any, columns: Any, pointers: Any) -> Iterator[Entries]:
    """Yield the entries of a matrix in CSR format. `values` and `columns` need only give slices."""
    pointers = np.asarray(pointers, dtype=np.int64)
    lengths = np.diff(pointers)
    if pointers[0] or (lengths < 0).any() or pointers[-1] > min(len(values), len(columns)):
        raise ValueError("the pointers of its sparse matrix decrease, or do not fit its values")
    starts = np.searchsorted(pointers, range(0, pointers[-1], BLOCK_ENTRIES))
    for first, end in pairwise(np.unique([*starts, len(lengths)])):
        part = slice(pointers[first], pointers[end])
        yield Entries(np.repeat(np.arange(first, end), lengths[first:end]), columns[part], values[part])


def dense_rows(matrix: Any) -> Iterator[Entries]:
    """Yield the entries of a dense matrix that are not 0. It need only give slices of rows."""
    step = max(1, BLOCK_ENTRIES // max(matrix.shape[1], 1))
    for first in range(0, matrix.shape[0], step):
        block = np.asarray(matrix[first : first + step])
        rows, columns = np.nonzero(block)
        yield Entries(rows + first, columns, block[rows, columns])


def streamed(matrix: Any) -> StreamedMatrix:
    """Give any matrix in this form."""
    if isinstance(matrix, StreamedMatrix):
        return matrix
    if hasattr(matrix, "to_memory"):  # AnnData has left it in its file.
        matrix = matrix.to_memory()
    if not sparse.issparse(matrix):
        return StreamedMatrix(matrix.shape, partial(dense_rows, matrix))
    if matrix.format == "csc":
        return streamed(matrix.T).transposed()
    matrix = matrix.tocsr()
    return StreamedMatrix(matrix.shape, partial(compressed_rows, matrix.data, matrix.indices, matrix.indptr))


def is_sparse(matrix: Any) -> bool:
    """Tell whether a matrix would grow by being made dense."""
    return isinstance(matrix, StreamedMatrix) or sparse.issparse(matrix) or hasattr(matrix, "to_memory")


def not_counts(values: np.ndarray) -> np.ndarray:
    """Mark the values that no count can have."""
    return np.asarray(~(np.isfinite(values) & (values >= 0) & (np.floor(values, dtype=float) == values)))
