"""Exchange outcomes among samples in the ways that the design of a study allows."""

from collections.abc import Iterator

import numpy as np

from featstab.stats.outcome import Outcome
from featstab.stats.study import find_pairs


def exchanges(
    outcome: Outcome, groups: np.ndarray, blocks: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Draw, again and again, for each sample the sample whose outcome it takes.

    Subjects exchange outcomes as wholes, and a larger one goes through its source's samples more than once.
    A subject within which outcomes are compared shuffles its own.

    Args:
        outcome: The real outcome.
        groups: A label for each sample's subject.
        blocks: A code for each sample. Subjects exchange only within a block.
        rng: The source of chance.
    """
    _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    compared = bool(outcome.classes) or find_pairs(outcome, group) is not None
    varies = np.bincount(group, outcome.values != outcome.values[first][group]) > 0
    shuffles_own = varies & compared
    wholes = np.flatnonzero(~shuffles_own)
    members, starts = np.argsort(group, kind="stable"), sizes.cumsum() - sizes
    place, partner = np.argsort(members) - starts[group], np.arange(len(sizes))
    while True:
        partner[wholes] = permuted_within(blocks[first][wholes], wholes, rng)
        source = partner[group]
        exchanged = members[starts[source] + place % sizes[source]]
        yield np.where(shuffles_own[group], permuted_within(group, np.arange(len(group)), rng), exchanged)


def permuted_within(blocks: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Permute `values` within each block. `blocks` holds whole numbers."""
    permuted = np.empty_like(values)
    permuted[blocks.argsort(kind="stable")] = values[np.argsort(blocks + rng.random(len(values)))]
    return permuted
