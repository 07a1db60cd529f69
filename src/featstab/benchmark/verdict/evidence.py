"""What the tables say about each selector on each dataset, in the form that the judgements need."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Caution, Judgement
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import LEFT_OUT, SCHEMAS
from featstab.benchmark.verdict import rules
from featstab.stats.prediction.kinds import PREDICTIONS, Prediction

#: In `replicates`, random gene sets stand under this selector.
RANDOM_GENES = ""
_MEASURED = ("confirmed", "strength", "earned")


def _blank_row(table: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: "" if kind is str else np.nan for name, kind in SCHEMAS[table].items()})


class ListResult:
    """The rows of the tables for one selector at one list size. A row that a table lacks is blank.

    Attributes:
        resampled: Its row of `stability`, by Nogueira's measure.
        confirmation: Its headline row of `confirmation`: measured in left-out cohorts, or else forecast.
        forecast: The same of `replication`.
        left_out: The names of the cohorts in which those were measured.
        held_out: Its row of `performance` in the headline metric.
        ranking: The same for the metric that needs no cut-off: the AUC, the C-index or the correlation.
        curve: Its rows of `replication` for studies of each size, unless cohorts were left out.
        confirmations: The same of `confirmation`.
        directions: With several cohorts, the row of `performance` for each that was held out.
        replicates: Each quantity's value in each pair of halves, part of the list, or split.
    """

    resampled: Any = _blank_row("stability")
    confirmation: Any = _blank_row("confirmation")
    forecast: Any = _blank_row("replication")
    held_out: Any = _blank_row("performance")
    ranking: Any = _blank_row("performance")

    def __init__(self, k: int, own_size: bool = False) -> None:
        self.k, self.own_size = k, own_size
        self.curve: list[Any] = []
        self.confirmations: list[Any] = []
        self.left_out: list[str] = []
        self.directions: list[Any] = []
        self.replicates: dict[str, dict[int, float]] = defaultdict(dict)

    @property
    def values(self) -> dict[str, float]:
        """The figure in each of `rules.QUANTITIES`."""
        return {
            "confirmed": self.confirmation.value,
            "earned": self.forecast.earned,
            "performance": self.held_out.value,
            "stability": self.resampled.value,
            "excess": self.resampled.excess,
        }

    def paired(self, other: "ListResult", quantity: str) -> np.ndarray:
        """Subtract the other's replicates from these, in each unit that both have."""
        own, theirs = self.replicates[quantity], other.replicates[quantity]
        return np.array([own[unit] - theirs[unit] for unit in own if unit in theirs])


@dataclass
class Evidence:
    """All that the tables say about one dataset.

    Attributes:
        about: Its row of `datasets`.
        sizes: The list sizes that it was run at.
        fixed: The gene lists that were given. They are among the `controls`, and are nobody's rivals.
        cohorts: Its rows of `cohorts`, if it has several.
        selectors: All that were tried, in the suite's order.
        results: By selector and size. A selector that failed or was skipped has none.
        random: The results of random gene sets, by size.
        overlaps: The overlap of two selectors' lists and its chance level, by that pair and size.
        seconds: The time of each selector's fits.
        problems: For a selector that failed or was skipped, which of the two, and the reason.
        unlearned: The selectors whose model did not learn.
    """

    about: Any
    sizes: list[int]
    prediction: Prediction
    controls: set[str]
    fixed: list[str] = field(default_factory=list)
    cohorts: list[Any] = field(default_factory=list)
    selectors: list[str] = field(default_factory=list)
    results: dict[str, dict[int, ListResult]] = field(default_factory=dict)
    random: dict[int, ListResult] = field(default_factory=dict)
    overlaps: dict[tuple[str, str], dict[int, tuple[float, float]]] = field(default_factory=dict)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    problems: dict[str, tuple[Caution, str]] = field(default_factory=dict)
    unlearned: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.about.dataset

    @property
    def retest_allowance(self) -> float:
        """Give the factor on a held-out margin. Holding the same samples out again adds no information."""
        return np.sqrt(np.fmax(self.about.retests, 1))

    def result(self, selector: str, k: int) -> ListResult:
        """Give the result at exactly that size, or a blank one."""
        if selector == RANDOM_GENES:
            return self.random.setdefault(k, ListResult(k))
        return self.results.get(selector, {}).get(k) or ListResult(k)

    def at(self, k: int) -> dict[str, ListResult]:
        """Give each selector's result at this size, or at the one that it chose itself."""
        own = {name: r for name, sizes in self.results.items() for r in sizes.values() if r.own_size}
        return {name: own.get(name) or self.result(name, k) for name in self.selectors}

    def against_random(self, result: ListResult) -> Judgement:
        """Judge a list's held-out performance beside that of as many random genes."""
        row = result.held_out
        found = rules.beyond(row.value - row.random, row.random_margin * self.retest_allowance)
        # A few cohorts give a wide margin, so it is enough if each of them shows the same difference.
        in_each = {rules.beyond(each.value - each.random, each.random_margin) for each in result.directions}
        if found == Judgement.UNCLEAR and in_each in ({Judgement.HIGHER}, {Judgement.LOWER}):
            [found] = in_each
        if self.about.least_signal > rules.SIGNAL and found in (Judgement.HIGHER, Judgement.LOWER):
            found = Judgement.UNTESTED  # So few held-out samples can be all right or all wrong by chance.
        is_easy = row.random >= rules.EASY[self.prediction.headline]
        return (
            Judgement.TOO_EASY if is_easy and found not in (Judgement.LOWER, Judgement.UNDEFINED) else found
        )


def gather(tables: Tables) -> list[Evidence]:
    """Collect the evidence of each dataset, in the tables' order."""
    controls = {record.label for record in tables.manifest.selectors if record.control}
    sizes, fixed = scope.sizes(tables), scope.fixed_lists(tables)
    found = {
        row.dataset: Evidence(row, sizes[row.dataset], PREDICTIONS[row.outcome or "classes"], controls, fixed)
        for row in _rows(tables.datasets)
    }
    for row in _rows(tables.cohorts):
        found[row.dataset].cohorts.append(row)
    for row in _rows(tables.fits):
        dataset = found[row.dataset]
        if row.selector not in dataset.selectors and row.step != "performance":
            dataset.selectors.append(row.selector)
        if row.status != "ok":
            dataset.problems.setdefault(row.selector, (Caution(row.status), row.reason))
        elif row.step == "resample":
            dataset.seconds.setdefault(row.selector, []).append(row.seconds)
    for row in _rows(tables.stability, measure="nogueira"):
        result = ListResult(row.k, row.own_size)
        result.resampled = row
        found[row.dataset].results.setdefault(row.selector, {})[row.k] = result

    def results(frame: pd.DataFrame, **wanted: Any) -> Iterator[tuple[ListResult, Any]]:
        return ((found[row.dataset].result(row.selector, row.k), row) for row in _rows(frame, **wanted))

    for result, row in results(scope.headline_confirmation(tables)):
        result.confirmation = row
    for result, row in results(scope.headline_replication(tables)):
        result.forecast = row
    for result, row in results(tables.confirmation):
        if row.cohort:
            result.left_out.append(row.cohort)
        elif not found[row.dataset].cohorts:
            result.confirmations.append(row)
    for result, row in results(tables.replication):
        if not found[row.dataset].cohorts:
            result.curve.append(row)
    for result, row in results(scope.headline_performance(tables)):
        result.held_out = row
    for result, row in results(tables.performance):
        if row.classifier != result.held_out.classifier:
            continue
        if row.trained_on and row.metric == result.held_out.metric:
            result.directions.append(row)
        elif not row.trained_on and row.metric == found[row.dataset].prediction.ranking[0]:
            result.ranking = row
    for result, row in results(tables.replicates.query("unit >= 0"), shuffling=0):
        names = {"nogueira": "stability", found[row.dataset].prediction.headline: "performance"}
        if found[row.dataset].cohorts:  # What the left-out cohorts showed takes the place of the halves.
            names |= {LEFT_OUT + name: name for name in _MEASURED} | {
                name: f"own_{name}" for name in _MEASURED
            }
        result.replicates[names.get(row.quantity, row.quantity)][row.unit] = row.value
    for row in _rows(tables.similarity, kind="inter", measure="overlap"):
        for pair in ((row.selector_a, row.selector_b), (row.selector_b, row.selector_a)):
            found[row.dataset].overlaps.setdefault(pair, {})[row.k] = row.value, row.chance
    from_model = [record.label for record in tables.manifest.selectors if record.scores_from_model]
    for row in _rows(tables.models, learned=False):
        if row.selector in from_model:
            found[row.dataset].unlearned.add(row.selector)
    return list(found.values())


def _rows(frame: pd.DataFrame, **wanted: Any) -> Iterator[Any]:
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame.itertuples(index=False)
