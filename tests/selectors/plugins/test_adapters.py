import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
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

from featstab.selectors.fit import subset
from featstab.selectors.registry import default_label, get_selector, how_to_declare
from featstab.stats.outcome import SURVIVAL
from featstab.support.errors import InputError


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


def frame(X, prefix="g"):
    """X with IDs that are not in the order of their numbers, as in a run."""
    return pd.DataFrame(X, columns=[f"{prefix}{j}" for j in np.random.default_rng(0).permutation(X.shape[1])])


class SortedByValue(BaseEstimator):
    def fit(self, X, y):
        self.feature_names_in_ = [f"x{j}" for j in range(X.shape[1])]
        self.feature_importances_ = pd.Series(X[0], self.feature_names_in_).sort_values()
        return self


@pytest.mark.parametrize("prefix", ["g", "x", ""])
@pytest.mark.parametrize(
    "reference",
    [
        SortedByValue(),
        lambda X, y, features: pd.Series(X[0], features).sort_values(),
        lambda X, y, features: dict(sorted(zip(features, X[0], strict=True))),
        lambda X, y: pd.Series(X[0]).add_prefix("x").sort_values(),
        lambda X, y: pd.Series(X[0], [f"V{j + 1}" for j in range(X.shape[1])]).sort_index(),
    ],
)
def test_a_series_is_read_by_its_index_whatever_the_ids_look_like(planted, reference, prefix):
    X, y = planted()
    np.testing.assert_array_equal(get_selector(reference).fit(frame(X, prefix), y).scores_, X[0])


def test_features_that_a_series_leaves_out_rank_last(planted):
    X, y = planted()
    scores = get_selector(lambda X, y: pd.Series(X[0]).nlargest(5)).fit(X, y).scores_
    np.testing.assert_array_equal(scores, np.where(X[0] >= np.sort(X[0])[-5], X[0], np.nan))


@pytest.mark.parametrize(
    "function",
    [lambda X, y: pd.Series(X[0]).add_suffix("_at").sort_values(), lambda X, y: pd.Series(X[:, 0])],
)
def test_a_series_that_does_not_name_its_columns_is_refused(planted, function):
    with pytest.raises(ValueError, match="index it by `features`"):
        get_selector(function).fit(*planted())


def two_sided(planted):
    X, y = planted(genes=0)
    X[:, :10] += np.outer(y, [3, -3] * 5)
    return X, y


@pytest.mark.parametrize("test", [stats.mannwhitneyu, lambda a, b: stats.ttest_ind(a, b, equal_var=False)])
@pytest.mark.parametrize("wrap", [lambda function: function, fs.SelectKBest])
def test_a_two_sided_statistic_ranks_as_its_p_values(planted, test, wrap):
    X, y = two_sided(planted)
    selector = get_selector(wrap(lambda X, y: test(X[y == 0], X[y == 1]))).fit(X, y)
    np.testing.assert_array_equal(selector.fit_.ranks, stats.rankdata(test(X[y == 0], X[y == 1]).pvalue))
    assert set(selector.fit_.order[:10]) == set(range(10)) and selector.notices_ == []


def test_p_values_of_zero_are_ordered_by_the_statistic(planted):
    answer = np.array([-90.0, 80, 100, 1]), np.array([0, 0, 0, 0.3])
    assert get_selector(lambda X, y: answer).fit(*planted(features=4, genes=0)).ranking_.tolist() == [
        2,
        3,
        1,
        4,
    ]


def test_scores_that_only_flip_with_the_classes_get_a_notice(planted):
    def gap(X, y):
        return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)

    (notice,) = get_selector(gap).fit(*two_sided(planted)).notices_
    assert "swapping the classes only flips" in notice
    raised = planted(genes=0)[0] + 2 * (y := np.arange(40) % 2)[:, None]
    assert get_selector(lambda X, y: abs(gap(X, y)) - 1.6).fit(raised, y).notices_ == []


def test_a_tensor_that_requires_grad_is_read(planted):
    torch = pytest.importorskip("torch")
    X, y = planted()
    selector = get_selector(lambda X, y: torch.tensor(X[0], requires_grad=True) * 2).fit(X, y)
    np.testing.assert_array_equal(selector.scores_, 2 * X[0])


def test_a_network_with_a_default_is_used_but_not_needed():
    can = get_selector(lambda X, y, network=None: X[0]).capabilities
    assert can.network and not can.needs_network


def test_a_function_that_names_covariates_gets_them_and_the_unadjusted_values(planted):
    X, y = planted()
    table = pd.DataFrame({"age": np.arange(40.0)})
    asking = get_selector(lambda X, y, covariates: X[0] + covariates["age"].sum()).fit(X, y, covariates=table)
    np.testing.assert_array_equal(asking.scores_, X[0] + 780)
    assert (get_selector(lambda X, y: X[0]).fit(X, y, covariates=table).scores_ != X[0]).all()


def test_outcomes_are_declared_by_an_attribute_or_a_parameter():
    def score(X, y, alpha=0.5):
        return X[0]

    assert 'score.outcomes = "survival"' in how_to_declare(get_selector(score), "survival")
    assert how_to_declare(get_selector("rankprod"), "survival") == ""
    score.outcomes = "survival"
    assert get_selector(score).capabilities.outcomes == ("survival",)
    assert get_selector(score, outcomes=["continuous"]).capabilities.outcomes == ("continuous",)
    assert get_selector(score).arguments() == {"alpha": 0.5}
    with pytest.raises(InputError, match='did you mean "survival"'):
        get_selector(score, outcomes="surviva")


@pytest.mark.parametrize(
    "reference",
    [
        fs.f_regression,
        fs.SelectKBest(fs.f_regression),
        make_pipeline(StandardScaler(), fs.SelectFromModel(Lasso(0.05))),
        GridSearchCV(Lasso(), {"alpha": [0.05, 0.1]}, cv=3),
    ],
    ids=default_label,
)
def test_regressors_take_a_quantity(planted, reference):
    X = planted(samples=100, features=30, genes=0)[0]
    selector = get_selector(reference).fit(X, X[:, 3] - X[:, 7], groups=np.arange(100) // 2)
    assert set(selector.fit_.order[:2]) == {3, 7}


@pytest.mark.parametrize(
    ("reference", "params"),
    [
        ("linear_model:CoxPHSurvivalAnalysis", {}),
        ("linear_model:CoxnetSurvivalAnalysis", {"n_alphas": 10}),
        ("ensemble:RandomSurvivalForest", {"n_estimators": 30}),
        ("ensemble:GradientBoostingSurvivalAnalysis", {"n_estimators": 20}),
        ("ensemble:ComponentwiseGradientBoostingSurvivalAnalysis", {}),
        ("svm:FastSurvivalSVM", {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_survivals_estimators_work_as_they_are(planted, reference, params):
    pytest.importorskip("sksurv")
    X, y = planted(samples=100, features=12, genes=0)[0] - 8, np.empty(100, dtype=SURVIVAL)
    y["event"], y["time"] = np.arange(100) % 5 > 0, np.exp(X[:, 3] - X[:, 7] + np.sin(np.arange(100)) / 2)
    selector = get_selector(f"sksurv.{reference}", **params)
    assert selector.capabilities.outcomes == ("survival",)
    assert set(selector.set_params(random_state=0).fit(X, y).fit_.order[:2]) == {3, 7}
    piped = get_selector(make_pipeline(fs.VarianceThreshold(), StandardScaler(), selector.estimator))
    assert piped.capabilities.outcomes == ("survival",)
