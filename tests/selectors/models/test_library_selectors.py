import numpy as np
import pytest

from featstab import get_selector
from featstab.selectors.models.forests import rf_shap


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["multisurf", "rf_shap"])
def test_planted_genes_are_found_beside_a_constant_one(planted, name, classes):
    params = {}
    if name == "rf_shap":
        pytest.importorskip("shap")
        params = {"n_trees": 50}
    X, y = planted(features=40, genes=6, classes=classes, shift=3)
    X[:, -1] = 2
    selector = get_selector(name, k=6, random_state=0, **params).fit(X, y)
    assert selector.get_support(indices=True).tolist() == list(range(6))


def test_multisurf_takes_a_gene_with_few_values_as_continuous(planted):
    X, y = planted(features=20, genes=3)
    X[:, 0] = X[:, 0].round()
    jittered = X + np.random.default_rng(0).normal(0, 1e-9, X.shape)
    scores = [get_selector("multisurf").fit(data, y).scores_ for data in (X, jittered)]
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_rf_shap_credits_a_gene_that_decides_alone_with_the_whole_prediction():
    pytest.importorskip("shap")
    y = np.repeat(["a", "b"], 20)
    X = np.column_stack([y == "b", np.ones(40)]).astype(float)
    selector = get_selector("rf_shap", n_trees=20, random_state=0).fit(X, y)
    assert selector.scores_ == pytest.approx([0.5, 0])
    assert (selector.predict(X) == y).all()


def test_rf_shap_credits_a_gene_that_sets_a_quantity_with_its_distance_from_the_mean():
    pytest.importorskip("shap")
    X = np.column_stack([np.arange(40) % 2, np.ones(40)])
    selector = get_selector("rf_shap", n_trees=20, random_state=0).fit(X, 0.5 + 3 * X[:, 0])
    assert selector.scores_ == pytest.approx([1.5, 0])
    assert selector.predict(X) == pytest.approx(0.5 + 3 * X[:, 0])


def test_a_missing_shap_comes_with_its_remedy(monkeypatch):
    monkeypatch.setattr(rf_shap, "find_spec", lambda name: None)
    assert "pip install shap" in get_selector("rf_shap").unavailable()
