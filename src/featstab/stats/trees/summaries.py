"""Summarise a node's members for each kind of outcome, and prepare the workspace for the search of a split.

Each function gives the node's prediction, its weight (0 for a leaf), and its size times its impurity.
"""

import numpy as np

from featstab.stats.trees.splits import SMALLEST_SIDE
from featstab.stats.trees.workspace import COUNT_BITS, COUNT_MASK, TAG_MASK, Workspace, inner_kernel
from featstab.support.simd import short_loops

#: A regression tree does not split this many bootstrap draws or fewer, as in ranger.
LARGEST_LEAF = 5

Summary = tuple[float, float, float]


@inner_kernel
def summarise_classes(work: Workspace, members: np.ndarray) -> Summary:
    """Count the classes into `totals`, and note the `major` one and whether there are `many_classes`."""
    short_loops()
    totals = work.totals
    if work.n_classes == 2:  # In registers, no addition waits for the one before to reach memory.
        everyone = ones = 0
        for i in range(len(members)):
            count = members[i] & COUNT_MASK
            everyone, ones = everyone + count, ones + count * (members[i] >> COUNT_BITS & 1)
        totals[0], totals[1] = everyone - ones, ones
    else:
        for label in range(work.n_classes):
            totals[label] = 0
        for i in range(len(members)):
            totals[(members[i] & TAG_MASK) >> COUNT_BITS] += members[i] & COUNT_MASK
    size = squares = major = most = 0
    for label in range(work.n_classes):
        count = totals[label]
        size, squares = size + count, squares + count * count
        major, most = label if count > most else major, max(most, count)
    work.major, work.many_classes = major, squares < most * most + (size - most) * (size - most)
    return float(major), float(size) if most < size else 0.0, (size * size - squares) / size


@inner_kernel
def summarise_quantity(work: Workspace, members: np.ndarray, counts: np.ndarray) -> Summary:
    """Put each sample's residual and its count into `terms`."""
    short_loops()
    first, size, total, squares = work.values[members[0] & TAG_MASK], 0, 0.0, 0.0
    for i in range(len(members)):
        sample = members[i] & TAG_MASK
        size, total = size + counts[sample], total + counts[sample] * (work.values[sample] - first)
    mean = first + total / size
    for i in range(len(members)):
        sample = members[i] & TAG_MASK
        residual = work.values[sample] - mean
        work.terms[sample, 0], work.terms[sample, 1] = counts[sample] * residual, counts[sample]
        squares += counts[sample] * residual * residual
    return mean, float(size) if size > LARGEST_LEAF else 0.0, squares


@inner_kernel
def summarise_survival(work: Workspace, members: np.ndarray, counts: np.ndarray) -> Summary:
    """Put each sample's observed less expected events, and the expected ones, into `terms`.

    The members are in the order of their times, forwards or backwards. The prediction is Nelson and Aalen's
    cumulative hazard, summed over all distinct times. There is no impurity.
    """
    short_loops()
    labels, values, size = work.labels, work.values, 0
    for i in range(len(members)):
        size += counts[members[i] & TAG_MASK]
    start, end, step = 0, len(members), 1
    if labels[members[0] & TAG_MASK] < labels[members[-1] & TAG_MASK]:
        start, end, step = end - 1, -1, -1
    hazard = prediction = events = 0.0
    while start != end:
        stop, at_risk, deaths, label = start, size, 0.0, labels[members[start] & TAG_MASK]
        while stop != end and labels[members[stop] & TAG_MASK] == label:
            sample = members[stop] & TAG_MASK
            deaths, size, stop = deaths + counts[sample] * values[sample], size - counts[sample], stop + step
        hazard, events = hazard + deaths / at_risk, events + deaths
        prediction += deaths / at_risk * label
        while start != stop:
            sample, start = members[start] & TAG_MASK, start + step
            work.terms[sample, 0] = counts[sample] * (values[sample] - hazard)
            work.terms[sample, 1] = counts[sample] * hazard
    return prediction, events if len(members) >= 2 * SMALLEST_SIDE else 0.0, 0.0
