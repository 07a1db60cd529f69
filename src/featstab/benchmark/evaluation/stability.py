"""How alike a selector's lists from the resamples are, with the true outcome and with shuffled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from featstab.benchmark import measures
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists, tied_share
from featstab.benchmark.measures.adjusted import correlated
from featstab.benchmark.measures.genes import MOSTLY_TIES
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.preprocessing.split import filled
from featstab.selectors.fit import Subset, at_size, subset
from featstab.stats.prediction.models import standardise

NO_EXCESS = "the lists from shuffled outcomes are mostly ties or empty, so they are no control"


def chance(data: DatasetPlan, measure: str, a: int, b: int) -> float:
    """Give what random lists of two sizes score; NaN under a filter, which makes lists agree by itself."""
    return np.nan if data.filtered else measures.chance(measure, a, data.n_features, b)


@dataclass(frozen=True, eq=False)
class Stability:
    """Adds one dataset's rows of `stability`, and their pseudo-values to `replicates`."""

    data: DatasetPlan
    names: list[str]
    fits: StoredFits

    @cached_property
    def _coexpression(self) -> Any:
        """Cohorts are standardised apart, since an offset between them would pass for co-expression."""
        if (cohorts := self.data.cohorts) is None:
            return correlated(filled(self.data.X))
        parts = [filled(self.data.X[cohorts == cohort]) for cohort in np.unique(cohorts)]
        return correlated(np.vstack([standardise(part, part) for part in parts]))

    def add(self, lists: SelectorLists, rows: Rows) -> None:
        """Add one selector's rows."""
        if not lists.resamples:
            return
        run, design = lists.run, self.data.design
        nulls, undecided = self._nulls(lists, rows)
        for k, subsets in lists.resamples.items():
            selections = self._selections(lists, run.resamples, k, subsets, design.pairs)
            shared = {"tied": np.mean([tied_share(s) for s in subsets]), "own_size": lists.own_size}
            shared |= self._against_truth(subsets)
            reason = NO_EXCESS if undecided[k] and np.mean(undecided[k]) > MOSTLY_TIES else ""
            for name in self.names:
                found, shuffled = measures.estimate(name, selections, design), nulls[k, name]
                if name == "nogueira":
                    _add_replicates(rows.at(k=k), 0, found)
                null = float(np.mean(shuffled)) if shuffled else np.nan
                rows.add(
                    "stability",
                    k=k,
                    **shared,
                    measure=name,
                    value=found.value,
                    ci_low=found.ci_low,
                    ci_high=found.ci_high,
                    null=null,
                    null_sd=np.std(shuffled, ddof=1) if len(shuffled) > 1 else np.nan,
                    excess=np.nan if reason else measures.excess(found.value, null),
                    chance=chance(self.data, name, k, k),
                    reason=reason,
                )
        self._add_substitutes(lists, rows)

    def _selections(
        self,
        lists: SelectorLists,
        jobs: list[Job],
        k: int,
        subsets: list[Subset],
        pairs: Sequence[tuple[int, int]],
    ) -> measures.Selections:
        needs = {measures.MEASURES[name].needs for name in self.names}
        ranked = "scores" in needs and not lists.own_size
        return measures.Selections(
            [chosen.features for chosen in subsets],
            self.data.n_features,
            pairs=pairs,
            scores=np.stack([at_size(self.fits.fit(job), k).scores for job in jobs]) if ranked else None,
            similarity=self._coexpression if "similarity" in needs else None,
        )

    def _nulls(
        self, lists: SelectorLists, rows: Rows
    ) -> tuple[dict[tuple[int, str], list[float]], dict[int, list[float]]]:
        """Give each shuffling's stability by size and measure, and the tied share of each of its lists."""
        nulls: dict[tuple[int, str], list[float]] = {(k, m): [] for k in lists.sizes for m in self.names}
        undecided: dict[int, list[float]] = {k: [] for k in lists.sizes}
        shufflings = lists.run.shufflings
        for number, jobs in enumerate(shufflings if all(map(self.fits.complete, shufflings)) else [], 1):
            fits, design = self.fits.of(jobs), self.data.shuffling(number).design
            for k in lists.sizes:
                subsets = [subset(fit, k) for fit in fits]
                undecided[k] += [tied_share(s) if len(s.features) else 1.0 for s in subsets]
                selections = self._selections(lists, jobs, k, subsets, design.pairs)
                _add_replicates(rows.at(k=k), number, measures.estimate("nogueira", selections, design))
                for name in self.names:
                    nulls[k, name].append(measures.value(name, selections))
        return nulls, undecided

    def _add_substitutes(self, lists: SelectorLists, rows: Rows) -> None:
        """Compare disjoint halves by each measure that credits co-expressed genes, and by its plain twin."""
        wanted = {m.name: m.twin for m in map(measures.get_measure, self.names) if m.twin}
        jobs = [job for each in lists.run.pair_jobs.get(2, []) for job in (each.first, each.second)]
        if not (wanted and self.fits.complete(jobs)):
            return
        fits, pairs = self.fits.of(jobs), [(i, i + 1) for i in range(0, len(jobs), 2)]
        for k in lists.sizes:
            selections = self._selections(lists, jobs, k, [subset(fit, k) for fit in fits], pairs)
            for name in (*wanted, *wanted.values()):
                rows.at(k=k).add_replicates(f"halves_{name}", [measures.value(name, selections)])

    def _against_truth(self, subsets: list[Subset]) -> dict[str, float]:
        dataset = self.data.dataset
        if not dataset.truth:
            return {}
        true = dataset.X.columns.isin(list(dataset.truth))
        found = np.array([true[s.features].sum() for s in subsets])
        sizes = np.array([len(s.features) for s in subsets])
        return {
            "recall": float(found.mean() / len(dataset.truth)),
            "false_discoveries": float(np.mean((sizes - found) / np.maximum(sizes, 1))),
        }


def _add_replicates(rows: Rows, shuffling: int, found: measures.StabilityEstimate) -> None:
    """Add Nogueira's measure as unit -1, and then its pseudo-values."""
    rows.add("replicates", quantity="nogueira", shuffling=shuffling, unit=-1, value=found.value)
    rows.add_replicates("nogueira", found.replicates, shuffling)
