"""Find the best split of a node among some candidate features."""

from typing import Any

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.screening import BIN, screen
from featstab.stats.trees.sorting import sort_table
from featstab.stats.trees.workspace import (
    CLASSES,
    COUNT_BITS,
    COUNT_MASK,
    LANES,
    RANK_SHIFT,
    SURVIVAL,
    TAG_MASK,
    SplitWorkspace,
    inner_kernel,
    integer_zeros,
)
from featstab.support.simd import as_floats, gather, load, store, where

#: A survival tree keeps this many different samples on each side of a split: about ranger's three draws.
SMALLEST_SIDE = 2
#: A cut whose lighter side has less than about this share of the weight has a gain of rounding error.
LEAST_BALANCE = 1e-5
#: Screening pays where the table would have this many cells, and the samples fill more than so many bins.
SCREENED_CELLS, FEWEST_BINS = 600, 10
#: With more classes than this, updating each cell's own class is quicker than going through all of them.
FEW_CLASSES = 12


@inner_kernel
def _move_left(work: SplitWorkspace, row: int) -> Any:
    """Add a row's cells to their classes' counts on the left. Give those counts as they were before."""
    for lane in range(LANES):
        tag = work.table[row * LANES + lane] & TAG_MASK
        at = np.uint64((tag >> COUNT_BITS) * LANES + lane)
        work.cuts[lane] = work.left[at]
        work.left[at] += tag & COUNT_MASK
    return load(integer_zeros(), work.cuts, (0,))


@inner_kernel
def _scan_classes(work: SplitWorkspace, height: int) -> None:
    """Find each column's best cut between classes, which has the largest decrease in Gini impurity.

    Its gain is the sum over both sides and all classes of count ** 2 / size of the side.
    """
    table, totals, left = work.table, work.totals, work.left
    zero, size = integer_zeros(), 0
    left_squares = right_squares = zero
    for label in range(len(totals)):
        size, right_squares = size + totals[label], right_squares + totals[label] * totals[label]
        store(zero, left, (label * LANES,))
    best, cuts, taken, second = as_floats(zero), zero, zero, zero
    first_total, second_total, everyone = totals[0], totals[1], np.float32(size)
    for i in range(height - 1):
        cell = load(zero, table, (i * LANES,))
        count, own = cell & COUNT_MASK, cell & TAG_MASK - COUNT_MASK
        taken = taken + count
        if len(totals) > FEW_CLASSES:
            here = _move_left(work, i)
            there = gather(totals, own >> COUNT_BITS) - here
            left_squares = left_squares + count * (count + 2 * here)
            right_squares = right_squares + count * (count - 2 * there)
        else:
            # The counts of the first two classes stay in registers.
            second = second + where(own == 1 << COUNT_BITS, count, zero)
            others, there = taken - second, second - second_total
            left_squares, right_squares = second * second, there * there
            for label in range(2, len(totals)):
                if totals[label]:
                    here = load(zero, left, (label * LANES,)) + where(own == label << COUNT_BITS, count, zero)
                    store(here, left, (label * LANES,))
                    there, others = here - totals[label], others - here
                    left_squares, right_squares = left_squares + here * here, right_squares + there * there
            there = others - first_total
            left_squares, right_squares = left_squares + others * others, right_squares + there * there
        a = as_floats(taken)
        b = everyone - a
        gain = (as_floats(left_squares) * b + as_floats(right_squares) * a) / (a * b)
        better = (gain > best) & (cell ^ load(zero, table, ((i + 1) * LANES,)) > TAG_MASK)
        best, cuts = where(better, gain, best), where(better, cell, cuts)
    store(best, work.gains, (0,))
    store(cuts, work.cuts, (0,))


@inner_kernel
def _scan_residuals(work: SplitWorkspace, height: int, weight: float, smallest: int) -> None:
    """Find each column's best cut for a quantity or survival, with at least `smallest` samples a side.

    The gain is (sum of the residuals on the left) ** 2 / the product of the two sides' weights. With counts
    as weights that follows the decrease in the sum of squares. With the expected events it follows the
    log-rank statistic in Peto's form, the sum of (observed - expected) ** 2 / expected.
    """
    table, terms = work.table, work.terms
    zero = cuts = integer_zeros()
    best = total = taken = as_floats(zero)
    for i in range(height - smallest):
        cell = load(zero, table, (i * LANES,))
        at = (cell & TAG_MASK) * 2
        total, taken = total + gather(terms, at), taken + gather(terms, at + 1)
        if i + 1 >= smallest:
            product = taken * (weight - taken)
            gain = total * total / product
            better = (gain > best) & (product > LEAST_BALANCE * weight * weight)
            better = better & (cell ^ load(zero, table, ((i + 1) * LANES,)) > TAG_MASK)
            best, cuts = where(better, gain, best), where(better, cell, cuts)
    store(best, work.gains, (0,))
    store(cuts, work.cuts, (0,))


@inner_kernel
def best_split(
    work: SplitWorkspace,
    ranks: Ranks,
    kind: int,
    candidates: np.ndarray,
    samples: np.ndarray,
    weight: float,
    take_first: bool,
) -> tuple[int, int]:
    """Find the best candidate, or with `take_first` the first with a cut, and the last rank on its left."""
    best, feature, cut = np.float32(0), -1, 0
    large = len(candidates) > 2 and len(candidates) * len(samples) >= SCREENED_CELLS
    large = large and len(samples) > FEWEST_BINS * BIN
    if large and kind == CLASSES and len(work.totals) == 2 and not take_first:
        candidates = work.contenders[: screen(work, ranks, candidates, samples)]
    for first in range(0, len(candidates), LANES):
        sort_table(work, ranks, candidates[first:], samples)
        if kind == CLASSES:
            _scan_classes(work, len(samples))
        else:
            _scan_residuals(work, len(samples), weight, SMALLEST_SIDE if kind == SURVIVAL else 1)
        for lane in range(min(LANES, len(candidates) - first)):
            if work.gains[lane] > best:
                best, feature, cut = work.gains[lane], candidates[first + lane], work.cuts[lane] >> RANK_SHIFT
                if take_first:
                    return feature, cut
    return feature, cut
