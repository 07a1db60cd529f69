import numpy as np
import pandas as pd
import pytest

from featstab.datasets.catalogue import downloads


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FEATSTAB_CACHE", str(tmp_path / "cache"))
    assert downloads.cache_folder().parent == tmp_path


@pytest.fixture
def write(tmp_path):
    """A function that saves text or bytes under a name and returns the path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def X():
    """Six samples x eight genes."""
    values = np.random.default_rng(0).normal(8, 2, (6, 8)).round(4)
    genes = ["TP53", "ESR1", "BRCA1", "EGFR", "MYC", "PTEN", "KRAS", "IFN-µ"]
    return pd.DataFrame(
        values, pd.Index([f"S{n}" for n in range(1, 7)], name="sample"), pd.Index(genes, name="feature")
    )


@pytest.fixture
def y(X):
    return pd.Series(["tumor", "normal", "tumor", "tumor", "normal", "normal"], X.index, name="label")


@pytest.fixture
def matrix(write, X):
    return write("matrix.csv", X.T.to_csv(lineterminator="\n"))


@pytest.fixture
def labels(write, y):
    return write("labels.csv", y.to_csv(lineterminator="\n"))


@pytest.fixture
def check(X, y):
    """A function that asserts that a dataset is exactly the clean one, and returns its notices."""

    def compare(dataset, X=X, y=y):
        assert list(dataset.X.index) == list(X.index) == list(dataset.y.index)
        assert list(dataset.X.columns) == list(X.columns)
        np.testing.assert_array_equal(dataset.X.to_numpy(), X.to_numpy(dtype=float), strict=True)
        assert list(dataset.y) == list(y)
        return " ".join(dataset.notices)

    return compare
