"""A model as torch tensors on any device: its forward pass, and training by autograd.

Values on a graph are nodes x samples x channels, so that one sparse product serves a whole batch.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from featstab.selectors.neural.model import TERMS, NeuralNetwork


class ForwardPass(NamedTuple):
    """Each layer's input, and its output before the ReLU. The last output is the logits."""

    inputs: list[Tensor]
    outputs: list[Tensor]


class SparseRows(NamedTuple):
    """A sparse matrix by rows: each entry's column and value, and the entry at which each row starts."""

    columns: Tensor
    values: Tensor
    starts: Tensor


def sparse_operator(matrix: sparse.csr_array, device: Any) -> SparseRows:
    """Copy a sparse matrix to the device."""
    parts = matrix.indices.astype(np.int32), matrix.data, matrix.indptr[:-1].astype(np.int32)
    return SparseRows(*(torch.tensor(part, device=device) for part in parts))


def product(operator: SparseRows, x: Tensor) -> Tensor:
    """Compute S @ x as weighted sums of x's rows. Unlike torch's CSR product, it is repeatable on a card."""
    return torch.nn.functional.embedding_bag(
        operator.columns, x.contiguous(), operator.starts, mode="sum", per_sample_weights=operator.values
    )


class _SymmetricProduct(torch.autograd.Function):
    """S @ x, whose gradient needs no transposed copy of S."""

    @staticmethod
    def forward(context: Any, operator: SparseRows, x: Tensor) -> Tensor:
        context.operator = operator
        return product(operator, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, product(context.operator, gradient)


def chebyshev_terms(operator: SparseRows, x: Tensor) -> Iterator[Tensor]:
    """Yield T_0 x to T_7 x, for x with nodes on its first axis."""
    before = x.reshape(len(x), -1).contiguous()
    current = _SymmetricProduct.apply(operator, before)
    yield before.view(x.shape)
    yield current.view(x.shape)
    for _ in range(2, TERMS):
        before, current = current, _SymmetricProduct.apply(operator, current).mul_(2).sub_(before)
        yield current.view(x.shape)


def convolve(operator: SparseRows, x: Tensor, theta: Tensor) -> Tensor:
    """Compute sum_k T_k x Theta_k, with the sparse products on the side that has fewer channels."""
    _, channels, filters = theta.shape
    if filters < channels:
        return _clenshaw(operator, (x @ theta.permute(1, 0, 2).flatten(1)).unflatten(2, (TERMS, filters)))
    terms = chebyshev_terms(operator, x)
    if channels == 1:
        return torch.cat(list(terms), dim=2) @ theta[:, 0]
    total = x.new_zeros(x.shape[0] * x.shape[1], filters)
    for term, weight in zip(terms, theta, strict=True):
        total.addmm_(term.flatten(0, 1), weight)
    return total.unflatten(0, x.shape[:2])


def _clenshaw(operator: SparseRows, parts: Tensor) -> Tensor:
    """Compute sum_k T_k parts[:, :, k], by Clenshaw's recurrence."""
    later = current = parts.new_zeros(len(parts), parts.shape[1] * parts.shape[3])
    for k in reversed(range(TERMS)):
        spread = (2 if k else 1) * product(operator, current)
        later, current = current, parts[:, :, k].flatten(1) + spread - later
    return current.unflatten(1, (parts.shape[1], -1))


class TorchNetwork:
    """`model` on a device. On the CPU the tensors share its memory."""

    def __init__(self, model: NeuralNetwork, device: str) -> None:
        self.model, self.device = model, device
        self.weights = [self.tensor(layer.weight) for layer in model.layers]
        self.biases = [self.tensor(layer.bias) for layer in model.layers]
        self.operators = [sparse_operator(level.operator, device) for level in model.levels]
        self.pairs = [self.tensor(level.pairs) for level in model.levels]
        self.convolutions = len(model.levels)

    def tensor(self, array: np.ndarray) -> Tensor:
        """Put an array on the device."""
        return torch.as_tensor(np.require(array, requirements="W"), device=self.device)

    def paired(self, level: int, values: Tensor) -> tuple[Tensor, Tensor]:
        """Give the values of the first and of the second node of each pooling pair."""
        first, second = self.pairs[level].T
        return values.index_select(0, first), values.index_select(0, second)

    def unpaired(self, level: int, first: Tensor, second: Tensor) -> Tensor:
        """Send values back from pairs to their nodes. The fake node gets the sum of all sent to it."""
        values = first.new_zeros(self.model.levels[level].nodes, *first.shape[1:])
        pairs = self.pairs[level]
        return values.index_add_(0, pairs[:, 0], first).index_add_(0, pairs[:, 1], second)

    def on_graph(self, flat: Tensor) -> Tensor:
        """Reshape values of the first dense layer's input as nodes x samples x filters."""
        return flat.unflatten(1, (len(self.pairs[-1]), -1)).transpose(0, 1)

    def forward(self, x: Tensor) -> ForwardPass:
        """Run the network on samples x genes."""
        values = ForwardPass([], [])
        if self.convolutions:
            x = torch.nn.functional.pad(x, (0, 1)).T[:, :, None]
            for level, operator in enumerate(self.operators):
                values.inputs.append(x)
                values.outputs.append(convolve(operator, x, self.weights[level]) + self.biases[level])
                a, b = self.paired(level, values.outputs[-1].relu())
                x = torch.where(b > a, b, a) if self.model.max_pooling else (a + b) / 2
            x = x.transpose(0, 1).flatten(1)
        for layer in range(self.convolutions, len(self.weights)):
            values.inputs.append(x)
            values.outputs.append(torch.addmm(self.biases[layer], x, self.weights[layer]))
            x = values.outputs[-1].relu()
        return values


class TorchTrainer:
    """Adam on softmax cross-entropy, with weight decay on the dense layers."""

    def __init__(self, model: NeuralNetwork, X: np.ndarray, y: np.ndarray, decay: float, device: str) -> None:
        self.network = network = TorchNetwork(model, device)
        self.X, self.y = network.tensor(X), network.tensor(y).long()
        layers = zip(network.weights, network.biases, strict=True)
        self.parameters = [tensor.requires_grad_() for layer in layers for tensor in layer]
        split = 2 * network.convolutions
        groups: list[dict[str, Any]] = [
            {"params": self.parameters[:split]},
            {"params": self.parameters[split:], "weight_decay": decay},
        ]
        self.optimiser = torch.optim.Adam([group for group in groups if group["params"]], fused=True)

    def step(self, rows: np.ndarray, rate: float) -> np.ndarray:
        """Take one step on these samples, and return their log-probabilities before it."""
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        batch = self.network.tensor(rows)
        with torch.enable_grad():
            log_probabilities = self.network.forward(self.X[batch]).outputs[-1].log_softmax(dim=1)
            torch.nn.functional.nll_loss(log_probabilities, self.y[batch]).backward()
        self.optimiser.step()
        return log_probabilities.detach().cpu().numpy()

    def finish(self) -> None:
        """Copy the trained weights from the device into the model."""
        arrays = (array for layer in self.network.model.layers for array in layer)
        for array, tensor in zip(arrays, self.parameters, strict=True):
            array[...] = tensor.detach().cpu().numpy()
