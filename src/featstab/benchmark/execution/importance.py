"""Permutation importance after Chereda et al.: what a model loses when some genes are shuffled."""

from dataclasses import dataclass

import numpy as np

from featstab.benchmark.execution.fitting import FitSetup
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.storage.entry import Entry

CONDITIONS = ("intact", "selected", "random")


@dataclass(frozen=True, eq=False)
class ImportanceTask:
    """Predict one test set as it is, with `genes` permuted, and with as many random genes permuted."""

    key: str
    selector: bytes
    state: dict[str, np.ndarray]
    genes: np.ndarray
    seed: int
    setup: FitSetup
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        selector, split = self.setup.prepare(self.selector, payload)
        selector.restore(self.state)
        X_test, rng = split.test.X, np.random.default_rng(self.seed)
        selected = np.flatnonzero(np.isin(split.columns, self.genes))
        others = rng.choice(X_test.shape[1], len(selected), replace=False)
        versions = (X_test, permute(X_test, selected, rng), permute(X_test, others, rng))
        predicted = {name: selector.predict(X) for name, X in zip(CONDITIONS, versions, strict=True)}
        return Reply({self.key: Entry(predicted).to_bytes()})


def permute(X: np.ndarray, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Copy X, and shuffle each of these columns across the samples, independently."""
    shuffled = X.copy()
    shuffled[:, genes] = rng.permuted(X[:, genes], axis=0)
    return shuffled
