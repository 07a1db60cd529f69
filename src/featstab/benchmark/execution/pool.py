"""Run tasks on several workers, with only a few in flight, so that memory does not follow their number."""

import pickle
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from featstab.benchmark.execution.task import Payload, Reply, Task
from featstab.benchmark.execution.worker import Worker

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Order(Generic[T]):
    """A task, the data that it runs on, and what the caller wants back with its reply."""

    tag: T
    payload: Payload
    task: Task
    timeout: float | None = None


class Pool(Protocol):
    def capacity(self) -> int:
        """How many tasks to keep in flight."""

    def submit(self, payload: Payload, task: bytes, timeout: float | None) -> Future[Reply]: ...

    def close(self) -> None: ...


def completed(pool: Pool, orders: Iterable[Order[T]]) -> Iterator[tuple[T, Reply]]:
    """Replies as they finish. `orders` is read only as fast as the pool takes them."""
    waiting = iter(orders)
    running: dict[Future[Reply], T] = {}
    while True:
        for order in islice(waiting, max(0, pool.capacity() - len(running))):
            running[pool.submit(order.payload, pickle.dumps(order.task), order.timeout)] = order.tag
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


class LocalPool:
    """Up to `size` worker processes on this machine, each started when there is work for it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle = [Worker() for _ in range(size)]
        self._workers = list(self._idle)
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(size, initializer=self._adopt)

    def _adopt(self) -> None:
        self._own.worker = self._idle.pop()

    def capacity(self) -> int:
        return 2 * self._size

    def submit(self, payload: Payload, task: bytes, timeout: float | None) -> Future[Reply]:
        return self._threads.submit(lambda: self._own.worker.run(payload, task, timeout))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)
