import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# A download that a test did not plan fails before it opens a connection.
os.environ["FEATSTAB_MIRROR"] = "no-downloads:"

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


@pytest.fixture
def cli(tmp_path):
    """A function that runs the real command in `tmp_path`, checks its status and returns the process."""

    def run(line, *more, status=0, **options):
        command = [sys.executable, "-m", "featstab", *line.split(), *map(str, more)]
        environment = os.environ | {"COLUMNS": "200"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def small_data(tmp_path, planted):
    """The dataset folder `data` in `tmp_path`: 24 samples x 60 genes, of which g0 to g9 are planted."""
    X, y = planted(samples=24, features=60)
    samples = pd.Index([f"s{i}" for i in range(24)], name="sample")
    genes = pd.Index([f"g{i}" for i in range(60)], name="feature")
    (folder := tmp_path / "data").mkdir()
    pd.DataFrame(X.T, genes, samples).round(4).to_csv(folder / "expression.csv.gz")
    pd.Series(np.array(["a", "b"])[y], samples, name="label").to_csv(folder / "labels.csv")
    return folder


@pytest.fixture(scope="session")
def assert_same_tables():
    """A function that asserts that two results hold the same numbers, to the last bit."""
    from featstab.benchmark.tables.schema import SCHEMAS

    def check(a, b):
        for name in SCHEMAS:
            frames = [getattr(r, name).drop(columns=["seconds", "cached"], errors="ignore") for r in (a, b)]
            pd.testing.assert_frame_equal(*frames, check_exact=True, obj=name)

    return check
