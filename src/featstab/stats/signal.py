"""Is there any detectable signal? One permutation test for a dataset, whatever the selectors."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from featstab.stats.background import lengths, quotient
from featstab.stats.exchanges import exchanges
from featstab.stats.study import Study

SHUFFLINGS = 999
#: The test looks at the strongest 1, 4, 16, ... genes, and at all of them.
STEP = 4
#: Shufflings are tested in bundles of about this many numbers.
BUNDLE = 2**21
#: Sums in single precision that differ by less than this share are equal.
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Signal:
    """How a dataset's genes follow its outcome, one at a time and beyond the covariates.

    Attributes:
        p_value: The share of all shuffled outcomes that the genes follow as clearly as the real one.
        least_p_value: The lowest that any genes could reach. Few samples allow few shufflings, and those
            that repeat the real outcome count against it.
        strength: About each feature's |z|.
        best: The strengths from the highest down.
        by_chance: What each of those places averages when the outcome is shuffled.
    """

    p_value: float
    least_p_value: float
    strength: np.ndarray
    best: np.ndarray
    by_chance: np.ndarray

    def support(self, features: np.ndarray) -> float:
        """Tell, from 0 to 1, how far a list's genes stand above the best that chance gives, place by place.

        It is less for a list that passes over stronger genes, as those of multivariate models do.
        """
        own = np.sort(self.strength[features])[::-1][: len(self.best)]
        if not own.any():
            return 0.0
        above = np.tanh((own - self.by_chance[: len(own)]) / 2).mean()
        return float(max(above, 0) * (own.sum() / self.best[: len(own)].sum()) ** 2)


def find_signal(X: np.ndarray, kept: np.ndarray, study: Study, blocks: np.ndarray, seed: int) -> Signal:
    """Test whether the genes say nothing about the outcome.

    Args:
        X: Samples x features, complete.
        kept: The mask of the features to test.
        study: The study of these samples.
        blocks: A code for each sample. Outcomes are exchanged only within a block.
        seed: The seed of the shufflings.
    """
    model, first = study.model, study.first_samples
    genes = model.background.residuals(study.averaged(X[:, kept]))
    genes = quotient(genes, lengths(genes)).astype(np.float32)
    real = model.background.axes_of(model.outcome)
    shuffled = exchanges(
        study.observed_outcome, study.groups[first], blocks[first], np.random.default_rng([seed, 3])
    )
    sources = np.array([np.arange(len(real)), *islice(shuffled, SHUFFLINGS)])
    # Few samples allow few different outcomes. With each of them taken once, the test is exact.
    kinds = np.unique(real.round(9), axis=0, return_inverse=True)[1].ravel()
    sources = sources[np.sort(np.unique(kinds[sources], axis=0, return_index=True)[1])]

    n_genes = genes.shape[1]
    starts = [0, *(STEP**power for power in range(n_genes.bit_length()) if STEP**power < n_genes)]
    n_bundles = 1 + len(sources) * real.shape[1] * max(genes.shape) // BUNDLE
    sums, repeats, total = [], 0, np.zeros(n_genes)
    for bundle in np.array_split(sources, min(len(sources), n_bundles)):
        # What is shuffled is the part of the outcome that the covariates leave unexplained.
        axes = model.background.axes_of(real[bundle.T]).mT
        repeats += np.isclose(np.square(axes @ real).sum(axis=(1, 2)), model.tested.shape[1]).sum()
        ordered = np.sort(_strengths(axes, genes, model.background.df))[:, ::-1]
        sums.append(np.add.reduceat(ordered**2, starts, axis=1, dtype=float).cumsum(axis=1))
        total += ordered.sum(axis=0)

    strength = np.zeros(len(kept))
    strength[kept] = _strengths(real.T[None], genes, model.background.df)[0]
    best = np.sort(strength[kept])[::-1]
    p_value = combined_p_value(np.vstack(sums))
    return Signal(
        p_value, float(repeats) / len(sources), strength, best, (total - best) / max(len(sources) - 1, 1)
    )


def _strengths(axes: np.ndarray, genes: np.ndarray, df: int) -> np.ndarray:
    """Give outcomes x genes, the root of the likelihood ratio, from outcomes x axes x observations."""
    products = axes.astype(np.float32).reshape(-1, len(genes)) @ genes
    products = products.reshape(*axes.shape[:2], genes.shape[1])
    left = 1 - np.einsum("ijk,ijk->ik", products, products)
    np.log(left.clip(ROUNDING, out=left), out=left)
    left *= -max(df - 2, 1)
    return np.sqrt(left, out=left)


def combined_p_value(statistics: np.ndarray) -> float:
    """Give one p-value for the first row of shufflings x statistics, where high values are extreme.

    Each row is scored by the harmonic mean of its p-values, and the scores are ranked in turn. That keeps the
    test exact, and nearly as powerful as the one statistic that suits the data best.
    """
    below = [np.searchsorted(np.sort(column), column * (1 - ROUNDING)) for column in statistics.T]
    scores = (1 / (len(statistics) - np.array(below))).sum(axis=0)
    return float(np.mean(scores >= scores[0] * (1 - ROUNDING)))
