"""The graph CNN at the paper's size on TCGA and HPRD: training, exact GLRP, SHAP and memory.

The weights are untrained, which is the dearest case for us: few units are silent, so little is skipped.
"""

import resource
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import shap
import torch

from featstab import load_dataset
from featstab.selectors.neural import deepshap, lrp, presets, tensors
from featstab.selectors.neural.cpu import compiled
from featstab.selectors.neural.engine import Engine
from featstab.selectors.neural.model import NeuralNetwork
from perf.harness import Row, cohort, cpu_seconds
from tests.selectors.neural.plain_networks import PlainTrainer, plain_network, random_model

CPU = Engine("cpu", kernels=True)
PAPER = presets.GCNN["paper"]
TRAINING, PATIENTS, REFERENCES = 880, 98, 8
PLAN = presets.schedule(PAPER, TRAINING, None, None, None)
#: The rows of one filter that the dense method is timed on.
FILTER_ROWS = 1024


def paper_data() -> tuple[Any, np.ndarray, np.ndarray]:
    """HPRD, TCGA's values from 0 upwards, and the subtypes as numbers."""
    dataset = load_dataset(cohort("tcga_brca"), network=cohort("networks/hprd.tsv.gz"))
    X = np.ascontiguousarray(dataset.X - dataset.X.min(axis=None), dtype=np.float32)
    y = np.unique(dataset.y, return_inverse=True)[1]
    return dataset.network, X, y


def paper_model(network: object, genes: int, classes: int) -> NeuralNetwork:
    return random_model(genes, network, PAPER.filters, (*PAPER.hidden, classes), biases=0)


def step_seconds(trainer: compiled.CompiledTrainer | PlainTrainer) -> float:
    # A rate of zero does all the work and leaves the weights as they are.
    return cpu_seconds(lambda: trainer.step(np.arange(PLAN.batch_size), 0.0), repeats=2)


def our_fold(network: object, X: np.ndarray, y: np.ndarray) -> tuple[float, float, float, float]:
    """Seconds for a training step, for GLRP and for SHAP, and the peak GB of the process that ran them."""
    model = paper_model(network, X.shape[1], y.max() + 1)
    step = step_seconds(compiled.CompiledTrainer(model, X[:TRAINING], y, PLAN.batch_size, PLAN.weight_decay))
    lrp.relevance(random_model(2, 1 - np.eye(2)), X[:1, :2], np.array([0]), CPU)  # Compiles the kernel.
    patients = X[-PATIENTS:], y[-PATIENTS:]
    glrp = cpu_seconds(lambda: lrp.relevance(model, *patients, CPU), repeats=1)
    background = deepshap.summarise(X[:TRAINING], REFERENCES, seed=0)
    deepshap.shap_values(model, X[:1], y[:1], background, CPU)  # Compiles the kernels.
    values = cpu_seconds(lambda: deepshap.shap_values(model, *patients, background, CPU), repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return step, glrp, values, peak / 1e9


def dense_filter_seconds(model: NeuralNetwork, level: int) -> float:
    """The z+ rule with one dense filter per output channel, timed on part of one filter and scaled."""
    nodes, theta = model.levels[level].nodes, torch.tensor(model.layers[level].weight)
    operator = tensors.sparse_operator(model.levels[level].operator, "cpu")
    terms = torch.stack(list(tensors.chebyshev_terms(operator, torch.eye(nodes, FILTER_ROWS))))
    terms = terms.permute(2, 1, 0).contiguous()
    inputs, shares = torch.rand(nodes * theta.shape[1], PATIENTS), torch.rand(FILTER_ROWS, PATIENTS)

    def one_filter() -> torch.Tensor:
        positive = (terms @ theta[:, :, 0]).relu_().flatten(1)
        return positive.T @ (shares / (positive @ inputs + lrp.EPSILON))

    return cpu_seconds(one_filter, repeats=2) * nodes / FILTER_ROWS * theta.shape[2]


def deep_explainer_seconds(model: NeuralNetwork, X: np.ndarray) -> float:
    """`shap.DeepExplainer` for a single class, as ours computes, timed on one patient and scaled."""
    references = torch.tensor(deepshap.summarise(X[:TRAINING], REFERENCES, seed=0).profiles)
    explainer = shap.DeepExplainer(plain_network(model), references)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "unrecognized nn.Module")
        patient = torch.tensor(X[-1:])
        return PATIENTS * cpu_seconds(
            lambda: explainer.shap_values(patient, ranked_outputs=1, check_additivity=False), repeats=2
        )


def rows() -> Iterator[Row]:
    network, X, y = paper_data()
    data = f"TCGA on HPRD, {X.shape[1]:,} genes"
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        step, glrp, values, peak = worker.submit(our_fold, network, X, y).result()

    model = paper_model(network, X.shape[1], y.max() + 1)
    plain_step = step_seconds(PlainTrainer(model, X, y, PLAN.weight_decay))
    yield Row(
        f"GCNN training, a step of {PLAN.batch_size} samples",
        data,
        "sparse COO autograd",
        step,
        plain_step,
        6,
    )
    dense = sum(dense_filter_seconds(model, level) for level in (0, 1))
    note = f"peer: convolutions only, scaled from {FILTER_ROWS:,} rows of one filter"
    yield Row(
        f"Exact GLRP, {PATIENTS} patients", data, "a dense filter per channel", glrp, dense, 3, note=note
    )
    note = "peer: one class only, scaled from one patient"
    work = f"GCNN SHAP, {PATIENTS} patients, {REFERENCES} references"
    yield Row(work, data, "shap.DeepExplainer", values, deep_explainer_seconds(model, X), 20, note=note)
    yield Row("GCNN training, GLRP and SHAP, peak memory", data, "limit per worker", peak, 6, 1, unit="GB")
