"""Whole fits and benchmarks on a real card. The arithmetic is checked in test_neural_arithmetic.py."""

import numpy as np
import pandas as pd
import pytest

import featstab

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")

from featstab.selectors.neural import engine  # noqa: E402

NAMES = ["glrp", "gcnn_shap", "mlp_lrp", "mlp_shap"]
SUITE = """
sizes = [10]
permutations = 1
halves = 2
resampling = { scheme = "kfold", folds = 3 }
selectors = [{ name = "glrp", size = "small", epochs = 3 }, { name = "mlp_shap", size = "small", epochs = 3 }]
datasets = [{ name = "made up", simulate = { samples = 60, features = 300 } }]
"""


def relevance(name, features, **options):
    data = featstab.simulate(samples=80, features=features)
    graph = {} if name.startswith("mlp") else {"network": data.network}
    return featstab.get_selector(name, random_state=0, **graph, **options).fit(data.X, data.y).relevance_


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_repeats_a_fit_to_the_last_bit(name):
    assert engine.best_engine().device == "cuda"
    np.testing.assert_array_equal(relevance(name, 3000, epochs=3), relevance(name, 3000, epochs=3))


@pytest.mark.parametrize("name", NAMES)
def test_a_short_training_gives_the_relevance_of_the_cpu(name, monkeypatch):
    on_card = relevance(name, 300, size="small", epochs=1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    on_cpu = relevance(name, 300, size="small", epochs=1)
    assert np.linalg.norm(on_card - on_cpu) < 0.01 * np.linalg.norm(on_cpu)


def test_workers_that_share_the_card_give_the_lists_of_one(tmp_path, cli):
    (tmp_path / "suite.toml").write_text(SUITE)
    cli("run suite.toml --out several --jobs 3 --no-report --no-tracking")
    alone = featstab.run_suite(tmp_path / "suite.toml", jobs=1, report=False, tracking=False)
    several = featstab.load_results(tmp_path / "several")
    assert set(alone.selections["selector"]) >= {"glrp", "mlp_shap"}
    pd.testing.assert_frame_equal(several.selections, alone.selections)
