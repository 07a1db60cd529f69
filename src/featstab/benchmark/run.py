"""From a plan to its tables: fit what the store lacks, evaluate, and give the verdict."""

import uuid
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featstab.benchmark.evaluation.evaluate import evaluate
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.jobs import bundle, cost_of
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.plan import Plan, SelectorRun
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import add_verdict
from featstab.support.keys import digest


class Outlook(NamedTuple):
    """The fits of one selector on one dataset."""

    dataset: str
    selector: str
    stored: int
    to_do: int
    skipped: str


def run_plan(plan: Plan, store: Store, resources: Resources) -> Tables:
    """Make the missing fits and evaluate all of them."""
    with closing(Executor(store, plan.runs, resources)) as executor:
        fits, runs = executor.fits, _verified(plan.runs, executor)
        executor.fit([job for run in runs for job in run.jobs])
        runs = [_with_randomness_found(run, fits) for run in runs]
        executor.fit([job for run in runs for job in run.whole])
        tables = evaluate(replace(plan, runs=runs), executor)
    return add_verdict(tables, plan.methods[0].label if plan.judged else None)


def outlook(plan: Plan, store: Store) -> tuple[list[Outlook], float]:
    """Count the fits that a run would make, and estimate their CPU seconds, without writing anything."""
    fits, found, to_do = StoredFits(store), [], []
    for run in plan.runs:
        run = _with_randomness_found(_current(run, store), fits)
        to_do += (missing := [job for job in run.jobs if not fits.stored(job)])
        counts = len(run.jobs) - len(missing), len(missing)
        found.append(Outlook(run.data.name, run.method.label, *counts, run.skipped or ""))
    return found, sum(map(cost_of, bundle(to_do)))


def _verified(runs: list[SelectorRun], executor: Executor) -> list[SelectorRun]:
    """Repeat one stored fit of each plug-in on each dataset, and drop all its fits if the scores differ.

    No look at its code sees all that a plug-in depends on, such as files and the environment.
    """
    store, runs = executor.store, [_current(run, executor.store) for run in runs]
    stored = (next(filter(executor.fits.stored, run.jobs), None) for run in runs if run.method.is_plugin)
    changed = {job.method for job in executor.disagreeing([job for job in stored if job])}
    for method in changed:
        executor.say(
            f"{method.label} no longer gives the scores that are stored, so all its fits are made again."
        )
        store.put(_generation_key(method), Entry({}, {"era": uuid.uuid4().hex}).to_bytes())
    return [_current(run, store) for run in runs] if changed else runs


def _generation_key(method: Method) -> str:
    """Name the entry whose random text is in the keys of a plug-in's fits. A new one drops them all."""
    return digest("era", method.fingerprint, method.label)


def _current(run: SelectorRun, store: Store) -> SelectorRun:
    entry = store.get(_generation_key(run.method))
    return replace(run, generation=entry.facts["era"]) if entry else run


def _with_randomness_found(run: SelectorRun, fits: StoredFits) -> SelectorRun:
    """Mark a plug-in as stochastic if a fit with a second seed gave another ranking."""
    if run.probe is None:
        return run
    both = run.probe, run.whole[0]
    if not (fits.complete(both) and all(map(fits.stored, both))):
        return run
    same = np.array_equal(fits.fit(both[0]).ranks, fits.fit(both[1]).ranks)
    return run if same else replace(run, stochastic=True, undeclared_random=True)
