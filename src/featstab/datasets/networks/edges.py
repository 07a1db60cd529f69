"""A network as it was read, before it is laid over a dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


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
