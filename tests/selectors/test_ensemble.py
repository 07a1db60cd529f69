from math import comb, log

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from featstab.selectors.aggregation import rank_product, robust_rank_aggregation
from featstab.selectors.ensemble import AGGREGATES, EQUATIONS, Ensemble
from featstab.selectors.fit import at_size, subset
from featstab.selectors.folds import bootstrap_rows
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector, is_plugin
from featstab.support.errors import InputError


def fixed(*scores):
    return lambda X, y: np.array(scores, dtype=float)


def test_robust_rank_aggregation_is_the_least_binomial_tail():
    ranks = np.random.default_rng(0).integers(1, 21, size=(4, 20)).astype(float)

    def rho(shares):
        return min(
            sum(comb(4, i) * r**i * (1 - r) ** (4 - i) for i in range(j, 5))
            for j, r in enumerate(sorted(shares), start=1)
        )

    np.testing.assert_allclose(np.exp(-robust_rank_aggregation(ranks)), [rho(r) for r in ranks.T / 20])


def test_many_lists_do_not_underflow_into_ties():
    ranks = np.tile(np.arange(1.0, 1001), (200, 1))
    assert robust_rank_aggregation(ranks)[:2] == pytest.approx([200 * log(1000), 200 * log(500)])
    assert rank_product(ranks)[-1] == pytest.approx(-1000)


@pytest.mark.parametrize("method", [*AGGREGATES, *EQUATIONS])
def test_members_are_merged_on_midranks_so_ties_stay(planted, method):
    members = [fixed(9, 5, 0, 0), fixed(0, 9, 1, 1)]
    merged = get_selector("ensemble", selectors=members, method=method).fit(*planted(features=4, genes=0))
    np.testing.assert_array_equal(merged.fit_.ranks, [2, 1, 3.5, 3.5])
    assert subset(merged.fit_, 2).features.tolist() == [1, 0]
    assert np.ptp(at_size(merged.fit_, 3).ranks[2:]) == 0
    assert merged.fit_.rule == (method if method.startswith("equation") else "top")
    assert not merged.stochastic


def test_mean_rank_and_rank_product_follow_their_formulas(planted):
    data, members = planted(features=4, genes=0), [fixed(4, 3, 2, 1), fixed(1, 3, 2, 4)]
    mean, product = (Ensemble(selectors=members, method=m).fit(*data) for m in ("mean_rank", "rank_product"))
    np.testing.assert_allclose(-mean.scores_, [2.5, 2, 3, 2.5])
    np.testing.assert_allclose(-product.scores_, [2, 2, 3, 2])


def test_a_consensus_varies_less_between_seeds_than_its_member(planted):
    X, y = planted(shift=1)
    member = {"name": "rf_gini", "n_trees": 100}

    def agreement(reference, **params):
        lists = [
            get_selector(reference, k=30, random_state=s, **params).fit(X, y).get_support() for s in (0, 1)
        ]
        return (lists[0] & lists[1]).sum()

    assert agreement("consensus", selector=member, seeds=15) > agreement("rf_gini", n_trees=100) + 3


def test_a_consensus_repeats_a_plugin_that_hides_its_randomness(planted):
    merged = get_selector("consensus", selector=lambda X, y: np.random.random(X.shape[1]), seeds=4)
    assert len({member.scores[0] for member in merged.fit(*planted()).fit_.members}) == 4
    assert is_plugin(merged)


def test_a_consensus_of_a_deterministic_selector_is_that_selector(planted):
    merged = get_selector("consensus", selector="anova").fit(*planted())
    alone = get_selector("anova").fit(*planted())
    np.testing.assert_array_equal(subset(merged.fit_, 30).features, subset(alone.fit_, 30).features)
    assert not merged.stochastic


def test_bootstraps_are_stratified_and_draw_whole_groups():
    groups, y = np.arange(24) // 2, (np.arange(24) >= 20).astype(int)
    for seed in range(20):
        copies = np.bincount(bootstrap_rows(y, groups, np.random.default_rng(seed)), minlength=24)
        assert copies[:20].sum() == 20
        assert copies[20:].tolist() == [1, 1, 1, 1]
        assert copies[::2].tolist() == copies[1::2].tolist()
        assert copies.max() > 1


def test_copies_in_a_bootstrap_share_a_group(planted):
    seen = []

    def member(X, y, groups):
        seen.append((len(set(X[:, 0])), len(set(groups)), len(set(zip(X[:, 0], groups, strict=True)))))
        return X[0]

    merged = Ensemble(selector=member, bootstraps=3, random_state=0).fit(*planted())
    assert merged.stochastic
    assert [rows == groups == pairs < 40 for rows, groups, pairs in seen] == [True] * 3


def test_the_network_reaches_the_members(planted):
    merged = get_selector("ensemble", selectors=["hub", {"name": "ensemble", "selectors": ["hub"]}])
    assert merged.needs_network
    merged.network = sparse.csr_array(([1.0] * 4, ([7] * 4, [1, 2, 3, 4])), shape=(200, 200))
    assert merged.fit(*planted()).ranking_[7] == 1


def test_a_member_from_a_file_travels_and_is_fingerprinted(tmp_path, planted):
    file = tmp_path / "mine.py"
    file.write_text("def score(X, y, row): return X[row]")

    def build(row):
        return get_selector("ensemble", selectors=[{"name": f"{file}:score", "row": row}])

    merged, digests = build(0), {fingerprint(build(0)), fingerprint(build(1))}
    file.write_text("def score(X, y, row): return -X[row]")
    assert len(digests | {fingerprint(build(0))}) == 3
    file.unlink()
    X, y = planted()
    assert cloudpickle.loads(cloudpickle.dumps(clone(merged))).fit(X, y).ranking_[X[0].argmax()] == 1


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("consensus", {}, "what to merge"),
        ("consensus", {"selector": "random", "equation": 4}, "1, 2 or 3"),
        ("consensus", {"selector": {"n_trees": 5}}, 'needs a "name"'),
        ("consensus", {"selector": {"name": "rf_gini", "n_trees": 0}}, "rf_gini: n_trees"),
        ("consensus", {"selector": {"name": "random", "random_state": 1}}, "passed on"),
        ("ensemble", {"selectors": "limma"}, "either a list"),
        ("ensemble", {"selectors": ["sam"], "selector": "svm"}, "either a list"),
        ("ensemble", {"selectors": ["sam"], "method": "vote"}, "unknown method"),
        ("ensemble", {"selector": "sam", "bootstraps": -1}, "bootstraps"),
        ("ensemble", {"selectors": ["cox", "rankprod"]}, "no kind of outcome in common"),
        ("ensemble", {"selectors": ["limma", "voom"]}, "voom takes raw counts and limma"),
    ],
)
def test_a_bad_parameter_is_an_input_error(name, params, message):
    with pytest.raises(InputError, match=message):
        get_selector(name, **params).check_parameters()


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_bootstraps_serve_every_outcome(planted, kind):
    X = planted(samples=60, genes=0)[0]
    y = X[:, 3] if kind == "continuous" else pd.DataFrame({"event": X[:, 0] > 7.5, "time": np.exp(X[:, 3])})
    assert get_selector("ensemble", selector="sam", bootstraps=4, random_state=0).fit(X, y).ranking_[3] == 1


def test_members_get_the_ids_and_the_covariates_of_their_own_samples(planted):
    X, y = planted()
    seen = []

    def member(X, y, features, covariates):
        seen.append((features[5], np.array_equal(covariates["copy"], X[:, 0])))
        return X[0]

    merged = Ensemble(selector=member, bootstraps=2)
    merged.fit(pd.DataFrame(X).add_prefix("g"), y, covariates=pd.DataFrame({"copy": X[:, 0]}))
    assert seen == [("g5", True)] * 2


def test_a_merger_takes_what_all_its_members_take():
    assert get_selector("ensemble", selectors=["sam", "cox"]).capabilities.outcomes == ("survival",)
    assert get_selector("consensus", selector="voom").capabilities.counts
