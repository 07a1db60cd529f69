"""What every classical selector and baseline promises."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from featstab.errors import InputError
from featstab.selectors.registry import get_selector

SUPERVISED = ["limma", "sam", "rankprod", "relieff", "svm", "svm_rfe", "rf_gini", "rfe_rf", "anova"]
ALL = [*SUPERVISED, "variance", "random", "hub"]
STOCHASTIC = ["rf_gini", "rfe_rf", "random"]
DETERMINISTIC = [name for name in ALL if name not in STOCHASTIC]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def build(name, n_features, **params):
    if name == "hub":
        params["network"] = sparse.csr_array(np.ones((n_features, n_features)))
    if name in ("rf_gini", "rfe_rf"):
        params["n_trees"] = 150
    return get_selector(name, **{"random_state": 0, **params})


def fit(name, X, y, **params):
    return build(name, X.shape[1], **params).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize("name", SUPERVISED)
def test_planted_genes_are_recovered(name, classes, planted):
    X, y = planted(samples=80, features=100, classes=classes, shift=4)
    assert fit(name, X, y, k=10).get_support()[:10].sum() >= 9


@pytest.mark.parametrize("name", ALL)
def test_only_stochastic_selectors_depend_on_the_seed(name, planted):
    X, y = planted()
    first, again, other = (fit(name, X, y, random_state=seed) for seed in (0, 0, 1))
    assert_array_equal(first.ranking_, again.ranking_)
    assert first.stochastic == (name in STOCHASTIC) == (first.scores_ != other.scores_).any()


@pytest.mark.parametrize("classes, decimals", [(2, 9), (2, 0), (3, 9), (3, 0)])
@pytest.mark.parametrize("name", [name for name in ALL if name != "random"])
def test_the_order_of_the_columns_does_not_matter(name, classes, decimals, planted):
    X, y = planted(samples=24, features=600, classes=classes)
    X, order = X.round(decimals), np.random.default_rng(0).permutation(600)
    assert_allclose(fit(name, X[:, order], y).scores_, fit(name, X, y).scores_[order], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_the_order_of_the_samples_and_the_names_of_the_classes_do_not_matter(name, planted):
    X, y = planted(samples=31, classes=3)
    order, renamed = np.random.default_rng(0).permutation(31), np.array(["z", "a", "m"])[y]
    assert_allclose(fit(name, X[order], renamed[order]).scores_, fit(name, X, y).scores_, rtol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", DETERMINISTIC)
def test_identical_columns_stay_tied(name, classes, planted):
    X, y = planted(samples=27, features=333, classes=classes)
    ranks = fit(name, np.hstack([X, X[:, ::-1]]), y).fit_.ranks
    assert_array_equal(ranks, ranks[::-1])


@pytest.mark.parametrize("name", ALL)
def test_constant_genes_come_last(name, planted):
    X, y = planted()
    X[:, [0, 70, 199]] = [0, 0.1, 1e6]
    assert sorted(fit(name, X, y).ranking_[[0, 70, 199]]) == [198, 199, 200]
    assert np.ptp(fit(name, np.ones((40, 600)), y).fit_.ranks) == 0


@pytest.mark.parametrize("features", [1, 200, 600])
@pytest.mark.parametrize("name", ALL)
def test_a_gene_that_is_0_in_one_class_and_1_in_the_other_has_a_score(name, features, planted):
    X, y = planted(features=features, genes=0)
    X[:, -1] = y
    selector = fit(name, X, y)
    assert not np.isnan(selector.scores_).any()
    if name in ("anova", "relieff", "limma", "svm", "svm_rfe"):
        assert selector.ranking_[-1] == 1


@pytest.mark.parametrize("sizes", [(1, 1), (1, 1, 1), (1, 2), (1, 9), (2, 2), (3, 3), (1, 2, 3, 12)], ids=str)
@pytest.mark.parametrize("name", ALL)
def test_tiny_classes_are_ranked(name, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    selector = fit(name, np.random.default_rng(0).normal(size=(len(y), 520)), y)
    assert np.isfinite(selector.scores_).all()
    assert sorted(selector.ranking_) == list(range(1, 521))


@pytest.mark.parametrize("name", ALL)
def test_bootstrap_copies_and_conflicting_labels_are_ranked(name, planted):
    X, y = planted(samples=12)
    assert np.isfinite(fit(name, X[np.arange(12) // 3], y).scores_).all()


@pytest.mark.parametrize("name", ALL)
def test_the_form_of_the_input_does_not_matter(name, planted):
    X, y = planted()
    X = (100 * X).round()
    X.flags.writeable = False
    for form in (X.astype(np.int16), np.asfortranarray(X, dtype=np.float32), pd.DataFrame(X)):
        assert_array_equal(fit(name, form, y.astype(str)).scores_, fit(name, X, y).scores_)


@pytest.mark.parametrize("name", ALL)
def test_it_works_in_a_pipeline_and_a_grid_search(name, planted):
    X, y = planted(samples=36, features=40, classes=3, shift=4)
    pipeline = Pipeline([("select", build(name, 40)), ("classify", LogisticRegression(max_iter=500))])
    search = GridSearchCV(pipeline, {"select__k": [1, 30]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_[:-1].transform(X).shape == (36, 30)
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "name, parameter, values",
    [
        ("rankprod", "max_pairs", [0, 2.5, None]),
        ("relieff", "n_neighbors", [0, 0.5, "10"]),
        ("svm", "C", [0, -1, np.inf, np.nan, "1", True]),
        ("svm_rfe", "C", [0]),
        ("svm_rfe", "step", [0, -1, 1.0, 1.5, np.nan, "0.1", True]),
        ("rf_gini", "n_trees", [0, 1e3, "many"]),
        ("rfe_rf", "n_trees", [0]),
        ("rfe_rf", "step", [0]),
    ],
)
def test_bad_parameters_are_refused_by_name(name, parameter, values):
    for value in values:
        with pytest.raises(InputError, match=f"{parameter} must be"):
            get_selector(name, **{parameter: value}).check_parameters()


def test_top_500_overlaps_on_raw_golub_equal_the_references(data_dir, reference):
    X = pd.read_csv(data_dir / "golub" / "expression.csv.gz", index_col=0).T
    y = pd.read_csv(data_dir / "golub" / "labels.csv", index_col=0)["label"][X.index]
    expected = pd.read_csv(reference / "figure1_raw.csv", index_col=0)
    lists = {
        name: fit(name.lower(), X, y, k=500).get_support() for name in ("SAM", "LIMMA", "RankProd", "SVM")
    }
    for a, b in combinations(lists, 2):
        assert (lists[a] & lists[b]).sum() / 5 == pytest.approx(expected.loc[a, b]), (a, b)
