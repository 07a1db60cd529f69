"""Run tasks on several workers, with only a few in flight, so that memory does not follow their number."""

import multiprocessing.util
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from featstab.benchmark.execution.task import Payload, Reply, Task, attempt
from featstab.benchmark.execution.workers.handle import Worker

T = TypeVar("T")

#: The workers that finished runs have left for the next, by the process that started them.
_idle: dict[int, list[Worker]] = {}


@dataclass(frozen=True, eq=False)
class Order(Generic[T]):
    """A task, the data that it runs on, and what the caller wants back with its reply.

    It is `limited` if its selector allows fewer fits at once than there are workers, as on a GPU.
    """

    tag: T
    payload: Payload
    task: Task
    timeout: float | None = None
    limited: bool = False


class Pool(Protocol):
    #: How many limited orders may run at once.
    limit: int

    def capacity(self) -> int:
        """Say how many tasks to keep in flight."""

    def submit(self, order: Order[Any], task: bytes) -> Future[Reply]: ...

    def close(self) -> None: ...


def completed(
    pool: Pool, orders: Iterator[Order[T]], limited: Iterator[Order[T]]
) -> Iterator[tuple[T, Reply]]:
    """Yield the replies as they finish. Orders are read only as fast as the pool takes them.

    The `limited` ones go first, and the others run on the workers that those may not use.
    """
    running: dict[Future[Reply], Order[T]] = {}
    while True:
        room = pool.limit - sum(order.limited for order in running.values())
        waiting = chain(islice(limited, max(0, room)), orders)
        for order in islice(waiting, max(0, pool.capacity() - len(running))):
            running[pool.submit(order, pickle.dumps(order.task))] = order
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            yield running.pop(future).tag, future.result()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Find the libraries with threads. That is slow, so it is repeated only after new `modules` load."""
    return ThreadpoolController()


def completed_here(orders: Iterator[Order[T]], seconds: float) -> Iterator[tuple[T, Reply]]:
    """Run orders in this process for `seconds`, on one thread, so that the sums equal a worker's."""
    end = time.monotonic() + seconds
    with _thread_pools(len(sys.modules)).limit(limits=1):
        while time.monotonic() < end and (order := next(orders, None)):
            # A caller's strictness about warnings must not fail a fit that a worker would finish.
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                reply = attempt(order.task, order.payload)
            yield order.tag, reply


def _idle_workers() -> list[Worker]:
    if (pid := os.getpid()) not in _idle:
        _idle[pid] = []
        multiprocessing.util.Finalize(None, _close_all, args=(_idle[pid],), exitpriority=1)
    return _idle[pid]


def _close_all(workers: list[Worker]) -> None:
    while workers:
        workers.pop().close()


class LocalPool:
    """Up to `size` worker processes on this machine, each started or woken when there is work for it.

    Limited orders run on the first `limit` of them only, since a process that has used a GPU stays on it.
    """

    def __init__(self, size: int, limit: int) -> None:
        self.limit = limit
        idle = _idle_workers()
        # Other orders take the last worker that is free, so those that are already running come last.
        self._workers = [idle.pop() if idle else Worker() for _ in range(size)][::-1]
        self._busy: set[Worker] = set()
        self._freed = threading.Condition()
        self._unfinished: set[Future[Reply]] = set()
        self._threads = ThreadPoolExecutor(size)
        # Python forbids a daemon, such as a member of multiprocessing.Pool, to have children, lest they
        # outlive it. Ours end with their parent.
        self._was_daemon = multiprocessing.current_process().daemon
        multiprocessing.current_process().daemon = False

    def capacity(self) -> int:
        return 2 * len(self._workers)

    def submit(self, order: Order[Any], task: bytes) -> Future[Reply]:
        future = self._threads.submit(self._run, order, task)
        self._unfinished = {other for other in self._unfinished if not other.done()} | {future}
        return future

    def _run(self, order: Order[Any], task: bytes) -> Reply:
        allowed = self._workers[: self.limit] if order.limited else self._workers
        with self._freed:
            worker = self._freed.wait_for(lambda: [each for each in allowed if each not in self._busy])[-1]
            self._busy.add(worker)
        try:
            return worker.run(order.payload, task, order.timeout)
        finally:
            with self._freed:
                self._busy.remove(worker)
                self._freed.notify_all()

    def close(self) -> None:
        """Leave the workers for the next run of this process, or end them if they are in the midst of one."""
        if not all(future.done() for future in self._unfinished):
            for worker in self._workers:
                worker.close()
        self._threads.shutdown(cancel_futures=True)
        if self._was_daemon:
            multiprocessing.current_process().daemon = True
        _idle_workers().extend(worker for worker in self._workers if worker.release())
