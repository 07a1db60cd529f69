"""Cut genes into bins, and compute their entropies.

A bin is a set of samples, held as bits, so the cell of a table is a count of shared bits. Entropies are sums
of integers, which no order of adding can change.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from featstab.support.kernels import kernel
from featstab.support.simd import count_bits

#: c log c is held as a whole multiple of 1 / UNIT.
UNIT = 2**30
#: So many genes at a time stay in the processor's cache.
BLOCK = 512


@kernel()
def _set_bits(X: np.ndarray, rows: np.ndarray, edges: np.ndarray, bits: np.ndarray) -> None:
    """Set bit i in each bin of gene j whose lower edge X[rows[i], j] reaches."""
    for i in range(len(rows)):
        row, word, bit = X[rows[i]], i // 64, np.uint64(1) << np.uint64(i % 64)
        for b in range(len(bits)):
            bin_bits, edge = bits[b, word], edges[b]
            for j in range(len(row)):
                bin_bits[j] |= bit if row[j] >= edge[j] else np.uint64(0)


@kernel()
def _find_edges(ordered: np.ndarray, edges: np.ndarray) -> None:
    """Write each bin's lowest value, for rows of sorted values. Equal values go by their mid-rank."""
    n, bins = ordered.shape[1], len(edges)
    for j in range(len(ordered)):
        row = ordered[j]
        for b in range(bins):
            first = last = min(b * n // bins, n - 1)
            while first > 0 and row[first - 1] == row[last]:
                first -= 1
            while last < n and row[last] == row[first]:
                last += 1
            if (first + last) * bins >= 2 * b * n:
                edges[b, j] = row[first]
            elif last < n:
                edges[b, j] = row[last]


@kernel()
def _negative_entropy(bits: np.ndarray, sets: np.ndarray, c_log_c: np.ndarray) -> np.ndarray:
    """Sum c log c over the cells of each gene's bins by `sets`, less that over `sets` alone."""
    bins, words, p = bits.shape
    sums, cell, left = np.zeros(p, np.int64), np.empty(BLOCK, np.uint64), np.empty(BLOCK, np.uint64)
    for start in range(0, p, BLOCK):
        part = sums[start : start + BLOCK]
        for members in sets:
            size = np.uint64(0)
            for word in members:
                size += count_bits(word)
            left[:] = size
            for b in range(bins - 1):
                cell[:] = 0
                for w in range(words):
                    bin_bits, mask = bits[b, w, start : start + BLOCK], members[w]
                    if mask:
                        for j in range(len(part)):
                            cell[j] += count_bits(bin_bits[j] & mask)
                for j in range(len(part)):
                    part[j] += c_log_c[cell[j]]
                    left[j] -= cell[j]
            for j in range(len(part)):
                part[j] += c_log_c[left[j]] - c_log_c[size]
    return sums


def as_sets(codes: np.ndarray) -> np.ndarray:
    """Give the samples that have each distinct code, as sets x words of bits."""
    members = np.pad(codes == np.unique(codes)[:, None], ((0, 0), (0, -len(codes) % 64)))
    return np.packbits(members, axis=1, bitorder="little").view("<u8")


@dataclass(frozen=True, eq=False)
class BinnedGenes:
    """Genes cut into bins of equal size. `bits` is bins x words x genes; a word holds 64 samples."""

    bits: np.ndarray
    c_log_c: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, bins: int, rows: np.ndarray) -> Self:
        """Cut each column of X, taking its samples in the order of `rows`."""
        edges = np.full((bins, X.shape[1]), np.inf)
        for start in range(0, X.shape[1], BLOCK):
            ordered = np.array(X[:, start : start + BLOCK].T, order="C")
            ordered.sort()
            _find_edges(ordered, edges[:, start : start + BLOCK])
        bits = np.zeros((bins, (len(X) + 63) // 64, X.shape[1]), dtype=np.uint64)
        _set_bits(np.ascontiguousarray(X), rows, edges, bits)
        bits[:-1] &= ~bits[1:]  # A sample stays only in the highest bin that it reaches.
        counts = np.arange(len(X) + 1)
        return cls(bits, np.rint(UNIT * xlogy(counts, counts)).astype(np.int64))

    def sets(self, gene: int) -> np.ndarray:
        """Give the bins of one gene, as sets x words."""
        return self.bits[:, :, gene].copy()

    def entropy(self, given: np.ndarray | None = None) -> np.ndarray:
        """Compute each gene's entropy, within the sets `given` if any, times `UNIT` and the sample size."""
        if given is None:
            given = as_sets(np.zeros(len(self.c_log_c) - 1))  # One set of all samples.
        return -_negative_entropy(self.bits, given[given.any(axis=1)], self.c_log_c)
