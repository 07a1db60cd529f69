"""What every built-in selector promises, for each outcome that it declares."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from featstab.selectors.registry import BUILT_IN, default_label, get_selector
from featstab.stats.outcome import KINDS, Outcome
from featstab.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

#: Whichever selector has one of these parameters gets this value, to be quick.
SMALL = {
    "n_trees": 150,
    "max_rounds": 25,
    "n_pairs": 15,
    "n_lambda1": 15,
    "inner_folds": 3,
    "size": "small",
    "epochs": 15,
    "references": 2,
}
#: Likewise for scikit-learn's checks, which fit many times and never ask for good scores.
TINY = {"n_trees": 2, "max_rounds": 2, "n_pairs": 1, "lambda1": 0.05, "epochs": 1}
#: What the selectors that wrap others need.
MEMBERS = {
    "consensus": {"selector": "limma", "seeds": 2},
    "ensemble": {"selector": "limma", "bootstraps": 3},
    "tuned": {"selector": "mutual_info", "candidates": {"bins": [3, 4]}, "folds": 2},
}
#: A selector that declares a higher cost is spared the checks that take many or wide fits.
QUICK = 1
#: Their far neighbours cancel the effect of a single gene, by design; they look for interactions.
INTERACTIONS_ONLY = ("surfstar", "multisurfstar")
PLANTED = 6
#: A gene list scores nothing, and has tests of its own.
SCORERS = [name for name in BUILT_IN if name != "gene_list"]


@cache
def example(name):
    return get_selector(name, **MEMBERS.get(name, {}))


@cache
def obstacle(name):
    return example(name).unavailable()


def cases(wanted=lambda selector: True, kinds=KINDS):
    """Parametrize a test by each built-in that is `wanted`, with each of `kinds` that it declares."""
    chosen = [name for name in SCORERS if wanted(example(name))]
    pairs = [(name, kind) for name in chosen for kind in example(name).capabilities.outcomes if kind in kinds]
    return pytest.mark.parametrize("name, kind", pairs)


def supervised(selector):
    return not selector.capabilities.control


def sighted(selector):
    return supervised(selector) and default_label(selector) not in INTERACTIONS_ONLY


def quick(selector):
    """Whether it is quick and our own code, so that we answer for it on the oddest input."""
    return selector.cost <= QUICK and not BUILT_IN[default_label(selector)].libraries


def fixed(selector):
    return quick(selector) and not selector.stochastic


def penalised(selector):
    return "lambda1" in selector.get_params()


def takes_any_numbers(name):
    """Whether it is our own code, and can be fitted on the arbitrary arrays of scikit-learn's checks."""
    can = example(name).capabilities
    special = can.counts or can.needs_network or can.outcomes == ("survival",)
    return not special and set(BUILT_IN[name].libraries) <= {"torch"}


def build(name, n_features, **params):
    if obstacle(name):
        pytest.skip(obstacle(name))
    own = example(name).get_params()
    small = {parameter: value for parameter, value in SMALL.items() if parameter in own}
    if example(name).capabilities.needs_network:
        # Two rings, of the even and of the odd genes, so that planted neighbours move the same way.
        rings = np.roll(np.eye(n_features), 2, axis=0)
        small["network"] = sparse.csr_array(rings + rings.T)
    return get_selector(name, **{"random_state": 0, **small, **MEMBERS.get(name, {}), **params})


def fit(name, X, y, groups=None, covariates=None, **params):
    return build(name, X.shape[1], **params).fit(X, y, groups=groups, covariates=covariates)


def study(kind, samples=40, features=40, classes=2, shift=1.5):
    """Logged values whose first `PLANTED` genes follow an outcome of this kind, and that outcome."""
    rng = np.random.default_rng(0)
    X, cause = rng.normal(8, 1, size=(samples, features)), rng.normal(size=samples)
    genes = np.arange(min(PLANTED, features))
    if kind == "classes":
        y = np.arange(samples) % classes
        X[:, genes] += shift * (y[:, None] == genes % classes)
        return X, y
    X[:, genes] += shift / 2 * cause[:, None] * (-1) ** genes
    if kind == "continuous":
        return X, cause
    time, end = rng.exponential(np.exp(-2 * cause)), rng.exponential(8, size=samples)
    return X, Outcome.of(pd.DataFrame({"event": time < end, "time": np.minimum(time, end)})).values


def measured(name, X):
    """Logged values in the form that this selector takes."""
    return np.rint(2**X) if example(name).capabilities.counts else X


@cases(sighted)
def test_planted_genes_are_recovered(name, kind):
    X, y = study(kind, samples=200)
    selector = fit(name, measured(name, X), y, k=PLANTED)
    assert (selector.ranking_[:PLANTED] <= PLANTED).sum() >= PLANTED - 1
    assert sorted(selector.ranking_) == list(range(1, 41))


@pytest.mark.parametrize("classes", [3, 6])
@cases(sighted, ["classes"])
def test_the_genes_of_several_classes_are_recovered(name, kind, classes):
    X, y = study(kind, samples=120, classes=classes, shift=3)
    assert (fit(name, measured(name, X), y, k=PLANTED).ranking_[:PLANTED] <= PLANTED).sum() >= PLANTED - 1


@pytest.mark.parametrize("name", SCORERS)
def test_an_outcome_that_it_does_not_declare_is_refused(name):
    for kind in set(KINDS) - set(example(name).capabilities.outcomes):
        X, y = study(kind)
        with pytest.raises(InputError, match=f"this y is {kind}"):
            fit(name, measured(name, X), y.astype(str) if kind == "classes" else y)


@cases()
def test_the_seed_decides_all_and_matters_only_if_it_says_so(name, kind):
    X, y = study(kind, shift=1)
    first, again, other = (fit(name, measured(name, X), y, random_state=seed) for seed in (0, 0, 1))
    assert_array_equal(first.ranking_, again.ranking_)
    same = np.array_equal(first.scores_, other.scores_, equal_nan=True)
    assert same or first.is_stochastic(first.outcome_.values)


@cases(lambda selector: default_label(selector) != "r_sam")  # samr itself can stop at a constant gene.
def test_constant_genes_come_last_and_the_input_is_left_alone(name, kind):
    X, y = study(kind)
    X = measured(name, X)
    X[:, [0, 17, 39]] = [0, 3, 1e4] if example(name).capabilities.counts else [0, 0.1, 1e6]
    X.flags.writeable = y.flags.writeable = False
    assert sorted(fit(name, X, y).ranking_[[0, 17, 39]]) == [38, 39, 40]


@cases(sighted)
def test_genes_that_follow_a_covariate_give_way(name, kind):
    X, y = study(kind, samples=200)
    along = Outcome.of(y).regressors[:, 0]
    age = along / along.std() + np.random.default_rng(1).normal(0, 1.5, size=200)
    X[:, -PLANTED:] += age[:, None] * (-1) ** np.arange(PLANTED)
    selector = fit(name, measured(name, X), y, covariates=pd.DataFrame({"age": 50 + 5 * age}), k=PLANTED)
    assert (selector.ranking_[:PLANTED] <= PLANTED).sum() >= PLANTED - 2
    assert selector.ranking_[-PLANTED:].min() > 3


@cases(sighted, ["classes"])
def test_pairs_are_compared_within_subjects(name, kind):
    X, y = study(kind, samples=60, shift=2)
    subject = np.arange(60) // 2
    X[:, :PLANTED] += np.random.default_rng(1).uniform(0, 16, size=(30, PLANTED))[subject] - 4
    selector = fit(name, measured(name, X), y, groups=subject, k=PLANTED)
    # Boosting stays with the first genes that separate the classes, and has no use for the others.
    best = 1 if name == "boosting" else PLANTED
    assert (selector.ranking_[:PLANTED] <= best).sum() >= max(best - 1, 1)


@cases(quick)
def test_constant_data_leaves_all_genes_tied(name, kind):
    assert np.ptp(fit(name, np.full((40, 520), 20.0), study(kind)[1]).fit_.ranks) == 0


@pytest.mark.parametrize("classes, decimals", [(2, 9), (3, 0)])
@cases(lambda selector: quick(selector) and (supervised(selector) or not selector.stochastic))
def test_the_order_of_the_columns_does_not_matter(name, kind, classes, decimals):
    X, y = study(kind, samples=24, features=520, classes=classes)
    X, order = measured(name, X.round(decimals)), np.random.default_rng(0).permutation(520)
    # A penalised model is solved to a tolerance, and its tuning to a far looser one.
    params, tolerance = ({"lambda1": 0.1}, 1e-6) if penalised(example(name)) else ({}, 1e-12)
    first = fit(name, X, y, **params)
    if first.capabilities.needs_network:
        params["network"] = first.network[order][:, order]
    moved, scores = fit(name, X[:, order], y, **params).scores_, first.scores_
    assert_allclose(moved, scores[order], rtol=1e-7, atol=tolerance)


@cases(fixed)
def test_the_order_of_the_samples_and_the_names_of_the_classes_do_not_matter(name, kind):
    X, y = study(kind, samples=31, classes=3)
    X, order = measured(name, X), np.random.default_rng(0).permutation(31)
    # With weights, limma's F depends a little on which class comes first.
    renamed = np.array(["a", "z", "m"] if name == "voom" else ["z", "a", "m"])[y] if kind == "classes" else y
    assert_allclose(fit(name, X[order], renamed[order]).scores_, fit(name, X, y).scores_, rtol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@cases(lambda selector: fixed(selector) and "depth" not in selector.get_params())
def test_identical_columns_stay_tied_unless_genes_are_picked_one_by_one(name, kind, classes):
    X, y = study(kind, samples=27, features=333, classes=classes)
    ranks = fit(name, measured(name, np.hstack([X, X[:, ::-1]])), y).fit_.ranks
    assert_array_equal(ranks, ranks[::-1])


@pytest.mark.parametrize("features", [1, 40, 520])
@cases(lambda selector: quick(selector) and not selector.takes_counts, ["classes"])
def test_a_gene_that_is_0_in_one_class_and_1_in_the_other_has_a_score(name, kind, features):
    X, y = study(kind, features=features, shift=0)
    X[:, -1] = y
    selector = fit(name, X, y)
    assert not np.isnan(selector.scores_).any()
    if name in ("anova", "relieff", "limma", "svm", "svm_rfe"):
        assert selector.ranking_[-1] == 1


@pytest.mark.parametrize("sizes", [(1, 1), (1, 1, 1), (1, 2), (1, 9), (2, 2), (3, 3), (1, 2, 3, 12)], ids=str)
@cases(quick, ["classes"])
def test_tiny_classes_are_ranked(name, kind, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = measured(name, np.random.default_rng(0).normal(8, size=(len(y), 520)))
    if example(name).capabilities.counts and max(sizes) == 1:
        with pytest.raises(InputError, match="no replicate"):
            fit(name, X, y)
        return
    selector = fit(name, X, y)
    assert np.isfinite(selector.scores_).all()
    assert sorted(selector.ranking_) == list(range(1, 521))


@cases(quick)
def test_bootstrap_copies_and_conflicting_outcomes_are_ranked(name, kind):
    X, y = study(kind, samples=12)
    assert np.isfinite(fit(name, measured(name, X[np.arange(12) // 3]), y).scores_).all()


@cases(quick)
def test_the_form_of_the_input_does_not_matter(name, kind):
    X, y = study(kind)
    X, other = (100 * X).round(), y.astype(str) if kind == "classes" else pd.DataFrame(y)
    scores = fit(name, X, y).scores_
    for form in (X.astype(np.int16), np.asfortranarray(X, dtype=np.float32), pd.DataFrame(X)):
        assert_array_equal(fit(name, form, other).scores_, scores)


@cases(quick, ["classes"])
def test_it_works_in_a_pipeline_and_a_grid_search(name, kind):
    X, y = study(kind, samples=36, classes=3, shift=5)
    X[:, PLANTED : 2 * PLANTED] = X[:, :PLANTED] + X[:, -PLANTED:] / 8
    steps = [("select", build(name, 40)), ("log", FunctionTransformer(np.log1p)), ("scale", StandardScaler())]
    pipeline = Pipeline([*steps, ("classify", LogisticRegression())])
    search = GridSearchCV(pipeline, {"select__k": [1, 30]}, cv=2, error_score="raise")
    chosen = search.fit(measured(name, X), y).best_estimator_[0]
    assert chosen.transform(X).shape == (36, chosen.fit_.own_size or 30)
    assert search.best_score_ > 0.9


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in SCORERS if takes_any_numbers(name)])
def test_it_passes_scikit_learns_estimator_checks(name):
    own = example(name).get_params()
    tiny = {parameter: value for parameter, value in TINY.items() if parameter in own}
    check_estimator(build(name, 1, **tiny))


@cases(quick, ["continuous"])
def test_numbers_that_are_held_as_objects_are_still_a_quantity(name, kind):
    X, y = study(kind)
    X = measured(name, X)
    assert_array_equal(fit(name, X, y.astype(object)).scores_, fit(name, X, y).scores_)


@pytest.mark.parametrize(
    "name, parameter, values",
    [
        ("rankprod", "max_pairs", [0, 2.5, None]),
        ("relieff", "n_neighbors", [0, 0.5, "10"]),
        ("cox", "ties", ["exact", None]),
        ("cox", "strata", [1, [1]]),
        ("correlation", "method", ["kendall"]),
        ("mutual_info", "bins", [1, 2.5, 33]),
        ("jmi", "depth", [0, "all"]),
        ("subnetwork", "pieces", [-1, np.inf, np.nan, "1", True]),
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
        with pytest.raises(InputError, match=f"{parameter} must be|unknown {parameter}"):
            get_selector(name, **{parameter: value}).check_parameters()


def test_top_500_overlaps_on_raw_golub_equal_the_references(data_dir, reference):
    X = pd.read_csv(data_dir / "golub" / "expression.csv.gz", index_col=0).T
    y = pd.read_csv(data_dir / "golub" / "labels.csv", index_col=0)["label"][X.index]
    expected = pd.read_csv(reference / "figure1_raw.csv", index_col=0)
    lists = {
        name: get_selector(name.lower(), k=500, random_state=0).fit(X, y).get_support()
        for name in ("SAM", "LIMMA", "RankProd", "SVM")
    }
    for a, b in combinations(lists, 2):
        assert (lists[a] & lists[b]).sum() / 5 == pytest.approx(expected.loc[a, b]), (a, b)
