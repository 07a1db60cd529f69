"""The same tasks on a Dask cluster, where each of Dask's threads drives one of our worker processes."""

import contextlib
import multiprocessing
import threading
import uuid
import warnings
from concurrent.futures import Future
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers.handle import Worker
from featstab.support.errors import InputError
from featstab.support.keys import code_digest, digest

CONNECT_SECONDS = 10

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
    return _WORKERS.setdefault(thread, (run, Worker()))[1].run(payload, task, timeout)


def _release(run: str) -> None:
    for thread, (owner, worker) in list(_WORKERS.items()):
        if owner == run:
            del _WORKERS[thread]
            worker.close()


class ClusterPool:
    """A pool on a scheduler's address or an open `distributed.Client`. Nodes need no shared disk."""

    def __init__(self, scheduler: Any) -> None:
        self._ours = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._ours else scheduler
        self._run = uuid.uuid4().hex
        self._installation = _installation()
        self._payloads: dict[str, Any] = {}
        self._running: set[Any] = set()

    def capacity(self) -> int:
        try:
            return max(8, 4 * sum(self._client.nthreads().values()))
        except Exception:
            # Tasks on a lost scheduler report that themselves.
            return 8

    def submit(self, payload: Payload, task: bytes, timeout: float | None) -> Future[Reply]:
        result: Future[Reply] = Future()

        def deliver(future: Any) -> None:
            try:
                result.set_result(future.result())
            except BaseException as error:
                result.set_result(_lost(error))
            self._running.discard(future)
            future.release()

        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                if payload.key not in self._payloads:
                    # As a task, unlike scattered data, it outlives every worker that holds it.
                    self._payloads[payload.key] = self._client.submit(_hold, payload, pure=False)
                held = self._payloads[payload.key]
                future = self._client.submit(
                    _run_on_node, self._run, self._installation, held, task, timeout, pure=False
                )
        except Exception as error:
            result.set_result(_lost(error))
            return result
        self._running.add(future)
        future.add_done_callback(deliver)
        return result

    def close(self) -> None:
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
