"""Recursive feature elimination (Guyon et al. 2002), for any model that weighs features."""

from collections.abc import Callable
from numbers import Integral, Real

import numpy as np

from featstab.stats.ranking import TIE_TOLERANCE, midranks
from featstab.support.errors import InputError


def require_step(step: object) -> None:
    """Refuse a step that is neither a count nor a share."""
    count = isinstance(step, Integral) and not isinstance(step, bool) and int(step) >= 1
    if not count and not (isinstance(step, Real) and 0 < float(step) < 1):
        raise InputError(f"step must be a whole number of features, or a share between 0 and 1, not {step!r}")


def eliminate(
    weigh: Callable[[np.ndarray, np.ndarray], np.ndarray], features: np.ndarray, step: float
) -> np.ndarray:
    """Give each feature its place in the order of leaving: 1 for the first, and mid-ranks for ties.

    Args:
        weigh: Refits the model and weighs the remaining features. It is called with those, and with the ones
            that were dropped since its last call.
        features: The numbers of all features, in any order.
        step: How many of the lightest features leave at a time, or below 1, which share of those that remain.
            Whatever is tied with them leaves too. Those that leave together are ordered by their weights.
    """
    places = np.empty(len(features))
    remaining, dropped = features, features[:0]
    while len(remaining):
        weights = weigh(remaining, dropped) if len(remaining) > 1 else np.zeros(1)
        count = min(int(step if step >= 1 else round(step * len(remaining), 9)), len(remaining))
        cut = np.partition(weights, count - 1)[count - 1] if count > 1 else weights.min()
        stays = weights > cut + abs(cut) * TIE_TOLERANCE
        dropped, gone = remaining[~stays], len(features) - len(remaining)
        places[dropped] = gone + (midranks(-weights[~stays]) if len(dropped) > 1 else 1)
        remaining = remaining[stays]
    return places
