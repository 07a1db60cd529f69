"""The control for replication: another signal as strong as the real one, in other genes."""

from dataclasses import dataclass

import numpy as np

from featstab.stats.background import Background, lengths, quotient
from featstab.stats.blocks import LazyMatrix, Matrix, by_blocks, lazy
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study

#: A planted count stays within this factor of the gene's largest, so that no gene takes over a library.
OVERSHOOT = 2


@dataclass(frozen=True, eq=False)
class Decoy:
    """A false signal for one training set. `source` has, for each sample, the one whose outcome it takes."""

    source: np.ndarray
    seed: int

    def plant(self, X: Matrix, study: Study, counts: bool) -> tuple[LazyMatrix, Outcome]:
        """Put the decoy into X (samples x genes), and give it with the shuffled outcome.

        Raw `counts` are multiplied, and keep their depths. Values that were never negative stay so.
        """
        background, shuffled = study.background, study.outcome.take(self.source)
        real, false = background.axes_of(study.outcome.regressors), background.axes_of(shuffled.regressors)
        rng = np.random.default_rng(self.seed)
        if not counts:
            return reassign_effects(lazy(X), background, real, false, rng, keep_sign=True), shuffled
        X = np.asarray(X)
        depths = X.sum(axis=1, keepdims=True) + 1.0
        depths /= depths.mean()
        logs = np.log1p(X / depths)
        planted = np.asarray(reassign_effects(lazy(logs), background, real, false, rng, keep_sign=False))
        planted = planted.clip(0, logs.max(axis=0) + np.log(OVERSHOOT))
        return lazy(np.rint(np.expm1(planted) * depths)), shuffled


def reassign_effects(
    X: LazyMatrix,
    background: Background,
    real: np.ndarray,
    false: np.ndarray,
    rng: np.random.Generator,
    keep_sign: bool,
) -> LazyMatrix:
    """Make each gene correlate with the `false` axes exactly as another gene does with the `real` ones.

    So just as many genes are just as significant as before. Each gene keeps its mean, its variance and its
    background, and a selector that goes by those alone keeps its list. With `keep_sign`, if X has no negative
    value, a gene that would get one is raised until it has none.
    """
    # The covariates may determine a part of the shuffled outcome, which then has fewer axes.
    false = false[:, false.any(axis=0)]
    axes = np.hstack([real[:, : false.shape[1]], false])

    def measure(block: np.ndarray) -> np.ndarray:
        residuals = background.residuals(block)
        return np.vstack([block.min(axis=0), lengths(residuals), axes.T @ residuals])

    measured = by_blocks(measure, X)
    lowest, total, (effects, present) = measured[0], measured[1], np.split(measured[2:], 2)
    varying, donors = np.flatnonzero(total), np.arange(len(total))
    donors[varying] = rng.permutation(varying)
    wanted = total * quotient(effects, total)[:, donors]
    rest, room = (np.sqrt(np.maximum(total**2 - lengths(part) ** 2, 0)) for part in (present, wanted))
    scale = quotient(room, rest)
    added, raises = wanted - scale * present, keep_sign and lowest.min() >= 0

    def plant(block: np.ndarray, genes: np.ndarray) -> np.ndarray:
        residuals = background.residuals(block)
        residuals *= scale[genes] - 1
        block += residuals
        block += np.dot(false, added[:, genes])
        if raises:
            block -= np.minimum(block.min(axis=0), 0)
        return block

    return X.changed(plant)
