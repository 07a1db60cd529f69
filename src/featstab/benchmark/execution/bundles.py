"""Turning the plan's jobs and datasets into the tasks and payloads that workers are sent."""

from collections import defaultdict
from collections.abc import Iterable

from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.fitting import FitRequest, FitSetup, FitTask
from featstab.benchmark.execution.keys import DataKeys
from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.jobs import Job
from featstab.support.keys import digest


def bundle(jobs: Iterable[Job]) -> list[list[Job]]:
    """Group the jobs that explain one trained model. The longest go first, each training set's together."""
    bundles = defaultdict(list)
    for job in jobs:
        place = (job.data, job.purpose, job.split.name, job.shuffling, job.repeat)
        model = job.method if job.method.is_plugin else job.method.seed_key
        bundles[(*place, model, job.seed, job.rewiring_seed)].append(job)
    return sorted(
        bundles.values(), key=lambda jobs: (-cost_of(jobs), jobs[0].method.label, jobs[0].split.name)
    )


def cost_of(jobs: list[Job]) -> float:
    """Estimate the CPU seconds of a bundle, whose model is trained once."""
    return max(job.cost for job in jobs)


def task_for(jobs: list[Job], fits: StoredFits, brief: bool = False) -> FitTask:
    """Make the task for a bundle. With `brief`, quick fits keep only the part of a ranking that is read."""
    requests = [
        FitRequest(fits.key(job), job.method.pickled, job.predicts, job.explains, job.keeps_model)
        for job in jobs
    ]
    job = jobs[0]
    depth = job.depth if brief else job.data.n_features
    return FitTask(requests, setup_for(job), job.method.is_plugin, depth)


def setup_for(job: Job) -> FitSetup:
    return FitSetup(job.split_spec, job.seed, job.rewiring_seed, job.method.is_plugin)


def payload_for(keys: DataKeys) -> Payload:
    """Pack the dataset of these keys for the workers."""
    data, dataset = keys.data, keys.data.dataset
    return Payload(
        key=digest(keys.whole, dataset.variance_filter, data.cohorts),
        X=data.X,
        features=data.features if dataset.all_counts is None else dataset.all_counts.columns.to_numpy(object),
        gaps=data.gaps,
        counts=data.counts,
        adjusted_for=data.adjusted_for,
        batch=data.batch,
        network=dataset.network,
        variance_filter=dataset.variance_filter,
        two_cohorts=data.cohorts is not None,
    )
