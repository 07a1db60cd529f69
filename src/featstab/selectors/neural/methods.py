"""The four neural selectors: a graph CNN or a multilayer perceptron, explained by LRP or by DeepSHAP."""

import math
from typing import Any, Self

import numpy as np

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_choice, require_count
from featstab.selectors.neural import presets
from featstab.selectors.neural.graph import adjacency, coarsen
from featstab.selectors.neural.model import TERMS, NeuralNetwork
from featstab.selectors.neural.presets import Schedule
from featstab.selectors.neural.selector import NeuralSelector
from featstab.support.errors import InputError

#: torch, numba and their buffers.
LIBRARY_BYTES = 600 * 2**20
#: The most patients whose relevance is computed together, on any processor.
EXPLAINED_AT_ONCE = 112


@parameters
class _GCNN(NeuralSelector):
    """Two graph convolutions of eight Chebyshev terms (Defferrard et al. 2016), then two dense layers.

    The paper's size has 32 filters and dense layers of 512, and the small one 8 and 128. Pooling is over
    pairs of neighbours, which depend on the graph alone. Self-loops are ignored, and isolated genes are kept.

    Args:
        pooling: "mean", or "max" as in the paper's metastasis task.
    """

    network: Any = None
    pooling: str = "mean"

    needs_network = True
    presets = presets.GCNN

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 25.0 if self.size == "paper" else 3.5

    def check_parameters(self) -> None:
        super().check_parameters()
        require_choice("pooling", self.pooling, ("mean", "max"))

    def memory(self, n_samples: int, n_features: int) -> int:
        preset = self.presets[self.size]
        # Protein networks pool to under half of their nodes. Adam holds three numbers per weight.
        weights = math.ceil(n_features / 2) * preset.filters * preset.hidden[0]
        patients = 12 * n_features * preset.filters * min(n_samples, EXPLAINED_AT_ONCE)
        floats = max(3 * weights + TERMS * n_samples * n_features, 2 * weights + patients)
        return LIBRARY_BYTES + 4 * floats + super().memory(n_samples, n_features)

    def _architecture(self) -> str:
        return f"gcnn pooling={self.pooling}"

    def _graph_arrays(self) -> tuple[np.ndarray, ...]:
        network = adjacency(self.network)
        return network.indptr.astype(np.int64), network.indices.astype(np.int64), network.data

    def _empty_model(self) -> NeuralNetwork:
        return NeuralNetwork((), coarsen(adjacency(self.network)), max_pooling=self.pooling == "max")


@parameters
class _MLP(NeuralSelector):
    """Three dense ReLU layers of 1,024 units, or of 128 in the small size.

    Args:
        centred: Whether it trains on centred genes. The paper's does not, and then often fails to fit.
    """

    centred: bool = True

    presets = presets.MLP

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 3.0 if self.size == "paper" else 0.3

    def check_parameters(self) -> None:
        super().check_parameters()
        if not isinstance(self.centred, bool):
            raise InputError(f"centred must be true or false, not {self.centred!r}")

    def training_key(self) -> str:
        return super().training_key() + ("" if self.centred else " uncentred")

    def memory(self, n_samples: int, n_features: int) -> int:
        weights = sum(math.prod(shape) for shape in self._shapes(n_features, (), classes=2))
        return LIBRARY_BYTES + 4 * 3 * weights + super().memory(n_samples, n_features)

    def _architecture(self) -> str:
        return "mlp"

    def _schedule(self, samples: int) -> Schedule:
        return super()._schedule(samples)._replace(centred=self.centred)


class _LRP(NeuralSelector):
    """Layer-wise relevance propagation, from the true class, by the z+ rule without biases.

    A stable list is no evidence of a signal: this relevance grows with a gene's expression and, in a graph
    CNN, with its degree, whatever the labels are. It also overlooks genes that are lower in a class. Compare
    it with `hub`, and with an untrained model. In a graph CNN it is exact, and takes time in proportion to
    the square of the number of genes.
    """

    def _explainer_key(self) -> tuple[object, ...]:
        return ("lrp",)

    def _relevance(self, inputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        from featstab.selectors.neural.engine import best_engine
        from featstab.selectors.neural.lrp import relevance

        return relevance(self.model_, inputs, y, best_engine())


@parameters
class _Shap(NeuralSelector):
    """DeepSHAP values for the true class, equal to those of `shap.DeepExplainer` on the same references.

    Args:
        references: The number of k-means centres of the training samples to explain against. With as many as
            there are samples, each sample is one, as in the paper.
        output: What is explained: the "logit", or the "probability" as in the paper, with which a few
            doubtful patients dominate the mean.
    """

    references: int = 8
    output: str = "logit"

    def check_parameters(self) -> None:
        super().check_parameters()
        require_count("references", self.references)
        require_choice("output", self.output, ("logit", "probability"))

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        super().restore(state)
        self.__dict__.pop("background_", None)
        return self

    def _prepare_explainer(self, inputs: np.ndarray, seed: int) -> None:
        from featstab.selectors.neural.deepshap import summarise

        size = int(self.references)
        self.background_ = self._shared(("background", size), lambda: summarise(inputs, size, seed))

    def _explainer_key(self) -> tuple[object, ...]:
        if not hasattr(self, "background_"):
            raise InputError("a restored model has no SHAP references; fit the selector to explain with it")
        return ("shap", self.output, *self.background_)

    def _relevance(self, inputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        from featstab.selectors.neural.deepshap import shap_values
        from featstab.selectors.neural.engine import best_engine

        return shap_values(
            self.model_, inputs, y, self.background_, best_engine(), self.output == "probability"
        )


@parameters
class GLRP(_GCNN, _LRP):
    """A graph CNN explained by graph layer-wise relevance propagation."""


@parameters
class GCNNShap(_GCNN, _Shap):
    """A graph CNN explained by DeepSHAP."""


@parameters
class MLPLRP(_MLP, _LRP):
    """A multilayer perceptron explained by layer-wise relevance propagation."""


@parameters
class MLPShap(_MLP, _Shap):
    """A multilayer perceptron explained by DeepSHAP."""
