"""The weights of a multilayer perceptron, or of one that sits behind two graph convolutions."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from featstab.selectors.neural.graph import Level

#: Chebyshev terms T_0 to T_7, which reach seven hops.
TERMS = 8


class Layer(NamedTuple):
    """Dense weights are inputs x outputs; a convolution's are terms x channels x filters."""

    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """A float32 network with one convolution, ReLU and pooling per level, then dense ReLU layers."""

    layers: tuple[Layer, ...]
    levels: tuple[Level, ...] = ()
    max_pooling: bool = False

    @property
    def convolutions(self) -> tuple[Layer, ...]:
        return self.layers[: len(self.levels)]

    @property
    def dense(self) -> tuple[Layer, ...]:
        return self.layers[len(self.levels) :]


def weight_shapes(
    genes: int, levels: tuple[Level, ...], filters: int, widths: tuple[int, ...]
) -> list[tuple[int, ...]]:
    """The shape of each layer's weights. `widths` ends with the number of classes."""
    if not levels:
        return list(pairwise((genes, *widths)))
    flat = len(levels[-1].pairs) * filters
    return [(TERMS, 1, filters), (TERMS, filters, filters), *pairwise((flat, *widths))]


def glorot(shape: tuple[int, ...], rng: np.random.Generator) -> Layer:
    """Glorot-uniform weights and zero biases."""
    limit = np.float32(np.sqrt(6 / (np.prod(shape[:-1]) + shape[-1])))
    weight = rng.random(shape, dtype=np.float32)
    weight *= 2 * limit
    weight -= limit
    return Layer(weight, np.zeros(shape[-1], dtype=np.float32))
