"""Simulated studies of any shape, for the benchmarks beside the last release."""

import numpy as np
import pandas as pd

MODULES, TRUE_GENES = 20, 10


def simulated(outcome: str, n_samples: int, n_genes: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Draw log values in co-expressed modules, and an outcome that follows the first genes.

    `outcome` is "survival", or a number of classes such as "2 classes".
    """
    rng = np.random.default_rng(0)
    modules = rng.normal(0, 0.5, size=(n_samples, MODULES))
    X = rng.normal(size=(n_samples, n_genes)) + modules[:, np.arange(n_genes) % MODULES]
    score = X[:, :TRUE_GENES].sum(axis=1) / np.sqrt(TRUE_GENES)
    if outcome == "survival":
        death, censoring = rng.exponential(np.exp(-score)), rng.exponential(1.5, n_samples)
        y = {"event": (death < censoring).astype(int), "time": np.minimum(death, censoring)}
    else:
        codes = pd.qcut(score + rng.normal(size=n_samples), int(outcome.split()[0]), labels=False)
        y = {"label": np.array([f"c{code}" for code in codes])}
    return 8 + X, pd.DataFrame(y)
