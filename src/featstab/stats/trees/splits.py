"""Find the best split of a node among some candidate features."""

from typing import Any

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.sorting import sort_table
from featstab.stats.trees.workspace import (
    CLASSES,
    COUNT_BITS,
    COUNT_MASK,
    LANES,
    RANK_SHIFT,
    SURVIVAL,
    TAG_MASK,
    Workspace,
    floats_of,
    inner_kernel,
    row_of,
)
from featstab.support.simd import argmax, as_floats, gather, load, short_loops, store, where

#: A survival tree keeps this many different samples on each side of a split: about ranger's three draws.
SMALLEST_SIDE = 2
#: A cut whose lighter side has less than about this share of the weight has a gain of rounding error.
LEAST_BALANCE = 1e-5
#: The gain of a place where there can be no cut.
NO_CUT = -1.0
#: With more classes than this, updating each cell's own class is quicker than going through all of them.
FEW_CLASSES = 12


@inner_kernel
def _keep_better(work: Workspace, row: int, gain: Any, best: Any, cuts: Any) -> tuple[Any, Any]:
    """Update each column's best gain and its cell with the cut below this row, unless that parts a tie."""
    cell, following = load(cuts, work.table, (row * LANES,)), load(cuts, work.table, ((row + 1) * LANES,))
    gain = where(cell ^ following > TAG_MASK, gain, floats_of(NO_CUT))
    return where(gain > best, gain, best), where(gain > best, cell, cuts)


@inner_kernel
def _move_left(work: Workspace, cell: Any) -> tuple[Any, Any]:
    """Add a row's cells to their classes' counts on the left. Give those as they were, and the totals."""
    short_loops()
    here = total = zero = row_of(0)
    own, count = (cell & TAG_MASK) >> COUNT_BITS, cell & COUNT_MASK
    if work.n_classes > FEW_CLASSES:
        store(cell, work.cuts, (0,))
        for lane in range(LANES):
            its_class, draws = np.uint16(work.cuts[lane]) >> COUNT_BITS, work.cuts[lane] & COUNT_MASK
            work.cuts[lane] = work.left[its_class, lane]
            work.left[its_class, lane] += draws
        return load(zero, work.cuts, (0,)), gather(work.totals, own)
    for label in range(work.n_classes):
        if work.totals[label]:
            left, mine = load(zero, work.left, (label,)), own == label
            store(where(mine, left + count, left), work.left, (label,))
            here, total = where(mine, left, here), where(mine, row_of(work.totals[label]), total)
    return here, total


@inner_kernel
def _scan_classes(work: Workspace, height: int, size: float) -> tuple[Any, Any]:
    """Find each column's best cut between classes, which has the largest decrease in Gini impurity.

    Its gain is the sum over both sides and all classes of count ** 2 / size of the side.
    """
    short_loops()
    left_squares = right_squares = cuts = taken = zero = row_of(0)
    for label in range(work.n_classes):
        right_squares = right_squares + work.totals[label] * work.totals[label]
        store(zero, work.left, (label,))
    best = floats_of(NO_CUT)
    for i in range(height - 1):
        cell = load(zero, work.table, (i * LANES,))
        count, (here, total) = cell & COUNT_MASK, _move_left(work, cell)
        taken = taken + count
        left_squares = left_squares + count * (count + 2 * here)
        right_squares = right_squares + count * (count - 2 * (total - here))
        a = as_floats(taken)
        b = size - a
        gain = (as_floats(left_squares) * b + as_floats(right_squares) * a) / (a * b)
        best, cuts = _keep_better(work, i, gain, best, cuts)
    return best, cuts


@inner_kernel
def _scan_residuals(work: Workspace, height: int, weight: float) -> tuple[Any, Any]:
    """Find each column's best cut for two classes, a quantity or survival.

    The gain is (sum of the residuals on the left) ** 2 / the product of the two sides' weights. With counts
    as weights that follows the decrease in the sum of squares, and so in Gini's impurity. With the expected
    events it follows the log-rank statistic in Peto's form, the sum of (observed - expected) ** 2 / expected.
    """
    short_loops()
    kind, major = work.kind, work.major
    best, total, taken = floats_of(NO_CUT), floats_of(0), floats_of(0)
    smallest, least_product = SMALLEST_SIDE if kind == SURVIVAL else 1, LEAST_BALANCE * weight * weight
    # Times the node's size, the residuals of two classes are whole numbers, whose sum `excess` is exact.
    cuts = excess = row_of(0)
    of_minor = excess - work.totals[major]
    of_major = of_minor + weight
    for i in range(height - smallest):
        cell = load(cuts, work.table, (i * LANES,))
        if kind == CLASSES:
            count, label = cell & COUNT_MASK, (cell & TAG_MASK) >> COUNT_BITS
            excess = excess + count * where(label == major, of_major, of_minor)
            total, taken = as_floats(excess), taken + as_floats(count)
        else:
            at = (cell & TAG_MASK) * 2
            total, taken = total + gather(work.terms, at), taken + gather(work.terms, at + 1)
        if i + 1 >= smallest:
            product = taken * (weight - taken)
            gain = where(product > least_product, total * total / product, floats_of(NO_CUT))
            best, cuts = _keep_better(work, i, gain, best, cuts)
    return best, cuts


@inner_kernel
def best_split(
    work: Workspace,
    ranks: Ranks,
    candidates: np.ndarray,
    members: np.ndarray,
    weight: float,
    take_first: bool,
) -> tuple[int, int]:
    """Find the best candidate, or with `take_first` the first with a cut, and the last rank on its left."""
    short_loops()
    feature, cut, best, enough = -1, 0, 0.0, np.inf
    if work.kind == CLASSES and not work.many_classes:
        # Between two classes a cut that gains nothing is taken too. One that parts them wholly ends the
        # search, and all others fall short of its gain by half of the weight or more.
        most = work.totals[work.major]
        best, enough = NO_CUT, most * (weight - most) - weight / 4
    for first in range(0, len(candidates), LANES):
        sort_table(work, ranks, candidates[first:], members)
        if work.many_classes:
            gains, cuts = _scan_classes(work, len(members), weight)
        else:
            gains, cuts = _scan_residuals(work, len(members), weight)
        if take_first:
            gains = where(gains > best, floats_of(np.inf), gains)
        lane = argmax(gains, len(candidates) - first)
        store(gains, work.gains, (0,))
        store(cuts, work.cuts, (0,))
        if work.gains[lane] > best:
            best, feature, cut = work.gains[lane], candidates[first + lane], work.cuts[lane] >> RANK_SHIFT
            if best >= enough:
                break
    return feature, cut
