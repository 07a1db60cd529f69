"""What a run would do, how long it would take and with how much memory, from rehearsals of its real steps."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import psutil

from featstab.benchmark.estimate.evaluation import rehearse_evaluation
from featstab.benchmark.execution.bundles import bundle
from featstab.benchmark.execution.executor import workers_wanted
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.pace import HANDLING_SECONDS
from featstab.benchmark.execution.plugins import in_current_generation, with_randomness_found
from featstab.benchmark.execution.rehearsal.growth import Growth
from featstab.benchmark.execution.rehearsal.memory import worker_memory
from featstab.benchmark.execution.rehearsal.selectors import rehearse_fits
from featstab.benchmark.execution.rehearsal.usage import peak_bytes
from featstab.benchmark.options import Outputs, Resources
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import Plan, SelectorRun
from featstab.benchmark.storage.store import Store
from featstab.datasets.limits import memory_at_hand

#: The report and MLflow take much the same on any data, so they are not rehearsed. These are their seconds,
#: their further seconds for each selector on each dataset, and their bytes.
REPORT, TRACKING = (3.0, 0.15, 300e6), (2.0, 0.1, 100e6)


class FitCounts(NamedTuple):
    """The numbers of fits of one selector on one dataset, or the reason why it is skipped."""

    dataset: str
    selector: str
    stored: int
    to_do: int
    skipped: str


@dataclass(frozen=True)
class Estimate:
    """The needs of a run.

    Attributes:
        seconds: The time from start to end on a machine that does nothing else, without a cluster's queue.
        memory_bytes: The peak of this machine, with its workers.
        worker_bytes: The peak of one worker.
        unmeasured: Why the time lacks a selector's fits, by its label, or the evaluation.
    """

    fits: list[FitCounts]
    workers: int
    seconds: float
    memory_bytes: int
    worker_bytes: int
    unmeasured: dict[str, str]


def missing_jobs(plan: Plan, fits: StoredFits) -> dict[SelectorRun, list[Job]]:
    """List the fits that a run would make, for each selector on each dataset."""
    runs = (with_randomness_found(in_current_generation(run, fits.store), fits) for run in plan.runs)
    return {run: [job for job in run.jobs if not fits.stored(job)] for run in runs}


def estimate(plan: Plan, store: Store, outputs: Outputs, resources: Resources) -> Estimate:
    """Estimate a run, without writing into its folder.

    Args:
        plan: What to fit.
        store: Holds the finished work.
        outputs: Whether there is a report, and tracking.
        resources: The workers to use.
    """
    fits = StoredFits(store)
    missing = missing_jobs(plan, fits)
    unfinished = [run for run in missing if missing[run]]
    # This process has loaded what the run would.
    seconds, loading_bytes, loaded_bytes = (
        time.process_time(),
        peak_bytes(),
        psutil.Process().memory_info().rss,
    )
    measured = rehearse_fits(unfinished, store)
    memory = worker_memory(unfinished, measured.growth)
    if cluster := plan.suite.batch_cluster:
        workers = cores = cluster.jobs * memory.workers_in(cluster.memory, cluster.cores)
    else:
        workers = memory.workers_in(memory_at_hand(), workers_wanted(resources))
        cores = min(workers, joblib.cpu_count())
    later = rehearse_evaluation(plan, missing, fits)
    seconds += (
        _fitting_seconds(missing, measured.growth, cores) + later.scoring_seconds / cores + later.seconds
    )
    later_bytes = later.peak_bytes
    for wanted, (fixed, for_each_run, size) in ((outputs.report, REPORT), (outputs.tracking, TRACKING)):
        if wanted:
            seconds += fixed + for_each_run * len(missing)
            later_bytes += size
    workers_here = 0 if cluster else min(workers, sum(map(len, missing.values())))
    fitting_bytes = memory.shared + workers_here * memory.each
    failures = {run.method.label: failure for run, failure in measured.failures.items()}
    return Estimate(
        fits=[
            FitCounts(
                run.data.name, run.method.label, len(run.jobs) - len(jobs), len(jobs), run.skipped or ""
            )
            for run, jobs in missing.items()
        ],
        workers=workers,
        seconds=float(seconds),
        memory_bytes=int(max(loading_bytes, loaded_bytes + max(fitting_bytes, later_bytes))),
        worker_bytes=memory.each,
        unmeasured=failures | ({"the evaluation": later.failure} if later.failure else {}),
    )


def _fitting_seconds(
    missing: dict[SelectorRun, list[Job]], measured: dict[SelectorRun, Growth], cores: int
) -> float:
    """Give the longest of three times: all fits on all cores, a single fit, and the fits that share a GPU."""
    run_of = {job: run for run in measured for job in missing[run]}
    limits = {run: run.method.selector.most_workers(*run.data.X.shape) for run in measured}
    total = longest = limited = 0.0
    for job, *_ in bundle(run_of):
        _, seconds = measured[run_of[job]].at((len(job.split.train), job.data.n_features))
        limit = limits[run_of[job]]
        total, longest = total + seconds, max(longest, seconds)
        limited += seconds / limit if limit else 0
    return max(total / cores, longest, limited) + HANDLING_SECONDS * len(run_of)
