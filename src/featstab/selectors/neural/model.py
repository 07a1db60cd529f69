"""The weights of a multilayer perceptron, or of one that sits behind two graph convolutions."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from featstab.selectors.neural.graph import GraphLevel

#: Chebyshev terms T_0 to T_7, which reach seven hops.
TERMS = 8


class Layer(NamedTuple):
    """Dense weights are inputs x outputs; a convolution's are terms x channels x filters."""

    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True, eq=False)
class NeuralNetwork:
    """A float32 network with one convolution, ReLU and pooling per level, then dense ReLU layers."""

    layers: tuple[Layer, ...]
    levels: tuple[GraphLevel, ...] = ()
    max_pooling: bool = False

    @property
    def convolutions(self) -> tuple[Layer, ...]:
        return self.layers[: len(self.levels)]

    @property
    def dense(self) -> tuple[Layer, ...]:
        return self.layers[len(self.levels) :]


def weight_shapes(
    n_genes: int, levels: tuple[GraphLevel, ...], filters: int, units: tuple[int, ...]
) -> list[tuple[int, ...]]:
    """List the shape of each layer's weights. `units` counts those of each dense layer, the classes last."""
    if not levels:
        return list(pairwise((n_genes, *units)))
    flat = len(levels[-1].pairs) * filters
    return [(TERMS, 1, filters), (TERMS, filters, filters), *pairwise((flat, *units))]


def glorot(shape: tuple[int, ...], rng: np.random.Generator) -> Layer:
    """Draw Glorot-uniform weights, with zero biases."""
    limit = np.float32(np.sqrt(6 / (np.prod(shape[:-1]) + shape[-1])))
    weight = rng.random(shape, dtype=np.float32)
    weight *= 2 * limit
    weight -= limit
    return Layer(weight, np.zeros(shape[-1], dtype=np.float32))
