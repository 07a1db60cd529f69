import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset

SAMPLES = [f"{name}{n}" for name in ("ctl", "drug") for n in range(1, 13)]


@pytest.fixture
def classes():
    """Twelve controls and twelve treated samples, named after their class."""
    return pd.Series(["ctl"] * 12 + ["drug"] * 12, pd.Index(SAMPLES, name="sample"), name="label")


@pytest.fixture
def measured(classes):
    """A function that gives those samples 60 genes: "logs", "counts", or "linear" values with decimals."""

    def make(kind="logs"):
        rng = np.random.default_rng(3)
        logs = rng.normal(8, 1.5, 60) + rng.normal(0, 0.5, (24, 60))
        values = {"logs": logs.round(2), "linear": (2**logs).round(3), "counts": rng.poisson(2**logs)}[kind]
        return pd.DataFrame(values, classes.index, [f"GN{n:02}" for n in range(60)])

    return make


@pytest.fixture
def load_table(write, classes):
    """A function that saves samples x features with the genes in rows, and loads it with the classes."""

    def load(table, labels=classes, **options):
        labels = None if labels is None else write("labels.csv", labels.to_csv())
        return load_dataset(write("table.csv", table.T.to_csv(index_label="gene")), labels, **options)

    return load
