"""Turning the plan's jobs and datasets into the tasks and payloads that workers are sent."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.fitting import FitRequest, FitSetup, FitTask
from featstab.benchmark.execution.keys import DataKeys
from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.jobs import Job
from featstab.support.errors import InputError
from featstab.support.keys import digest


def bundle(jobs: Iterable[Job]) -> list[list[Job]]:
    """Group the jobs that explain one trained model. The longest go first, each training set's together.

    Only one bundle of each further selector comes earlier. On a first run the other workers then compile
    those selectors' kernels, and do not wait for the first worker to compile its own.
    """
    bundles = defaultdict(list)
    for job in jobs:
        place = (job.data, job.purpose, job.split.name, job.shuffling, job.repeat)
        model = job.method if job.method.is_plugin else job.method.seed_key
        bundles[(*place, model, job.seed, job.rewiring_seed)].append(job)
    ordered = sorted(
        bundles.values(), key=lambda jobs: (-cost_of(jobs), jobs[0].method.label, jobs[0].split.name)
    )
    # Read backwards, the list gives the quickest selector first, and each selector's longest bundle last.
    openers = {jobs[0].method: jobs for jobs in reversed(ordered)}
    by_first_job = {jobs[0]: jobs for jobs in (*ordered[:1], *openers.values(), *ordered)}
    return list(by_first_job.values())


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
    if np.isinf(data.X).any():
        raise InputError(f"{data.name}: has infinite values; replace them, or mark them as missing with NaN")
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
