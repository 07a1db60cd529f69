"""Layer-wise relevance propagation by the z+ rule, exact through graph convolutions (Chereda et al. 2021).

With a the inputs of a layer and W+ its positive weights, R_in = a * W+ (R_out / (a W+ + epsilon)).
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from featstab.selectors.neural.cpu import lrp_kernels
from featstab.selectors.neural.engine import Engine, in_batches, repeatable, without_denormals
from featstab.selectors.neural.model import NeuralNetwork
from featstab.selectors.neural.tensors import TorchNetwork, chebyshev_terms

EPSILON = 1e-10
#: Clipped weights that the torch path holds at a time.
BLOCK = 2**26


@repeatable()
@without_denormals()
def relevance(model: NeuralNetwork, X: np.ndarray, y: np.ndarray, engine: Engine) -> np.ndarray:
    """Share a relevance of 1 for each sample's class in y among its genes, as samples x genes. X is >= 0."""
    network = TorchNetwork(model, engine.device)
    batches = in_batches(len(X), lrp_kernels.PATIENTS)
    return np.vstack([_propagate(network, X[rows], y[rows], engine.kernels) for rows in batches])


def _propagate(network: TorchNetwork, X: np.ndarray, y: np.ndarray, kernels: bool) -> np.ndarray:
    """Pass the relevance of a batch of samples back from the output to the genes."""
    inputs, outputs = network.forward(network.tensor(X))
    shares = torch.nn.functional.one_hot(network.tensor(y).long(), outputs[-1].shape[1]).float()
    for layer in reversed(range(network.convolutions, len(inputs))):
        positive = network.weights[layer].relu()
        shares = inputs[layer] * ((shares / (inputs[layer] @ positive + EPSILON)) @ positive.T)
    if network.convolutions:
        shares = network.on_graph(shares)
        for level in reversed(range(network.convolutions)):
            shares = _through_pooling(network, level, outputs[level].relu(), shares)
            product = partial(_compiled_product if kernels else _blocked_product, network, level)
            theta, a = network.weights[level], inputs[level]
            ratio = shares / (product(theta, a, shares.any(dim=1)) + EPSILON)
            # Every T_k is symmetric, so the way back is the same product with channels and filters swapped.
            shares = a * product(theta.transpose(1, 2), ratio, a.any(dim=1))
        shares = shares[:-1, :, 0].T
    return shares.cpu().numpy()


def _through_pooling(network: TorchNetwork, level: int, activations: Tensor, shares: Tensor) -> Tensor:
    """Pass all to the winner under max pooling, and in proportion to the activations under mean pooling."""
    a, b = network.paired(level, activations)
    if network.model.max_pooling:
        return network.unpaired(level, shares * (a >= b), shares * (b > a))
    ratio = shares / (a + b + 2 * EPSILON)
    return network.unpaired(level, a * ratio, b * ratio)


def _compiled_product(
    network: TorchNetwork, level: int, theta: Tensor, values: Tensor, wanted: Tensor
) -> Tensor:
    """Call `lrp_kernels.clipped_product` on tensors."""
    arrays = theta.numpy(), values.numpy(), wanted.numpy()
    return torch.from_numpy(lrp_kernels.clipped_product(network.model.levels[level], *arrays))


def _blocked_product(
    network: TorchNetwork, level: int, theta: Tensor, values: Tensor, wanted: Tensor
) -> Tensor:
    """Compute `lrp_kernels.clipped_product` in torch, for a block of output nodes at a time."""
    nodes, patients, channels = values.shape
    filters = theta.shape[2]
    out = values.new_zeros(nodes, patients, filters)
    columns = values.transpose(1, 2).flatten(0, 1)
    for block in wanted.any(dim=1).nonzero()[:, 0].split(max(1, BLOCK // (nodes * channels * filters))):
        if len(block):
            units = torch.nn.functional.one_hot(block, nodes).T.float()
            terms = torch.stack(list(chebyshev_terms(network.operators[level], units)))
            weights = torch.einsum("kmn,kfg->ngmf", terms, theta).relu_()
            out[block] = (weights.flatten(2) @ columns).transpose(1, 2)
    return out
