import numpy as np
import pytest
import skrebate
from numpy.testing import assert_allclose

from featstab import get_selector

VARIANTS = ["MultiSURF", "SURF", "SURFstar", "MultiSURFstar"]


def peer(variant, X, y, label_type):
    model = getattr(skrebate, variant)(categorical_features=[], label_type=label_type)
    return model.fit(X.copy(), y).feature_importances_


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("label_type, classes", [("binary", 2), ("multiclass", 4), ("continuous", 2)])
def test_weights_equal_skrebates(variant, label_type, classes, planted):
    X, y = planted(samples=31, features=12, genes=4, classes=classes)
    X[:, -1] = X[:, -1].round()
    y = X[:, 0] + X[:, 5] if label_type == "continuous" else y
    scores = get_selector(variant.lower()).fit(X, y).scores_
    assert_allclose(scores, peer(variant, X, y, label_type), atol=1e-12)


@pytest.mark.parametrize("variant", VARIANTS)
def test_weights_equal_skrebates_on_a_bootstrap(variant, planted):
    X, y = planted(samples=30, features=12, classes=3)
    rows = np.random.default_rng(0).integers(30, size=30)
    scores = get_selector(variant.lower()).fit(X[rows], y[rows]).scores_
    assert_allclose(scores, peer(variant, X[rows], y[rows], "multiclass"), atol=1e-12)


@pytest.mark.parametrize("name", ["multisurf", "surf", "surfstar", "multisurfstar"])
def test_two_genes_that_tell_only_together_are_found(name):
    X = np.random.default_rng(0).uniform(-1, 1, size=(120, 8))
    assert get_selector(name, k=2).fit(X, X[:, 0] * X[:, 1] > 0).get_support()[:2].all()
