"""Mutual information, mRMR (Peng et al. 2005) and JMI (Yang and Moody 1999), on genes cut into bins.

A bin is a set of samples, held as bits, so the cell of a table is a count of shared bits. Entropies are sums
of integers, which no order of adding can change.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.ranking import midranks
from featstab.stats.linear_model import least_squares
from featstab.stats.moments import signal_to_noise
from featstab.support.errors import InputError
from featstab.support.kernels import kernel

MOST_BINS = 32
#: No more genes than this are picked one by one.
MOST_DEPTH = 2000
#: c log c is held as a whole multiple of 1 / UNIT.
UNIT = 2**30
#: So many genes at a time stay in the processor's cache.
BLOCK = 512


@kernel()
def _fill(X: np.ndarray, rows: np.ndarray, edges: np.ndarray, planes: np.ndarray) -> None:
    """Set bit i of each plane whose edge X[rows[i], j] reaches."""
    for i in range(len(rows)):
        row, word, bit = X[rows[i]], i // 64, np.uint64(1) << np.uint64(i % 64)
        for b in range(len(planes)):
            plane, edge = planes[b, word], edges[b]
            for j in range(len(row)):
                plane[j] |= bit if row[j] >= edge[j] else np.uint64(0)


@kernel()
def _edges(ordered: np.ndarray, edges: np.ndarray) -> None:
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


@kernel(inline="always")
def _ones(word: np.uint64) -> np.uint64:
    # The compiler knows this for a count of bits, and makes it one instruction.
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return word * np.uint64(0x0101010101010101) >> np.uint64(56)


@kernel()
def _order(planes: np.ndarray, sets: np.ndarray, c_log_c: np.ndarray) -> np.ndarray:
    """For each gene, the sum of c log c over the cells of its bins by `sets`, less that over `sets` alone."""
    bins, words, p = planes.shape
    sums, cell, left = np.zeros(p, np.int64), np.empty(BLOCK, np.uint64), np.empty(BLOCK, np.uint64)
    for start in range(0, p, BLOCK):
        part = sums[start : start + BLOCK]
        for members in sets:
            size = np.uint64(0)
            for word in members:
                size += _ones(word)
            left[:] = size
            for b in range(bins - 1):
                cell[:] = 0
                for w in range(words):
                    plane, mask = planes[b, w, start : start + BLOCK], members[w]
                    if mask:
                        for j in range(len(part)):
                            cell[j] += _ones(plane[j] & mask)
                for j in range(len(part)):
                    part[j] += c_log_c[cell[j]]
                    left[j] -= cell[j]
            for j in range(len(part)):
                part[j] += c_log_c[left[j]] - c_log_c[size]
    return sums


def as_sets(codes: np.ndarray) -> np.ndarray:
    """Sets x words: for each distinct code, the samples that have it."""
    members = np.pad(codes == np.unique(codes)[:, None], ((0, 0), (0, -len(codes) % 64)))
    return np.packbits(members, axis=1, bitorder="little").view("<u8")


@dataclass(frozen=True, eq=False)
class Binned:
    """Genes cut into bins of equal size. `planes` is bins x words x genes; a word holds 64 samples."""

    planes: np.ndarray
    c_log_c: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, bins: int, rows: np.ndarray) -> Self:
        """Cut each column of X, taking its samples in the order of `rows`."""
        edges = np.full((bins, X.shape[1]), np.inf)
        for start in range(0, X.shape[1], BLOCK):
            ordered = np.array(X[:, start : start + BLOCK].T, order="C")
            ordered.sort()
            _edges(ordered, edges[:, start : start + BLOCK])
        planes = np.zeros((bins, -(-len(X) // 64), X.shape[1]), dtype=np.uint64)
        _fill(np.ascontiguousarray(X), rows, edges, planes)
        planes[:-1] &= ~planes[1:]
        counts = np.arange(len(X) + 1)
        return cls(planes, np.rint(UNIT * xlogy(counts, counts)).astype(np.int64))

    def sets(self, gene: int) -> np.ndarray:
        """The bins of one gene."""
        return self.planes[:, :, gene].copy()

    def entropy(self, given: np.ndarray) -> np.ndarray:
        """Each gene's entropy within the sets `given`, times `UNIT` and the number of samples."""
        return -_order(self.planes, given[given.any(axis=1)], self.c_log_c)


@parameters
class MutualInfo(Selector):
    """Scores are the mutual information with the outcome, in nats. A quantity is cut as the genes are."""

    bins: int = 5

    outcomes = ("classes", "continuous")
    cost = 0.01

    def check_parameters(self) -> None:
        require_count("bins", self.bins, 2)
        if self.bins > MOST_BINS:
            raise InputError(f"bins must be at most {MOST_BINS}, not {self.bins}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        genes, outcome = self._cut(X, y)
        return (genes.entropy(as_sets(np.zeros(len(X)))) - genes.entropy(outcome)) / (UNIT * len(X))

    def _cut(self, X: np.ndarray, y: np.ndarray) -> tuple[Binned, np.ndarray]:
        # In order of outcome, a class fills few words, and the others are skipped.
        rows = np.argsort(y, kind="stable")
        outcome = (
            as_sets(y[rows]) if self.outcome_.classes else Binned.of(y[:, None], self.bins, rows).sets(0)
        )
        return Binned.of(X, self.bins, rows), outcome


@parameters
class Sequential(MutualInfo):
    """Picks `depth` genes one by one, each the best beside those before it. Scores are minus the rank.

    The first is the most informative alone. The genes that are left follow in the order of the next step.
    """

    bins: int = 3
    depth: int | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.depth is not None:
            require_count("depth", self.depth)

    def serve(self, sizes: list[int]) -> None:
        """Pick as many genes as the run's longest list needs."""
        if self.depth is None and sizes:
            self.depth = max(sizes)

    def gain(self, genes: Binned, alone: np.ndarray, picked: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        """What each gene's relevance gains or loses beside the gene whose bins are `picked`.

        `alone` is each gene's entropy, and its entropy within the sets of the `outcome`.
        """
        raise NotImplementedError

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        genes, outcome = self._cut(X, y)
        alone = np.array([genes.entropy(given) for given in (as_sets(np.zeros(len(X))), outcome)])
        relevance, gains = alone[0] - alone[1], np.zeros(X.shape[1], dtype=np.int64)
        # Bins often tie. Then the unbinned values decide, and between equal columns the seed.
        squares = least_squares(X, self.outcome_)
        strength = signal_to_noise(squares.explained, squares.explained + squares.residual)
        luck, free, places = self.rng_.permutation(X.shape[1]), ~self.constant_, np.zeros(X.shape[1])
        depth, criterion = self._depth(int(free.sum())), relevance
        for step in range(1, depth + 1):
            tied = np.flatnonzero(free & (criterion == criterion[free].max()))
            pick = int(tied[np.lexsort((luck[tied], strength[tied].round(12)))][-1])
            places[pick], free[pick] = step, False
            gains += self.gain(genes, alone, genes.sets(pick), outcome)
            criterion = step * relevance + gains
        places[free] = depth + midranks(criterion[free].astype(np.float64)) if free.any() else 0
        return -np.where(self.constant_, X.shape[1], places)

    def _depth(self, varying: int) -> int:
        wanted = min(self.depth or (varying if self.k == "all" else int(self.k)), varying)
        if wanted > MOST_DEPTH:
            self.notices_.append(
                f"It picks at most {MOST_DEPTH:,} genes one by one; the rest are ranked by its next step."
            )
        return min(wanted, MOST_DEPTH)


class MRMR(Sequential):
    """The criterion is the information on the outcome, less the mean information on the picked genes."""

    cost = 0.05

    def gain(self, genes: Binned, alone: np.ndarray, picked: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        return genes.entropy(picked) - alone[0]


class JMI(Sequential):
    """The criterion is the information on the outcome that a gene adds to a picked gene, summed over them."""

    cost = 0.1

    def gain(self, genes: Binned, alone: np.ndarray, picked: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        both = (picked[:, None] & outcome).reshape(-1, picked.shape[1])
        return genes.entropy(picked) - genes.entropy(both) - (alone[0] - alone[1])
