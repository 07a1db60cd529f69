"""Is there any detectable signal? One permutation test for a dataset, whatever the selectors."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from featstab.stats.background import lengths, quotient
from featstab.stats.blocks import Matrix, by_blocks, lazy
from featstab.stats.exchanges import exchanges
from featstab.stats.study import Study

SHUFFLINGS = 999
#: The test looks at the strongest 1, 4, 16, ... genes, and at all of them.
STEP = 4
#: Shufflings are tested in bundles of about this many numbers.
BUNDLE = 2**21
#: Each bundle reads all the genes, so with large data it grows to this share of them.
BUNDLE_SHARE = 1 / 8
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


def find_signal(X: Matrix, kept: np.ndarray, study: Study, blocks: np.ndarray, seed: int) -> Signal:
    """Test whether the genes say nothing about the outcome.

    Args:
        X: Samples x features, complete.
        kept: The mask of the features to test.
        study: The study of these samples.
        blocks: A code for each sample. Outcomes are exchanged only within a block.
        seed: The seed of the shufflings.
    """
    model, first = study.model, study.first_samples
    genes = by_blocks(lambda block: _unit_genes(block, study), lazy(X).take(kept))
    real = model.background.axes_of(model.outcome)
    shuffled = exchanges(
        study.observed_outcome, study.groups[first], blocks[first], np.random.default_rng([seed, 3])
    )
    # Few samples allow few different outcomes. With each of them taken once, the test is exact.
    kinds = np.unique(real.round(9), axis=0, return_inverse=True)[1].ravel()
    distinct: dict[bytes, np.ndarray] = {}
    for source in [np.arange(len(real)), *islice(shuffled, SHUFFLINGS)]:
        distinct.setdefault(kinds[source].tobytes(), source)
    sources = list(distinct.values())

    n_genes, df = genes.shape[1], model.background.df
    starts = [0, *(STEP**power for power in range(n_genes.bit_length()) if STEP**power < n_genes)]
    per_bundle = 1 + int(max(BUNDLE, BUNDLE_SHARE * genes.size)) // (real.shape[1] * max(genes.shape))
    sums, repeats, total = [], 0, np.zeros(n_genes)
    for start in range(0, len(sources), per_bundle):
        # What is shuffled is the part of the outcome that the covariates leave unexplained.
        axes = model.background.axes_of(real[np.transpose(sources[start : start + per_bundle])]).mT
        repeats += np.isclose(np.square(axes @ real).sum(axis=(1, 2)), model.tested.shape[1]).sum()
        for unexplained in _unexplained(axes, genes):
            unexplained.sort()
            ratios = _likelihood_ratios(unexplained, df)
            sums.append(np.add.reduceat(ratios, starts, dtype=float).cumsum())
            total += np.sqrt(ratios, out=ratios)

    strength = np.zeros(len(kept))
    strength[kept] = np.sqrt(_likelihood_ratios(_unexplained(real.T[None], genes)[0], df))
    best = np.sort(strength[kept])[::-1]
    p_value = combined_p_value(np.vstack(sums))
    return Signal(
        p_value, float(repeats) / len(sources), strength, best, (total - best) / max(len(sources) - 1, 1)
    )


def _unit_genes(X: np.ndarray, study: Study) -> np.ndarray:
    """Give observations x genes in single precision, free of the background and of length 1."""
    genes = study.model.background.residuals(study.averaged(X))
    return quotient(genes, lengths(genes)).astype(np.float32)


def _unexplained(axes: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Give outcomes x genes, 1 less the squared correlation, from outcomes x axes x observations."""
    products = axes.astype(np.float32).reshape(-1, len(genes)) @ genes
    squares = np.square(products, out=products).reshape(*axes.shape[:2], genes.shape[1])
    explained = squares[:, 0] if axes.shape[1] == 1 else squares.sum(axis=1)
    return np.subtract(1, explained, out=explained)


def _likelihood_ratios(unexplained: np.ndarray, df: int) -> np.ndarray:
    """Turn the genes' unexplained shares into likelihood-ratio statistics, which are about z squared."""
    return -max(df - 2, 1) * np.log(np.maximum(unexplained, ROUNDING))


def combined_p_value(statistics: np.ndarray) -> float:
    """Give one p-value for the first row of shufflings x statistics, where high values are extreme.

    Each row is scored by the harmonic mean of its p-values, and the scores are ranked in turn. That keeps the
    test exact, and nearly as powerful as the one statistic that suits the data best.
    """
    below = [np.searchsorted(np.sort(column), column * (1 - ROUNDING)) for column in statistics.T]
    scores = (1 / (len(statistics) - np.array(below))).sum(axis=0)
    return float(np.mean(scores >= scores[0] * (1 - ROUNDING)))
