"""What the selectors that grow trees share."""

from typing import ClassVar

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count
from featstab.stats.outcome import KINDS
from featstab.stats.ranking import order_by_content
from featstab.stats.trees.ranks import Ranks, rank_samples

#: More trees than this could not be waited for.
MAX_TREES = 1_000_000


def ranks_and_genes(X: np.ndarray) -> tuple[Ranks, np.ndarray]:
    """Rank the samples in each gene, and list the genes in an order that does not depend on the columns'."""
    ranks = rank_samples(X)
    return ranks, order_by_content(ranks.dense)


@parameters
class TreeSelector(Selector):
    """A random selector whose cost grows with its number of trees.

    Genes that no tree uses are tied at 0, so a long list needs many trees. The trees take up to 32,767
    samples and 1,024 classes.

    Args:
        n_trees: The number of trees, up to a million.
    """

    n_trees: int = 500

    stochastic = True
    outcomes = KINDS
    cost_per_tree: ClassVar[float]

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self.n_trees * self.cost_per_tree

    def check_parameters(self) -> None:
        require_count("n_trees", self.n_trees, maximum=MAX_TREES)
