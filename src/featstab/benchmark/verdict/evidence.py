"""What the tables say about each selector on each dataset, in the form that the judgements need."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import rules
from featstab.stats.prediction.kinds import PREDICTIONS, Prediction

RANDOM_GENES = ""


class _Absent:
    """A row that a table lacks: every figure in it is undefined."""

    reason = ""

    def __getattr__(self, name: str) -> float:
        return np.nan


@dataclass
class Result:
    """One selector at one size: its rows of the tables, and each quantity's value for each unit.

    `curve` has all its rows of `replication`, and `directions` its headline performance on each cohort.
    """

    k: int
    own_size: bool = False
    resampled: Any = field(default_factory=_Absent)
    forecast: Any = field(default_factory=_Absent)
    held_out: Any = field(default_factory=_Absent)
    curve: list[Any] = field(default_factory=list)
    directions: list[Any] = field(default_factory=list)
    replicates: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def stability(self) -> float:
        return self.resampled.value

    @property
    def excess(self) -> float:
        return self.resampled.excess

    @property
    def earned(self) -> float:
        return self.forecast.earned

    @property
    def performance(self) -> float:
        return self.held_out.value

    def paired(self, other: "Result", quantity: str) -> np.ndarray:
        """This less the other, in each unit that both have."""
        own, theirs = self.replicates[quantity], other.replicates[quantity]
        return np.array([own[unit] - theirs[unit] for unit in own if unit in theirs])


@dataclass
class Evidence:
    """One dataset, with its row of `datasets` as `about`.

    `results` is by selector and size, and `overlaps`, each with its chance level, by two selectors and
    size. `problems` gives a selector's trouble and its reason.
    """

    about: Any
    prediction: Prediction
    controls: set[str]
    selectors: list[str] = field(default_factory=list)
    results: dict[str, dict[int, Result]] = field(default_factory=dict)
    random: dict[int, Result] = field(default_factory=dict)
    overlaps: dict[tuple[str, str], dict[int, tuple[float, float]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    problems: dict[str, tuple[str, str]] = field(default_factory=dict)
    unlearned: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.about.dataset

    def result(self, selector: str, k: int) -> Result:
        """The result at exactly that size; an empty one if the tables have none."""
        if selector == RANDOM_GENES:
            return self.random.setdefault(k, Result(k))
        return self.results.get(selector, {}).get(k, Result(k))

    def at(self, k: int) -> dict[str, Result]:
        """Each selector's result at this size, or at the one that it chose itself."""
        own = {name: r for name, sizes in self.results.items() for r in sizes.values() if r.own_size}
        return {name: own.get(name) or self.result(name, k) for name in self.selectors}

    def against_random(self, result: Result) -> str:
        row = result.held_out
        margin = row.random_margin * np.sqrt(np.fmax(self.about.retests, 1))
        return rules.against_random(row.value, row.random, margin, self.prediction.easy)


def gather(tables: Tables) -> list[Evidence]:
    """The evidence of each dataset, in the tables' order."""
    controls = {record.label for record in tables.manifest.selectors if record.control}
    found = {
        row.dataset: Evidence(row, PREDICTIONS[row.outcome or "classes"], controls)
        for row in _rows(tables.datasets)
    }
    for row in _rows(tables.fits):
        dataset = found[row.dataset]
        if row.selector not in dataset.selectors and row.step != "performance":
            dataset.selectors.append(row.selector)
        if row.status != "ok":
            dataset.problems.setdefault(row.selector, (row.status, row.reason))
        elif row.step == "resample":
            dataset.seconds[row.selector].append(row.seconds)
    for row in _rows(tables.stability, measure="nogueira"):
        found[row.dataset].results.setdefault(row.selector, {})[row.k] = Result(row.k, row.own_size, row)

    def results(frame: pd.DataFrame, **wanted: Any) -> Iterator[tuple[Result, Any]]:
        return ((found[row.dataset].result(row.selector, row.k), row) for row in _rows(frame, **wanted))

    for result, row in results(scope.headline_replication(tables)):
        result.forecast = row
    for result, row in results(tables.replication):
        result.curve.append(row)
    for result, row in results(scope.headline_performance(tables)):
        result.held_out = row
    for result, row in results(tables.performance[tables.performance["trained_on"] != ""]):
        if (row.metric, row.classifier) == (result.held_out.metric, result.held_out.classifier):
            result.directions.append(row)
    for result, row in results(tables.replicates[tables.replicates["unit"] >= 0], shuffling=0):
        result.replicates[row.quantity][row.unit] = row.value
    for row in _rows(tables.similarity, kind="inter", measure="overlap"):
        for pair in ((row.selector_a, row.selector_b), (row.selector_b, row.selector_a)):
            found[row.dataset].overlaps[pair][row.k] = row.value, row.chance
    aside = [record.label for record in tables.manifest.selectors if not record.scores_from_model]
    for row in _rows(tables.models[~tables.models["selector"].isin(aside)], learned=False):
        found[row.dataset].unlearned.add(row.selector)
    return list(found.values())


def _rows(frame: pd.DataFrame, **wanted: Any) -> Iterator[Any]:
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame.itertuples(index=False)
