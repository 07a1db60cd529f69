"""What a measure says about the genes of a list."""

from typing import Any

import numpy as np

#: A list is mostly chance if more than this share of its genes were drawn by lot from equal scores.
MOSTLY_TIES = 0.5
#: `samples_needed` is the size of a study that confirms this share of a list.
WANTED_SHARE = 0.8
#: Room beyond 0 and 1 on the arcsine scale, so that a share at either end can still move.
ROOM = 0.02


def genes_back(replication: float, k: int, n_features: int) -> float:
    """Count the genes of a list that come back: those beyond chance, and those by chance.

    Args:
        replication: The overlap of two lists, corrected for chance.
        k: The size of each list.
        n_features: The number of features that they were chosen from.
    """
    return float(np.clip(k * (replication + (1 - replication) * k / n_features), 0, k))


def genes_confirmed(value: float, low: float, high: float, k: int) -> tuple[float, float, float]:
    """Turn a confirmed share and its interval into whole genes of k. The ends are rounded outwards."""
    return np.round(k * value), np.floor(k * low), np.ceil(k * high)


def moved(share: Any, step: Any) -> Any:
    """Move a share by a step on the arcsine scale, on which the errors of forecasts have about one size."""
    angle = np.arcsin(np.sqrt((np.clip(share, 0, 1) + ROOM) / (1 + 2 * ROOM)))
    return np.minimum(np.sin(np.clip(angle + step, 0, np.pi / 2)) ** 2 * (1 + 2 * ROOM) - ROOM, 1)
