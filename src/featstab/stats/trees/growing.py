"""Grow trees on bootstrap samples (Breiman 2001) for classes, a quantity or survival, and predict."""

from collections.abc import Callable

import numpy as np

from featstab.stats.outcome import Outcome
from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.sorting import sorting_networks
from featstab.stats.trees.splits import SMALLEST_SIDE, best_split
from featstab.stats.trees.workspace import (
    CLASSES,
    COUNT_BITS,
    COUNT_MASK,
    LANES,
    MAX_CLASSES,
    OPTIONS,
    QUANTITY,
    RANK_SHIFT,
    SURVIVAL,
    TAG_MASK,
    SplitWorkspace,
    TreeOutcome,
    inner_kernel,
)
from featstab.support.errors import InputError
from featstab.support.kernels import kernel
from featstab.support.simd import aligned

#: A regression tree does not split this many bootstrap draws or fewer, as in ranger.
LARGEST_LEAF = 5
#: A split sends the samples up to `below` in its feature to node `child`, and those from `above` on to the
#: node after that. In a leaf `feature` is -1 and `value` is the prediction. The first nodes are the roots.
NODE = np.dtype(
    [("feature", np.int32), ("child", np.int32), ("below", np.int32), ("above", np.int32), ("value", float)]
)


def as_tree_outcome(outcome: Outcome) -> TreeOutcome:
    """Put the outcome in the form that the trees take. A quantity is standardised."""
    y, order = outcome.values, np.arange(len(outcome))
    if outcome.kind == "survival":
        later = np.unique(-y["time"], return_inverse=True)[1] + 1
        return TreeOutcome(SURVIVAL, later, y["event"].astype(float), np.argsort(y["time"], kind="stable"))
    if outcome.kind == "continuous":
        return TreeOutcome(QUANTITY, np.zeros_like(order), (y - y.mean()) / (y.std() or 1), order)
    if y.max() >= MAX_CLASSES:
        raise InputError(f"the forests take up to {MAX_CLASSES:,} classes, not {y.max() + 1:,}")
    return TreeOutcome(CLASSES, y.copy(), np.zeros(len(y)), order)


def make_workspace(outcome: TreeOutcome, n_features: int) -> SplitWorkspace:
    """Allocate the arrays for the nodes of trees on this outcome."""
    n_samples = len(outcome.order)
    n_classes = max(outcome.labels.max() + 1, 2) if outcome.kind == CLASSES else 2
    n_words, n_candidates = n_samples // 64 + 1, int(np.sqrt(n_features)) + LANES
    network, network_ends = sorting_networks()
    return SplitWorkspace(
        table=aligned(n_samples * LANES, dtype=np.int32),
        tags=np.zeros(n_samples, np.int32),
        totals=np.zeros(n_classes, np.int32),
        left=np.zeros(n_classes * LANES, np.int32),
        terms=np.zeros((n_samples, 2), np.float32),
        gains=np.zeros(LANES, np.float32),
        cuts=np.zeros(LANES, np.int32),
        bits=np.zeros(n_words, np.uint64),
        before=np.zeros(n_words, np.uint64),
        packed=np.zeros(n_samples, np.int32),
        contenders=np.zeros(n_candidates, np.int64),
        bounds=np.zeros(n_candidates, np.float32),
        network=network,
        network_ends=network_ends,
    )


@inner_kernel
def summarise_node(
    work: SplitWorkspace, outcome: TreeOutcome, samples: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Give a node's prediction and its weight, which is 0 for a leaf. Fill `totals` or `terms`.

    For survival the prediction is Nelson and Aalen's cumulative hazard, summed over all distinct times.
    """
    kind, labels, values, _ = outcome
    totals, terms, size, prediction = work.totals, work.terms, 0, 0.0
    if kind == CLASSES:
        _count_classes(totals, samples, work.tags)
        most = 0
        for label in range(len(totals)):
            size += totals[label]
            most = label if totals[label] > totals[most] else most
        return float(most), float(size) if totals[most] < size else 0.0
    first = values[samples[0]]
    for sample in samples:
        size += counts[sample]
        prediction += counts[sample] * (values[sample] - first)
    if kind == QUANTITY:
        mean = first + prediction / size
        for sample in samples:
            terms[sample, 0], terms[sample, 1] = counts[sample] * (values[sample] - mean), counts[sample]
        return mean, float(size) if size > LARGEST_LEAF else 0.0
    start, hazard, prediction, events = 0, 0.0, 0.0, 0.0
    while start < len(samples):
        stop, at_risk, deaths = start, size, 0.0
        while stop < len(samples) and labels[samples[stop]] == labels[samples[start]]:
            deaths += counts[samples[stop]] * values[samples[stop]]
            size, stop = size - counts[samples[stop]], stop + 1
        hazard, events = hazard + deaths / at_risk, events + deaths
        prediction += deaths / at_risk * labels[samples[start]]
        for sample in samples[start:stop]:
            terms[sample, 0] = counts[sample] * (values[sample] - hazard)
            terms[sample, 1] = counts[sample] * hazard
        start = stop
    return prediction, events if len(samples) >= 2 * SMALLEST_SIDE else 0.0


@inner_kernel
def _count_classes(totals: np.ndarray, samples: np.ndarray, tags: np.ndarray) -> None:
    """Write the bootstrap count of each class among the samples into `totals`."""
    if len(totals) == 2:  # In registers, no addition waits for the one before to reach memory.
        size = ones = 0
        for i in range(len(samples)):
            tag = tags[samples[i]]
            size, ones = size + (tag & COUNT_MASK), ones + (tag >> COUNT_BITS) * (tag & COUNT_MASK)
        totals[0], totals[1] = size - ones, ones
        return
    for label in range(len(totals)):
        totals[label] = 0
    for i in range(len(samples)):
        tag = tags[samples[i]]
        totals[np.uint64(tag >> COUNT_BITS)] += tag & COUNT_MASK


@inner_kernel
def _partition(samples: np.ndarray, spare: np.ndarray, ranks: np.ndarray, cut: int) -> tuple[int, int, int]:
    """Move samples with ranks up to `cut` to the front, in order. Gives their number and two at the cut."""
    taken, below, above = 0, 0, 2**31
    for i in range(len(samples)):
        sample = samples[i]
        cell, left = ranks[sample] << RANK_SHIFT | sample, ranks[sample] <= cut
        samples[np.uint64(taken)] = spare[np.uint64(i - taken)] = sample
        # Arithmetic in place of branches, which the processor could not predict.
        taken, below, above = taken + left, max(below, cell * left), min(above, cell | left << 31)
    for i in range(len(samples) - taken):
        samples[np.uint64(taken + i)] = spare[i]
    return taken, below & TAG_MASK, above & TAG_MASK


@inner_kernel
def impurity_decrease(work: SplitWorkspace, kind: int, side: np.ndarray, weight: float) -> float:
    """Compute size x impurity of a node less that of its sides; for classes exactly 0 if it is useless."""
    taken, squares = 0.0, 0.0
    if kind != CLASSES:
        for sample in side:
            squares, taken = squares + work.terms[sample, 0], taken + work.terms[sample, 1]
        return squares * squares * weight / (taken * (weight - taken))
    counts = work.left[: len(work.totals)]
    _count_classes(counts, side, work.tags)
    for count in counts:
        taken += count
    for label in range(len(counts)):
        squares += (counts[label] * weight - work.totals[label] * taken) ** 2
    return squares / (weight * taken * (weight - taken))


@kernel(**OPTIONS)
def _grow_trees(
    work: SplitWorkspace,
    ranks: Ranks,
    outcome: TreeOutcome,
    pool: np.ndarray,
    bags: np.ndarray,
    n_draws: int,
    uniform: Callable[[int], float],
    stream: int,
    nodes: np.ndarray,
    samples: np.ndarray,
    pending: np.ndarray,
    splits: np.ndarray,
    importances: np.ndarray,
) -> int:
    """Do the work of `grow_trees`, and count the nodes. `uniform(stream)` draws a number below 1."""
    (used, n), kind, tries = bags.shape, outcome.kind, int(np.sqrt(len(pool)))
    for root in range(len(bags)):
        counts, in_bag = bags[root], 0
        for _ in range(n_draws):
            counts[int(uniform(stream) * n)] += 1
        for i in outcome.order:
            work.tags[i] = (outcome.labels[i] << COUNT_BITS) + counts[i] if kind == CLASSES else i
            samples[in_bag] = i
            in_bag += counts[i] > 0
        # A stack of the nodes that wait to be split, each with the start and stop of its samples.
        pending[0, 0], pending[0, 1], pending[0, 2] = root, 0, in_bag
        waiting, count, explained = 1, 0, 0.0
        while waiting:
            waiting -= 1
            node, start, stop = nodes[pending[waiting, 0]], pending[waiting, 1], pending[waiting, 2]
            members = samples[start:stop]
            node["value"], weight = summarise_node(work, outcome, members, counts)
            feature, cut, drawn = -1, 0, 0
            while weight and feature < 0 and drawn < (len(pool) if kind == CLASSES else tries):
                first, drawn = drawn, min(drawn + tries, len(pool))
                for j in range(first, drawn):  # Draw the next candidates to the front of the pool.
                    other = j + int(uniform(stream) * (len(pool) - j))
                    pool[j], pool[other] = pool[other], pool[j]
                feature, cut = best_split(work, ranks, kind, pool[first:drawn], members, weight, first > 0)
            node["feature"], node["child"], node["below"], node["above"] = feature, used, 0, 0
            if feature < 0:
                continue
            taken, node["below"], node["above"] = _partition(members, samples[n:], ranks.dense[feature], cut)
            smaller = members[:taken] if 2 * taken < len(members) else members[taken:]
            splits[count], node["value"] = pending[waiting, 0], impurity_decrease(work, kind, smaller, weight)
            count, explained = count + 1, explained + node["value"]
            for first, last in ((start, start + taken), (start + taken, stop)):
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = used, first, last
                waiting, used = waiting + 1, used + 1
        if explained:
            scale = explained if kind == CLASSES else 1.0
            for i in range(count):
                importances[nodes[splits[i]].feature] += nodes[splits[i]].value / scale
    return used


def grow_trees(
    work: SplitWorkspace,
    ranks: Ranks,
    outcome: TreeOutcome,
    pool: np.ndarray,
    bags: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Grow a tree for each row of bootstrap counts, and return all nodes. Empty `bags` are first drawn.

    A split is the best of floor(sqrt(len(pool))) random features of `pool`, which is shuffled. The first of
    equal splits wins, so ties are broken at random. If all are constant in a node with several classes, the
    next feature that varies is taken. The decreases in impurity are added to `importances`, for classes
    scaled to 1 in each tree.
    """
    n, source = bags.shape[1], rng.bit_generator.ctypes
    nodes, n_draws = np.empty(2 * bags.size, dtype=NODE), 0 if bags.any() else n
    samples, pending, splits = np.empty(2 * n, np.uint16), np.empty((n, 3), np.int64), np.empty(n, np.int64)
    used = _grow_trees(
        work,
        ranks,
        outcome,
        pool,
        bags,
        n_draws,
        source.next_double,
        source.state_address,
        nodes,
        samples,
        pending,
        splits,
        importances,
    )
    return nodes[:used].copy()


def set_thresholds(nodes: np.ndarray, X: np.ndarray) -> None:
    """Make each split's `value` the middle between its two sides in the training data X."""
    splits = np.flatnonzero(nodes["feature"] >= 0)
    low, high = (X[nodes[side][splits], nodes["feature"][splits]] for side in ("below", "above"))
    middle = low / 2 + high / 2
    nodes["value"][splits] = np.where(middle < high, middle, low)


@kernel(**OPTIONS)
def _descend(X: np.ndarray, nodes: np.ndarray, leaves: np.ndarray) -> None:
    for tree in range(len(leaves)):
        for i in range(len(X)):
            at = tree
            while nodes[at].feature >= 0:
                at = nodes[at].child + (X[i, nodes[at].feature] > nodes[at].value)
            leaves[tree, i] = at


def find_leaves(X: np.ndarray, nodes: np.ndarray, n_trees: int) -> np.ndarray:
    """Give the leaf that each row of X reaches, as trees x samples, once the thresholds are set."""
    leaves = np.empty((n_trees, len(X)), np.int64)
    _descend(np.require(X, np.float64, ["C", "W"]), nodes, leaves)  # Other forms would compile anew.
    return leaves
