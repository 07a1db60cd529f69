import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import featstab
from featstab.datasets.networks.coexpression import coexpression
from featstab.selectors.fit import subset
from featstab.selectors.neural import presets
from featstab.selectors.neural.methods import GLRP, MLPLRP, GCNNShap, MLPShap
from featstab.selectors.neural.selector import stratified_sample
from featstab.support.errors import InputError

pytest.importorskip("torch")

every_selector = pytest.mark.parametrize("kind", [GLRP, GCNNShap, MLPLRP, MLPShap])


def build(kind, network, **parameters):
    parameters = {"size": "small", "epochs": 2, "random_state": 0, **parameters}
    return kind(network=network, **parameters) if kind.needs_network else kind(**parameters)


@pytest.fixture
def data(planted, random_graph):
    return *planted(samples=24, features=50, classes=3), random_graph(50)


@pytest.fixture
def calls(monkeypatch):
    """The names of the costly steps, in the order in which they ran."""
    from featstab.selectors.neural import deepshap, lrp, training

    names = []

    def watch(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: names.append(name) or function(*args))

    watch(training, "train")
    watch(lrp, "relevance")
    watch(deepshap, "shap_values")
    return names


def test_without_torch_a_selector_is_built_and_names_the_remedy():
    script = """
import sys
from featstab.selectors.neural.methods import GLRP, MLPShap
GLRP().check_parameters(), GLRP().training_key(), GLRP().memory(9, 9), GLRP().unavailable()
assert "torch" not in sys.modules
sys.modules["torch"] = None
assert MLPShap.optional
MLPShap().fit([[0], [1]], [0, 1])
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert error.endswith("InputError: PyTorch is not installed; run pip install torch\n")


@pytest.mark.parametrize("kind", [GCNNShap, MLPShap])
def test_shap_recovers_a_planted_module(kind):
    dataset = featstab.simulate(samples=100, features=400, seed=1)
    selector = build(kind, dataset.network, epochs=None, k=20).fit(dataset.X, dataset.y)
    assert len(dataset.truth) == 20
    assert len(dataset.truth & set(selector.get_feature_names_out())) >= 16
    assert not selector.notices_


@pytest.mark.parametrize("kind", [GCNNShap, MLPShap])
def test_the_models_learn_golub_from_thirty_samples(kind):
    dataset = featstab.load_dataset("golub_train")
    X, y = dataset.X.to_numpy(), dataset.y.to_numpy()
    test = np.arange(len(y)) % 5 == 0
    selector = build(kind, coexpression(X[~test]), epochs=None, n_explained=2).fit(X[~test], y[~test])
    assert (selector.predict(X[~test]) == y[~test]).all()
    assert (selector.predict(X[test]) != y[test]).sum() <= 1


def test_sharing_saves_work_and_changes_no_bit(data, calls):
    X, y, network = data
    selectors = [build(GLRP, network), build(GLRP, network, aggregate="frequency"), build(GCNNShap, network)]
    alone = [clone(selector).fit(X, y) for selector in selectors]
    calls.clear()
    workspace = {}
    for selector, twin in zip(selectors, alone, strict=True):
        selector.workspace = workspace
        selector.fit(X, y)
        assert (selector.reused_seconds_ > 0) == (selector is not selectors[0])
        np.testing.assert_array_equal(selector.scores_, twin.scores_)
        np.testing.assert_array_equal(selector.ranking_, twin.ranking_)
        np.testing.assert_array_equal(selector.explain(X, y), twin.relevance_)
    assert calls == ["train", "relevance", "shap_values"]
    assert len({selector.training_key() for selector in selectors}) == 1
    assert len({selector.fit_.tie_seed for selector in selectors}) == 3


def test_a_workspace_never_lends_the_wrong_model(data, random_graph):
    X, y, network = data
    workspace = {}
    changes = [{}, {"random_state": 1}, {"epochs": 1}, {"pooling": "max"}, {"batch_size": 5}]
    changes += [{"learning_rate": 0.01}, {"references": 2}, {"n_explained": 5}]
    cases = [(build(GCNNShap, network, **change), X, y) for change in changes]
    cases += [(build(GCNNShap, random_graph(50, seed=1)), X, y), (build(MLPShap, None), X, y)]
    cases += [(build(GCNNShap, network), X**2, y), (build(GCNNShap, network), X, y[::-1])]
    seen = set()
    for selector, values, labels in cases:
        selector.workspace = workspace
        scores = selector.fit(values, labels).scores_
        np.testing.assert_array_equal(scores, clone(selector).fit(values, labels).scores_)
        seen.add(scores.tobytes())
    assert len(seen) == len(cases)


def test_the_untrained_control_has_weights_that_ignore_the_data(data):
    X, y, network = data
    first, second = (build(GLRP, network, epochs=0).fit(*pair) for pair in [(X, y), (X[5:] ** 2, y[:4:-1])])
    trained = build(GLRP, network).fit(X, y)
    assert first.capabilities.control and not trained.capabilities.control
    for name in (f"weight{layer}" for layer in range(5)):
        np.testing.assert_array_equal(first.model_state()[name], second.model_state()[name])
        assert (first.model_state()[name] != trained.model_state()[name]).any()


def test_scores_are_the_mean_positive_relevance(data):
    X, y, _ = data
    selector = build(MLPShap, None, n_explained=9).fit(X, y)
    relevance = selector.explain(X[selector.explained_], y[selector.explained_])
    assert np.bincount(y[selector.explained_]).tolist() == [3, 3, 3]
    assert (relevance < 0).any()
    np.testing.assert_array_equal(selector.scores_, relevance.clip(0).mean(axis=0))
    signed = build(MLPShap, None, n_explained=9, aggregate="signed_mean").fit(X, y)
    np.testing.assert_array_equal(signed.scores_, relevance.mean(axis=0))


def test_only_a_centred_mlp_learns_the_same_whatever_a_genes_level(data):
    X, y, _ = data
    X[0, 0] = X.min() - 1
    raised = X + np.r_[0, np.full(X.shape[1] - 1, 4.0)]
    for centred in (True, False):
        losses = [build(MLPLRP, None, centred=centred).fit(values, y).losses_ for values in (X, raised)]
        assert np.allclose(*losses, rtol=1e-3) == centred


def test_a_workspace_keeps_the_authors_settings_apart(data):
    (X, y, _), workspace = data, {}
    for settings in ({}, {"output": "probability"}, {"centred": False}):
        shared = build(MLPShap, None, **settings)
        shared.workspace = workspace
        alone = build(MLPShap, None, **settings).fit(X, y)
        np.testing.assert_array_equal(shared.fit(X, y).scores_, alone.scores_)


@pytest.mark.parametrize("k", [5, 40])
def test_frequency_counts_positive_genes_in_each_patients_top_list(data, k):
    X, y, _ = data
    X[:, 7] = 9
    selector = build(MLPShap, None, aggregate="frequency").fit(X, y)
    counts = np.zeros(X.shape[1])
    for patient in np.where(np.arange(X.shape[1]) == 7, 0, selector.relevance_):
        top = np.argsort(-patient)[:k]
        counts[top[patient[top] > 0]] += 1
    assert subset(selector.fit_, k).features.tolist() == np.lexsort((-selector.scores_, -counts))[:k].tolist()
    assert all(np.isnan(member.scores[7]) for member in selector.fit_.members)


@every_selector
def test_held_out_samples_are_explained_but_never_trained_on(kind, data, calls):
    X, y, network = data
    X_test, y_test = X[18:] - 3, y[18:]
    selector = build(kind, network, explain_on="test")
    assert selector.uses_held_out
    selector.fit_held_out(X[:18], y[:18], X_test, y_test)
    np.testing.assert_array_equal(selector.scores_, selector.explain(X_test, y_test).clip(0).mean(axis=0))
    assert len(calls) == 2
    clean = build(kind, network).fit(X[:18], y[:18])
    assert not clean.uses_held_out
    np.testing.assert_array_equal(clean.explain(X_test, y_test), selector.relevance_)


def test_values_below_the_training_minimum_count_as_the_minimum(data):
    X, y, network = data
    selector = build(GLRP, network).fit(X - 20, y)
    low = X[:2] - 20
    low[:, 3] = -100
    relevance = selector.explain(low, y[:2])
    assert (relevance >= 0).all()
    assert not relevance[:, 3].any()
    np.testing.assert_allclose(relevance.sum(axis=1), 1, atol=0.02)


@every_selector
def test_a_saved_model_predicts_the_same(kind, data, tmp_path):
    X, y, network = data
    X, y = pd.DataFrame(X).add_prefix("gene"), pd.Series(y).map({0: "a", 1: "b", 2: "c"})
    selector = build(kind, network, epochs=20).fit(X, y)
    np.savez(tmp_path / "model.npz", **selector.model_state())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as saved:
        restored = build(kind, network).restore(dict(saved))
    assert len(set(selector.predict(X))) == 3
    assert restored.predict(X).tolist() == selector.predict(X).tolist()
    with pytest.raises(ValueError, match="same order"):
        restored.predict(X.iloc[:, ::-1])


def test_a_saved_model_is_refused_by_another_network_or_setting(data, random_graph):
    X, y, network = data
    state = build(GLRP, network).fit(X, y).model_state()
    others = [build(GLRP, network, size="paper"), build(GLRP, network, pooling="max"), build(MLPLRP, None)]
    for other in [*others, build(GLRP, network**0.5), build(GLRP, random_graph(50, seed=1))]:
        with pytest.raises(InputError, match="does not fit"):
            other.restore(state)
    with pytest.raises(InputError, match="no SHAP references"):
        build(GCNNShap, network).restore(state).explain(X, y)


@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize("kind", [GLRP, GCNNShap])
@pytest.mark.parametrize(
    "network", [np.zeros((1, 1)), np.zeros((3, 3)), 1 - np.eye(2), np.kron(np.eye(3), 1 - np.eye(2))]
)
def test_tiny_and_disconnected_graphs_give_finite_scores(kind, pooling, network):
    X = np.random.default_rng(0).normal(size=(4, len(network)))
    selector = build(kind, sparse.csr_array(network), pooling=pooling).fit(X, [0, 1, 0, 1])
    assert np.isfinite(selector.scores_).all()
    assert selector.scores_.any()


@every_selector
def test_constant_data_ranks_nothing(kind, random_graph):
    assert np.isnan(build(kind, random_graph(9)).fit(np.ones((4, 9)), [0, 1, 0, 1]).fit_.scores).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("size", "big"),
        ("pooling", "sum"),
        ("aggregate", "top"),
        ("explain_on", "all"),
        ("epochs", -1),
        ("epochs", 1.5),
        ("batch_size", 0),
        ("n_explained", 0),
        ("references", 0),
        ("output", "softmax"),
        ("learning_rate", 0),
        ("learning_rate", "1"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=name):
        GCNNShap(**{name: value}).check_parameters()


def test_an_unknown_class_cannot_be_explained(data):
    X, y, _ = data
    with pytest.raises(InputError, match="cannot explain class 7"):
        build(MLPLRP, None).fit(X, y).explain(X[:1], [7])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_overflow_is_an_error_and_not_a_ranking(data):
    X, y, _ = data
    with pytest.raises(InputError, match="overflowed"):
        build(MLPLRP, None, learning_rate=1e20).fit(X, y)


def test_the_explained_samples_are_stratified_and_hold_every_class():
    y = np.repeat([0, 1, 2], [600, 399, 1])
    rows = stratified_sample(y, 101, np.random.default_rng(0))
    assert np.bincount(y[rows]).tolist() == [60, 40, 1]
    assert len(set(rows)) == 101


@pytest.mark.parametrize(("samples", "epochs", "batch_size"), [(38, 60, 4), (880, 30, 44), (5000, 30, 109)])
def test_few_samples_get_smaller_batches_and_more_epochs(samples, epochs, batch_size):
    plan = presets.schedule(presets.GCNN["paper"], samples, None, None, None)
    assert (plan.epochs, plan.batch_size) == (epochs, batch_size)
    assert plan.rate_decay**plan.epochs == pytest.approx(0.95**30)
