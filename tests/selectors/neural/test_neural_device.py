"""The choice of device, with a mock for the card."""

import numpy as np
import pytest

import featstab
from featstab.selectors.plugins.fingerprint import fingerprint

torch = pytest.importorskip("torch")

from featstab.selectors.neural import engine, tensors  # noqa: E402


@pytest.fixture
def card(monkeypatch):
    """torch offers a card, on which the trial succeeds."""
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a card")
    trial = engine._try_out
    monkeypatch.setattr(engine, "_try_out", lambda device: trial("cpu"))
    return monkeypatch


def test_a_card_without_kernels_is_passed_over_and_the_key_names_the_device(card):
    def fail(device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    selector = featstab.get_selector("mlp_lrp")
    assert engine.best_engine().device == "cuda"
    on_card = fingerprint(selector)
    card.setattr(engine, "_try_out", fail)
    assert engine.best_engine() == ("cpu", True) and selector.most_workers(50, 500) is None
    assert fingerprint(selector) != on_card


@pytest.mark.parametrize(
    ("gigabytes", "genes", "fits"), [(1, 8481, 1), (12, 8481, 2), (12, 20000, 1), (80, 8481, 4)]
)
def test_few_workers_share_a_card(card, gigabytes, genes, fits):
    card.setattr(torch.cuda, "mem_get_info", lambda: (gigabytes * 2**30, 80 * 2**30))
    assert featstab.get_selector("glrp").most_workers(978, genes) == fits


@pytest.mark.parametrize("name", ["glrp", "gcnn_shap"])
def test_the_repeatable_arithmetic_of_a_card_gives_the_same_relevance(
    name, planted, random_graph, monkeypatch
):
    def relevance():
        selector = featstab.get_selector(name, network=network, size="small", epochs=1, random_state=0)
        return selector.fit(*planted(samples=12, features=30)).relevance_

    def product(operator, x, real=tensors.product):
        modes.add(torch.are_deterministic_algorithms_enabled())
        return real(operator, x)

    network, modes = random_graph(30), set()
    monkeypatch.setattr(engine, "best_engine", lambda: engine.Engine("cpu", kernels=False))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    plain = relevance()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(tensors, "product", product)
    np.testing.assert_allclose(relevance(), plain, rtol=1e-3, atol=1e-5)
    assert modes == {True} and not torch.are_deterministic_algorithms_enabled()


def test_the_digest_in_saved_models_is_that_of_the_first_release():
    selector = featstab.get_selector("glrp", network=np.array([[0, 1], [1, 0]]), size="small")
    assert selector._describe_design() == "9fae9994596ccd9653f2179002d2c7d9129cbcbad2006d0f7aa42f59a1e67bbe"
