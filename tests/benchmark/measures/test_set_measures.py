import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from featstab.benchmark.measures import (
    MEASURES,
    Selections,
    adjusted,
    chance,
    nogueira_estimate,
    pairwise,
    stability,
    value,
)
from featstab.benchmark.measures.adjusted import correlated
from featstab.support.errors import InputError


@pytest.fixture(scope="module")
def stabm(reference):
    return json.loads((reference / "stabm.json").read_text())


def close_to(expected):
    return pytest.approx(np.nan if expected is None else expected, abs=1e-12, nan_ok=True)


def test_the_thirteen_plain_measures_equal_stabm_undefined_values_included(stabm):
    for name, case in stabm.items():
        assert len(case["measures"]) == 13
        for measure, expected in case["measures"].items():
            assert stability(case["sets"], case["p"], measure.lower()) == close_to(expected), (name, measure)


@pytest.mark.parametrize("measure", ["Zucknick", "Sechidis"])
def test_the_adjusted_measures_equal_stabm(stabm, measure):
    cases = [case for case in stabm.values() if "adjusted" in case]
    assert len(cases) > 2
    for case in cases:
        alike = {"similarity": case["similarity"], "threshold": case["threshold"]}
        found = stability(case["sets"], case["p"], measure.lower(), **alike)
        assert found == close_to(case["adjusted"][measure])


def test_nogueiras_variance_interval_and_tests_equal_the_authors(stabm, reference):
    authors = json.loads((reference / "nogueira.json").read_text())
    found = {name: nogueira_estimate(case["sets"], case["p"]) for name, case in stabm.items()}
    for name, case in authors["single"].items():
        assert (found[name].value, found[name].variance) == close_to((case["stability"], case["variance"]))
        assert found[name].interval(authors["alpha"]) == close_to((case["lower"], case["upper"]))
        expected = case.get("V", np.nan), case.get("p-value", np.nan)
        assert found[name].test_above(authors["stab0"]) == close_to(expected)
    for case in authors["compare"]:
        assert found[case["first"]].test_against(found[case["second"]]) == close_to(
            (case["T"], case["p-value"])
        )


def test_kuncheva_is_nogueira_at_one_size_and_undefined_otherwise(stabm):
    equal, unequal = stabm["equal_large"], stabm["unequal_large"]
    assert stability(equal["sets"], equal["p"], "kuncheva") == close_to(equal["measures"]["Nogueira"])
    assert np.isnan(stability(unequal["sets"], unequal["p"], "kuncheva"))


@pytest.mark.parametrize("measure", MEASURES)
def test_only_the_given_pairs_are_compared(measure):
    rng = np.random.default_rng(0)
    scores, X = rng.normal(size=(6, 30)), np.repeat(rng.normal(size=(9, 15)), 2, axis=1)
    sets, pairs = np.argsort(-scores)[:, :8], [(0, 1), (2, 3), (4, 5)]
    alone = [
        value(measure, Selections(sets[[*pair]], 30, None, scores[[*pair]], correlated(X))) for pair in pairs
    ]
    assert value(measure, Selections(sets, 30, pairs, scores, correlated(X))) == close_to(np.mean(alone))
    assert MEASURES[measure].low <= min(alone) <= max(alone) <= MEASURES[measure].high


@pytest.mark.parametrize("measure", [name for name in MEASURES if MEASURES[name].needs != "scores"])
def test_chance_is_the_mean_over_all_pairs_of_sets(measure):
    X = np.repeat(np.random.default_rng(0).normal(size=(9, 3)), 2, axis=1)
    sets = np.array(list(combinations(range(6), 2)))
    mean = np.mean(
        [value(measure, Selections([a, b], 6, similarity=correlated(X))) for a in sets for b in sets]
    )
    unknown = measure in ("davis", "novovicova", "somol", "zucknick")
    assert chance(measure, 2, 6) == close_to(None if unknown else mean)
    assert MEASURES[measure].corrects_for_chance == (abs(mean) < 1e-12)


def test_chance_with_all_features_and_with_unequal_sizes():
    assert np.isnan([chance("nogueira", 9, 9), chance("kuncheva", 9, 9)]).all()
    assert chance("jaccard", 9, 9) == 1
    assert chance("overlap", 100, 55_000, 300) == pytest.approx(2 * 100 * 300 / 55_000 / 400)


def test_pairwise_gives_the_square_matrix():
    matrix = pairwise("jaccard", [np.array([0, 1, 2]), np.array([2, 3]), np.array([])], 9)
    np.testing.assert_array_equal(matrix, [[1, 0.25, 0], [0.25, 1, 0], [0, 0, np.nan]])


def test_tiled_correlations_equal_the_dense_matrix(monkeypatch):
    monkeypatch.setattr(adjusted, "TILE", 7)
    X = np.random.default_rng(0).normal(size=(5, 30))
    dense = np.abs(np.corrcoef(X.T))
    X[:, [3, 4]], dense[[3, 4]], dense[:, [3, 4]], dense[[3, 4], [3, 4]] = 0.1, 0, 0, 1
    np.testing.assert_allclose(adjusted.correlated(X, 0.7).toarray(), np.where(dense >= 0.7, dense, 0))


def test_swapping_a_gene_for_its_co_expressed_twin_is_credited():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5)), columns=list("abcde"))
    X["b"] = -X["a"]
    assert stability([["a", "c"], ["b", "c"]], 5, "sechidis", X=X) == pytest.approx(1)
    assert stability([["a", "c"], ["b", "c"]], 5, "zucknick", X=X) == pytest.approx(2 / 3)
    assert stability([["a", "c"], ["d", "c"]], 5, "zucknick", X=X) == pytest.approx(1 / 3)


def test_names_indices_and_containers_give_one_value():
    expected = (1 - 4 / 10) / (2 - 4 / 10)
    for sets in ([{"a", "b"}, {"b", "c"}], np.array([[0, 9], [9, 2]]), {"x": ("a", "b"), "y": ["c", "a"]}):
        assert stability(sets, 10) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ([[0, 1]], {}, "two or more"),
        (["TP53", "MYC"], {}, "list of lists"),
        (pd.DataFrame([[0, 1], [1, 2]]), {}, "rows or columns"),
        ([[0, 1], [0, 5]], {}, "index 5 is outside 0 to 4"),
        ([[0, -1], [0, 1]], {}, "index -1"),
        ([[0, 1, 1, 0, 0], [1, 0, 0, 0, 1]], {}, "list 1 holds 0 more than once"),
        ([[True, False], [False, True]], {}, "mask"),
        ([["a", np.nan], ["a", "b"]], {}, "missing values"),
        ([["a", "b"], [0, 1]], {}, "only names or only"),
        ([list("abc"), list("def")], {}, "6 different names"),
        ([[0], [1]], {"n_features": 2.5}, "n_features"),
        ([[0], [1]], {"measure": "Jacard"}, 'did you mean "jaccard"'),
        ([[0], [1]], {"measure": "pearson"}, "pass scores"),
        ([[0], [1]], {"measure": "spearman", "scores": np.ones((5, 2))}, "must be 2 x 5"),
        ([{0}, {1}], {"measure": "rbo"}, "needs an order"),
        ([[0], [1]], {"measure": "zucknick"}, "either X or similarity"),
        ([["a"], ["b"]], {"measure": "zucknick", "X": np.eye(5)}, '"a" is not a column'),
        ([[0], [1]], {"measure": "zucknick", "X": np.full((4, 5), np.nan)}, "no missing"),
        ([[0], [1]], {"measure": "sechidis", "similarity": -np.eye(5)}, "absolute correlations"),
    ],
)
def test_nonsense_is_refused(sets, options, message):
    with pytest.raises(InputError, match=message):
        stability(sets, **{"n_features": 5} | options)
