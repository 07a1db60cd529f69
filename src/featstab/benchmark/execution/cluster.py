"""The same tasks on a Dask cluster, where each of Dask's threads drives one of our worker processes."""

import contextlib
import multiprocessing
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from featstab.benchmark.execution.pool import Order
from featstab.benchmark.execution.progress import FIRST_LINE_SECONDS, duration, pause_after
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers.handle import Worker
from featstab.support.errors import InputError
from featstab.support.keys import code_digest, digest

CONNECT_SECONDS = 10
#: A task is sent again this often after its node has ended. One that outlasts every walltime then fails.
MOST_LOSSES = 5
NODES_ENDED = "its node ended each time before it was done; give the jobs more walltime or memory"
#: Jobs that started together end together. A lost task waits so long, lest it go from one to the next.
RESEND_SECONDS = 10
#: A job's processes are told to end one after another, within this time.
ENDING_SECONDS = 2

# On a node: thread -> (the run that it last served, its worker).
_WORKERS: dict[int, tuple[str, Worker]] = {}


def _installation() -> str:
    torch = version("torch").partition("+")[0] if find_spec("torch") else None
    return digest(code_digest("**/*.py"), version("numba"), torch)


def _hold(payload: Payload) -> Payload:
    return payload


def _run_on_node(run: str, installation: str, payload: Payload, task: bytes, timeout: float | None) -> Reply:
    if installation != _installation():
        # The result would be stored under the submitting machine's versions.
        return Reply(lost="a cluster node has another featstab, numpy, scipy, scikit-learn, numba or torch")
    thread = threading.get_ident()
    if thread in _WORKERS and _WORKERS[thread][0] != run:
        _WORKERS.pop(thread)[1].close()
    # Dask's processes are daemons, which may start no child. Ours ends with its parent by itself.
    multiprocessing.current_process().daemon = False
    reply = _WORKERS.setdefault(thread, (run, Worker()))[1].run(payload, task, timeout)
    if reply.lost:
        # If the whole job is ending, this reply must not leave it, or the selector would get the blame.
        time.sleep(ENDING_SECONDS)
    return reply


def _release(run: str) -> None:
    for thread, (owner, worker) in list(_WORKERS.items()):
        if owner == run:
            del _WORKERS[thread]
            worker.close()


class ClusterPool:
    """A pool on a scheduler's address or an open `distributed.Client`. Nodes need no shared disk."""

    #: What a node can hold at once is set by the number of its threads.
    limit = sys.maxsize

    def __init__(self, scheduler: Any, say: Callable[[str], None]) -> None:
        self._ours = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._ours else scheduler
        self._say = say
        self._run = uuid.uuid4().hex
        self._installation = _installation()
        self._payloads: dict[str, Any] = {}
        self._running: set[Any] = set()
        self._n_threads = 0
        self._sending, self._closed = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def capacity(self) -> int:
        return max(4, 4 * self._n_threads)

    def _watch(self) -> None:
        """Count the cluster's threads every second, and say now and then if it has none."""
        since, due = time.monotonic(), FIRST_LINE_SECONDS
        while not self._closed.wait(1):
            # Tasks on a lost scheduler report that themselves.
            with contextlib.suppress(Exception):
                self._n_threads = sum(self._client.nthreads().values())
                self._keep_workers()
            if self._n_threads:
                since, due = time.monotonic(), FIRST_LINE_SECONDS
            elif (waited := time.monotonic() - since) > due:
                due += pause_after(waited)
                self._say(f"The cluster has had no workers for {duration(waited)}. {self._advice()}")

    def _keep_workers(self) -> None:
        """Leave it to whoever started the cluster to replace its workers."""

    def _advice(self) -> str:
        return "The run waits for some. To have featstab start and replace them, use the option cluster."

    def submit(self, order: Order[Any], task: bytes) -> Future[Reply]:
        result: Future[Reply] = Future()
        self._send(order, task, result, losses=0)
        return result

    def _send(self, order: Order[Any], task: bytes, result: Future[Reply], losses: int) -> None:
        """Run an order on a node, and again if that node ends first."""
        from distributed import KilledWorker

        def deliver(future: Any) -> None:
            try:
                result.set_result(future.result())
            except KilledWorker:
                if losses < MOST_LOSSES:
                    again = threading.Timer(RESEND_SECONDS, self._send, (order, task, result, losses + 1))
                    again.daemon = True
                    again.start()
                else:
                    result.set_result(Reply(lost=NODES_ENDED))
            except BaseException as error:
                result.set_result(_lost(error))
            self._running.discard(future)
            future.release()

        if self._closed.is_set():
            return
        try:
            on_node = self._run, self._installation, self._held(order.payload), task, order.timeout
            future = self._client.submit(_run_on_node, *on_node, pure=False, priority=losses)
        except Exception as error:
            result.set_result(_lost(error))
            return
        self._running.add(future)
        future.add_done_callback(deliver)

    def _held(self, payload: Payload) -> Any:
        """Send a dataset once. As a task, unlike scattered data, it outlives every worker that holds it."""
        with self._sending:
            if payload.key not in self._payloads or self._payloads[payload.key].status == "error":
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    self._payloads[payload.key] = self._client.submit(_hold, payload, pure=False)
            return self._payloads[payload.key]

    def close(self) -> None:
        self._closed.set()
        self._watcher.join(CONNECT_SECONDS)
        with contextlib.suppress(Exception):
            self._client.cancel([*self._running, *self._payloads.values()])
            self._client.run(_release, self._run, on_error="ignore")
        if self._ours:
            self._client.close()


def _lost(error: BaseException) -> Reply:
    return Reply(
        lost=f"the cluster lost the task: {type(error).__name__}: {' '.join(str(error).split())[:200]}"
    )


def _connect(address: str) -> Any:
    if find_spec("distributed") is None:
        raise InputError('the option scheduler needs Dask: pip install "dask[distributed]"')
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
