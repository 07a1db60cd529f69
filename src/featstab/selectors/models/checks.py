"""Checks of the parameters that several models have."""

from numbers import Real
from typing import Any

import numpy as np

from featstab.selectors.base import require_count
from featstab.support.errors import InputError

MAX_TREES = 1_000_000


def is_between(value: Any, low: float, high: float) -> bool:
    """Whether the value is a number strictly between the two."""
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high


def require_between(name: str, value: object, low: float, high: float = np.inf) -> None:
    """Refuse a parameter that is not a number strictly between `low` and `high`."""
    if not is_between(value, low, high):
        span = f"between {low:g} and {high:g}" if np.isfinite(high) else f"above {low:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}")


def require_share(name: str, value: object, low: float = 0) -> None:
    """Refuse a parameter that is not a number above `low` and at most 1."""
    if not is_between(value, low, np.nextafter(1, 2)):
        raise InputError(f"{name} must be a number above {low:g} and at most 1, not {value!r}")


def require_trees(n_trees: int) -> None:
    """Refuse a number of trees that is none, or more than could be waited for."""
    require_count("n_trees", n_trees)
    if n_trees > MAX_TREES:
        raise InputError(f"n_trees must be at most {MAX_TREES:,}, not {n_trees:,}")
