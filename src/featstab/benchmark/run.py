"""From a plan to its tables: fit and score what the store lacks, evaluate, and give the verdict."""

from contextlib import closing
from dataclasses import replace

from featstab.benchmark.evaluation.evaluate import evaluate
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.held_out import score_dataset
from featstab.benchmark.execution.plugins import drop_stale_fits, with_randomness_found
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.plan import Plan
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import add_verdict


def run_plan(plan: Plan, store: Store, resources: Resources) -> Tables:
    """Make the missing fits and predictions, and evaluate all of them.

    Args:
        plan: What to fit.
        store: Holds the finished work, and gets the rest.
        resources: The workers to use.
    """
    fits = StoredFits(store)
    with closing(Executor(fits, plan.runs, resources, plan.suite.batch_cluster)) as executor:
        runs = drop_stale_fits(plan.runs, executor)
        executor.fit([job for run in runs for job in run.jobs])
        plan = replace(plan, runs=[with_randomness_found(run, fits) for run in runs])
        executor.fit([job for run in plan.runs for job in run.whole])
        scored = [score_dataset(plan, data, executor) for data in plan.datasets]
    with executor.progress("Computing the tables"):
        return add_verdict(evaluate(plan, scored, fits), plan.methods[0].label if plan.judged else None)
