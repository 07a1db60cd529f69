"""Run tasks on several workers, with only a few in flight, so that memory does not follow their number."""

import multiprocessing.util
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Generic, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from featstab.benchmark.execution.task import Payload, Reply, Task, attempt
from featstab.benchmark.execution.workers.handle import Worker

T = TypeVar("T")

#: The workers that finished runs have left for the next, by the process that started them.
_idle: dict[int, list[Worker]] = {}


@dataclass(frozen=True, eq=False)
class Order(Generic[T]):
    """A task, the data that it runs on, and what the caller wants back with its reply."""

    tag: T
    payload: Payload
    task: Task
    timeout: float | None = None


class Pool(Protocol):
    def capacity(self) -> int:
        """Say how many tasks to keep in flight."""

    def submit(self, payload: Payload, task: bytes, timeout: float | None) -> Future[Reply]: ...

    def close(self) -> None: ...


def completed(pool: Pool, orders: Iterable[Order[T]]) -> Iterator[tuple[T, Reply]]:
    """Yield the replies as they finish. `orders` is read only as fast as the pool takes them."""
    waiting = iter(orders)
    running: dict[Future[Reply], T] = {}
    while True:
        for order in islice(waiting, max(0, pool.capacity() - len(running))):
            running[pool.submit(order.payload, pickle.dumps(order.task), order.timeout)] = order.tag
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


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
    """Up to `size` worker processes on this machine, each started or woken when there is work for it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[Worker] = []
        self._unfinished: set[Future[Reply]] = set()
        self._own = threading.local()
        self._closed = False
        self._threads = ThreadPoolExecutor(size, initializer=self._adopt)
        # Python forbids a daemon, such as a member of multiprocessing.Pool, to have children, lest they
        # outlive it. Ours end with their parent.
        self._was_daemon = multiprocessing.current_process().daemon
        multiprocessing.current_process().daemon = False

    def _adopt(self) -> None:
        try:
            self._own.worker = _idle_workers().pop()
        except IndexError:
            self._own.worker = Worker()
        self._workers.append(self._own.worker)
        if self._closed:
            self._own.worker.close()

    def capacity(self) -> int:
        return 2 * self._size

    def submit(self, payload: Payload, task: bytes, timeout: float | None) -> Future[Reply]:
        future = self._threads.submit(lambda: self._own.worker.run(payload, task, timeout))
        self._unfinished = {other for other in self._unfinished if not other.done()} | {future}
        return future

    def close(self) -> None:
        """Leave the workers for the next run of this process, or end them if they are in the midst of one."""
        self._closed = not all(future.done() for future in self._unfinished)
        if self._closed:
            for worker in self._workers:
                worker.close()
        self._threads.shutdown(cancel_futures=True)
        if self._was_daemon:
            multiprocessing.current_process().daemon = True
        while self._workers:
            if (worker := self._workers.pop()).release():
                _idle_workers().append(worker)
