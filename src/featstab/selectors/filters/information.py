"""Mutual information, mRMR (Peng et al. 2005) and JMI (Yang and Moody 1999), on genes cut into bins."""

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count
from featstab.selectors.filters.entropy import UNIT, BinnedGenes, as_sets
from featstab.stats.linear_model import least_squares
from featstab.stats.moments import signal_to_noise
from featstab.stats.ranking import midranks

MOST_BINS = 32
#: No more genes than this are picked one by one.
MOST_DEPTH = 2000


@parameters
class MutualInfo(Selector):
    """Scores are the mutual information with the outcome, in nats.

    Each gene, and a continuous outcome, is cut into bins with equally many samples; equal values share a bin.
    On the same bins, scores and picks equal those of the R package praznik 11. scikit-learn's
    `mutual_info_classif` estimates from neighbours, and gives other values.

    Args:
        bins: The number of bins, from 2 to 32.
    """

    bins: int = 5

    outcomes = ("classes", "continuous")
    cost = 0.01

    def check_parameters(self) -> None:
        require_count("bins", self.bins, 2, MOST_BINS)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        genes, outcome = self._cut(X, y)
        return (genes.entropy() - genes.entropy(outcome)) / (UNIT * len(X))

    def _cut(self, X: np.ndarray, y: np.ndarray) -> tuple[BinnedGenes, np.ndarray]:
        """Cut the genes into bins, and give the sets of samples in each class or bin of the outcome."""
        # In order of outcome, a class fills few words, and the others are skipped.
        rows = np.argsort(y, kind="stable")
        genes = BinnedGenes.of(X, self.bins, rows)
        if self.outcome_.classes:
            return genes, as_sets(y[rows])
        return genes, BinnedGenes.of(y[:, None], self.bins, rows).sets(0)


@parameters
class GreedySelector(MutualInfo):
    """Picks genes one by one, each the best beside those before it. Scores are minus the rank.

    The first is the most informative alone. Of equally good genes, the one whose unbinned values follow the
    outcome more closely is picked. Which of several similar genes is taken is largely chance.

    Args:
        bins: The number of bins, as for `mutual_info`.
        depth: How many genes are picked, 2,000 at most; the others follow by their merit as the next pick. A
            run sets it to its largest list size, and a direct `fit` to `k`.
    """

    bins: int = 3
    depth: int | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.depth is not None:
            require_count("depth", self.depth)

    def serve(self, sizes: list[int]) -> None:
        """Pick as many genes as the run's longest list needs."""
        if self.depth is None and sizes:
            self.depth = max(sizes)

    def gain(
        self, genes: BinnedGenes, picked: np.ndarray, outcome: np.ndarray, residual: np.ndarray
    ) -> np.ndarray:
        """Compute each gene's term of the criterion for the gene that was just picked. The terms add up.

        Args:
            genes: All genes.
            picked: The bins of the picked gene, as sets of samples.
            outcome: The classes or bins of the outcome, likewise.
            residual: Each gene's entropy given the outcome.
        """
        raise NotImplementedError

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        genes, outcome = self._cut(X, y)
        residual = genes.entropy(outcome)
        criterion = genes.entropy() - residual
        # Bins often tie. Then the unbinned values decide, and between equal columns the seed.
        squares = least_squares(X, self.outcome_)
        r_squared = signal_to_noise(squares.explained, squares.explained + squares.residual).round(12)
        luck = self.rng_.permutation(X.shape[1])

        free, ranks = ~self.constant_, np.zeros(X.shape[1])
        depth = self._depth(int(free.sum()))
        gains = np.zeros_like(residual)
        for step in range(1, depth + 1):
            tied = np.flatnonzero(free & (criterion == criterion[free].max()))
            pick = tied[np.lexsort((luck[tied], r_squared[tied]))][-1]
            ranks[pick], free[pick] = step, False
            gains += self.gain(genes, genes.sets(pick), outcome, residual)
            criterion = gains
        ranks[free] = depth + midranks(criterion[free].astype(np.float64))
        return -np.where(self.constant_, X.shape[1], ranks)

    def _depth(self, varying: int) -> int:
        """Count the genes to pick one by one, of the `varying` ones that are not constant."""
        wanted = min(self.depth or (varying if self.k == "all" else int(self.k)), varying)
        if wanted > MOST_DEPTH:
            self.notices_.append(
                f"It picks at most {MOST_DEPTH:,} genes one by one; the rest are ranked by its next step."
            )
        return min(wanted, MOST_DEPTH)


class MRMR(GreedySelector):
    """The criterion is the information on the outcome, less the mean information on the picked genes."""

    cost = 0.05

    def gain(
        self, genes: BinnedGenes, picked: np.ndarray, outcome: np.ndarray, residual: np.ndarray
    ) -> np.ndarray:
        return genes.entropy(picked) - residual  # I(gene; outcome) - I(gene; picked)


class JMI(GreedySelector):
    """The criterion is the information on the outcome that a gene adds to a picked gene, summed over them."""

    cost = 0.1

    def gain(
        self, genes: BinnedGenes, picked: np.ndarray, outcome: np.ndarray, residual: np.ndarray
    ) -> np.ndarray:
        both = (picked[:, None] & outcome).reshape(-1, picked.shape[1])
        return genes.entropy(picked) - genes.entropy(both)  # I(gene; outcome | picked)
