"""A network as it was read, before it is laid over a dataset."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from featstab.support.errors import InputError

# Its two ends and its weight.
Edge = tuple[str, str, float]
NO_NODE = ("", "-")


@dataclass(frozen=True)
class Graph:
    """Weighted edges between numbered nodes. Without `names`, the nodes are the features in file order.

    `aliases` are the IDs that a database gives beside a name. `species` numbers each edge's organism.
    """

    source: str
    names: list[str] | None
    nodes: int
    a: np.ndarray
    b: np.ndarray
    weights: np.ndarray
    weighted: bool = True
    # STRING gives its scores out of 1 in some files and out of 1,000 in others.
    from_string: bool = False
    # An adjacency matrix without row names, whose header may be only a numbering.
    may_be_in_order: bool = False
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    species: np.ndarray | None = None
    notices: tuple[str, ...] = ()


def graph_of(source: str, edges: Iterable[Edge], weighted: bool) -> Graph:
    """The graph of these edges, less those that lack an end."""
    numbers: dict[str, int] = {}
    ends, weights = array("q"), array("d")
    for a, b, weight in edges:
        if a not in NO_NODE and b not in NO_NODE:
            ends.extend((numbers.setdefault(a, len(numbers)), numbers.setdefault(b, len(numbers))))
            weights.append(weight)
    if not weights:
        raise InputError(f"{source}: holds no edges; give two columns of gene names")
    pairs = np.array(ends).reshape(-1, 2)
    return Graph(source, list(numbers), len(numbers), pairs[:, 0], pairs[:, 1], np.array(weights), weighted)
