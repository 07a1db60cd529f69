"""The control for replication: another signal as strong as the real one, in other genes."""

from dataclasses import dataclass

import numpy as np

from featstab.stats.background import Background, lengths, quotient
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study

#: A planted count stays within this factor of the gene's largest, so that no gene takes over a library.
OVERSHOOT = 2


@dataclass(frozen=True, eq=False)
class Decoy:
    """A false signal for one training set. `source` has, for each sample, the one whose outcome it takes."""

    source: np.ndarray
    seed: int

    def plant(self, X: np.ndarray, study: Study, counts: bool) -> tuple[np.ndarray, Outcome]:
        """Put the decoy into X (samples x genes), and give it with the shuffled outcome.

        Raw `counts` are multiplied, and keep their depths. Values that were never negative stay so.
        """
        background, shuffled = study.background, study.outcome.take(self.source)
        real, false = background.axes_of(study.outcome.regressors), background.axes_of(shuffled.regressors)
        rng = np.random.default_rng(self.seed)
        if counts:
            depths = X.sum(axis=1, keepdims=True) + 1.0
            depths /= depths.mean()
            logs = np.log1p(X / depths)
            logs = reassign_effects(logs, background, real, false, rng).clip(
                0, logs.max(axis=0) + np.log(OVERSHOOT)
            )
            return np.rint(np.expm1(logs) * depths), shuffled
        planted = reassign_effects(X, background, real, false, rng)
        if X.min() >= 0:
            planted -= np.minimum(planted.min(axis=0), 0)
        return planted, shuffled


def reassign_effects(
    X: np.ndarray, background: Background, real: np.ndarray, false: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Make each gene correlate with the `false` axes exactly as another gene does with the `real` ones.

    So just as many genes are just as significant as before. Each gene keeps its mean, its variance and its
    background, and a selector that goes by those alone keeps its list.
    """
    residuals = background.residuals(X)
    total = lengths(residuals)
    varying, donors = np.flatnonzero(total), np.arange(len(total))
    donors[varying] = rng.permutation(varying)
    # The covariates may determine a part of the shuffled outcome, which then has fewer axes.
    false = false[:, false.any(axis=0)]
    wanted = total * quotient(real.T @ residuals, total)[: false.shape[1], donors]
    present = false.T @ residuals
    rest, room = (np.sqrt(np.maximum(total**2 - lengths(part) ** 2, 0)) for part in (present, wanted))
    scale = quotient(room, rest)
    residuals *= scale - 1
    residuals += false @ (wanted - scale * present)
    residuals += X
    return residuals
