"""Keep what runs along the columns in step with them.

A run gives a plug-in its columns in a new order in every fit, so that a fixed seed or ties broken by position
earn no stability. A table indexed by feature ID follows that order. Values without IDs cannot, and are
refused.
"""

import io
import pickle
from collections.abc import Iterator
from functools import partial
from types import MethodType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from featstab.selectors.base import Selector
from featstab.selectors.plugins.fingerprint import Inventory, settings
from featstab.support.errors import InputError
from featstab.support.wording import examples

T = TypeVar("T")


class _Tables(cloudpickle.Pickler):
    """Pickles a value without the pandas tables in it, which it collects."""

    def __init__(self, value: Any) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream)
        self.tables: list[Any] = []
        try:
            self.dump(value)
        except (TypeError, pickle.PicklingError):
            self.tables = []  # It cannot be part of a run either, and outside one the columns stay in order.

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, pd.Series | pd.DataFrame):
            return None
        self.tables.append(value)
        return len(self.tables) - 1


def aligned(value: T, features: Any) -> T:
    """Reorder each table in `value` that is indexed by these IDs, in a copy, and drop its other rows.

    That goes for the tables that the user's functions refer to, as for parameters.
    """
    found = _Tables(value)
    ids = pd.Index(features).astype(str) if found.tables else pd.Index([])
    tables = [_in_order(table, ids) for table in found.tables]
    if all(new is old for new, old in zip(tables, found.tables, strict=True)):
        return value

    class Loader(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return tables[number]

    return Loader(io.BytesIO(found.stream.getvalue())).load()


def tables_in(value: Any) -> list[Any]:
    """Find the pandas tables in a value. Code can learn the features' IDs from them."""
    return _Tables(value).tables


def _in_order(table: Any, ids: pd.Index) -> Any:
    for axis, labels in enumerate(table.axes):
        if _lacking(labels, ids).empty and not labels.equals(ids):
            table = table.take(_as_text(labels).get_indexer(ids), axis=axis).set_axis(ids, axis=axis)
    return table


def _as_text(labels: pd.Index) -> pd.Index:
    return labels.to_flat_index().map(str)


def _lacking(labels: pd.Index, ids: pd.Index) -> pd.Index:
    """Find the IDs that the labels lack. Repeated labels, and a longer table's row numbers, lack all."""
    numbers_rows = isinstance(labels, pd.RangeIndex) and len(labels) != len(ids)
    if numbers_rows or not (texts := _as_text(labels)).is_unique:
        return ids
    return ids[~ids.isin(texts)]


def check_alignment(selector: Selector, features: Any) -> None:
    """Refuse a parameter or variable that runs along the features and cannot follow their order.

    Args:
        selector: A plug-in.
        features: The IDs of the dataset's features.
    """
    ids = pd.Index(features).astype(str)
    for name, value in _held(selector):
        if isinstance(value, pd.Series | pd.DataFrame):
            _check_table(name, value, ids)
        elif len(ids) in (value.shape if hasattr(value, "shape") else [len(value)]):
            raise InputError(
                f'"{name}" has {len(ids):,} values, one for each feature, but no feature IDs, and a run '
                "gives the columns in a new order in every fit. Make it a pandas Series indexed by "
                "feature ID, which is put in that order, or look its values up by the `features` argument. "
                "If it has nothing to do with the features, create it inside the function"
            )


def _check_table(name: str, table: Any, ids: pd.Index) -> None:
    for labels in table.axes:
        lacking = _lacking(labels, ids)
        if len(labels) == len(ids) and not lacking.empty:
            raise InputError(
                f'"{name}" must follow the columns, which a run gives in a new order in every fit, but its '
                f"index lacks {examples(lacking, 3)}. Index it by feature ID, each once; "
                "`.reindex(ids, fill_value=0)` adds those that are missing"
            )


def _held(selector: Selector) -> Iterator[tuple[str, Any]]:
    """Yield the tables, arrays and lists among a selector's parameters and variables, with their names."""
    inventory = Inventory(selector)
    pending: list[tuple[str, Any]] = [*inventory.variables, ("", selector)]
    seen: dict[int, Any] = {}
    while pending:
        name, value = pending.pop()
        if id(value) in seen or np.isscalar(value) or isinstance(value, type | ModuleType):
            continue
        seen[id(value)] = value
        if isinstance(value, list | tuple):
            yield name, value
            pending += [(name, item) for item in value if not np.isscalar(item)]
        elif sparse.issparse(value) or hasattr(type(value), "__array__"):
            yield name, value
        elif isinstance(value, Selector):
            pending += settings(value).items()
        elif isinstance(value, partial):
            pending += [*value.keywords.items(), (name, value.args)]
        elif isinstance(value, dict):
            pending += [(key if isinstance(key, str) else name, item) for key, item in value.items()]
        elif isinstance(value, MethodType):
            pending.append((name, value.__self__))
        else:
            # Of any other object only what the user's code reads matters, such as a Dataset's `network`.
            held, whole = getattr(value, "__dict__", {}), isinstance(value, BaseEstimator)
            pending += [(key, item) for key, item in held.items() if whole or key in inventory.names]
