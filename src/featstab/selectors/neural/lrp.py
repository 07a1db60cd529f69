"""Layer-wise relevance propagation by the z+ rule, exact through graph convolutions (Chereda et al. 2021).

With a the inputs of a layer and W+ its positive weights, R_in = a * W+ (R_out / (a W+ + epsilon)).
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from featstab.selectors.neural.cpu import lrp_kernels
from featstab.selectors.neural.engine import Engine, in_batches, repeatable, without_denormals
from featstab.selectors.neural.model import Model
from featstab.selectors.neural.tensors import Network, chebyshev_terms

EPSILON = 1e-10
#: Clipped weights that the torch path holds at a time.
BLOCK = 2**26


@repeatable()
@without_denormals()
def relevance(model: Model, X: np.ndarray, y: np.ndarray, engine: Engine) -> np.ndarray:
    """Samples x genes shares of a relevance of 1 that starts at each sample's class in y. X is >= 0."""
    network = Network(model, engine.device)
    batches = in_batches(len(X), lrp_kernels.PATIENTS)
    return np.vstack([_propagate(network, X[rows], y[rows], engine.kernels) for rows in batches])


def _propagate(network: Network, X: np.ndarray, y: np.ndarray, kernels: bool) -> np.ndarray:
    inputs, outputs = network.trace(network.tensor(X))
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


def _through_pooling(network: Network, level: int, activations: Tensor, shares: Tensor) -> Tensor:
    """All to the winner under max pooling; in proportion to the activations under mean pooling."""
    a, b = network.paired(level, activations)
    if network.model.max_pooling:
        return network.unpaired(level, shares * (a >= b), shares * (b > a))
    ratio = shares / (a + b + 2 * EPSILON)
    return network.unpaired(level, a * ratio, b * ratio)


def _compiled_product(network: Network, level: int, theta: Tensor, values: Tensor, wanted: Tensor) -> Tensor:
    arrays = theta.numpy(), values.numpy(), wanted.numpy()
    return torch.from_numpy(lrp_kernels.clipped_product(network.model.levels[level], *arrays))


def _blocked_product(network: Network, level: int, theta: Tensor, values: Tensor, wanted: Tensor) -> Tensor:
    """`lrp_kernels.clipped_product` in torch, for a block of output nodes at a time."""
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
