"""Make what the store lacks, and store each result as it arrives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from featstab.benchmark.execution.pool import LocalPool, Order, Pool, completed
from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.execution.task import Reply
from featstab.benchmark.planning.plan import Cell, Job, bundle, task_for
from featstab.benchmark.storage.store import Store
from featstab.datasets.limits import memory_at_hand

# What a worker takes before it fits anything.
WORKER_BYTES = 300 * 2**20
# A selector that has only ever crashed or hung is not waited for again and again.
LOSSES_BEFORE_GIVING_UP = 3


def workers_that_fit(cells: list[Cell], wanted: int, available: int) -> int:
    """How many of the wanted workers `available` bytes hold, at least one."""
    data = sum(study.X.nbytes for study in {cell.study for cell in cells})
    fit = max((c.method.selector.memory(*c.study.X.shape) for c in cells if not c.skipped), default=0)
    return max(1, min(wanted, available // (WORKER_BYTES + data + fit)))


class Executor:
    """Runs tasks and stores their results. Workers start only if something is missing."""

    def __init__(self, store: Store, cells: list[Cell], resources: Resources) -> None:
        self.store = store
        self._cells, self._resources = cells, resources
        self._pool: Pool | None = None
        self._console = Console(stderr=True, quiet=not resources.progress)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()

    def _open_pool(self) -> Pool:
        if self._resources.scheduler is not None:
            from featstab.benchmark.execution.cluster import ClusterPool

            return ClusterPool(self._resources.scheduler)
        jobs = self._resources.jobs
        wanted = joblib.cpu_count() if jobs is None or jobs == -1 else jobs
        size = workers_that_fit(self._cells, wanted, memory_at_hand())
        if size < wanted:
            self._console.print(f"Memory holds {size} of the {wanted} workers.")
        return LocalPool(size)

    def run(self, orders: Iterable[Order[Any]]) -> Iterator[tuple[Any, Reply]]:
        """Run the orders, and yield each tag and reply once its entries are stored."""
        waiting = iter(orders)
        if (first := next(waiting, None)) is None:
            return
        self._pool = self._pool or self._open_pool()
        for tag, reply in completed(self._pool, chain([first], waiting)):
            for key, content in reply.entries.items():
                self.store.put(key, content)
            yield tag, reply

    @contextmanager
    def progress(self, what: str, total: int) -> Iterator[Any]:
        """A progress bar, as a function that advances it."""
        columns = (TextColumn(what), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        live = self._console.is_terminal or self._console.is_jupyter
        with Progress(*columns, console=self._console, transient=True, disable=not (live and total)) as bar:
            task = bar.add_task(what, total=total)
            yield lambda steps=1: bar.advance(task, steps)

    def fit(self, jobs: list[Job]) -> None:
        """Make the fits that are not stored, and set `cached` and `failure` on every job."""
        for job in jobs:
            job.cached = job.stored(self.store)
        missing = [job for job in jobs if not job.cached]
        if missing:
            self._console.print(f"Making {len(missing):,} fits; {len(jobs) - len(missing):,} are stored.")
        working = {(job.study, job.method) for job in jobs if job.cached}
        losses: Counter[Any] = Counter()
        last_loss: dict[Any, str] = {}

        def orders() -> Iterator[Order[list[Job]]]:
            timeout = self._resources.timeout
            for group in bundle(missing):
                cell = (group[0].study, group[0].method)
                if losses[cell] >= LOSSES_BEFORE_GIVING_UP and cell not in working:
                    for job in group:
                        job.failure = (
                            f"not tried after {LOSSES_BEFORE_GIVING_UP} other fits: {last_loss[cell]}"
                        )
                    advance(len(group))
                else:
                    yield Order(
                        group, group[0].study.payload, task_for(group), timeout and timeout * len(group)
                    )

        with self.progress("Fitting", len(missing)) as advance:
            for group, reply in self.run(orders()):
                for job in group:
                    job.failure = reply.lost or reply.failures.get(job.key)
                cell = (group[0].study, group[0].method)
                if reply.lost:
                    losses[cell] += 1
                    last_loss[cell] = reply.lost
                else:
                    working.add(cell)
                advance(len(group))
