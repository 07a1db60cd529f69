"""From a plan to its tables: fit and score what the store lacks, evaluate, and give the verdict."""

from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from featstab.benchmark.evaluation.evaluate import evaluate
from featstab.benchmark.execution.bundles import bundle, cost_of
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.held_out import score_dataset
from featstab.benchmark.execution.plugins import drop_stale_fits, in_current_generation, with_randomness_found
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.plan import Plan
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import add_verdict


class Outlook(NamedTuple):
    """The numbers of fits of one selector on one dataset, or the reason why it is skipped."""

    dataset: str
    selector: str
    stored: int
    to_do: int
    skipped: str


def run_plan(plan: Plan, store: Store, resources: Resources) -> Tables:
    """Make the missing fits and predictions, and evaluate all of them.

    Args:
        plan: What to fit.
        store: Holds the finished work, and gets the rest.
        resources: The workers to use.
    """
    fits = StoredFits(store)
    with closing(Executor(fits, plan.runs, resources, plan.suite.cluster)) as executor:
        runs = drop_stale_fits(plan.runs, executor)
        executor.fit([job for run in runs for job in run.jobs])
        plan = replace(plan, runs=[with_randomness_found(run, fits) for run in runs])
        executor.fit([job for run in plan.runs for job in run.whole])
        scored = [score_dataset(plan, data, executor) for data in plan.datasets]
    with executor.progress("Computing the tables"):
        return add_verdict(evaluate(plan, scored, fits), plan.methods[0].label if plan.judged else None)


def outlook(plan: Plan, store: Store) -> tuple[list[Outlook], float]:
    """Count the fits that a run would make, and estimate their CPU seconds, without writing anything.

    Args:
        plan: What to fit.
        store: Holds the finished work.
    """
    fits, found, to_do = StoredFits(store), [], []
    for run in plan.runs:
        run = with_randomness_found(in_current_generation(run, store), fits)
        missing = [job for job in run.jobs if not fits.stored(job)]
        to_do += missing
        stored = len(run.jobs) - len(missing)
        found.append(Outlook(run.data.name, run.method.label, stored, len(missing), run.skipped or ""))
    return found, sum(map(cost_of, bundle(to_do)))
