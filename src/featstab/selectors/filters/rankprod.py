"""The rank product over pairs of samples (Breitling et al. 2004)."""

from itertools import combinations
from math import lcm

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count
from featstab.selectors.filters.pair_ranks import BITS, KNOWN_BYTES, PairRanker, sample_digests
from featstab.selectors.memo import remembered
from featstab.support.kernels import kernel

#: So many ranks can be multiplied without overflow.
FACTORS = 1023 // BITS


@kernel()
def _multiply(places: np.ndarray, ascending: np.ndarray, descending: np.ndarray) -> None:
    """Multiply by each feature's mid-rank, counted from either end."""
    for j in range(len(places)):
        rank = 1 + np.int32(places[j]) / 2
        ascending[j] *= rank
        descending[j] *= len(places) + 1 - rank


def log_rank_sums(ranker: PairRanker, pairs: np.ndarray) -> np.ndarray:
    """Sum the log mid-ranks of X[a] - X[b] over the rows (a, b) of `pairs`: up (higher in b), then down."""
    ranker.make_room(pairs)
    sums = np.zeros((2, ranker.X.shape[1]))
    for start in range(0, len(pairs), FACTORS):
        # One logarithm of a product is much cheaper than one of each rank.
        products = up, down = np.ones_like(sums)
        for a, b in pairs[start : start + FACTORS].tolist():
            if ranker.in_order(a, b):
                _multiply(ranker.places(a, b), up, down)
            else:
                _multiply(ranker.places(b, a), down, up)
        sums += np.log(products)
    return sums


def choose_pairs(a: np.ndarray, b: np.ndarray, count: int) -> np.ndarray:
    """Choose `count` different rows (one of a, one of b) that use the members of each equally often."""
    turn = np.arange(count)
    # Two wheels turn together, and one slips a notch whenever their pairs would begin to repeat.
    return np.column_stack([a[turn % len(a)], b[(turn + turn // lcm(len(a), len(b))) % len(b)]])


def all_pairs(ranker: PairRanker, members: list[np.ndarray]) -> np.ndarray:
    """Compute log rank products of each mask of samples against the rest: classes x (up, down) x genes."""
    sums = np.zeros((len(members), 2, ranker.X.shape[1]))
    for c, d in combinations(range(len(members)), 2):
        a, b = np.flatnonzero(members[c]), np.flatnonzero(members[d])
        higher_in_d = log_rank_sums(ranker, choose_pairs(a, b, len(a) * len(b)))
        sums[d] += higher_in_d
        sums[c] += higher_in_d[::-1]
    sizes = np.sum(members, axis=1)
    return sums / (sizes * (len(ranker.X) - sizes))[:, None, None]


@parameters
class RankProd(Selector):
    """Scores are -log of the smaller of the two rank products, up and down. Values should be logged.

    For every pair of one sample from each class, the features are ranked by their difference, and ties get
    their mean rank. A rank product is the geometric mean of these ranks, and equals that of the `Orirank`
    matrices of RankProd 3.33 to 1e-8. RankProd's own default is another statistic, a median over random
    pairings, and gives other lists. It takes up to 2,097,151 features.

    Args:
        max_pairs: With more pairs, so many are drawn by the seed, using the samples equally often.
    """

    max_pairs: int = 2000

    binary_only = True
    cost = 0.15

    def check_parameters(self) -> None:
        require_count("max_pairs", self.max_pairs)

    def memory(self, n_samples: int, n_features: int) -> int:
        return super().memory(n_samples, n_features) + KNOWN_BYTES

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Tell whether these integer labels give more than `max_pairs` pairs, so that the seed matters."""
        counts = np.bincount(y)
        return bool((counts * (len(y) - counts)).max() > self.max_pairs)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._score_classes(X, [y == 0, y == 1])[-1]

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        if self.memo is None:
            ranker = PairRanker(X)
        else:
            ranker = PairRanker(X, self.memo.setdefault("rankprod", {}), remembered(self, sample_digests, X))
        if self.is_stochastic(np.argmax(members, axis=0)):
            # Of two classes, each against the other is the same comparison.
            scores = self._sampled(ranker, members if len(members) > 2 else members[1:])
        else:
            scores = list(-all_pairs(ranker, members).min(axis=1))
        self.reused_seconds_ += ranker.saved_seconds
        return scores

    def _sampled(self, ranker: PairRanker, members: list[np.ndarray]) -> list[np.ndarray]:
        """Score each mask of samples against the rest, over at most `max_pairs` random pairs."""
        self.notices_.append(f"The rank product uses a random {self.max_pairs:,} sample pairs (max_pairs).")
        scores = []
        for member in members:
            a = self.rng_.permutation(np.flatnonzero(~member))
            b = self.rng_.permutation(np.flatnonzero(member))
            pairs = choose_pairs(a, b, min(len(a) * len(b), self.max_pairs))
            scores.append(-log_rank_sums(ranker, pairs).min(axis=0) / len(pairs))
        return scores
