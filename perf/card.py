"""The paper's models on a CUDA card, beside one core of the same machine, by the wall clock."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from featstab.selectors.neural import deepshap, engine, lrp, presets, training
from perf.harness import Row
from perf.neural import CPU, PATIENTS, REFERENCES, TRAINING, paper_data
from tests.selectors.neural.plain_networks import random_model

T = TypeVar("T")
#: The epochs that are timed, of 30.
EPOCHS = 2


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def fold(preset: presets.Preset, network: object, X: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """Seconds for training, LRP and SHAP on the card and on the CPU, then how far their relevance differs."""
    plan = presets.schedule(preset, TRAINING, EPOCHS, None, None)
    patients = X[-PATIENTS:], y[-PATIENTS:]
    background = deepshap.summarise(X[:TRAINING], REFERENCES, seed=0)
    seconds, found = [], []
    models = [
        random_model(X.shape[1], network, preset.filters, (*preset.hidden, y.max() + 1), biases=0)
        for _ in "ab"
    ]
    for model, device in zip(models, (engine.best_engine(), CPU), strict=True):
        _, train = timed(training.train, model, X[:TRAINING], y, plan, np.random.default_rng(0), device)
        # Both explain the model that the card trained.
        relevance, explain = timed(lrp.relevance, models[0], *patients, device)
        values, shap = timed(deepshap.shap_values, models[0], *patients, background, device)
        seconds.append([train, explain, shap])
        found.append([relevance, values])
    gaps = [float(abs(a - b).max() / abs(b).max()) for a, b in zip(*found, strict=True)]
    return [*seconds, gaps]


def rows() -> Iterator[Row]:
    if engine.best_engine() == CPU:
        return
    hprd, X, y = paper_data()
    data, peer = f"TCGA on HPRD, {engine.device_name()}", "one core"
    for name, sizes, network in (("GCNN", presets.GCNN, hprd), ("MLP", presets.MLP, None)):
        few = np.arange(200)
        # A small fold loads the kernels.
        fold(sizes["paper"], None if network is None else network[few][:, few], X[:, few], y)
        card, cpu, gaps = fold(sizes["paper"], network, X, y)
        works = f"training, {EPOCHS} epochs", f"LRP, {PATIENTS} patients", f"SHAP, {PATIENTS} patients"
        notes = "", *(f"largest difference: {gap:.0e} of the largest value" for gap in gaps)
        for work, ours, theirs, note in zip(works, card, cpu, notes, strict=True):
            yield Row(f"{name} {work}", data, peer, ours, theirs, note=note)
