"""Permutation importance of survival trees: the loss in Harrell's C on the samples that a tree left out."""

import numpy as np

from featstab.kernels import kernel


@kernel()
def _child(nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int) -> int:
    node = nodes[at]
    j = node["feature"]
    return node["target"] + (2 * ranks[j, sample] > ranks[j, node["below"]] + ranks[j, node["above"]])


@kernel()
def _drop(nodes: np.ndarray, at: int, ranks: np.ndarray, sample: int, swapped: int, donor: int) -> float:
    """The prediction below node `at` for a sample that has the `donor`'s value of the `swapped` feature."""
    while nodes[at].feature >= 0:
        at = _child(nodes, at, ranks, donor if nodes[at].feature == swapped else sample)
    return nodes[at].value


@kernel(fastmath=True)
def _agreement(keys: np.ndarray, risks: np.ndarray, i: int) -> float:
    """Concordant less discordant pairs of sample i. `keys` ascend with time, and are even for events."""
    key, risk, total = keys[i], risks[i], 0.0
    for u in range(len(keys)):
        first = (key < keys[u]) & (key & 1 == 0)
        second = (keys[u] < key) & (keys[u] & 1 == 0)
        total += (1.0 * first - 1.0 * second) * (1.0 * (risk > risks[u]) - 1.0 * (risk < risks[u]))
    return total


@kernel()
def add_permutation_losses(
    nodes: np.ndarray,
    bags: np.ndarray,
    ranks: np.ndarray,
    keys: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> None:
    """Add each tree's loss in C when each left-out sample takes a feature's value from a random one of them.

    Only the samples whose path tests the feature can move, so only their pairs are counted again.
    """
    last = np.full(len(ranks), -1)
    for tree in range(len(bags)):
        out = np.flatnonzero(bags[tree] == 0)
        own, risks, pairs = np.empty(len(out), np.int64), np.empty(len(out)), 0
        for i in range(len(out)):
            own[i] = keys[out[i]]
        # For each feature, a chain of (left-out sample, its new risk, the entry before).
        moves, used = [(0, 0.0, 0)][:0], [0][:0]
        for i in range(len(out)):
            for u in range(0 if own[i] & 1 else len(out)):
                pairs += own[i] < own[u]
            at, sample = tree, out[i]
            while nodes[at].feature >= 0:
                j = int(nodes[at].feature)
                if last[j] < 0:
                    used.append(j)
                if last[j] < 0 or moves[last[j]][0] != i:
                    donor = out[int(rng.random() * len(out))]
                    moves.append((i, _drop(nodes, at, ranks, sample, j, donor), last[j]))
                    last[j] = len(moves) - 1
                at = _child(nodes, at, ranks, sample)
            risks[i] = nodes[at].value
        for j in used:
            moved, loss = risks.copy(), 0.0
            while last[j] >= 0:
                i, risk, last[j] = moves[last[j]]
                if risk != moved[i]:
                    loss += _agreement(own, moved, i)
                    moved[i] = risk
                    loss -= _agreement(own, moved, i)
            importances[j] += loss / (2 * max(pairs, 1))
