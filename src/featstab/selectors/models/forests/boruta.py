"""Boruta (Kursa and Rudnicki 2010): genes must beat shuffled copies of the genes in forest after forest."""

import numpy as np
from scipy.special import bdtr

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_count, require_number
from featstab.selectors.memo import remembered
from featstab.selectors.models.forests.forest import grow_forest
from featstab.selectors.models.forests.selector import TreeSelector, ranks_and_genes
from featstab.stats.ranking import lexical_midranks
from featstab.stats.trees.ranks import Ranks
from featstab.support.kernels import kernel

#: As in the R package, a few last genes still meet this many shadows.
FEWEST_SHADOWS = 5


@kernel()
def _shuffle_rows(dense: np.ndarray, places: np.ndarray, first: int, rng: np.random.Generator) -> None:
    """Shuffle each row from `first` on, alike in both tables."""
    for j in range(first, len(dense)):
        for i in range(dense.shape[1] - 1, 0, -1):
            other = int(rng.random() * (i + 1))
            dense[j, i], dense[j, other] = dense[j, other], dense[j, i]
            places[j, i], places[j, other] = places[j, other], places[j, i]


def with_shadows(ranks: Ranks, genes: np.ndarray, rng: np.random.Generator) -> Ranks:
    """Give the ranks of these genes, and after them those of a shuffled copy of each."""
    rows = np.concatenate([genes, np.resize(genes, max(len(genes), FEWEST_SHADOWS))])
    both = Ranks(ranks.dense[rows], ranks.places[rows])
    _shuffle_rows(both.dense, both.places, len(genes), rng)
    return both


@parameters
class Boruta(TreeSelector):
    """Genes that Boruta accepts rank first, then undecided ones, then the rejected from the last to leave.

    Each round adds a shuffled copy of every gene and grows an `rf_gini` forest, and a gene wins if it beats
    the best copy. One that wins significantly more or fewer than half of the rounds is accepted or rejected.
    Within each group, genes are ordered by their mean importance, so a long list holds rejected genes.
    `confirmed_` and `tentative_` mark the first two groups, and `details_` counts them. The decisions differ
    from those of R's `Boruta(getImp = getImpRfGini)` about as two seeds do.

    Args:
        max_rounds: The most forests that are grown.
        alpha: The level of the binomial tests, before it is divided by the number of genes.
    """

    max_rounds: int = 100
    alpha: float = 0.01

    cost_per_tree = 4e-3

    def check_parameters(self) -> None:
        super().check_parameters()
        require_count("max_rounds", self.max_rounds)
        require_number("alpha", self.alpha, above=0, below=0.5)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks, genes = remembered(self, ranks_and_genes, X)
        hits, rounds = np.zeros((2, len(genes)), dtype=np.int64)
        confirmed, rejected = np.zeros((2, len(genes)), dtype=bool)
        total, level = np.zeros(len(genes)), self.alpha / len(genes)
        for done in range(1, self.max_rounds + 1):
            both = with_shadows(ranks, genes, self.rng_)
            forest = grow_forest(both, self.outcome_, np.arange(len(both.dense)), self.n_trees, self.rng_)
            own, shadows = np.split(forest.importances, [len(genes)])
            hits[genes] += own > shadows.max()
            rounds[genes] = done
            total[genes] += own
            # A gene as good as the best shadow would win half of the rounds.
            unlikely = bdtr(np.arange(done + 1), done, 0.5) < level
            undecided = genes[~confirmed[genes]]
            confirmed[undecided] = unlikely[done - hits[undecided]]
            rejected[undecided] = unlikely[hits[undecided]]
            genes = genes[~rejected[genes]]
            if confirmed[genes].all():
                break
        self.confirmed_, self.tentative_ = confirmed, ~confirmed & ~rejected
        self.details_ = {
            "confirmed": int(confirmed.sum()),
            "tentative": int(self.tentative_.sum()),
            "rounds": done,
        }
        return -lexical_midranks(np.array([~confirmed, rejected, -rounds, -total]))
