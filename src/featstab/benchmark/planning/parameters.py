"""The parameters of selectors and classifiers, as the manifest records them."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from featstab.selectors.base import Selector
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.registry import default_label
from featstab.selectors.tuning import Tuned

#: The parameters that a run sets itself, with what a user sets instead.
SET_BY_THE_RUN = {"k": "sizes", "random_state": "seed", "network": "a dataset's network"}


def parameters_of(selector: BaseEstimator) -> dict[str, Any]:
    """Give the parameters that a user may set, as JSON values."""
    given = selector.arguments() if isinstance(selector, Adapter) else selector.get_params(deep=False)
    tuned = selector.candidates or () if isinstance(selector, Tuned) else ()
    return {key: as_json(value, tuned) for key, value in given.items() if key not in SET_BY_THE_RUN}


def as_json(value: Any, without: Collection[str] = ()) -> Any:
    """Turn a parameter into JSON that is free of memory addresses.

    An estimator becomes the text of its call, less the parameters in `without`.
    """
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, BaseEstimator):
        shown = ", ".join(f"{key}={item}" for key, item in parameters_of(value).items() if key not in without)
        name = default_label(value) if isinstance(value, Selector) else type(value).__name__
        return f"{name}({shown})"
    return getattr(value, "__name__", type(value).__name__)
