"""A suite from plan to tables."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd

from featstab.benchmark.evaluation.patients import add_patient_rows
from featstab.benchmark.evaluation.performance import HeldOut, add_model_rows
from featstab.benchmark.evaluation.provenance import add_fit_rows, add_study_rows, make_manifest
from featstab.benchmark.evaluation.stability import Evaluation
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.planning.methods import make_methods
from featstab.benchmark.planning.plan import complete, make_plan
from featstab.benchmark.planning.study import Study
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.manifest import Verdict
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.rows import Rows, cell_sizes
from featstab.keys import digest
from featstab.selectors.registry import is_plugin

# `compare` takes more shufflings, which narrow the interval of `excess`, if they cost under this.
CHEAP_SECONDS = 900
COMPARE_PERMUTATIONS = 10
COMPARE_RANDOM_SETS = 50


class Sweep:
    """A suite's selectors, built, and their fits, planned. Bad input is refused on construction.

    With `judged`, the suite's first selector is compared with the others and the tables get a verdict.
    """

    def __init__(self, suite: Suite, studies: list[Study], judged: bool) -> None:
        if judged and "random_sets" not in suite.model_fields_set:
            suite = suite.changed(random_sets=COMPARE_RANDOM_SETS)
        self.suite, self.studies, self._judged = suite, studies, judged
        self.methods = make_methods(suite)
        self.cells = make_plan(self.studies, self.methods)
        shuffling_cost = sum(job.cost for cell in self.cells for job in cell.resamples)
        open_to_choice = judged and "permutations" not in suite.model_fields_set
        if open_to_choice and COMPARE_PERMUTATIONS * shuffling_cost < CHEAP_SECONDS:
            self.suite = suite.changed(permutations=COMPARE_PERMUTATIONS)
            self.methods = [
                m if m.spec.permutations is not None else replace(m, permutations=COMPARE_PERMUTATIONS)
                for m in self.methods
            ]
            self.cells = make_plan(self.studies, self.methods)

    @property
    def self_contained(self) -> bool:
        """Whether featstab's own code and the libraries in the manifest are all that the selectors run."""
        selectors = [method.selector for method in self.methods]
        return not any(
            is_plugin(selector) or hasattr(selector, "fingerprint_parts") for selector in selectors
        )

    def outlook(self, store: Store) -> pd.DataFrame:
        """For each dataset and selector, how many fits are stored and how many are to do. Writes nothing."""
        rows = []
        for cell in self.cells:
            if cell.probe and all(job.stored(store) for job in (cell.probe, *cell.whole)):
                cell.repeat_if_random(store)
            stored = sum(job.stored(store) for job in cell.jobs)
            rows.append(
                (cell.study.name, cell.method.label, stored, len(cell.jobs) - stored, cell.skipped or "")
            )
        return pd.DataFrame(rows, columns=["dataset", "selector", "stored", "to_do", "skipped"])

    def run(self, store: Store, resources: Resources) -> Tables:
        """Make the missing fits and evaluate all of them."""
        rows = Rows()
        with closing(Executor(store, self.cells, resources)) as executor:
            executor.fit([job for cell in self.cells for job in cell.jobs])
            executor.fit([job for cell in self.cells for job in cell.repeat_if_random(store)])
            if self._judged:
                self._adopt_own_size(store)
            for study in self.studies:
                cells = [cell for cell in self.cells if cell.study is study]
                add_study_rows(study, rows)
                for cell in cells:
                    add_fit_rows(cell, store, rows)
                    add_model_rows(cell, store, rows)
                held_out = HeldOut(study, self.suite)
                held_out.compute(cells, executor)
                held_out.add_rows(store, rows)
                Evaluation(study, self.suite, store, rows).add_rows(cells)
                if self.suite.patients:
                    add_patient_rows(study, cells, self.suite.patients, executor, rows)
        frames = rows.frames()
        tables = Tables(make_manifest(self.suite, self.studies, self.methods, self.cells, frames), **frames)
        return self._with_verdict(tables) if self._judged else tables

    def _adopt_own_size(self, store: Store) -> None:
        """A selector that yields only a set is compared with the others at the size of that set."""
        own = []
        for cell in self.cells:
            if cell.method is self.methods[0] and complete(cell.resamples):
                fits = [job.fit(store) for job in cell.resamples]
                if fits[0].own_size is not None and (size := cell_sizes(cell, fits)[0]):
                    cell.study.sizes = sorted({*cell.study.sizes, size})
                    own.append(size)
        if own:
            self.suite = self.suite.changed(headline_k=int(np.bincount(own).argmax()))

    def _with_verdict(self, tables: Tables) -> Tables:
        from featstab.benchmark.verdict import judge

        label, k = self.methods[0].label, tables.manifest.headline_k
        comparison, sentences = judge(tables, label, k)
        verdict = Verdict(selector=label, k=k, sentences=sentences)
        update = {"verdict": verdict, "results_id": digest(tables.manifest.results_id, *sentences)}
        return replace(tables, comparison=comparison, manifest=tables.manifest.model_copy(update=update))
