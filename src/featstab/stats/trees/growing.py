"""Grow trees on bootstrap samples (Breiman 2001) for classes, a quantity or survival, and predict."""

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.splits import best_split
from featstab.stats.trees.summaries import summarise_classes, summarise_quantity, summarise_survival
from featstab.stats.trees.workspace import (
    CLASSES,
    COUNT_BITS,
    OPTIONS,
    QUANTITY,
    RANK_SHIFT,
    TAG_MASK,
    Workspace,
    inner_kernel,
)
from featstab.support.kernels import kernel
from featstab.support.simd import short_loops

#: A split sends the samples up to `below` in its feature to node `child`, and those from `above` on to the
#: node after that. In a leaf `feature` is -1 and `value` is the prediction. The first nodes are the roots.
NODE = np.dtype(
    [("feature", np.int32), ("child", np.int32), ("below", np.int32), ("above", np.int32), ("value", float)]
)
#: A smaller decrease in impurity is the rounding error of a split that is useless.
LEAST_DECREASE = 1e-10


@inner_kernel
def _draw(work: Workspace, count: int) -> np.uint64:
    """Draw a number below `count` by SplitMix64 (Steele et al. 2014). A call of numpy's takes much longer."""
    bits = work.random_state = work.random_state + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return (bits >> 32) * np.uint64(count) >> 32


@inner_kernel
def _plant(work: Workspace, counts: np.ndarray, n_draws: int) -> None:
    """Add so many draws to the bootstrap `counts`, and make the drawn samples the root's members."""
    short_loops()
    for _ in range(n_draws):
        counts[_draw(work, len(counts))] += 1
    size = np.uint64(0)
    for i in range(len(counts)):
        sample = work.order[i]
        tag = (work.labels[sample] << COUNT_BITS) + counts[sample] if work.kind == CLASSES else sample
        work.members[size] = (sample << RANK_SHIFT) + tag
        size += np.uint64(counts[sample] > 0)
    work.starts[0], work.stops[0] = 0, size


@inner_kernel
def _partition(members: np.ndarray, ranks: np.ndarray, cut: int, parted: np.ndarray) -> tuple[int, int, int]:
    """Fill `parted` from the front with the members of ranks up to `cut`, and from the back with the others.

    Gives the number in front, and the sample of each side that is nearest to the cut.
    """
    short_loops()
    front, back, below, above = 0, len(members) - 1, np.uint32(0), np.uint32(2**32 - 1)
    for i in range(len(members)):
        member, sample = members[i], members[i] >> RANK_SHIFT
        # Arithmetic in place of branches, which the processor could not predict. Below the cut this wraps.
        beyond = np.uint32((ranks[sample] - cut - 1 << RANK_SHIFT) + sample)
        below, above, left = max(below, beyond), min(above, beyond), ranks[sample] <= cut
        parted[np.uint64(front)] = parted[np.uint64(back)] = member
        front, back = front + left, back + left - 1
    return front, below & TAG_MASK, above & TAG_MASK


@inner_kernel
def _add_decreases(work: Workspace, n_splits: int, importances: np.ndarray) -> None:
    """Add the decreases in impurity at a tree's splits to their features, for classes scaled to sum to 1."""
    short_loops()
    impurities, explained = work.impurities, 0.0
    for split in range(n_splits):
        impurities[work.parents[split]] -= impurities[2 * split + 1] + impurities[2 * split + 2]
        explained += impurities[work.parents[split]]
    for split in range(n_splits):
        decrease = impurities[work.parents[split]]
        if decrease > LEAST_DECREASE:
            importances[work.features[split]] += decrease / explained if work.kind == CLASSES else decrease


@kernel(**OPTIONS)
def _grow_trees(
    work: Workspace,
    ranks: Ranks,
    pool: np.ndarray,
    bags: np.ndarray,
    n_draws: int,
    nodes: np.ndarray,
    importances: np.ndarray,
) -> int:
    """Do the work of `grow_trees`, and count the nodes."""
    short_loops()
    (used, n), kind, tries = bags.shape, work.kind, int(np.sqrt(len(pool)))
    for root in range(len(bags)):
        counts, at, made = bags[root], 0, 1
        _plant(work, counts, n_draws)
        # Nodes are taken in the order of their making, so that one seldom waits for the results of the last.
        while at < made:
            node, start, stop = nodes[used + at - 1 if at else root], work.starts[at], work.stops[at]
            members = work.members[start:stop]
            if kind == CLASSES:
                summary = summarise_classes(work, members)
            elif kind == QUANTITY:
                summary = summarise_quantity(work, members, counts)
            else:
                summary = summarise_survival(work, members, counts)
            node.value, weight, work.impurities[at] = summary
            feature, cut, drawn = -1, 0, 0
            while weight and feature < 0 and drawn < (len(pool) if kind == CLASSES else tries):
                first, drawn = drawn, min(drawn + tries, len(pool))
                for j in range(first, drawn):  # Draw the next candidates to the front of the pool.
                    here, other = np.uint64(j), np.uint64(j) + _draw(work, len(pool) - j)
                    pool[here], pool[other] = pool[other], pool[here]
                feature, cut = best_split(work, ranks, pool[first:drawn], members, weight, first > 0)
            node.feature, node.child, node.below, node.above = feature, used + made - 1, 0, 0
            if feature >= 0:
                # The children's members take their parent's place in the other half of the array.
                front = start + n if start < n else start - n
                parted = work.members[front:]
                taken, node.below, node.above = _partition(members, ranks.dense[feature], cut, parted)
                work.starts[made], work.stops[made] = front, front + taken
                work.starts[made + 1], work.stops[made + 1] = front + taken, front + len(members)
                work.parents[made // 2], work.features[made // 2] = at, feature
                made += 2
            at += 1
        _add_decreases(work, made // 2, importances)
        used += made - 1
    return used


def grow_trees(
    work: Workspace,
    ranks: Ranks,
    pool: np.ndarray,
    bags: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Grow a tree for each row of bootstrap counts, and return all nodes. Empty `bags` are first drawn.

    A split is the best of floor(sqrt(len(pool))) random features of `pool` (uint32), which is shuffled. The
    first of equal splits wins, so ties are broken at random. If all are constant in a node with several
    classes, the next feature that varies is taken. The decreases in impurity are added to `importances`.
    """
    nodes, n_draws = np.empty(2 * bags.size, dtype=NODE), 0 if bags.any() else bags.shape[1]
    work["random_state"] = rng.integers(2**64, dtype=np.uint64)
    nodes.resize(_grow_trees(work, ranks, pool, bags, n_draws, nodes, importances), refcheck=False)
    return nodes


def set_thresholds(nodes: np.ndarray, X: np.ndarray) -> None:
    """Make each split's `value` the middle between its two sides in the training data X."""
    splits = np.flatnonzero(nodes["feature"] >= 0)
    low, high = (X[nodes[side][splits], nodes["feature"][splits]] for side in ("below", "above"))
    middle = low / 2 + high / 2
    nodes["value"][splits] = np.where(middle < high, middle, low)


@kernel(**OPTIONS)
def _descend(X: np.ndarray, nodes: np.ndarray, leaves: np.ndarray) -> None:
    """Take all samples down a tree level by level, so that none waits for another's value or branch."""
    for tree in range(len(leaves)):
        moved = True
        while moved:
            moved = False
            for i in range(len(X)):
                node = nodes[leaves[tree, i]]
                following = node.child + (X[i, np.uint32(max(node.feature, 0))] > node.value)
                leaves[tree, i] = following if node.feature >= 0 else leaves[tree, i]
                moved |= node.feature >= 0


def find_leaves(X: np.ndarray, nodes: np.ndarray, n_trees: int) -> np.ndarray:
    """Give the leaf that each row of X reaches, as trees x samples, once the thresholds are set."""
    leaves = np.repeat(np.arange(n_trees, dtype=np.uint32)[:, None], len(X), axis=1)
    _descend(np.require(X, np.float64, ["C", "W"]), nodes, leaves)  # Other forms would compile anew.
    return leaves
