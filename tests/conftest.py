import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

REFERENCE = Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real cohorts, whose terms do not let us ship them."""
    folder = os.environ.get("FEATSTAB_DATA")
    if not folder or not Path(folder, "golub").is_dir():
        pytest.skip("FEATSTAB_DATA does not name a folder of real cohorts")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference():
    """The folder of frozen outputs of the reference packages."""
    return REFERENCE


@pytest.fixture
def reference_input(request):
    """A function from a reference input's name to (X, y). Golub's lie beside FEATSTAB_DATA."""

    def read(name):
        folder = request.getfixturevalue("data_dir").parent / "reference" if "golub" in name else REFERENCE
        if not (folder / f"input_{name}.csv").exists():
            pytest.skip(f"input_{name}.csv is not in {folder}")
        frame = pd.read_csv(folder / f"input_{name}.csv", index_col="sample", float_precision="round_trip")
        return frame.drop(columns="label").astype(float), frame["label"]

    return read


@pytest.fixture(scope="session")
def planted():
    """A function that makes (X, y) in which the first `genes` columns differ between the classes."""

    def make(samples=40, features=200, genes=10, classes=2, shift=2.0, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(samples) % classes
        X = rng.normal(8, 1, size=(samples, features))
        X[:, :genes] += shift * (y[:, None] == np.arange(genes) % classes)
        return X, y

    return make
