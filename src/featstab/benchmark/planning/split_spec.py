"""What a selector gets in one fit, without the values. It is small, and goes to a worker with each task."""

from dataclasses import dataclass

import numpy as np

from featstab.benchmark.planning.decoy import Decoy
from featstab.stats.outcome import Outcome


@dataclass(frozen=True, eq=False)
class SplitSpec:
    """The rows of a dataset on the two sides of a split, with `outcome` and `groups` for all its samples.

    Attributes:
        residual_order: For each sample, the one from which it takes what the covariates leave unexplained.
        decoy: Replaces the real signal.
    """

    train: np.ndarray
    test: np.ndarray
    outcome: Outcome
    groups: np.ndarray
    residual_order: np.ndarray | None = None
    decoy: Decoy | None = None
