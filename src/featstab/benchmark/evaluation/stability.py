"""From one dataset's stored fits to its rows of stability, similarity and signatures."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from featstab.benchmark import measures
from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.classifier import standardise
from featstab.benchmark.planning.plan import Cell, Job, complete
from featstab.benchmark.planning.resampling import Design
from featstab.benchmark.planning.study import Study
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.rows import Rows, cell_sizes
from featstab.datasets.preprocessing.split import prepare_split
from featstab.selectors.fit import Fit, Subset, at_size, consensus, subset

MATRIX_MEASURES = ("overlap", "jaccard")


@dataclass(frozen=True, eq=False)
class Listed:
    """A gene list, and the selector and run that it came from."""

    selector: str
    run: str
    subset: Subset


def tied_share(chosen: Subset) -> float:
    return float(chosen.tied.mean()) if len(chosen.tied) else 0.0


@dataclass(eq=False)
class Evaluation:
    """Holds the fits of one selector and one shuffling at a time. Nothing rests on a part of its fits."""

    study: Study
    suite: Suite
    store: Store
    rows: Rows

    @cached_property
    def _coexpression_values(self) -> np.ndarray:
        """Cohorts are standardised apart, since an offset between them would pass for co-expression."""
        X, cohorts = self.study.X, self.study.cohorts
        if cohorts is None:
            return self.study.imputed()
        parts = [prepare_split(X[cohorts == cohort], X[:0], None)[0] for cohort in (0, 1)]
        return np.vstack([standardise(part, part) for part in parts])

    def add_rows(self, cells: list[Cell]) -> None:
        whole: dict[int, list[Listed]] = {k: [] for k in self.study.sizes}
        for cell in cells:
            frequency = self._resamples(cell) if complete(cell.resamples) else {}
            if complete(cell.whole):
                for k, listed in self._whole_data(cell, frequency).items():
                    whole[k].append(listed)
        for k, lists in whole.items():
            self._similarity("inter", k, lists)

    def _fits(self, jobs: list[Job]) -> list[Fit]:
        return [job.fit(self.store) for job in jobs]

    def _selections(
        self, fits: list[Fit], k: int, subsets: list[Subset], design: Design
    ) -> measures.Selections:
        needs = {measures.MEASURES[name].needs for name in self.suite.measures}
        ranked = "scores" in needs and fits[0].own_size is None
        return measures.Selections(
            [chosen.features for chosen in subsets],
            self.study.width,
            pairs=design.pairs,
            scores=np.stack([at_size(fit, k).scores for fit in fits]) if ranked else None,
            X=self._coexpression_values if "X" in needs else None,
        )

    def _headline(self, cell: Cell, k: int, shuffling: int, estimate: measures.Estimate) -> None:
        name, label = self.study.name, cell.method.label
        place = {"dataset": name, "selector": label, "k": k, "quantity": "nogueira"}
        self.rows.add("replicates", **place, shuffling=shuffling, unit=-1, value=estimate.value)
        self.rows.add_replicates(name, label, k, "nogueira", estimate.replicates, shuffling)

    def _nulls(self, cell: Cell, sizes: list[int]) -> dict[tuple[int, str], list[float]]:
        """The stability under each shuffling, by size and measure."""
        nulls: dict[tuple[int, str], list[float]] = {(k, m): [] for k in sizes for m in self.suite.measures}
        if not all(complete(jobs) for jobs in cell.controls):
            return nulls
        for shuffling, jobs in enumerate(cell.controls, start=1):
            fits, design = self._fits(jobs), self.study.labels(shuffling)[1]
            for k in sizes:
                selections = self._selections(fits, k, [subset(fit, k) for fit in fits], design)
                self._headline(cell, k, shuffling, measures.estimate("nogueira", selections, design))
                for name in self.suite.measures:
                    nulls[k, name].append(measures.value(name, selections))
        return nulls

    def _resamples(self, cell: Cell) -> dict[int, np.ndarray]:
        """Add stability, intra similarity and bias. Returns how often each gene was chosen, by size."""
        study, label = self.study, cell.method.label
        fits = self._fits(cell.resamples)
        sizes = cell_sizes(cell, fits)
        nulls = self._nulls(cell, sizes)
        frequency = {}
        for k in sizes:
            subsets = [subset(fit, k) for fit in fits]
            selections = self._selections(fits, k, subsets, study.design)
            counts = np.bincount(np.concatenate([s.features for s in subsets]), minlength=study.width)
            frequency[k] = counts / len(fits)
            place = {"dataset": study.name, "selector": label, "k": k}
            shared = {
                "tied": np.mean([tied_share(s) for s in subsets]),
                "own_size": fits[0].own_size is not None,
            }
            shared |= self._against_truth(subsets)
            for name in self.suite.measures:
                found, shuffled = measures.estimate(name, selections, study.design), nulls[k, name]
                if name == "nogueira":
                    self._headline(cell, k, 0, found)
                null = float(np.mean(shuffled)) if shuffled else np.nan
                self.rows.add(
                    "stability",
                    **place,
                    **shared,
                    measure=name,
                    value=found.value,
                    ci_low=found.ci_low,
                    ci_high=found.ci_high,
                    null=null,
                    null_sd=np.std(shuffled, ddof=1) if len(shuffled) > 1 else np.nan,
                    excess=measures.excess(found.value, null),
                    chance=self._chance(name, k, k),
                )
            lists = [Listed(label, job.split.name, s) for job, s in zip(cell.resamples, subsets, strict=True)]
            self._similarity("intra", k, lists, study.design.pairs)
            add_bias_row(study, label, k, "resamples", counts, self.rows)
        return frequency

    def _against_truth(self, subsets: list[Subset]) -> dict[str, float]:
        dataset = self.study.dataset
        if not dataset.truth:
            return {}
        true = dataset.X.columns.isin(list(dataset.truth))
        found = np.array([true[s.features].sum() for s in subsets])
        sizes = np.array([len(s.features) for s in subsets])
        return {
            "recall": float(found.mean() / len(dataset.truth)),
            "false_discoveries": float(np.mean((sizes - found) / np.maximum(sizes, 1))),
        }

    def _whole_data(self, cell: Cell, frequency: dict[int, np.ndarray]) -> dict[int, Listed]:
        """Add signatures and seed-to-seed similarity. Returns the whole-data list at each size."""
        study, label = self.study, cell.method.label
        fits = self._fits(cell.whole)
        merged = len(fits) > 1
        fit = (
            consensus(fits, self.suite.consensus_equation, cell.whole_job(0).tie_seed) if merged else fits[0]
        )
        names = study.dataset.X.columns.to_numpy()
        symbols = study.dataset.symbols
        lists = {}
        for k in list(frequency) or cell_sizes(cell, fits):
            chosen = lists[k] = subset(fit, k)
            self.rows.add(
                "signatures",
                dataset=study.name,
                selector=label,
                k=k,
                feature=names[chosen.features],
                rank=np.arange(1, len(chosen.features) + 1),
                tied=chosen.tied,
                frequency=frequency[k][chosen.features] if frequency else np.nan,
                symbol="" if symbols is None else symbols.to_numpy()[chosen.features],
                consensus=merged,
            )
            runs = [
                Listed(label, cell.run_name(j), subset(f, k)) for j, f in zip(cell.whole, fits, strict=True)
            ]
            self._similarity("seed", k, runs)
        run = "consensus" if merged else "whole"
        return {k: Listed(label, run, lists.get(k) or subset(fit, k)) for k in study.sizes}

    def _similarity(
        self, kind: str, k: int, lists: list[Listed], pairs: tuple[tuple[int, int], ...] | None = None
    ) -> None:
        if len(lists) < 2:
            return
        a, b = np.array(pairs or list(combinations(range(len(lists)), 2))).T
        sets = [listed.subset.features for listed in lists]
        selector, run = (
            np.array([getattr(x, key) for x in lists], dtype=object) for key in ("selector", "run")
        )
        tied = np.array([tied_share(listed.subset) for listed in lists])
        sizes = np.array([len(features) for features in sets])
        for name in MATRIX_MEASURES:
            self.rows.add(
                "similarity",
                dataset=self.study.name,
                k=k,
                kind=kind,
                measure=name,
                selector_a=selector[a],
                selector_b=selector[b],
                run_a=run[a],
                run_b=run[b],
                value=measures.pairwise(name, sets, self.study.width)[a, b],
                tied=(tied[a] + tied[b]) / 2,
                chance=np.array(
                    [self._chance(name, int(i), int(j)) for i, j in zip(sizes[a], sizes[b], strict=True)]
                ),
            )

    def _chance(self, measure: str, a: int, b: int) -> float:
        return (
            np.nan if self.study.dataset.variance_filter else measures.chance(measure, a, self.study.width, b)
        )
