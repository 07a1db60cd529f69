"""Where the arithmetic runs: in torch on a CUDA device, or in compiled kernels on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from featstab.selectors.neural.cpu import compiled
from featstab.selectors.neural.model import Model
from featstab.selectors.neural.tensors import Network

SAMPLES_AT_ONCE = 128


class Engine(NamedTuple):
    """A torch device, and whether the CPU kernels take over the heavy steps."""

    device: str
    kernels: bool


def best_engine() -> Engine:
    return Engine("cuda", kernels=False) if torch.cuda.is_available() else Engine("cpu", kernels=True)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Round values below 1e-38 to zero. Dead units' weights decay to there, and CPUs are slow on them."""
    was_on = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


def in_batches(samples: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, samples, size)]


@without_denormals()
def logits(model: Model, X: np.ndarray, engine: Engine) -> np.ndarray:
    """Samples x classes outputs before the softmax."""
    batches = [X[rows] for rows in in_batches(len(X), SAMPLES_AT_ONCE)]
    if engine.kernels:
        return np.vstack([compiled.logits(model, batch) for batch in batches])
    network = Network(model, engine.device)
    return np.vstack([network.trace(network.tensor(batch)).outputs[-1].cpu().numpy() for batch in batches])
