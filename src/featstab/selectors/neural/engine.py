"""Where the arithmetic runs: in torch on a CUDA device, or in compiled kernels on the CPU."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from featstab.selectors.neural.cpu import compiled
from featstab.selectors.neural.model import NeuralNetwork
from featstab.selectors.neural.tensors import TorchNetwork, product, sparse_operator

SAMPLES_AT_ONCE = 128
# More processes than this only take turns on a card, and each holds a CUDA context beside its model.
FITS_PER_CARD = 4
# A fit's bytes on a card, with torch's cache of freed blocks, for each byte that it takes on the CPU.
CARD_BYTES_PER_BYTE = 1.5


class Engine(NamedTuple):
    """A torch device, and whether the CPU kernels take over the heavy steps."""

    device: str
    kernels: bool


def best_engine() -> Engine:
    """Choose the card if there is one that works: torch also offers cards for which it has no kernels."""
    if torch.cuda.is_available():
        # cuBLAS repeats its sums only with a workspace of fixed size, and reads this when it starts.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        try:
            _try_out("cuda")
            return Engine("cuda", kernels=False)
        except (RuntimeError, AssertionError) as error:
            # A card that is only full fails the fit, whose key names the card.
            if "out of memory" in str(error):
                raise
    return Engine("cpu", kernels=True)


def _try_out(device: str) -> None:
    """Run a tiny product on the device, which raises an error if torch cannot use it."""
    ones = torch.ones(2, 2, device=device)
    product(sparse_operator(sparse.csr_array(np.eye(2, dtype=np.float32)), device), ones @ ones).sum().item()


def device_name() -> str:
    """Name what the arithmetic runs on. Each kind of card rounds in its own way."""
    return torch.cuda.get_device_name() if best_engine().device == "cuda" else "cpu"


def most_fits(size: int) -> int | None:
    """Count the fits, each of `size` bytes on a CPU, that can share the card. Without a card, return None."""
    if best_engine().device != "cuda":
        return None
    free, _ = torch.cuda.mem_get_info()
    return max(1, min(FITS_PER_CARD, int(free / (CARD_BYTES_PER_BYTE * size))))


@contextmanager
def repeatable() -> Iterator[None]:
    """Have torch add in a fixed order, where on a card it would add in the order that its threads finish."""
    if not torch.cuda.is_available() or torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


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
    """Cut a number of samples into slices of at most `size`."""
    return [slice(first, first + size) for first in range(0, samples, size)]


@repeatable()
@without_denormals()
def logits(model: NeuralNetwork, X: np.ndarray, engine: Engine) -> np.ndarray:
    """Compute the outputs before the softmax, as samples x classes."""
    batches = [X[rows] for rows in in_batches(len(X), SAMPLES_AT_ONCE)]
    if engine.kernels:
        return np.vstack([compiled.logits(model, batch) for batch in batches])
    network = TorchNetwork(model, engine.device)
    return np.vstack([network.forward(network.tensor(batch)).outputs[-1].cpu().numpy() for batch in batches])
