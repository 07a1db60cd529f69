"""Rows of the result tables, collected piece by piece."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables.schema import BLANKS, SCHEMAS, from_columns, require_known


@dataclass(frozen=True)
class Rows:
    """Collects rows as blocks of arrays, which takes far less memory than a dict for each row."""

    blocks: dict[str, list[tuple[int, dict[str, Any]]]] = field(default_factory=lambda: defaultdict(list))
    fixed: dict[str, Any] = field(default_factory=dict)

    def at(self, **columns: Any) -> "Rows":
        """Give a view that adds to the same tables, with these values in every row."""
        return Rows(self.blocks, self.fixed | columns)

    def add(self, name: str, /, **columns: Any) -> None:
        """Add one row, or as many as the arrays among `columns` are long."""
        columns = self.fixed | columns
        require_known(name, columns)
        lengths = [len(value) for value in columns.values() if isinstance(value, np.ndarray)]
        self.blocks[name].append((lengths[0] if lengths else 1, columns))

    def add_replicates(self, quantity: str, values: Iterable[float], shuffling: int = 0) -> None:
        """Add a quantity's value in each unit of a design, or in each pair of halves, to `replicates`."""
        value = np.fromiter(values, dtype=float)
        self.add(
            "replicates", quantity=quantity, shuffling=shuffling, unit=np.arange(len(value)), value=value
        )

    def add_failure(self, step: str, k: int, reason: str) -> None:
        """Record in `fits` that a step after the fits failed."""
        self.add("fits", run=f"k={k}", step=step, shuffling=0, status="failed", reason=reason, cached=False)

    def _frame(self, name: str) -> pd.DataFrame:
        blocks = self.blocks.pop(name, [])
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
        """Build all tables, and let go of their blocks."""
        return {name: self._frame(name) for name in SCHEMAS}
