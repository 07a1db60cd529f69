"""Rows of the result tables, collected piece by piece."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables.schema import BLANKS, SCHEMAS, from_columns, require_known


class Rows:
    """Columns grow as lists of arrays, which takes far less memory than a dict for each row."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)

    def add(self, name: str, /, **columns: Any) -> None:
        """Add one row, or as many as the arrays among `columns` are long."""
        require_known(name, columns)
        lengths = [len(value) for value in columns.values() if isinstance(value, np.ndarray)]
        self._blocks[name].append((lengths[0] if lengths else 1, columns))

    def add_replicates(
        self, dataset: str, selector: str, k: int, quantity: str, values: Iterable[float], shuffling: int = 0
    ) -> None:
        value = np.fromiter(values, dtype=float)
        place = {
            "dataset": dataset,
            "selector": selector,
            "k": k,
            "quantity": quantity,
            "shuffling": shuffling,
        }
        self.add("replicates", **place, unit=np.arange(len(value)), value=value)

    def add_failure(self, dataset: str, selector: str, step: str, k: int, reason: str) -> None:
        """Record in `fits` that a step after the fits failed."""
        place = {"dataset": dataset, "selector": selector, "run": f"k={k}", "step": step, "shuffling": 0}
        self.add("fits", **place, status="failed", reason=reason, cached=False)

    def frame(self, name: str) -> pd.DataFrame:
        blocks = self._blocks.pop(name, [])
        columns: dict[str, np.ndarray] = {}
        total = sum(length for length, _ in blocks)
        for column, kind in SCHEMAS[name].items():
            values = columns[column] = np.empty(total, dtype=object if kind is str else kind)
            start = 0
            for length, block in blocks:
                values[start : start + length] = (
                    block[column] if kind is int else block.get(column, BLANKS[kind])
                )
                start += length
        return from_columns(name, columns, total)

    def frames(self) -> dict[str, pd.DataFrame]:
        return {name: self.frame(name) for name in SCHEMAS}
