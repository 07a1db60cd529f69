"""The training loop: shuffled batches and a falling learning rate."""

import math

import numpy as np

from featstab.selectors.neural import tensors
from featstab.selectors.neural.cpu import compiled
from featstab.selectors.neural.engine import Engine, repeatable, without_denormals
from featstab.selectors.neural.model import NeuralNetwork
from featstab.selectors.neural.presets import Schedule
from featstab.support.errors import InputError


@repeatable()
@without_denormals()
def train(
    model: NeuralNetwork,
    X: np.ndarray,
    y: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    engine: Engine,
) -> list[float]:
    """Train `model` in place, and return each epoch's mean cross-entropy."""
    if schedule.epochs == 0:
        return []
    # On raw expression an MLP loses most of its first units and often fails to fit. Its first biases
    # take the means back afterwards, so the trained model reads uncentred values, as LRP needs.
    centred = schedule.centred and not model.levels
    if centred:
        means = X.mean(axis=0)
        X = X - means
    # Batches of equal size: a last one of a few samples would get a full step.
    batches = math.ceil(len(X) / schedule.batch_size)
    trainer = (
        compiled.CompiledTrainer(model, X, y, math.ceil(len(X) / batches), schedule.weight_decay)
        if engine.kernels
        else tensors.TorchTrainer(model, X, y, schedule.weight_decay, engine.device)
    )
    losses = []
    for epoch in range(schedule.epochs):
        order = rng.permutation(len(X))
        rate = schedule.rate * schedule.rate_decay**epoch
        log_probabilities = np.vstack([trainer.step(rows, rate) for rows in np.array_split(order, batches)])
        losses.append(-float(log_probabilities[np.arange(len(X)), y[order]].mean()))
        if not math.isfinite(losses[-1]):
            raise InputError(
                f"training overflowed in epoch {epoch + 1}; log-transform the data or lower learning_rate"
            )
    trainer.finish()
    if centred:
        model.layers[0].bias[:] -= means @ model.layers[0].weight
    return losses
