"""The sizes of the models, and how long and how fast they train."""

import math
from typing import NamedTuple

EPOCHS, RATE_DECAY = 30, 0.95
LARGEST_BATCH, SMALLEST_BATCH, BATCHES_PER_EPOCH = 109, 4, 20
#: A model needs about this many steps to fit, however few the samples are.
LEAST_STEPS = EPOCHS * BATCHES_PER_EPOCH


class Preset(NamedTuple):
    """Filters per convolution (0 for an MLP), the hidden dense widths, and Adam's rate and L2 term."""

    filters: int
    hidden: tuple[int, ...]
    rate: float
    weight_decay: float


GCNN = {"paper": Preset(32, (512, 512), 1e-3, 2e-4), "small": Preset(8, (128, 128), 1e-3, 2e-4)}
MLP = {"paper": Preset(0, (1024,) * 3, 1e-4, 1e-4), "small": Preset(0, (128,) * 3, 1e-3, 1e-4)}


class Schedule(NamedTuple):
    """One training. The rate is multiplied by `rate_decay` after each epoch. Only an MLP is `centred`."""

    epochs: int
    batch_size: int
    rate: float
    rate_decay: float
    weight_decay: float
    centred: bool = True


def schedule(
    preset: Preset, samples: int, epochs: int | None, batch_size: int | None, rate: float | None
) -> Schedule:
    """Fill in what is None. If 30 epochs are too few steps, they and the rate's fall are stretched."""
    if batch_size is None:
        share = samples // BATCHES_PER_EPOCH
        batch_size = min(max(share - share % SMALLEST_BATCH, SMALLEST_BATCH), LARGEST_BATCH)
    usual_epochs = max(EPOCHS, math.ceil(LEAST_STEPS / math.ceil(samples / batch_size)))
    return Schedule(
        usual_epochs if epochs is None else int(epochs),
        int(batch_size),
        preset.rate if rate is None else float(rate),
        RATE_DECAY ** (EPOCHS / usual_epochs),
        preset.weight_decay,
    )
