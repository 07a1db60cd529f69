"""The memory that the workers take, which a dry run tells and which limits their number."""

import os
from typing import NamedTuple

from featstab.benchmark.execution.rehearsal.growth import LEAST_BYTES, Growth
from featstab.benchmark.execution.rehearsal.selectors import rehearse_fits
from featstab.benchmark.execution.workers.sharing import FEWEST_CELLS
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.store import Store
from featstab.selectors.base import Selector

#: What a worker takes before it fits anything.
WORKER_BYTES = 200 * 2**20


class WorkerMemory(NamedTuple):
    """The peak bytes of each worker, and those of the datasets that all workers of a machine share."""

    each: int
    shared: int

    def workers_in(self, available: int, wanted: int) -> int:
        """Count the wanted workers that `available` bytes hold; at least one."""
        return max(1, min(wanted, (available - self.shared) // self.each))


def worker_memory(runs: list[SelectorRun], measured: dict[SelectorRun, Growth]) -> WorkerMemory:
    """Estimate the memory of workers that get every dataset and the largest fit."""
    datasets = {run.data for run in runs}
    shared = {data for data in datasets if data.X.size >= FEWEST_CELLS and hasattr(os, "memfd_create")}
    largest_fit = max((_fit_bytes(run, measured.get(run)) for run in runs), default=WORKER_BYTES)
    return WorkerMemory(largest_fit + _data_bytes(datasets - shared), _data_bytes(shared))


def _data_bytes(datasets: set[DatasetPlan]) -> int:
    return sum(data.X.nbytes + (0 if data.counts is None else data.counts.nbytes) for data in datasets)


def _fit_bytes(run: SelectorRun, growth: Growth | None) -> int:
    """Give a worker's peak in a fit: as measured or, where that was too little to scale, as declared."""
    shape, selector = run.data.X.shape, run.method.selector
    declared = WORKER_BYTES + selector.memory(*shape)
    if growth is None or (growth.usage[0] < LEAST_BYTES and growth.shape != shape):
        return declared
    # A plug-in's author may know of memory that is not this process's, such as that of another program.
    knows_more = run.method.is_plugin and type(selector).memory is not Selector.memory
    return max(int(growth.idle_bytes + growth.at(shape)[0]), declared if knows_more else WORKER_BYTES)


def workers_that_fit(runs: list[SelectorRun], wanted: int, available: int, store: Store) -> int:
    """Count the wanted workers that `available` bytes hold. Selectors that might not fit are measured."""
    runs, doubtful = [run for run in runs if not run.skipped], []
    for run in runs if wanted > 1 else ():
        # A plug-in might hold two values for each pair of genes, or of samples.
        pairs_bytes = 16 * max(run.data.X.shape) ** 2 if run.method.is_plugin else 0
        if worker_memory([run], {}).workers_in(available - wanted * pairs_bytes, wanted) < wanted:
            doubtful.append(run)
    return worker_memory(runs, rehearse_fits(doubtful, store).growth).workers_in(available, wanted)
