"""Permutation importance of survival trees: the loss in Harrell's C on the samples that a tree left out."""

from itertools import pairwise

import numpy as np

from featstab.stats.trees.growing import set_thresholds
from featstab.stats.trees.splits import SMALLEST_SIDE
from featstab.stats.trees.workspace import inner_kernel
from featstab.support.kernels import kernel

#: If a feature moves more samples than this, it is quicker to count all pairs afresh.
FEW_MOVES = 64


@inner_kernel
def _child(nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int) -> int:
    """Give the node to which the split at node `at` sends a sample."""
    node = nodes[np.uint64(at)]
    # Whole numbers are compared sooner, and the next step waits for the answer.
    return node.child + (ranks[np.uint64(node.feature), np.uint64(sample)] > np.int32(node.value))


@inner_kernel
def _leaf_after_swap(
    nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int, swapped: int, donor: int
) -> int:
    """Find the leaf below node `at` for a sample that has the `donor`'s value of the `swapped` feature."""
    while nodes[np.uint64(at)].feature >= 0:
        at = _child(nodes, at, ranks, donor if nodes[np.uint64(at)].feature == swapped else sample)
    return at


@inner_kernel
def _lost_agreement(keys: np.ndarray, risks: np.ndarray, i: int, risk: np.int32) -> np.int32:
    """Count how far concordant less discordant pairs fall if sample i gets this risk.

    `keys` ascend with time, and are even for events. Sums of 32 bits let eight pairs share an instruction.
    """
    key, old, total = keys[i], risks[i], np.int32(0)
    for u in range(len(keys)):
        first = np.int32((key < keys[u]) & (key & 1 == 0))
        second = np.int32((keys[u] < key) & (np.int32(keys[u] & 1) == 0))
        before = np.int32(np.int32(old > risks[u]) - np.int32(old < risks[u]))
        after = np.int32(np.int32(risk > risks[u]) - np.int32(risk < risks[u]))
        total = np.int32(total + np.int32(first - second) * np.int32(before - after))
    return total


@inner_kernel
def _agreement(
    keys: np.ndarray, risks: np.ndarray, latest_first: np.ndarray, tally: np.ndarray
) -> tuple[int, int]:
    """Count concordant less discordant pairs, and all pairs.

    `tally` is room for Fenwick's tree, which counts the samples with later times up to each risk.
    """
    for place in range(len(tally)):
        tally[place] = 0
    agreement = pairs = later = 0
    for i in latest_first:
        if keys[i] % 2:
            continue
        while keys[latest_first[later]] > keys[i]:
            place, later = risks[latest_first[later]] + 1, later + 1
            while place < len(tally):
                tally[place] += 1
                place += place & -place
        # Those with a lower risk, less those with a higher.
        agreement += _counted(tally, risks[i]) + _counted(tally, risks[i] + 1) - later
        pairs += later
    return agreement, pairs


@inner_kernel
def _counted(tally: np.ndarray, place: int) -> int:
    """Count the risks below this one in Fenwick's tree."""
    total = 0
    while place:
        total += tally[np.uint64(place)]
        place &= place - 1
    return total


@kernel()
def _add_losses(
    nodes: np.ndarray,
    root: int,
    places: np.ndarray,
    left_out: np.ndarray,
    keys: np.ndarray,
    latest_first: np.ndarray,
    ranks: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> None:
    """Add one tree's losses. `places` ranks its leaves' values, and `keys` are those of the left-out samples.

    A sample moves only where its donor's value of a feature leaves the sample's own path.
    """
    risks, tally = np.empty(len(left_out), np.int32), np.empty(ranks.shape[1] // SMALLEST_SIDE + 2, np.int32)
    drawn_for, donors, last = np.full(len(ranks), -1), np.full(len(ranks), -1), np.full(len(ranks), -1)
    # For each feature, a chain from `last` of (left-out sample, its new risk, the entry before, the length).
    moves, used = [(0, np.int32(0), 0, 0)][:0], [0][:0]  # Empty lists whose types numba can tell.
    for i in range(len(left_out)):
        at, sample = root, left_out[i]
        while nodes[at].feature >= 0:
            j = int(nodes[at].feature)
            if drawn_for[j] != i:
                drawn_for[j], donors[j] = i, left_out[int(rng.random() * len(left_out))]
            at, other = _child(nodes, at, ranks, sample), _child(nodes, at, ranks, donors[j])
            if other != at:
                if last[j] < 0:
                    used.append(j)
                risk = places[_leaf_after_swap(nodes, other, ranks, sample, j, donors[j])]
                moves.append((i, risk, last[j], 1 if last[j] < 0 else moves[last[j]][3] + 1))
                last[j], donors[j] = len(moves) - 1, sample  # So it cannot leave the path again.
        risks[i] = places[at]
    agreement, pairs = _agreement(keys, risks, latest_first, tally)
    for j in used:
        moved, loss, few = risks.copy(), 0, moves[last[j]][3] <= FEW_MOVES
        while last[j] >= 0:
            i, risk, last[j], _ = moves[last[j]]
            if few:
                loss += _lost_agreement(keys, moved, i, risk)
            moved[i] = risk
        if not few:
            loss = agreement - _agreement(keys, moved, latest_first, tally)[0]
        importances[j] += loss / (2 * max(pairs, 1))


def add_permutation_losses(
    nodes: np.ndarray,
    bags: np.ndarray,
    ranks: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> None:
    """Add each tree's loss in C when each left-out sample takes a feature's value from a random one of them.

    Args:
        nodes: The trees, as `grow_trees` gives them. Their thresholds are set in ranks.
        bags: Trees x samples, the bootstrap counts.
        ranks: Features x samples, the dense ranks.
        y: The samples' `event` and `time`.
        rng: The source of chance.
        importances: Each feature's sum of losses.
    """
    set_thresholds(nodes, ranks.T)
    keys = (2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]).astype(np.int32)
    places = np.zeros(len(nodes), np.int32)
    # Below its root, a tree's nodes lie together.
    for root, (start, stop) in enumerate(pairwise([*nodes["child"][: len(bags)], len(nodes)])):
        leaves = start + np.flatnonzero(nodes["feature"][start:stop] < 0)
        values, left_out = nodes["value"][leaves], np.flatnonzero(bags[root] == 0)
        places[leaves], own = np.sort(values).searchsorted(values), keys[left_out]
        _add_losses(nodes, root, places, left_out, own, np.argsort(-own), ranks, rng, importances)
