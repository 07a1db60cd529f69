"""Permutation importance of survival trees: the loss in Harrell's C on the samples that a tree left out."""

import numpy as np

from featstab.support.kernels import kernel


@kernel()
def _child(nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int) -> int:
    """Give the node to which the split at node `at` sends a sample."""
    node = nodes[at]
    j = node["feature"]
    return node["child"] + (2 * ranks[j, sample] > ranks[j, node["below"]] + ranks[j, node["above"]])


@kernel()
def _leaf_after_swap(
    nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int, swapped: int, donor: int
) -> int:
    """Find the leaf below node `at` for a sample that has the `donor`'s value of the `swapped` feature."""
    while nodes[at].feature >= 0:
        at = _child(nodes, at, ranks, donor if nodes[at].feature == swapped else sample)
    return at


@kernel()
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


@kernel()
def add_permutation_losses(
    nodes: np.ndarray,
    places: np.ndarray,
    bags: np.ndarray,
    ranks: np.ndarray,
    keys: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> None:
    """Add each tree's loss in C when each left-out sample takes a feature's value from a random one of them.

    `places` ranks the nodes' values. Only the samples whose path tests the feature can move, so only their
    pairs are counted again.
    """
    last = np.full(len(ranks), -1)
    for tree in range(len(bags)):
        left_out = np.flatnonzero(bags[tree] == 0)
        own, risks, pairs = np.empty(len(left_out), np.int32), np.empty(len(left_out), np.int32), 0
        for i in range(len(left_out)):
            own[i] = keys[left_out[i]]
        # For each feature, a chain of (left-out sample, its new risk, the entry before).
        moves, used = [(0, np.int32(0), 0)][:0], [0][:0]  # Empty lists whose types numba can tell.
        for i in range(len(left_out)):
            if own[i] % 2 == 0:  # An event is compared with every later time.
                for u in range(len(left_out)):
                    pairs += own[i] < own[u]
            at, sample = tree, left_out[i]
            while nodes[at].feature >= 0:
                j = int(nodes[at].feature)
                if last[j] < 0:
                    used.append(j)
                if last[j] < 0 or moves[last[j]][0] != i:
                    donor = left_out[int(rng.random() * len(left_out))]
                    moves.append((i, places[_leaf_after_swap(nodes, at, ranks, sample, j, donor)], last[j]))
                    last[j] = len(moves) - 1
                at = _child(nodes, at, ranks, sample)
            risks[i] = places[at]
        for j in used:
            moved, loss = risks.copy(), 0
            while last[j] >= 0:
                i, risk, last[j] = moves[last[j]]
                if risk != moved[i]:
                    loss += _lost_agreement(own, moved, i, risk)
                    moved[i] = risk
            importances[j] += loss / (2 * max(pairs, 1))
