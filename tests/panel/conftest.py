import numpy as np
import pandas as pd
import pytest

import featstab


@pytest.fixture(scope="session")
def cohort():
    """A function that makes log values of one platform, and a sample table with every kind of outcome.

    The genes g0 to g9 rise with a hidden quantity, which all the outcomes follow.
    """

    def make(samples=60, seed=0, genes=300):
        rng = np.random.default_rng(seed)
        tumour = np.arange(samples) % 2
        hidden = 2 * tumour + rng.normal(0, 0.3, samples)
        X = np.random.default_rng(99).uniform(6, 12, genes) + rng.normal(0, 0.5, (samples, genes))
        X[:, :10] += hidden[:, None]
        ids = pd.Index([f"c{seed}s{i}" for i in range(samples)], name="sample")
        table = {
            "label": np.array(["normal", "tumour"])[tumour],
            "size": hidden.round(3),
            "time": rng.exponential(np.exp(-hidden)).round(4),
            "event": (rng.random(samples) < 0.8) * 1,
        }
        return pd.DataFrame(X.round(4), ids, [f"g{i}" for i in range(genes)]), pd.DataFrame(table, ids)

    return make


@pytest.fixture(scope="session")
def build():
    """A function that loads a dataset with these options, and builds a panel on it quickly."""

    def make(X, labels, k=8, halves=0, **options):
        dataset, folds = featstab.load_dataset(X, labels, **options), {"scheme": "kfold", "folds": 4}
        return featstab.build_panel(dataset, k=k, resampling=folds, halves=halves, jobs=1, progress=False)

    return make


@pytest.fixture(scope="session")
def panel(cohort, build):
    X, table = cohort()
    return build(X, table[["label"]], halves=2)
