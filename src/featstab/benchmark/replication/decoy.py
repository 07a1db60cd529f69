"""The control for replication: another signal as strong as the real one, in other genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featstab.covariates import Adjustment
from featstab.keys import code_digest, digest
from featstab.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Decoy:
    """`source` names, for each sample of one training set, the one of that set whose outcome it takes."""

    source: np.ndarray
    seed: int

    def digest(self) -> str:
        return digest(self.source, self.seed, code_digest("benchmark/replication/decoy.py"))

    def plant(
        self, X: np.ndarray, outcome: Outcome, groups: np.ndarray, covariates: Any, counts: bool
    ) -> tuple[np.ndarray, Outcome]:
        """The shuffled outcome, and X with the real standardised effects dealt to other genes along it."""
        logs = np.log2(X * (X.sum(axis=1).mean() / X.sum(axis=1, keepdims=True)) + 1) if counts else X
        if covariates is not None:
            logs = Adjustment.learn(logs, covariates, outcome).apply(logs, covariates)
        centred = logs - logs.mean(axis=0)
        effects = np.linalg.pinv(outcome.regressors) @ centred
        spread = (centred - outcome.regressors @ effects).std(axis=0)
        varies = np.flatnonzero((logs != logs[0]).any(axis=0) & (spread > 0))
        donors = np.random.default_rng(self.seed).permutation(varies)
        dealt = np.zeros_like(effects)
        dealt[:, varies] = effects[:, donors] / spread[donors] * spread[varies]
        planted = outcome.regressors[self.source] @ dealt
        return np.rint(X * 2 ** planted.clip(-20, 20)) if counts else X + planted, outcome.take(self.source)
