"""Check a selector's parameters. Each function raises an `InputError` that names the parameter."""

import math
import operator
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from featstab.support.errors import InputError, unknown

COMPARISONS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


def require_count(name: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> None:
    """Refuse a value that is not a whole number from `minimum` to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    if int(value) > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, not {value:,}")


def require_number(name: str, value: Any, **limits: float) -> None:
    """Refuse a value that is not a finite number within the limits, which are named as in `COMPARISONS`."""
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (finite and all(COMPARISONS[word](value, limit) for word, limit in limits.items())):
        span = " and ".join(f"{word.replace('_', ' ')} {limit:g}" for word, limit in limits.items())
        raise InputError(f"{name} must be a number that is {span}, not {value!r}")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value that is none of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
