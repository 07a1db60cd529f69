"""What the tables say about each selector on each dataset, in the form that the comparisons need."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables.results import Tables

RANDOM_GENES = ""


@dataclass
class Result:
    """One selector at one size. `replicates` maps (quantity, shuffling) to the value of each unit."""

    k: int
    own_size: bool = False
    stability: float = np.nan
    null: float = np.nan
    excess: float = np.nan
    tied: float = np.nan
    performance: float = np.nan
    replicates: dict[tuple[str, int], dict[int, float]] = field(default_factory=dict)

    def units(self, quantity: str, shuffling: int = 0) -> dict[int, float]:
        """The replicates by unit, without the row that holds the whole value."""
        found = self.replicates.get((quantity, shuffling), {})
        return {unit: value for unit, value in found.items() if unit >= 0}

    @property
    def nulls(self) -> dict[int, float]:
        """The stability under each shuffling."""
        return {
            shuffling: found[-1]
            for (quantity, shuffling), found in self.replicates.items()
            if quantity == "nogueira" and shuffling and -1 in found
        }


@dataclass
class Evidence:
    """One dataset.

    `results` is by selector and size, `random` by size, and `overlaps`, each with its chance level,
    by two selectors and size. `problems` says why a selector did not run.
    """

    name: str
    results: dict[str, dict[int, Result]] = field(default_factory=dict)
    random: dict[int, Result] = field(default_factory=dict)
    overlaps: dict[tuple[str, str], dict[int, tuple[float, float]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    problems: dict[str, str] = field(default_factory=dict)

    def result(self, selector: str, k: int) -> Result:
        """The result at exactly that size; an empty one if the tables have none."""
        if selector == RANDOM_GENES:
            return self.random.setdefault(k, Result(k))
        return self.results.get(selector, {}).get(k, Result(k))


def gather(tables: Tables) -> list[Evidence]:
    """The evidence of each dataset, in the tables' order."""
    names = dict.fromkeys(
        [*tables.datasets["dataset"], *tables.fits["dataset"], *tables.stability["dataset"]]
    )
    found = {name: Evidence(name) for name in names}
    for row in _rows(tables.stability, measure="nogueira"):
        result = Result(row.k, row.own_size, row.value, row.null, row.excess, row.tied)
        found[row.dataset].results.setdefault(row.selector, {})[row.k] = result
    for row in _rows(tables.performance, metric="balanced_accuracy"):
        found[row.dataset].result(row.selector, row.k).performance = row.value
    for row in _rows(tables.replicates):
        replicates = found[row.dataset].result(row.selector, row.k).replicates
        replicates.setdefault((row.quantity, row.shuffling), {})[row.unit] = row.value
    for row in _rows(tables.similarity, kind="inter", measure="overlap"):
        for pair in ((row.selector_a, row.selector_b), (row.selector_b, row.selector_a)):
            found[row.dataset].overlaps[pair][row.k] = row.value, row.chance
    for row in _rows(tables.fits):
        if row.status != "ok":
            state = "failed" if row.status == "failed" else "was skipped"
            found[row.dataset].problems.setdefault(row.selector, f"{state} ({row.reason})")
        elif row.step == "resample":
            found[row.dataset].seconds[row.selector].append(row.seconds)
    return list(found.values())


def _rows(frame: pd.DataFrame, **wanted: str) -> Iterator[Any]:
    if frame.empty:
        return iter(())
    for column, text in wanted.items():
        frame = frame[frame[column] == text]
    return frame.itertuples(index=False)
