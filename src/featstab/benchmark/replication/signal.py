"""Is there any detectable signal? One permutation test for a dataset, whatever the selectors."""

import numpy as np

from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.shuffling import exchange
from featstab.covariates import Adjustment

SHUFFLINGS = 499


def signal_p_value(bench: Bench) -> float:
    """The p-value for the genes saying nothing about the outcome beyond the covariates."""
    rows = bench.whole.train
    X, outcome = bench.imputed()[rows][:, bench.kept(bench.whole)], bench.outcome.take(rows)
    if (table := bench.dataset.adjusted_for) is not None:
        X = Adjustment.learn(X, table.iloc[rows]).apply(X, table.iloc[rows])
    X = X - X.mean(axis=0)
    X = (X / np.maximum(np.linalg.norm(X, axis=0), 1e-300)).astype(np.float32)
    rng = np.random.default_rng([bench.seed, 3])
    sources = [exchange(outcome, bench.groups[rows], bench.blocks[rows], rng) for _ in range(SHUFFLINGS)]
    found = []
    for source in [np.arange(len(rows)), *sources]:
        axes = np.linalg.qr(outcome.take(source).regressors)[0].astype(np.float32)
        found.append(float((((axes.T @ X) ** 2).sum(axis=0) ** 3).sum()))
    return float(np.mean(np.array(found) >= found[0] * (1 - 1e-5)))
