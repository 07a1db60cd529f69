"""Slow and obvious twins of the neural code, on Defferrard's padded graph. The benchmarks time them too."""

import numpy as np
import torch
from torch import nn

from featstab.selectors.neural.graph import adjacency, coarsen
from featstab.selectors.neural.model import TERMS, NeuralNetwork, glorot, weight_shapes


def random_model(genes, network=None, filters=8, widths=(12, 10, 3), pooling="mean", biases=0.1, seed=0):
    rng = np.random.default_rng(seed)
    levels = () if network is None else coarsen(adjacency(network))
    layers = tuple(glorot(shape, rng) for shape in weight_shapes(genes, levels, filters, widths))
    for layer in layers:
        layer.bias[:] = rng.normal(0, biases, len(layer.bias))
    return NeuralNetwork(layers, levels, pooling == "max")


def padded_nodes(model):
    """The node in each slot of both levels, where neighbouring slots pool and every single has a fake."""
    coarse = model.levels[1].pairs.ravel()
    return model.levels[0].pairs[coarse].ravel(), coarse


class Pad(nn.Module):
    def __init__(self, nodes):
        super().__init__()
        self.nodes = torch.tensor(nodes)

    def forward(self, x):
        return nn.functional.pad(x, (0, 1))[:, None, self.nodes]


class ChebyshevConvolution(nn.Module):
    """On samples x channels x nodes, with a sparse COO operator."""

    def __init__(self, operator, layer):
        super().__init__()
        operator = operator.tocoo()
        self.operator = torch.sparse_coo_tensor(
            np.stack(operator.coords), operator.data, operator.shape, check_invariants=True
        ).coalesce()
        self.weight, self.bias = (nn.Parameter(torch.tensor(array)) for array in layer)

    def forward(self, x):
        samples, channels, nodes = x.shape
        terms = [x.permute(2, 0, 1).reshape(nodes, -1)]
        terms.append(torch.sparse.mm(self.operator, terms[0]))
        while len(terms) < TERMS:
            terms.append(2 * torch.sparse.mm(self.operator, terms[-1]) - terms[-2])
        stacked = torch.stack(terms).view(TERMS, nodes, samples, channels)
        return torch.einsum("knbf,kfg->bgn", stacked, self.weight) + self.bias[:, None]


class Flatten(nn.Module):
    def forward(self, x):
        return x.transpose(1, 2).flatten(1)


def plain_network(model):
    """A copy of `model` in standard torch modules."""
    modules = []
    if model.levels:
        slots = padded_nodes(model)
        modules.append(Pad(slots[0]))
        for level, nodes, layer in zip(model.levels, slots, model.convolutions, strict=True):
            pool = nn.MaxPool1d(2) if model.max_pooling else nn.AvgPool1d(2)
            modules += [ChebyshevConvolution(level.operator[nodes][:, nodes], layer), nn.ReLU(), pool]
        modules.append(Flatten())
    for weight, bias in model.dense:
        linear = nn.Linear(*weight.shape, device="meta")
        linear.weight, linear.bias = (
            nn.Parameter(torch.tensor(weight).T.contiguous()),
            nn.Parameter(torch.tensor(bias)),
        )
        modules += [linear, nn.ReLU()]
    return nn.Sequential(*modules[:-1])


class PlainTrainer:
    def __init__(self, model, X, y, decay):
        self.network, self.X, self.y = plain_network(model), torch.tensor(X), torch.tensor(y)
        self.layers = [module for module in self.network if hasattr(module, "weight")]
        self.optimiser = torch.optim.Adam(
            {"params": layer.parameters(), "weight_decay": decay * isinstance(layer, nn.Linear)}
            for layer in self.layers
        )

    def step(self, rows, rate):
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        nn.functional.cross_entropy(self.network(self.X[rows]), self.y[rows]).backward()
        self.optimiser.step()

    def arrays(self):
        for layer in self.layers:
            yield (layer.weight.T if isinstance(layer, nn.Linear) else layer.weight).detach().numpy()
            yield layer.bias.detach().numpy()


def dense_terms(operator):
    """T_0 to T_7 as dense matrices."""
    terms = [np.eye(operator.shape[0], dtype=operator.dtype), operator.toarray()]
    while len(terms) < TERMS:
        terms.append(2 * (operator @ terms[-1]) - terms[-2])
    return np.stack(terms)


def dense_lrp(model, x, target):
    """The z+ rule for one sample in float64, with each convolution written out as one dense matrix."""
    genes, a = len(x), x.astype(float)
    steps = []
    if model.levels:
        slots = padded_nodes(model)
        a = np.append(a, 0)[slots[0]]
        for level, nodes, (theta, bias) in zip(model.levels, slots, model.convolutions, strict=True):
            terms = dense_terms(level.operator[nodes][:, nodes].astype(float))
            weights = np.einsum("knm,kfg->mfng", terms, theta).reshape(len(a), -1)
            steps.append((a, weights))
            a = np.maximum(a @ weights + np.tile(bias, len(nodes)), 0)
            pooling = np.kron(np.kron(np.eye(len(nodes) // 2), [[0.5], [0.5]]), np.eye(len(bias)))
            if model.max_pooling:
                winners = np.argmax(np.where(pooling > 0, a[:, None], -1), axis=0)
                pooling = np.eye(len(a))[:, winners]
            steps.append((a, pooling))
            a = a @ pooling
    for weights, bias in model.dense:
        steps.append((a, weights.astype(float)))
        a = np.maximum(a @ weights + bias, 0)
    relevance = np.eye(len(a))[target]
    for a, weights in reversed(steps):
        positive = np.maximum(weights, 0)
        relevance = a * (positive @ (relevance / (a @ positive + 1e-10)))
    return np.bincount(slots[0], relevance, genes + 1)[:genes] if model.levels else relevance
