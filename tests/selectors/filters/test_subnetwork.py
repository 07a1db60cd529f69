"""`subnetwork`: the limit on its pieces, what the true network adds, and its model of single patients."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import featstab
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.suite import Suite
from featstab.datasets.networks.coexpression import coexpression
from featstab.datasets.networks.graph import rewire
from featstab.selectors.filters.network.growth import connected_scores
from featstab.selectors.filters.network.profiles import Profiles
from featstab.selectors.graphs import links
from featstab.stats.outcome import KINDS
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed
from featstab.stats.risk_sets import cumulative_hazard
from featstab.support.errors import InputError


def count_pieces(graph, genes):
    return connected_components(graph[genes][:, genes], directed=False)[0] if len(genes) else 0


def plain_order(evidence, graph, pieces):
    """The growth as the manual tells it, with the pieces counted anew at each step."""
    chosen, left, dense = [], list(np.argsort(-evidence)), graph.toarray()
    while left:
        beside = [gene for gene in left if dense[gene, chosen].any()]
        room = count_pieces(graph, chosen) + 1 <= pieces * np.sqrt(len(chosen) + 1)
        chosen.append(left[0] if room or not beside else beside[0])
        left.remove(chosen[-1])
    return chosen


def fitted(data, network=None, **params):
    network = data.network if network is None else network
    return featstab.get_selector("subnetwork", network=network, random_state=0, **params).fit(data.X, data.y)


@pytest.mark.parametrize("density, pieces", [(0.005, 1), (0.02, 0), (0.02, 1), (0.02, 1.7), (0.2, 0.5)])
def test_the_kernel_grows_the_list_as_the_plain_rule_does(density, pieces):
    rng = np.random.default_rng(0)
    graph, evidence = links(rng.random((80, 80)) < density), rng.random(80)
    scores = connected_scores(evidence, graph, pieces)
    assert_array_equal(np.argsort(-scores), plain_order(evidence, graph, pieces))
    assert_allclose(np.sort(scores), np.sort(evidence), rtol=1e-6)


def test_a_gene_without_evidence_is_no_bridge_and_equal_genes_stay_tied():
    path = links(sparse.eye_array(7, k=1))
    scores = connected_scores(np.array([1, 5, 1, 0, 4, 2, -3.0]), path, pieces=0)
    assert_allclose(scores, [4, 5, 4, 0, 1, 1, 0])
    assert scores[0] == scores[2]
    assert scores[4] > scores[5]


@pytest.mark.parametrize("graph", ["sparse", "dense", "coexpression"])
def test_every_list_has_at_most_the_root_of_its_size_in_pieces(graph):
    data = featstab.simulate(samples=40, features=600)
    network = {
        "sparse": data.network,
        "dense": links(np.random.default_rng(0).random((600, 600)) < 0.02),
        "coexpression": coexpression(data.X.to_numpy()),
    }[graph]
    order = fitted(data, network).fit_.order
    for k in (1, 2, 3, 5, 10, 20, 50, 140, 500):
        assert count_pieces(network, order[:k]) <= np.sqrt(k)


def test_a_complete_graph_and_an_empty_one_leave_the_plain_score():
    data = featstab.simulate(samples=40, features=60)
    groups = data.X.groupby(data.y, observed=True)
    s = np.sqrt(groups.var().mean() / 10)
    expected = groups.mean().diff().iloc[1].abs() / (s + s.median())
    for network in (np.ones((60, 60)), np.zeros((60, 60))):
        assert_allclose(fitted(data, network).scores_, expected, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_true_network_helps_to_find_a_planted_module_and_a_rewired_one_does_not(kind):
    found = []
    for seed in range(8):
        data = featstab.simulate(60, 500, outcome=kind, effect=1.1 if kind == "survival" else 0.8, seed=seed)
        networks = (data.network, np.zeros((500, 500)), rewire(data.network, seed))
        lists = [fitted(data, network, k=20).get_feature_names_out() for network in networks]
        found.append([len(data.truth.intersection(genes)) for genes in lists])
    true, none, rewired = np.mean(found, axis=0)
    assert true > none + 1
    assert none > rewired


@pytest.mark.parametrize("kind", KINDS)
def test_new_patients_are_predicted_and_explained_by_the_planted_genes(kind):
    data, new = (featstab.simulate(150, 300, outcome=kind, effect=3, cohort=cohort) for cohort in (0, 1))
    selector = fitted(data)
    predicted, relevance = selector.predict(new.X), selector.explain(new.X, new.y)
    if kind == "classes":
        assert np.mean(predicted == new.y) > 0.95
    else:
        how = PREDICTIONS[kind]
        module = new.X[sorted(new.truth)].mean(axis=1).to_numpy()
        own, best = (
            how.metrics[how.headline](how.counts(Observed.of(new.outcome), x[:, None]))
            for x in (predicted, module)
        )
        assert own > best - 0.05
    assert len(data.truth.intersection(data.X.columns[np.argsort(-relevance.mean(axis=0))[:20]])) >= 18
    tops = np.argsort(-relevance, axis=1)[:40, :25]
    assert np.median([count_pieces(data.network, genes) for genes in tops]) <= 5
    assert len({frozenset(genes) for genes in tops}) == 40
    assert_array_equal(selector.explain(new.X[:1], new.y[:1]), relevance[:1])

    np.savez(saved := io.BytesIO(), allow_pickle=False, **selector.model_state())
    copy = featstab.get_selector("subnetwork", network=data.network)
    copy.restore(dict(np.load(io.BytesIO(saved.getvalue()))))
    assert_array_equal(copy.predict(new.X), predicted)
    assert_array_equal(copy.explain(new.X, new.y), relevance)


def test_survival_is_explained_along_the_events_beyond_those_expected():
    data = featstab.simulate(50, 30, outcome="survival")
    X, y = data.X.to_numpy(), data.outcome.values
    profiles = Profiles.learn(X, data.outcome)
    expected = np.outer(y["event"] - cumulative_hazard(y), profiles.effects)
    assert_allclose(profiles.support(X, y), expected * (X - X.mean(axis=0)) / profiles.scale, atol=1e-12)


def test_an_outcome_that_it_was_not_fitted_on_is_refused():
    data = featstab.simulate(20, 30)
    with pytest.raises(InputError, match="cannot explain class 'other'"):
        fitted(data).explain(data.X[:1], ["other"])
    with pytest.raises(InputError, match="this y is survival"):
        fitted(data).explain(data.X[:1], pd.DataFrame({"event": [True], "time": [1.0]}))


@pytest.mark.parametrize(
    "selectors, labels",
    [
        (["subnetwork", "hub"], ["subnetwork", "subnetwork, rewired", "hub"]),
        (["subnetwork", {"name": "subnetwork", "rewired": True, "label": "mine"}], ["subnetwork", "mine"]),
        (
            ["subnetwork", {"name": "subnetwork", "rewired": True, "label": "mine", "pieces": 2}],
            ["subnetwork", "subnetwork, rewired", "mine"],
        ),
        ([{"name": "subnetwork", "tune": {"pieces": [1, 2]}}], ["subnetwork", "subnetwork, rewired"]),
    ],
)
def test_a_suite_gets_the_rewired_twin_unless_it_has_it(selectors, labels):
    plan = make_plan(Suite.build({"datasets": [featstab.simulate(20, 30)], "selectors": selectors}))
    assert [method.label for method in plan.methods] == labels
    assert plan.methods[1].spec.rewired


@pytest.mark.parametrize("kind", KINDS)
def test_the_patient_level_analyses_of_a_run_apply(kind):
    quick = {"permutations": 0, "halves": 0, "random_sets": 0, "resampling": {"folds": 3}, "jobs": 1}
    data, patients = featstab.simulate(60, 150, outcome=kind, effect=3), {"size": 9, "importance_sizes": [3]}
    results = featstab.run(data, "subnetwork", sizes=9, patients=patients, **quick)
    assert results.components.query("selector == 'subnetwork'")["components"].median() <= 3
    planted = results.subnetworks["feature"].isin(data.truth).groupby(results.subnetworks["selector"]).mean()
    assert planted["subnetwork"] > planted["subnetwork, rewired"]
    if kind == "classes":
        own = results.importance.query("selector == 'subnetwork' and metric == 'accuracy'")
        accuracy = own.set_index("condition")["value"]
        assert accuracy["selected"] < accuracy["random"] - 0.1


def test_a_list_is_recommended_though_the_model_for_single_patients_is_poor():
    rng = np.random.default_rng(0)
    y = np.repeat(["a", "b"], [130, 20])
    # A factor that all genes share misleads a model of all genes, and hides none of the five that differ.
    X = rng.normal(size=(150, 3000)) + 2 * rng.normal(size=(150, 1))
    X[y == "b", :5] += 6
    data = featstab.load_dataset(X, labels=y, transform="none", network=sparse.csr_array(np.eye(3000, k=1)))
    results = featstab.run(data, "subnetwork", sizes=5, permutations=0, resampling={"folds": 3})
    assert not results.models.query("selector == 'subnetwork'")["learned"].any()
    assert results.manifest.findings[0].recommended == "subnetwork"
