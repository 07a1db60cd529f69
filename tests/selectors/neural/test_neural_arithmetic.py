"""The kernels and the torch path against plain autograd, dense LRP in float64, and the shap package."""

import numpy as np
import pytest
from scipy.special import softmax

torch = pytest.importorskip("torch")

from featstab.selectors.neural import lrp, tensors  # noqa: E402
from featstab.selectors.neural.cpu import compiled, lrp_kernels  # noqa: E402
from featstab.selectors.neural.deepshap import ShapReferences, shap_values, summarise  # noqa: E402
from featstab.selectors.neural.engine import Engine, logits, without_denormals  # noqa: E402
from featstab.selectors.neural.model import Layer, NeuralNetwork  # noqa: E402
from featstab.selectors.neural.presets import Schedule  # noqa: E402
from featstab.selectors.neural.training import train  # noqa: E402

from .plain_networks import PlainTrainer, dense_lrp, plain_network, random_model  # noqa: E402

GENES = 45
KERNELS, TORCH = Engine("cpu", kernels=True), Engine("cpu", kernels=False)
ENGINES = [pytest.param(KERNELS, id="kernels"), pytest.param(TORCH, id="torch")]
if torch.cuda.is_available():
    ENGINES.append(pytest.param(Engine("cuda", kernels=False), id="cuda"))

engines = pytest.mark.parametrize("engine", ENGINES)


@pytest.fixture(params=["mlp", "8-mean", "8-max", "32-mean", "32-max"])
def make_model(request, random_graph):
    if request.param == "mlp":
        return lambda **options: random_model(GENES, **options)
    filters, pooling = request.param.split("-")
    return lambda **options: random_model(
        GENES, random_graph(GENES), int(filters), pooling=pooling, **options
    )


def samples(count, seed=1):
    rng = np.random.default_rng(seed)
    return np.maximum(rng.normal(1, 1, (count, GENES)), 0).astype(np.float32), rng.integers(3, size=count)


@engines
def test_outputs_equal_those_of_the_padded_network(make_model, engine):
    model, (X, _) = make_model(), samples(135)
    expected = plain_network(model)(torch.tensor(X)).detach().numpy()
    np.testing.assert_allclose(logits(model, X, engine), expected, atol=1e-5)


@engines
def test_training_steps_equal_plain_autograd(make_model, engine, monkeypatch):
    monkeypatch.setattr(compiled, "SLAB", 12 * 17)
    model, (X, y) = make_model(), samples(18)
    model.dense[0].bias[:3] = -100  # Silent units are skipped, yet their weights must decay.
    plain = PlainTrainer(model, X, y, decay=0.01)
    trainer = (
        compiled.CompiledTrainer(model, X, y, 7, 0.01)
        if engine.kernels
        else tensors.TorchTrainer(model, X, y, 0.01, engine.device)
    )
    gradients = []
    for rows, rate in zip(np.split(np.arange(18)[::-1].copy(), [7, 13]), [0.003, 0.002, 0.001], strict=True):
        plain.step(rows, rate)
        trainer.step(rows, rate)
        gradients.append(abs(plain.layers[1].weight.grad.numpy()))
    trainer.finish()
    errors = [
        abs(a - b) for a, b in zip((a for layer in model.layers for a in layer), plain.arrays(), strict=True)
    ]
    if model.levels:
        # Adam divides by a gradient's size, so one that is rounding noise takes an arbitrary step.
        noise = ((np.array(gradients) > 0) & (np.array(gradients) < 1e-8)).any(axis=0)
        assert noise.mean() < 0.01
        errors[2][noise] = 0
    assert max(error.max() for error in errors) < 5e-5


@engines
def test_the_last_loss_is_that_of_the_model_on_uncentred_samples(make_model, engine):
    model, (X, y) = make_model(), samples(12)
    # The rate of the second epoch is zero, so its loss describes the final weights.
    losses = train(model, X, y, Schedule(2, 5, 0.003, 0.0, 0.0), np.random.default_rng(0), engine)
    expected = torch.nn.functional.cross_entropy(plain_network(model)(torch.tensor(X)), torch.tensor(y))
    assert losses[1] != losses[0]
    assert losses[1] == pytest.approx(expected.item(), rel=1e-5)


@engines
def test_lrp_equals_the_dense_reference(make_model, engine, monkeypatch):
    monkeypatch.setattr(lrp, "BLOCK", 5000)
    model, (X, y) = make_model(), samples(lrp_kernels.PATIENTS + 2)
    relevance = lrp.relevance(model, X, y, engine)
    for i in (0, len(X) - 3, len(X) - 1):
        np.testing.assert_allclose(relevance[i], dense_lrp(model, X[i], y[i]), rtol=1e-4, atol=1e-7)


@engines
def test_lrp_conserves_relevance_without_biases(make_model, engine):
    model, (X, y) = make_model(biases=0, widths=(64, 64, 3)), samples(9)
    relevance = lrp.relevance(model, X, y, engine)
    assert (relevance >= 0).all()
    np.testing.assert_allclose(relevance.sum(axis=1), 1, atol=1e-5)


@engines
def test_a_blank_sample_has_no_relevance(make_model, engine):
    blank = np.zeros((1, GENES), dtype=np.float32)
    assert not lrp.relevance(make_model(biases=0), blank, np.array([1]), engine).any()


@pytest.mark.filterwarnings("ignore:unrecognized nn.Module", "ignore::DeprecationWarning:shap")
@engines
def test_shap_values_equal_deep_explainer(make_model, engine):
    shap = pytest.importorskip("shap")
    model, (X, y), (references, _) = make_model(), samples(3), samples(11, seed=2)
    expected = shap.DeepExplainer(plain_network(model), torch.tensor(references)).shap_values(torch.tensor(X))
    expected = expected[np.arange(len(X)), :, y]
    values = shap_values(model, X, y, summarise(references, 11, seed=0), engine)
    np.testing.assert_allclose(values, expected, atol=1e-4 * abs(expected).max())


@engines
def test_shap_values_add_up_to_the_logit_less_its_weighted_background(make_model, engine):
    model, (X, y) = make_model(), samples(35)
    background = ShapReferences(X[:4], np.array([0.1, 0.2, 0.3, 0.4], dtype=np.float32))
    outputs = logits(model, X, engine)
    expected = (outputs - background.weights @ outputs[:4])[np.arange(len(X)), y]
    np.testing.assert_allclose(shap_values(model, X, y, background, engine).sum(axis=1), expected, atol=1e-4)


def test_the_background_weighs_centres_by_their_clusters():
    noise = np.random.default_rng(0).normal(0, 0.01, (10, 5))
    X = (np.repeat([[0], [5], [9]], [2, 3, 5], axis=0) + noise).astype(np.float32)
    profiles, weights = summarise(X, 3, seed=0)
    order = np.argsort(profiles[:, 0])
    np.testing.assert_allclose(profiles[order], [X[:2].mean(0), X[2:5].mean(0), X[5:].mean(0)])
    np.testing.assert_allclose(weights[order], [0.2, 0.3, 0.5])


def test_repeated_samples_are_one_heavier_reference():
    X, _ = samples(2)
    profiles, weights = summarise(X[[0, 1, 1, 1]], 3, seed=0)
    np.testing.assert_allclose(profiles, X, rtol=1e-6)
    np.testing.assert_allclose(weights, [0.25, 0.75])


def test_denormals_are_flushed_only_during_our_arithmetic():
    with without_denormals():
        assert np.float32(1e-30) * np.float32(1e-10) == 0
    assert np.float32(1e-30) * np.float32(1e-10) > 0


@engines
def test_shap_values_of_the_softmax_add_up_to_the_probability_less_its_background(make_model, engine):
    model, (X, y) = make_model(), samples(35)
    background = ShapReferences(X[:4], np.array([0.1, 0.2, 0.3, 0.4], dtype=np.float32))
    outputs = softmax(logits(model, X, engine), axis=1)
    expected = (outputs - background.weights @ outputs[:4])[np.arange(len(X)), y]
    values = shap_values(model, X, y, background, engine, softmax=True)
    np.testing.assert_allclose(values.sum(axis=1), expected, atol=1e-4)


def test_the_softmax_is_shared_by_shapley_values_of_its_numerator_and_denominator():
    # With one linear layer of unit weights, the genes are the logits.
    model = NeuralNetwork((Layer(np.eye(3, dtype=np.float32), np.zeros(3, dtype=np.float32)),))
    z, reference = np.float32([[2, 0.5, -1]]), np.float32([[0, 1, 0.3]])
    (e, total), (e0, total0) = ((v, v.sum()) for v in (np.exp(z[0] - 2), np.exp(reference[0] - 1)))
    numerator = ((e[0] - e0[0]) / total + (e[0] - e0[0]) / total0) / 2
    denominator = (e[0] / total - e[0] / total0 + e0[0] / total - e0[0] / total0) / 2
    expected = denominator * (e - e0) / (total - total0) + [numerator, 0, 0]
    background = ShapReferences(reference, np.ones(1, dtype=np.float32))
    values = shap_values(model, z, np.array([0]), background, Engine("cpu", True), softmax=True)
    np.testing.assert_allclose(values[0], expected, rtol=1e-5)
