"""DeepSHAP (Lundberg and Lee 2017): DeepLIFT's attributions of an output, averaged over references.

Each forward pass runs once, and the backward pass serves one class and all references together.
"""

from typing import NamedTuple

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from featstab.selectors.neural.cpu import deepshap_kernels
from featstab.selectors.neural.engine import Engine, in_batches, repeatable, without_denormals
from featstab.selectors.neural.graph import GraphLevel
from featstab.selectors.neural.model import NeuralNetwork
from featstab.selectors.neural.tensors import ForwardPass, TorchNetwork, convolve

# Below these differences from the reference, `shap.DeepExplainer` takes a ReLU's gradient for its slope
# and passes nothing through a max pooling.
RELU_TOLERANCE, POOLING_TOLERANCE = 1e-6, 1e-7
#: Pairs of a sample and a reference that share one pass over the dense weights.
PAIRS_AT_ONCE = 128


class ShapReferences(NamedTuple):
    """Reference profiles, and weights for them that add up to 1."""

    profiles: np.ndarray
    weights: np.ndarray


def summarise(X: np.ndarray, size: int, seed: int) -> ShapReferences:
    """Take at most `size` k-means centres of the samples, weighted by the size of their clusters."""
    seen: dict[bytes, int] = {}
    cluster = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in X])
    if len(seen) > size:
        cluster = KMeans(size, n_init=1, random_state=seed).fit_predict(X)
    names, counts = np.unique(cluster, return_counts=True)
    profiles = np.stack([X[cluster == name].mean(axis=0) for name in names])
    return ShapReferences(profiles, (counts / len(X)).astype(np.float32))


@repeatable()
@without_denormals()
def shap_values(
    model: NeuralNetwork,
    X: np.ndarray,
    y: np.ndarray,
    references: ShapReferences,
    engine: Engine,
    softmax: bool = False,
) -> np.ndarray:
    """Share the output for each sample's class in y, less its mean over the references, among the genes.

    The output is the logit, or with `softmax` the probability.
    """
    network = TorchNetwork(model, engine.device)
    samples, classes = network.tensor(X), network.tensor(y).long()
    values = torch.zeros_like(samples)
    for part in in_batches(len(references.weights), deepshap_kernels.REFERENCES):
        profiles, weights = (network.tensor(array[part]) for array in references)
        reference_pass = network.forward(profiles)
        for rows in in_batches(len(X), PAIRS_AT_ONCE // len(profiles)):
            own_pass = network.forward(samples[rows])
            last = network.weights[-1].T
            if softmax:
                start = (
                    _through_softmax(own_pass.outputs[-1], reference_pass.outputs[-1], classes[rows]) @ last
                )
            else:
                start = last[classes[rows], None]
            multipliers = _through_dense(network, own_pass, reference_pass, start, engine.kernels)
            for i, multiplier in enumerate(multipliers):
                if network.convolutions:
                    multiplier = _through_convolutions(
                        network, own_pass, i, reference_pass, multiplier, engine.kernels
                    )
                values[rows][i] += weights @ (multiplier * (samples[rows][i] - profiles))
    return values.cpu().numpy()


def _slope(z: Tensor, z_reference: Tensor) -> Tensor:
    """Give the slope of a ReLU between two inputs, which is DeepLIFT's rescale rule."""
    change = z - z_reference
    secant = (z.relu() - z_reference.relu()).div_(change)
    return torch.where(change.abs_() < RELU_TOLERANCE, (z > 0).float(), secant)


def _through_softmax(logits: Tensor, logits_reference: Tensor, classes: Tensor) -> Tensor:
    """Give the logits' multipliers (samples x references x classes) for the probability e[class] / sum(e).

    As in `shap.DeepExplainer` on a Keras model, e = exp(z - max z) takes the rescale rule, and the quotient
    is shared between its two parts by their Shapley values.
    """
    z, z_reference = logits.double()[:, None], logits_reference.double()[None]
    e, e_reference = ((v - v.amax(dim=2, keepdim=True)).exp() for v in (z, z_reference))
    total, total_reference = e.sum(dim=2, keepdim=True), e_reference.sum(dim=2, keepdim=True)
    own = torch.nn.functional.one_hot(classes, z.shape[2])[:, None]
    numerators = (own * (e + e_reference)).sum(dim=2, keepdim=True)
    quotient = (own * (total + total_reference) - numerators) / (2 * total * total_reference)
    change = z - z_reference
    return (quotient * torch.where(change.abs() < RELU_TOLERANCE, e, (e - e_reference) / change)).float()


def _through_dense(
    network: TorchNetwork,
    own_pass: ForwardPass,
    reference_pass: ForwardPass,
    multipliers: Tensor,
    kernels: bool,
) -> Tensor:
    """Pass multipliers (samples x references x inputs) from the last dense layer back to the first."""
    for layer in reversed(range(network.convolutions, len(network.weights) - 1)):
        slope = _slope(own_pass.outputs[layer][:, None], reference_pass.outputs[layer])
        pairs, weight = (multipliers * slope).flatten(0, 1), network.weights[layer].T
        # On AMD processors numpy's BLAS is much faster than torch's.
        product = torch.from_numpy(pairs.numpy() @ weight.numpy()) if kernels else pairs @ weight
        multipliers = product.unflatten(0, slope.shape[:2])
    return multipliers


def _through_convolutions(
    network: TorchNetwork,
    own_pass: ForwardPass,
    i: int,
    reference_pass: ForwardPass,
    flat: Tensor,
    kernels: bool,
) -> Tensor:
    """Pass the multipliers of sample i back to its genes, as references x genes."""
    multipliers = network.on_graph(flat)
    for level in reversed(range(network.convolutions)):
        z, z_reference = own_pass.outputs[level][:, i, None], reference_pass.outputs[level]
        if network.model.max_pooling:
            multipliers = _through_max(network, level, z.relu(), z_reference.relu(), multipliers)
        else:
            half = (multipliers / 2).contiguous()
            multipliers = network.unpaired(level, half, half)
        theta = network.weights[level].transpose(1, 2)
        if kernels:
            arrays = (tensor.numpy() for tensor in (multipliers, z[:, 0].contiguous(), z_reference, theta))
            multipliers = torch.from_numpy(_compiled_step(network.model.levels[level], *arrays))
        else:
            multipliers = convolve(network.operators[level], multipliers * _slope(z, z_reference), theta)
    return multipliers[:-1, :, 0].T


def _compiled_step(
    level: GraphLevel, multipliers: np.ndarray, z: np.ndarray, z_reference: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """Pass multipliers back through one ReLU and convolution, in the CPU kernels."""
    deepshap_kernels.rescale(multipliers, z, z_reference, RELU_TOLERANCE)
    if theta.shape[2] == 1:
        return deepshap_kernels.to_genes(level, multipliers, theta)
    deepshap_kernels.convolve(level, multipliers, theta)
    return multipliers


def _through_max(
    network: TorchNetwork, level: int, own: Tensor, reference: Tensor, multipliers: Tensor
) -> Tensor:
    """Undo max pooling: a rise is owed to the sample's winner, and a fall to the reference's."""
    (a, b), (a_reference, b_reference) = network.paired(level, own), network.paired(level, reference)
    rise = torch.maximum(a, b) - torch.maximum(a_reference, b_reference)
    second = torch.where(rise > 0, b > a, b_reference > a_reference)
    owed = multipliers * rise
    change = own - reference
    shares = network.unpaired(level, owed * ~second, owed * second)
    return torch.where(change.abs() < POOLING_TOLERANCE, 0, shares / change)
