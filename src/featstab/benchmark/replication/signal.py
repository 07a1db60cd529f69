"""Is there any detectable signal? One permutation test for a dataset, whatever the selectors."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.shuffling import exchanges
from featstab.benchmark.replication.association import Background, lengths, over
from featstab.datasets.preprocessing.split import filled

SHUFFLINGS = 999
#: The test looks at the strongest 1, 4, 16, ... genes, and at all of them.
STEP = 4
#: Shufflings are tested in bundles of about this many correlations.
BUNDLE = 2**21
#: Sums in single precision that differ by less than this share are equal.
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Signal:
    """How a dataset's genes follow its outcome, one at a time and beyond the covariates.

    `strength` is about each feature's |z|. `best` holds the same from the strongest down, and `by_chance`
    what each of those places averages when the outcome is shuffled.
    """

    p_value: float
    strength: np.ndarray
    best: np.ndarray
    by_chance: np.ndarray

    def support(self, features: np.ndarray) -> float:
        """From 0 to 1: how far a list's genes stand above the best that chance gives, place by place.

        It is less for a list that passes over stronger genes, as those of multivariate models do.
        """
        own = np.sort(self.strength[features])[::-1][: len(self.best)]
        if not own.any():
            return 0.0
        above = np.tanh((own - self.by_chance[: len(own)]) / 2).mean()
        return float(max(above, 0) * (own.sum() / self.best[: len(own)].sum()) ** 2)


def find_signal(bench: Bench) -> Signal:
    """Test whether the genes say nothing about the outcome. Shufflings keep to groups, pairs and blocks."""
    rows, kept, table = bench.whole.train, bench.kept(bench.whole), bench.dataset.adjusted_for
    outcome, groups, blocks = bench.outcome.take(rows), bench.groups[rows], bench.blocks[rows]
    background = Background.of(outcome, groups, None if table is None else table.iloc[rows])
    genes = background.removed(filled(bench.X[rows])[:, kept])
    genes = over(genes, lengths(genes)).astype(np.float32)

    real, rng = background.axes_of(outcome.regressors), np.random.default_rng([bench.seed, 3])
    # What is shuffled is the part of the outcome that the covariates leave unexplained.
    sources = np.transpose([*islice(exchanges(outcome, groups, blocks, rng), SHUFFLINGS)])
    axes = np.concatenate([real[None], background.axes_of(real[sources])], dtype=np.float32).swapaxes(1, 2)

    width = genes.shape[1]
    starts = [0, *(STEP**power for power in range(width.bit_length()) if STEP**power < width)]
    sums, total = [], np.zeros(width)
    for bundle in np.array_split(axes, min(len(axes), 1 + axes[..., 0].size * width // BUNDLE)):
        ordered = np.sort(_strengths(bundle, genes, background.freedom))[:, ::-1]
        sums.append(np.add.reduceat(ordered**2, starts, axis=1, dtype=float).cumsum(axis=1))
        total += ordered.sum(axis=0)

    strength = np.zeros(bench.width)
    strength[kept] = _strengths(axes[:1], genes, background.freedom)[0]
    own = np.sort(strength[kept])[::-1]
    return Signal(combined_p_value(np.vstack(sums)), strength, own, (total - own) / SHUFFLINGS)


def _strengths(axes: np.ndarray, genes: np.ndarray, freedom: int) -> np.ndarray:
    """Outcomes x genes: the root of the likelihood ratio, from outcomes x axes x samples."""
    products = (axes.reshape(-1, len(genes)) @ genes).reshape(*axes.shape[:2], genes.shape[1])
    left = 1 - np.einsum("ijk,ijk->ik", products, products)
    np.log(left.clip(ROUNDING, out=left), out=left)
    left *= -max(freedom - 2, 1)
    return np.sqrt(left, out=left)


def combined_p_value(statistics: np.ndarray) -> float:
    """One p-value for the first row of shufflings x statistics, where high values are extreme.

    Each row is scored by the harmonic mean of its p-values, and the scores are ranked in turn. That keeps the
    test exact, and nearly as powerful as the one statistic that suits the data best.
    """
    below = [np.searchsorted(np.sort(column), column * (1 - ROUNDING)) for column in statistics.T]
    scores = (1 / (len(statistics) - np.array(below))).sum(axis=0)
    return float(np.mean(scores >= scores[0] * (1 - ROUNDING)))
