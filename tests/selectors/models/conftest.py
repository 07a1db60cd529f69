import pandas as pd
import pytest


@pytest.fixture(scope="session")
def study(reference):
    """A function from a reference input's name to its whole table and the values of its first genes."""

    def read(name, genes):
        table = pd.read_csv(reference / f"input_{name}.csv", index_col="sample")
        return table, table.filter(regex=r"^g\d").to_numpy()[:, :genes]

    return read
