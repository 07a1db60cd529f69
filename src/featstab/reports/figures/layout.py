"""Where the nodes of a graph and their labels go, in pixels."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import shortest_path

WIDTH, HEIGHT, MARGIN = 640, 540, 24
FONT = 9
_LINE = FONT + 2.5
# Above, below, right, left and the corners, at three distances from the node.
_SIDES = np.tile([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)], (3, 1))
_GAPS = np.repeat([7, 12, 18], 8)[:, None]


def layout(nodes: int, edges: np.ndarray, rounds: int = 150) -> np.ndarray:
    """Find nodes x 2 positions whose distances follow the graph's, by stress majorisation."""
    adjacency = np.zeros((nodes, nodes))
    adjacency[edges[:, 0], edges[:, 1]] = 1
    distance = shortest_path(adjacency, directed=False, unweighted=True)
    connected = np.isfinite(distance)
    # Separate components lie near each other, or each would shrink to a dot.
    distance[~connected] = 0.6 * distance[connected].max() + 1.5
    weight = np.divide(1, distance**2, out=np.zeros_like(distance), where=distance > 0)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True)
    position = np.random.default_rng(0).normal(size=(nodes, 2))
    for _ in range(rounds):
        apart = np.linalg.norm(position[:, None] - position, axis=2)
        pull = weight * distance / np.maximum(apart, 1e-9)
        position = inverse @ (np.diag(pull.sum(axis=1)) - pull) @ position
    return position


def fitted(position: np.ndarray) -> np.ndarray:
    """Stretch the positions to fill the plot, within its margin."""
    extent = np.ptp(position, axis=0)
    shares = np.divide(
        position - position.min(axis=0), extent, np.full_like(position, 0.5), where=extent > 1e-9
    )
    return MARGIN + shares * (np.array([WIDTH, HEIGHT]) - 2 * MARGIN)


def label_places(position: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Place each label's centre beside its node, clear of the earlier labels; NaN if there is no room."""
    halves = np.array([(_width(label) / 2 + 1, _LINE / 2) for label in labels])
    centres = np.full_like(position, np.nan)
    for node, half in enumerate(halves):
        tried = position[node] + _SIDES * (half + _GAPS)
        inside = ((tried >= half) & (tried <= (WIDTH, HEIGHT) - half)).all(axis=1)
        free = inside & ~(abs(tried[:, None] - centres) < halves + half).all(axis=2).any(axis=1)
        covers = (abs(tried[:, None] - position) < half + 2).all(axis=2).any(axis=1)
        if free.any():
            clear = free & ~covers
            centres[node] = tried[clear if clear.any() else free][0]
    return centres


def _width(label: str) -> float:
    """Give an upper bound on a label's width in Helvetica or Arial."""
    wide = sum(letter in "MWmw@%" or not letter.isascii() for letter in label)
    return FONT * (0.58 * len(label) + 0.44 * wide + 0.2 * sum(map(str.isupper, label)))
