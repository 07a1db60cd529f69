"""Training and prediction on a CPU: back-propagation by hand, on compiled kernels and BLAS."""

import math

import numpy as np
from scipy.special import log_softmax

from featstab.selectors.neural.cpu import convolution_kernels as kernels
from featstab.selectors.neural.model import TERMS, NeuralNetwork
from featstab.support.kernels import kernel
from featstab.support.simd import aligned, aligned_copy, lanes

# Adam's usual constants (Kingma and Ba 2015).
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
#: Dense weights updated at a time. Their gradient never leaves the cache.
SLAB = 2**17


@kernel(fastmath=True, error_model="numpy")
def _adam(
    weight: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """Take one step of Adam on a flat array of weights, whose two moments are `mean` and `square`."""
    correction = np.sqrt(1 - BETA2**step)
    size, floor = np.float32(rate * correction / (1 - BETA1**step)), np.float32(EPSILON * correction)
    for i in range(len(weight)):
        g = gradient[i] + np.float32(decay) * weight[i]
        m = np.float32(BETA1) * mean[i] + np.float32(1 - BETA1) * g
        v = np.float32(BETA2) * square[i] + np.float32(1 - BETA2) * g * g
        mean[i], square[i] = m, v
        weight[i] -= size * m / (np.sqrt(v) + floor)


@kernel()
def _put_columns(values: np.ndarray, columns: np.ndarray, matrix: np.ndarray) -> None:
    """Set matrix[:, columns] = values, many times as fast as numpy does."""
    for i in range(len(values)):
        for j in range(len(columns)):
            matrix[i, np.uint64(columns[j])] = values[i, j]


class _AdamState:
    """An array of a model, which Adam changes in place, with its two moments."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self.values, self.decay = values.reshape(-1), decay
        self.mean, self.square = aligned(values.size), aligned(values.size)

    def update(self, gradient: np.ndarray, step: int, rate: float, start: int = 0) -> None:
        """Update the weights from the flat position `start` on, as many as `gradient` holds."""
        part = slice(start, start + gradient.size)
        _adam(self.values[part], gradient.ravel(), self.mean[part], self.square[part], step, rate, self.decay)


class _Convolutions:
    """A model's convolutions over fixed samples, whose Chebyshev terms are computed once."""

    def __init__(self, model: NeuralNetwork, X: np.ndarray, batch_size: int) -> None:
        self.model = model
        filters = len(model.layers[0].bias)
        self.group = group = kernels.WIDTH // filters
        graphs = tuple(kernels.as_arrays(level) for level in model.levels)
        fine, coarse = (level.nodes + -level.nodes % kernels.ROWS for level in model.levels)
        out = len(model.levels[1].pairs)
        basis, terms = aligned(len(X), fine, TERMS), aligned(TERMS, fine, kernels.WIDTH)
        kernels.fill_basis(lanes(kernels.WIDTH), graphs[0], np.array(X, order="C"), terms, basis)
        scratch = kernels.ConvolutionBuffers(
            basis=aligned(1, fine, TERMS, group),
            fine=aligned(1, fine, filters, group),
            fine_gradient=aligned(1, fine, filters, group),
            pooled=aligned(1, coarse, filters, group),
            pooled_gradient=aligned(1, coarse, filters, group),
            terms=aligned(TERMS, coarse, filters, group),
            out=aligned(1, out, filters, group),
        )
        kept = aligned(math.ceil(batch_size / group), coarse, filters, group)
        widths = lanes(group), lanes(kernels.WIDTH)
        self.data = kernels.ConvolutionData(
            widths, graphs, model.max_pooling, basis.reshape(len(X), -1), scratch, kept
        )
        self.out = aligned(batch_size, out * filters)

    def _parameters(self, transposed: bool) -> tuple[np.ndarray, ...]:
        """Lay out both layers' weights and biases as the kernels take them."""
        (theta1, bias1), (theta2, bias2) = self.model.convolutions
        arrays = theta1.swapaxes(0, 1), bias1, theta2.swapaxes(1, 2) if transposed else theta2, bias2
        return tuple(aligned_copy(array[..., None].repeat(self.group, axis=-1)) for array in arrays)

    def forward(self, rows: np.ndarray) -> np.ndarray:
        """Give the input of the first dense layer for these samples."""
        kernels.forward(self.data, self._parameters(transposed=False), rows, self.out)
        return self.out[: len(rows)]

    def backward(self, rows: np.ndarray, gradient: np.ndarray) -> list[np.ndarray]:
        """Give the gradients of both layers' weights and biases, after `forward` on the same rows."""
        parameters = self._parameters(transposed=True)
        gradients = tuple(aligned(*array.shape) for array in parameters)
        kernels.backward(self.data, parameters, rows, gradient, gradients)
        return [array.sum(axis=-1) for array in gradients]


def _dense_pass(model: NeuralNetwork, features: np.ndarray) -> list[np.ndarray]:
    """List the input of each dense layer, then the logits."""
    values = [features]
    for weight, bias in model.dense[:-1]:
        values.append(np.maximum(values[-1] @ weight + bias, 0))
    return [*values, values[-1] @ model.dense[-1].weight + model.dense[-1].bias]


def logits(model: NeuralNetwork, X: np.ndarray) -> np.ndarray:
    """Compute the outputs before the softmax, as samples x classes."""
    if model.levels:
        X = _Convolutions(model, X, len(X)).forward(np.arange(len(X)))
    return _dense_pass(model, X)[-1]


class CompiledTrainer:
    """Adam on softmax cross-entropy, with weight decay on the dense layers. It changes `model` in place."""

    def __init__(
        self, model: NeuralNetwork, X: np.ndarray, y: np.ndarray, batch_size: int, decay: float
    ) -> None:
        self.model, self.X, self.y = model, X, y
        self.convolutions = _Convolutions(model, X, batch_size) if model.levels else None
        self.filters = [_AdamState(array, 0.0) for layer in model.convolutions for array in layer]
        self.dense = [(_AdamState(weight, decay), _AdamState(bias, decay)) for weight, bias in model.dense]
        self.steps = 0

    def step(self, rows: np.ndarray, rate: float) -> np.ndarray:
        """Take one step on these samples, and return their log-probabilities before it."""
        self.steps += 1
        features = self.convolutions.forward(rows) if self.convolutions else self.X[rows]
        *inputs, outputs = _dense_pass(self.model, features)
        log_probabilities = log_softmax(outputs, axis=1)
        gradient = np.exp(log_probabilities)
        gradient[np.arange(len(rows)), self.y[rows]] -= 1
        gradient /= len(rows)
        for layer in reversed(range(1, len(inputs))):
            active = inputs[layer] > 0
            self._descend(layer, inputs[layer], gradient, rate, pass_back=True)
            gradient = inputs[layer] * active
        self._descend(0, features, gradient, rate, pass_back=self.convolutions is not None)
        if self.convolutions:
            for parameter, part in zip(self.filters, self.convolutions.backward(rows, features), strict=True):
                parameter.update(part, self.steps, rate)
        return log_probabilities

    def _descend(
        self, layer: int, inputs: np.ndarray, gradient: np.ndarray, rate: float, pass_back: bool
    ) -> None:
        """Update a dense layer. With `pass_back`, `inputs` is overwritten by the gradient at it."""
        matrix = self.model.dense[layer].weight
        weight, bias = self.dense[layer]
        bias.update(gradient.sum(axis=0), self.steps, rate)
        height = SLAB // matrix.shape[1]
        weight_gradient = np.zeros_like(matrix[:height])
        # Most of a graph CNN's first dense units soon stay silent for a whole batch, and add only zeros.
        live = np.flatnonzero(gradient.any(axis=0))
        gradient = gradient.take(live, axis=1)
        for first in range(0, len(matrix), height):
            slab, part = matrix[first : first + height], inputs[:, first : first + height]
            _put_columns(part.T @ gradient, live, weight_gradient)
            if pass_back:
                np.matmul(gradient, slab.take(live, axis=1).T, out=part)
            weight.update(weight_gradient[: len(slab)], self.steps, rate, first * matrix.shape[1])

    def finish(self) -> None:
        """Do nothing, since the steps changed the model's own arrays."""
