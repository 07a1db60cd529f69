"""Make what the store lacks, and store each result as it arrives."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import joblib
import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from featstab.benchmark.execution.bundles import bundle, payload_for, task_for
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.pool import LocalPool, Order, Pool, completed, completed_here
from featstab.benchmark.execution.task import Reply
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.entry import Entry, pack
from featstab.datasets.limits import memory_at_hand

#: What a worker takes before it fits anything.
WORKER_BYTES = 300 * 2**20
#: A selector that has never worked on a dataset is stopped after failing so often in one way.
FAILURES_BEFORE_GIVING_UP = 3
#: Where the fits' scores would take more room than this, quick fits keep only the top of their ranking.
WHOLE_BYTES = 50 * 2**20
#: About what it takes to start a worker.
SMALL_SECONDS = 2


def workers_that_fit(runs: list[SelectorRun], wanted: int, available: int) -> int:
    """Count the wanted workers that `available` bytes and the selectors' limits allow; at least one."""
    runs = [run for run in runs if not run.skipped]
    data_bytes = sum(data.X.nbytes * (1 if data.counts is None else 2) for data in {run.data for run in runs})
    fit = max((run.method.selector.memory(*run.data.X.shape) for run in runs), default=0)
    limits = filter(None, (run.method.selector.most_workers(*run.data.X.shape) for run in runs))
    return max(1, min(wanted, available // (WORKER_BYTES + data_bytes + fit), *limits))


def workers_wanted(resources: Resources) -> int:
    """Give the number of workers that was asked for, or else that of the cores."""
    return joblib.cpu_count() if resources.jobs is None or resources.jobs == -1 else resources.jobs


def _agree(old: Entry, new: Entry) -> bool:
    """Tell whether a fit has its stored scores. Two machines may differ in the last bits."""
    if "depth" in old.facts:
        return np.array_equal(pack(new.fit(0), old.facts["depth"]).fit(0).ranks, old.fit(0).ranks)
    before, now = old.arrays["scores"], new.arrays["scores"]
    return now.shape == before.shape and np.allclose(now, before, 1e-7, 0, equal_nan=True)


class Executor:
    """Runs tasks and stores their results. Workers start only if there is enough to do."""

    def __init__(self, fits: StoredFits, runs: list[SelectorRun], resources: Resources) -> None:
        self.fits = fits
        self.payload = cache(lambda data: payload_for(fits.keys_of(data)))
        self._runs, self._resources = runs, resources
        self._pool: Pool | None = None
        self._console = Console(stderr=True, quiet=not resources.progress)
        #: The keys of the fits that were already asked for.
        self._settled: set[str] = set()
        #: By dataset and selector: whether a fit has worked, and how often fits failed in each way.
        self._working: set[Any] = set()
        self._failures: dict[Any, Counter[str]] = defaultdict(Counter)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()

    def _open_pool(self) -> Pool:
        if self._resources.scheduler is not None:
            from featstab.benchmark.execution.cluster import ClusterPool

            return ClusterPool(self._resources.scheduler)
        wanted = workers_wanted(self._resources)
        size = workers_that_fit(self._runs, wanted, memory_at_hand())
        if size < wanted:
            self.say(
                f"Using {size} of the {wanted} workers: the memory, or a shared GPU, has no room for more."
            )
        return LocalPool(size)

    def run(
        self, orders: Iterable[Order[Any]], keep: bool = True, small: bool = False
    ) -> Iterator[tuple[Any, Reply]]:
        """Run the orders, and yield each tag and reply once its entries are stored.

        `small` orders run only our own code, and are likely to be done before a worker could start.
        """
        for tag, reply in self._replies(iter(orders), small):
            for key, content in reply.entries.items() if keep else ():
                self.fits.store.put(key, content)
            yield tag, reply

    def _replies(self, orders: Iterator[Order[Any]], small: bool) -> Iterator[tuple[Any, Reply]]:
        if small and self._pool is None and not self._resources.asks_for_workers:
            yield from completed_here(orders, SMALL_SECONDS)
        if first := next(orders, None):
            self._pool = self._pool or self._open_pool()
            yield from completed(self._pool, chain([first], orders))

    @contextmanager
    def progress(self, what: str, total: int) -> Iterator[Any]:
        """Show a progress bar, and give the function that advances it."""
        columns = (TextColumn(what), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        live = self._console.is_terminal or self._console.is_jupyter
        with Progress(*columns, console=self._console, transient=True, disable=not (live and total)) as bar:
            task = bar.add_task(what, total=total)
            yield lambda steps=1: bar.advance(task, steps)

    def fit(self, jobs: Iterable[Job]) -> None:
        """Make the fits that are not stored."""
        fits = self.fits
        # Of two jobs with one key, the deeper one is made.
        by_depth = sorted(jobs, key=lambda job: job.depth)
        fresh = {fits.key(job): job for job in by_depth if fits.key(job) not in self._settled}
        self._settled.update(fresh)
        stored = {key: job for key, job in fresh.items() if fits.stored(job)}
        self._working.update((job.data, job.method) for job in stored.values())
        if missing := [job for key, job in fresh.items() if key not in stored]:
            self.say(f"Making {len(missing):,} fits; {len(stored):,} are stored.")
        elif stored and len(stored) == len(self._settled):
            self.say(f"All {len(stored):,} fits are stored.")
        brief = sum(8 * job.data.n_features for job in missing) > WHOLE_BYTES
        small = sum(job.cost if job.method.is_plain else np.inf for job in missing) < SMALL_SECONDS
        with self.progress("Fitting", len(missing)) as advance:
            for group, reply in self.run(self._orders(missing, advance, brief), small=small):
                for job in group:
                    if failure := reply.lost or reply.failures.get(fits.key(job)):
                        fits.failures[fits.key(job)] = failure
                        self._failures[job.data, job.method][failure] += 1
                    else:
                        self._working.add((job.data, job.method))
                        fits.made.add(fits.key(job))
                advance(len(group))

    def disagreeing(self, jobs: list[Job]) -> list[Job]:
        """Make these stored fits again, and give those that now fail or come out otherwise."""
        found = []
        for (job,), reply in self.run(self._orders(jobs, lambda _: None), keep=False):
            old, made = self.fits.entry(job), reply.entries.get(self.fits.key(job))
            if made is None or not _agree(old, Entry.from_bytes(made)):
                found.append(job)
        return found

    def say(self, text: str) -> None:
        self._console.print(text, markup=False, highlight=False, soft_wrap=True)

    def _orders(self, jobs: list[Job], advance: Any, brief: bool = False) -> Iterator[Order[list[Job]]]:
        timeout = self._resources.timeout
        for group in bundle(jobs):
            hopeless = {self.fits.key(job): reason for job in group if (reason := self._hopeless(job))}
            self.fits.failures.update(hopeless)
            advance(len(hopeless))
            if group := [job for job in group if self.fits.key(job) not in hopeless]:
                task = task_for(group, self.fits, brief)
                yield Order(group, self.payload(group[0].data), task, timeout and timeout * len(group))

    def _hopeless(self, job: Job) -> str | None:
        """Say why a job is not worth trying, if its selector only ever fails on its dataset."""
        run = (job.data, job.method)
        if run in self._working:
            return None
        for failure, times in self._failures[run].most_common(1):
            if times >= FAILURES_BEFORE_GIVING_UP:
                return f"not tried after {FAILURES_BEFORE_GIVING_UP} other fits: {failure}"
        return None
