"""From a plan to its tables: fit what the store lacks, evaluate, and give the verdict."""

import uuid
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featstab.benchmark.evaluation.evaluate import evaluate
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.jobs import bundle, cost_of
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.plan import Cell, Plan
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
    with closing(Executor(store, plan.cells, resources)) as executor:
        fits, cells = executor.fits, _verified(plan.cells, executor)
        executor.fit([job for cell in cells for job in cell.jobs])
        cells = [_unmasked(cell, fits) for cell in cells]
        executor.fit([job for cell in cells for job in cell.whole])
        tables = evaluate(replace(plan, cells=cells), executor)
    return add_verdict(tables, plan.methods[0].label if plan.judged else None)


def outlook(plan: Plan, store: Store) -> tuple[list[Outlook], float]:
    """Count the fits that a run would make, and estimate their CPU seconds, without writing anything."""
    fits, found, to_do = Fits(store), [], []
    for cell in plan.cells:
        cell = _unmasked(_current(cell, store), fits)
        to_do += (missing := [job for job in cell.jobs if not fits.stored(job)])
        counts = len(cell.jobs) - len(missing), len(missing)
        found.append(Outlook(cell.bench.name, cell.method.label, *counts, cell.skipped or ""))
    return found, sum(map(cost_of, bundle(to_do)))


def _verified(cells: list[Cell], executor: Executor) -> list[Cell]:
    """Repeat one stored fit of each plug-in on each dataset, and drop all its fits if the scores differ.

    No look at its code sees all that a plug-in depends on, such as files and the environment.
    """
    store, cells = executor.store, [_current(cell, executor.store) for cell in cells]
    stored = (next(filter(executor.fits.stored, cell.jobs), None) for cell in cells if cell.method.is_plugin)
    changed = {job.method for job in executor.disagreeing([job for job in stored if job])}
    for method in changed:
        executor.say(
            f"{method.label} no longer gives the scores that are stored, so all its fits are made again."
        )
        store.put(_era_key(method), Entry({}, {"era": uuid.uuid4().hex}).to_bytes())
    return [_current(cell, store) for cell in cells] if changed else cells


def _era_key(method: Method) -> str:
    """Name the entry whose random text is in the keys of a plug-in's fits. A new one drops them all."""
    return digest("era", method.fingerprint, method.label)


def _current(cell: Cell, store: Store) -> Cell:
    entry = store.get(_era_key(cell.method))
    return replace(cell, era=entry.facts["era"]) if entry else cell


def _unmasked(cell: Cell, fits: Fits) -> Cell:
    """Mark a plug-in as stochastic if a fit with a second seed gave another ranking."""
    if cell.probe is None:
        return cell
    both = cell.probe, cell.whole[0]
    if not (fits.complete(both) and all(map(fits.stored, both))):
        return cell
    same = np.array_equal(fits.fit(both[0]).ranks, fits.fit(both[1]).ranks)
    return cell if same else replace(cell, stochastic=True, unmasked=True)
