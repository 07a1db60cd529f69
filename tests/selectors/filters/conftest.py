import pandas as pd
import pytest


@pytest.fixture(scope="session")
def study(reference):
    """A function from a reference input's name to its genes, as an array, and its sample table."""

    def read(name):
        frame = pd.read_csv(reference / f"input_{name}.csv", index_col="sample", float_precision="round_trip")
        genes = frame.filter(regex=r"^g\d")
        return genes.to_numpy(dtype=float, copy=True), frame.drop(columns=genes.columns)

    return read


@pytest.fixture(scope="session")
def expected(reference):
    """A function from a reference output's name to its table."""
    return lambda name: pd.read_csv(reference / f"{name}.csv", index_col=0)
