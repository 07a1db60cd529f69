import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import feature_selection as fs
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from featstab.errors import InputError
from featstab.selectors.fit import subset
from featstab.selectors.registry import default_label, get_selector


@pytest.mark.parametrize(
    "reference",
    [
        fs.RFE(LinearSVC()),
        fs.SelectKBest(fs.f_classif),
        fs.SelectFromModel(LogisticRegression()),
        fs.f_classif,
        fs.r_regression,
        SVC(kernel="linear"),
        LinearSVC,
        RandomForestClassifier(50),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
        make_pipeline(StandardScaler(), fs.SelectKBest(k=20), LogisticRegression()),
        make_pipeline(fs.SelectKBest(k=20), KNeighborsClassifier()),
    ],
    ids=default_label,
)
def test_scikit_learn_objects_find_planted_genes(planted, reference):
    X, y = planted(features=60, genes=6, shift=3)
    selector = get_selector(reference, random_state=0).fit(X[:, ::-1] - 8, y)
    found = subset(selector.fit_, 6)
    assert set(found.features) == set(range(54, 60))
    assert not found.tied.any()


@pytest.mark.parametrize("classes", [2, 3])
def test_select_k_best_equals_anova(planted, classes):
    X, y = planted(classes=classes)
    ours, theirs = (get_selector(r).fit(X, y).fit_.ranks for r in ("anova", fs.SelectKBest(fs.f_classif)))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("reference", [fs.VarianceThreshold(2.5), lambda X, y: X.var(axis=0) > 2.5])
def test_a_bare_set_keeps_its_size(planted, reference):
    selector = get_selector(reference).fit(*planted(genes=7, shift=6))
    assert selector.fit_.rule == "set"
    assert set(subset(selector.fit_, 50).features) == set(subset(selector.fit_, 2).features) == set(range(7))


def test_sets_of_one_class_against_the_rest_are_united(planted):
    def up(X, y):
        return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0) > 3

    selector = get_selector(up, binary_only=True).fit(*planted(genes=6, classes=3, shift=6))
    assert set(selector.get_support(indices=True)) == set(range(6))


def test_a_sorted_series_is_read_by_its_index(planted):
    X, y = planted()
    selector = get_selector(lambda X, y: pd.Series(X[0]).sort_values()).fit(X, y)
    np.testing.assert_array_equal(selector.scores_, X[0])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(make_pipeline(PCA(5), LogisticRegression()), "makes new features"), (SVC(), "nothing of single")],
)
def test_what_cannot_be_traced_to_genes_is_refused(planted, estimator, message):
    with pytest.raises(InputError, match=message):
        get_selector(estimator).fit(*planted())


@pytest.mark.parametrize(
    "reference",
    [
        lambda X, y, seed=0: np.random.default_rng(seed).random(X.shape[1]),
        lambda X, y, rng: rng.random(X.shape[1]),
        fs.SelectFromModel(RandomForestClassifier(5, random_state=0)),
        fs.SelectKBest(fs.mutual_info_classif, k=2),
    ],
)
def test_the_fits_seed_reaches_every_depth(planted, reference):
    X, y = planted(features=12)
    one, again, two = (get_selector(reference, random_state=s).fit(X.round(), y) for s in (1, 1, 2))
    assert one.stochastic
    np.testing.assert_array_equal(one.scores_, again.scores_)
    assert not np.array_equal(one.scores_, two.scores_)


def test_an_unused_seed_does_not_make_an_estimator_stochastic():
    steady = [SVC(kernel="linear"), LogisticRegression(), Lasso(), fs.SelectKBest(), fs.f_classif]
    shuffled = [Lasso(selection="random"), RidgeClassifierCV(cv=StratifiedKFold(shuffle=True))]
    assert not any(get_selector(reference).stochastic for reference in steady)
    assert all(get_selector(reference).stochastic for reference in shuffled)


def test_regressors_never_see_class_numbers_as_quantities():
    regressors = [Lasso(), fs.SelectFromModel(Lasso()), fs.f_regression, fs.SelectKBest(fs.f_regression)]
    assert all(get_selector(reference).binary_only for reference in regressors)
    assert not get_selector(fs.RFE(LinearSVC())).binary_only


def test_a_function_gets_the_groups_and_the_network_that_it_names(planted):
    X, y = planted()
    selector = get_selector(lambda X, y, groups, network: network.sum(axis=0) + groups.max())
    assert selector.needs_network
    selector.network = sparse.diags_array(np.arange(200.0)).tocsr()
    np.testing.assert_array_equal(selector.fit(X, y, groups=np.arange(40) // 4).scores_, np.arange(200) + 9)


def test_an_estimators_inner_folds_keep_groups_whole(planted):
    groups, seen = np.arange(40) % 20, []

    class Tuned(BaseEstimator):
        def __init__(self, cv=4):
            self.cv = cv

        def fit(self, X, y):
            seen.extend(set(groups[train]) & set(groups[test]) for train, test in self.cv)
            self.coef_ = X[0]
            return self

    get_selector(fs.SelectFromModel(Tuned())).fit(*planted(), groups=groups)
    assert seen == [set()] * 4


def test_a_sorted_series_without_column_numbers_is_refused(planted):
    def named(X, y):
        return pd.Series(X[0]).add_prefix("gene")

    X, y = planted()
    np.testing.assert_array_equal(get_selector(named).fit(X, y).scores_, X[0])
    with pytest.raises(ValueError, match="sorted by score"):
        get_selector(lambda X, y: named(X, y).sort_values()).fit(X, y)


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda X, y: np.argsort(-X[0]), "column numbers"),
        (lambda X, y: pd.Series(X[0]).rank(ascending=False), "ranks"),
        (lambda X, y: np.sort(X[0]), "are sorted"),
    ],
)
def test_what_seldom_are_scores_get_a_notice(planted, function, said):
    (notice,) = get_selector(function).fit(*planted()).notices_
    assert said in notice


@pytest.mark.parametrize("function", [lambda X, y: X[0], lambda X, y: 0 * X[0], lambda X, y: X[0].round()])
def test_ordinary_scores_get_no_notice(planted, function):
    assert get_selector(function).fit(*planted()).notices_ == []


def test_masked_scores_rank_last(planted):
    X, y = planted()
    scores = get_selector(lambda X, y: np.ma.masked_greater(X[0], 8)).fit(X, y).scores_
    np.testing.assert_array_equal(scores, np.where(X[0] > 8, np.nan, X[0]))


def test_an_estimator_is_read_although_its_fit_returns_nothing(planted):
    class Forgetful(BaseEstimator):
        def fit(self, X, y):
            self.scores_ = X[0]

    X, y = planted()
    np.testing.assert_array_equal(get_selector(Forgetful).fit(X, y).scores_, X[0])
