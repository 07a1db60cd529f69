"""Make what the store lacks, and store each result as it arrives."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import joblib
import numpy as np

from featstab.benchmark.execution.batch import BatchPool
from featstab.benchmark.execution.bundles import bundle, payload_for, task_for
from featstab.benchmark.execution.cluster import ClusterPool
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.pace import Pace
from featstab.benchmark.execution.pool import LocalPool, Order, Pool, completed, completed_here
from featstab.benchmark.execution.progress import Reporter
from featstab.benchmark.execution.rehearsal.memory import workers_that_fit
from featstab.benchmark.execution.task import Reply
from featstab.benchmark.options import Cluster, Resources
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.entry import Entry, pack
from featstab.datasets.limits import memory_at_hand
from featstab.support.compiling import on_compilation

#: A selector that has never worked on a dataset is stopped after failing so often in one way.
FAILURES_BEFORE_GIVING_UP = 3
#: Where the fits' scores would take more room than this, quick fits keep only the top of their ranking.
WHOLE_BYTES = 50 * 2**20
#: About what it takes to start a worker.
SMALL_SECONDS = 2
FIRST_USE = "Compiling some code on its first use, which can take a minute. Later runs skip this step."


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

    def __init__(
        self, fits: StoredFits, runs: list[SelectorRun], resources: Resources, cluster: Cluster | None = None
    ) -> None:
        self.fits = fits
        self.payload = cache(lambda data: payload_for(fits.keys_of(data)))
        self._runs, self._resources = runs, resources
        self._cluster = cluster
        #: How many fits of a selector on a dataset one machine can run at once, or None for any number.
        self.most_workers = cache(lambda method, data: method.selector.most_workers(*data.X.shape))
        self._pool: Pool | None = None
        reporter = Reporter(resources.progress)
        self.say, self.progress = reporter.say, reporter.progress
        self._say_compiling = cache(partial(self.say, FIRST_USE))  # The cache makes it say that once.
        #: The keys of the fits that were already asked for.
        self._settled: set[str] = set()
        #: By dataset and selector: whether a fit has worked, and how often fits failed in each way.
        self._working: set[Any] = set()
        self._failures: dict[Any, Counter[str]] = defaultdict(Counter)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self.payload.cache_clear()

    def _open_pool(self) -> Pool:
        if self._resources.scheduler is not None:
            return ClusterPool(self._resources.scheduler, self.say)
        if cluster := self._cluster:
            cores = self._workers_that_fit(cluster.cores, cluster.memory, "a job's memory")
            return BatchPool(cluster.model_copy(update={"cores": cores}), self.say)
        size = self._workers_that_fit(workers_wanted(self._resources), memory_at_hand(), "the memory")
        limits = (self.most_workers(run.method, run.data) for run in self._runs if not run.skipped)
        return LocalPool(size, limit=min([size, *filter(None, limits)]))

    def _workers_that_fit(self, wanted: int, available: int, what: str) -> int:
        size = workers_that_fit(self._runs, wanted, available, self.fits.store)
        if size < wanted:
            self.say(f"Using {size} of the {wanted} workers: {what} has no room for more.")
        return size

    def run(
        self,
        orders: Iterable[Order[Any]],
        keep: bool = True,
        small: bool = False,
        limited: Iterable[Order[Any]] = (),
    ) -> Iterator[tuple[Any, Reply]]:
        """Run the orders, and yield each tag and reply once its entries are stored.

        `small` orders run only our own code, and are likely to be done before a worker could start.
        `limited` are further orders, which only some workers may run. The others need not wait for them.
        """
        with on_compilation(self._say_compiling):
            for tag, reply in self._replies(iter(orders), iter(limited), small):
                for key, content in reply.entries.items() if keep else ():
                    self.fits.store.put(key, content)
                yield tag, reply

    def _replies(
        self, orders: Iterator[Order[Any]], limited: Iterator[Order[Any]], small: bool
    ) -> Iterator[tuple[Any, Reply]]:
        if small and self._pool is None and not (self._resources.asks_for_workers or self._cluster):
            yield from completed_here(orders, SMALL_SECONDS)
        if first := next(chain(limited, orders), None):
            self._pool = self._pool or self._open_pool()
            yield from completed(self._pool, orders, chain([first], limited))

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
        limited = [job for job in missing if self.most_workers(job.method, job.data)]
        others = [job for job in missing if not self.most_workers(job.method, job.data)]
        pace = Pace(missing)
        with self.progress("Fitting", len(missing)) as advance:

            def finish(jobs: list[Job], seconds: float = 0) -> None:
                pace.finish(jobs, seconds)
                advance(len(jobs), (pace.seconds_spent, pace.seconds_left))

            orders, limited_orders = (self._orders(jobs, finish, brief) for jobs in (others, limited))
            for group, reply in self.run(orders, small=small, limited=limited_orders):
                for job in group:
                    if failure := reply.lost or reply.failures.get(fits.key(job)):
                        fits.failures[fits.key(job)] = failure
                        self._failures[job.data, job.method][failure] += 1
                    else:
                        self._working.add((job.data, job.method))
                        fits.made.add(fits.key(job))
                finish(group, reply.seconds)

    def disagreeing(self, jobs: list[Job]) -> list[Job]:
        """Make these stored fits again, and give those that now fail or come out otherwise."""
        found = []
        for (job,), reply in self.run(self._orders(jobs, lambda _: None), keep=False):
            old, made = self.fits.entry(job), reply.entries.get(self.fits.key(job))
            if made is None or not _agree(old, Entry.from_bytes(made)):
                found.append(job)
        return found

    def _orders(
        self, jobs: list[Job], skip: Callable[[list[Job]], None], brief: bool = False
    ) -> Iterator[Order[list[Job]]]:
        timeout = self._resources.timeout
        for group in bundle(jobs):
            hopeless = {self.fits.key(job): reason for job in group if (reason := self._hopeless(job))}
            self.fits.failures.update(hopeless)
            if hopeless:
                skip([job for job in group if self.fits.key(job) in hopeless])
            if group := [job for job in group if self.fits.key(job) not in hopeless]:
                task, data = task_for(group, self.fits, brief), group[0].data
                limited = bool(self.most_workers(group[0].method, data))
                yield Order(group, self.payload(data), task, timeout and timeout * len(group), limited)

    def _hopeless(self, job: Job) -> str | None:
        """Say why a job is not worth trying, if its selector only ever fails on its dataset."""
        run = (job.data, job.method)
        if run in self._working:
            return None
        for failure, times in self._failures[run].most_common(1):
            if times >= FAILURES_BEFORE_GIVING_UP:
                return f"not tried after {FAILURES_BEFORE_GIVING_UP} other fits: {failure}"
        return None
