"""Rule out most candidates for a split between two classes without sorting them. The result is exact."""

from typing import Any

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.sorting import AHEAD, CACHED_RANKS, prefetch_ranks
from featstab.stats.trees.workspace import (
    COUNT_BITS,
    COUNT_MASK,
    LANES,
    RANK_SHIFT,
    TAG_MASK,
    SplitWorkspace,
    inner_kernel,
    integer_zeros,
)
from featstab.support.simd import as_floats, load, store, where

#: A bin holds about this many samples.
BIN = 5
#: Times the node's size squared, this is several times the rounding error of the gains that decide.
SCREENING_MARGIN = 2e-6


@inner_kernel
def _imbalance(packed: Any, size: int, ones: int) -> Any:
    """Compute size / 2 times a cut's decrease in impurity, from its left side's size and count of class 1."""
    taken = packed & TAG_MASK
    excess = as_floats((packed >> RANK_SHIFT) * size - taken * ones)
    return excess * excess / as_floats(taken * size - taken * taken)


@inner_kernel
def _row_start(rank: int, scale: int) -> np.uint64:
    """Find where the table's row for the bin of this rank begins."""
    return (np.uint64(np.uint16(rank)) * np.uint64(scale) >> np.uint64(16)) * np.uint64(LANES)


@inner_kernel
def screen(work: SplitWorkspace, ranks: Ranks, candidates: np.ndarray, samples: np.ndarray) -> int:
    """Put the candidates that may have the best cut between two classes in `contenders`, and count them.

    The classes are counted in narrow bins of each feature, whose edges are cuts. The decrease is convex, so
    no cut inside a bin beats both its edges and the two orders in which one class comes wholly first.
    """
    table, packed, contenders, bins = work.table, work.packed, work.contenders, len(samples) // BIN
    size, ones, zero = work.totals[0] + work.totals[1], work.totals[1], integer_zeros()
    for i in range(len(samples)):
        count = work.tags[samples[i]] & COUNT_MASK
        packed[i] = count | count * (work.tags[samples[i]] >> COUNT_BITS) << RANK_SHIFT
    reached, kept = 0.0, 0
    for first in range(0, len(candidates), LANES):
        lanes = min(LANES, len(candidates) - first)
        for row in range(bins):
            store(zero, table, (row * LANES,))
        # Two features at a time wait for memory together. An odd one out is paired with itself.
        for lane in range(0, lanes, 2):
            one, two = candidates[first + lane], candidates[first + min(lane + 1, lanes - 1)]
            for ahead in range(first + lane + AHEAD, min(first + lane + AHEAD + 2, len(candidates))):
                if ranks.dense.size > CACHED_RANKS:
                    prefetch_ranks(ranks.dense, candidates[ahead], samples)
            column, dense, beside = table[lane:], ranks.dense[one], ranks.dense[two]
            scale, scale_beside = (bins << 16) // ranks.levels[one], (bins << 16) // ranks.levels[two]
            for i in range(len(samples)):
                sample, counts = samples[i], packed[i]
                column[_row_start(dense[sample], scale)] += counts
                column[_row_start(beside[sample], scale_beside) + np.uint64(1)] += counts
        left = zero
        at_edges = within = as_floats(zero)
        for row in range(bins):
            both = load(zero, table, (row * LANES,))
            second = (both >> RANK_SHIFT) * (1 << RANK_SHIFT | 1)
            one_way = _imbalance(left + second, size, ones)
            other = _imbalance(left + both - second, size, ones)
            left = left + both
            edge = _imbalance(left, size, ones)
            at_edges = where(edge > at_edges, edge, at_edges)
            within = where(one_way > within, one_way, within)
            within = where(other > within, other, within)
        store(at_edges, work.gains, (0,))
        for lane in range(lanes):
            reached = max(reached, work.gains[lane])
        store(where(within > at_edges, within, at_edges), work.bounds, (first,))
    for c in range(len(candidates)):
        contenders[kept] = candidates[c]
        kept += work.bounds[c] >= reached - SCREENING_MARGIN * size * size
    return kept
