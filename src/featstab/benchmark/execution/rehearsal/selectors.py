"""What the selectors' fits take, measured with a few of them."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from featstab.benchmark.execution.bundles import payload_for, task_for
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.rehearsal.growth import Growth, Shape, by_kind, measure_growth, small_copy
from featstab.benchmark.execution.rehearsal.usage import RehearsalError, measure_in
from featstab.benchmark.execution.task import Payload, Task
from featstab.benchmark.execution.workers.handle import Worker
from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite

#: A copy gets a few fits, but no further one after this time.
ENOUGH_SECONDS = 0.1


@dataclass(frozen=True)
class FitRehearsals:
    """How the bytes and the seconds of each run's fits grow or, where they could not be measured, why not."""

    growth: dict[SelectorRun, Growth] = field(default_factory=dict)
    failures: dict[SelectorRun, str] = field(default_factory=dict)


def rehearse_fits(runs: list[SelectorRun], store: Store) -> FitRehearsals:
    """Measure each model on its largest dataset of each kind. Selectors that explain one model share that."""
    by_model, found = defaultdict(list), FitRehearsals()
    for run in runs:
        method = run.method
        by_model[method.label if method.is_plugin else method.seed_key, method.spec.rewired].append(run)
    for same_model in by_model.values():
        for datasets in by_kind(dict.fromkeys(run.data for run in same_model)):
            alike = [run for run in same_model if run.data in datasets]
            largest = [run for run in alike if run.data is datasets[0]]
            cost = max(run.method.selector.cost for run in largest)
            try:
                with closing(Worker()) as worker:
                    growth = measure_growth(datasets[0], partial(_measure, largest, worker, store), cost)
                found.growth.update(dict.fromkeys(alike, growth))
            except RehearsalError as error:
                found.failures.update(dict.fromkeys(alike, str(error)))
    return found


def _measure(
    runs: list[SelectorRun], worker: Worker, store: Store, shape: Shape, warm_up: bool
) -> np.ndarray:
    """Give the peak bytes and the mean seconds of fits on a copy, as if they had all of its samples."""
    data, fits = runs[0].data, StoredFits(store)
    if shape != data.X.shape:
        keys = {"datasets": [small_copy(data, shape)], "sizes": ["all"], "resampling": {"folds": 4}}
        (data,) = plan_datasets(Suite.build(keys))
    payload, sizes, times = payload_for(fits.keys_of(data)), [], list[float]()
    for jobs in zip(*(_typical_jobs(replace(run, data=data)) for run in runs), strict=True):
        task = task_for(list(jobs), fits)
        failure, seconds, size = measure_in(worker, partial(_failure_of, task), payload, task.isolated)
        if failure:
            raise RehearsalError(failure)
        sizes.append(size)
        times.append(seconds * shape[0] / len(jobs[0].split.train))
        if warm_up or sum(times) > ENOUGH_SECONDS:
            break
    return np.array([max(sizes), np.median(times)])


def _typical_jobs(run: SelectorRun) -> list[Job]:
    """Give shuffled and real resamples by turns, since many selectors are slower without a signal."""
    return [
        job for real in run.resamples[:2] for job in (replace(real, purpose="shuffling", shuffling=1), real)
    ]


def _failure_of(task: Task, payload: Payload) -> str | None:
    return next(iter(task.run(payload).failures.values()), None)
