"""A Dask cluster of our own on a batch system such as SLURM, whose jobs are replaced as they end."""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from featstab.benchmark.execution.cluster import ClusterPool
from featstab.benchmark.options import Cluster
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: Each run gets a private folder in this one, for its jobs' logs and keys. The nodes must see it.
LOG_DIRECTORY = "~/.featstab-jobs"
#: After a refusal, the batch system is left alone for this long.
REFUSED_SECONDS = 60
#: A job that has not connected this long after its start never will. Dask itself tries for a minute.
STARTING_SECONDS = 300
#: Lists the user's waiting and running jobs. dask-jobqueue never asks, and so misses a cancelled one.
QUEUE_COMMANDS = {"slurm": ("squeue", "--me", "--noheader", "--format=%i")}
#: The queue is read this often, and only while a job is not connected.
QUEUE_SECONDS = 30
#: dask-jobqueue would take a text for a list of its letters.
LISTS = ("job_extra_directives", "job_directives_skip", "job_script_prologue", "worker_extra_args")
#: Dask serves its status without a login, so only the machine itself may ask.
LOOPBACK = "127.0.0.1:0"


class BatchPool(ClusterPool):
    """Keeps the wanted number of jobs in the queue. Each is one Dask worker with a thread for each core."""

    def __init__(self, wanted: Cluster, say: Callable[[str], None]) -> None:
        if find_spec("dask_jobqueue") is None:
            raise InputError('the option cluster needs dask-jobqueue: pip install ".[cluster]" in the clone')
        from distributed import Client

        self._next_try = 0.0
        #: When each job that is not connected was first seen to have started, and whether any ever connected.
        self._started: dict[str, float] = {}
        self._has_worked = False
        #: The jobs in the queue when it was last read, and those that have left it.
        self._queued: set[str] = set()
        self._ended: set[str] = set()
        self._queue_command, self._next_reading = QUEUE_COMMANDS.get(wanted.system), 0.0
        self._failure: InputError | None = None
        settings = wanted.model_dump(exclude={"system", "jobs"})
        with contextlib.ExitStack() as opened:
            try:
                self._logs = _private_folder(settings.get("log_directory", LOG_DIRECTORY))
                self._cluster = opened.enter_context(_start_scheduler(wanted.system, settings, self._logs))
                # Not `scale`, which submits in the background and hides a refusal.
                for _ in range(wanted.jobs):
                    self._cluster.worker_spec.update(self._cluster.new_worker_spec())
                self._cluster.sync(self._replace_jobs)
                self._read_queue()
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                raise InputError(f"the option cluster: cannot submit its jobs: {_cause(error)}") from None
            client = opened.enter_context(Client(self._cluster, set_as_default=False))
            self._opened = opened.pop_all()
        say(f"Submitted to {wanted.system.upper()}: {self._job_ids()}. The logs go to {self._logs}.")
        super().__init__(client, say)

    def capacity(self) -> int:
        if self._failure:
            raise self._failure
        return super().capacity()

    async def _replace_jobs(self, silent: Iterable[str] = ()) -> None:
        """Cancel the silent jobs, and submit one for each that is missing. Dask drops those that left."""
        from distributed.core import Status

        jobs = self._cluster.workers
        for name in silent:
            await jobs.pop(name).close()
        try:
            await self._cluster
        finally:
            for refused in [name for name, job in jobs.items() if job.job_id is None]:
                jobs.pop(refused).status = Status.failed

    def _keep_workers(self) -> None:
        silent = self._silent_jobs()
        if not self._has_worked:
            # Until one job has connected, new ones would only fail as the first did.
            if len(silent) == len(self._cluster.worker_spec):
                cause = "were cancelled before they started."
                if self._started:
                    cause = (
                        "started, but none reached this machine. If the nodes use another network, name it, "
                        "as in interface=ib0."
                    )
                self._failure = InputError(f"the option cluster: its jobs {cause} {self._last_log()}".strip())
        elif time.monotonic() >= self._next_try:
            try:
                self._cluster.sync(self._replace_jobs, silent)
            except (OSError, RuntimeError, ValueError) as error:
                self._next_try = time.monotonic() + REFUSED_SECONDS
                self._say(f"A new job was refused, and will be submitted again: {_cause(error)}")

    def _silent_jobs(self) -> list[str]:
        """Name the jobs that will never connect: they have ended, or have had a log for long."""
        connected = {worker["name"] for worker in list(self._cluster.scheduler_info["workers"].values())}
        self._has_worked |= bool(connected)
        logged = {number for file in self._logs.glob("[!.]*") for number in re.findall(r"\d+", file.name)}
        jobs, now = dict(self._cluster.workers), time.monotonic()
        awaited = {name: job.job_id for name, job in jobs.items() if name not in connected}
        self._started = {job: self._started.get(job, now) for job in awaited.values() if job in logged}
        if awaited:
            self._read_queue()
        late = {job for job, start in self._started.items() if now - start > STARTING_SECONDS}
        return [name for name, job in awaited.items() if job in late or job in self._ended]

    def _read_queue(self) -> None:
        """Note which jobs have left the queue. One that it never listed may wait on another cluster."""
        if self._queue_command is None or time.monotonic() < self._next_reading:
            return
        self._next_reading = time.monotonic() + QUEUE_SECONDS
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            listed = subprocess.check_output(
                self._queue_command, text=True, stderr=subprocess.DEVNULL, timeout=QUEUE_SECONDS
            ).split()
            self._ended |= self._queued.difference(listed)
            self._queued = set(listed)

    def _job_ids(self) -> str:
        numbers = sorted(int(job.job_id) for job in list(self._cluster.workers.values()))
        return f"{count(len(numbers), 'job')} ({examples(numbers)})"

    def _advice(self) -> str:
        return f"The run waits for {self._job_ids()} in the queue. {self._last_log()}".strip()

    def _last_log(self) -> str:
        logs = [file for file in self._logs.glob("[!.]*") if file.stat().st_size]
        if not logs:
            return ""
        newest = max(logs, key=lambda file: file.stat().st_mtime)
        last_line = newest.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"The newest log, {newest}, ends: {last_line}"

    def close(self) -> None:
        super().close()
        self._opened.close()


def _private_folder(parent: str) -> Path:
    (folder := Path(parent).expanduser().absolute()).mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=folder))


def _start_scheduler(system: str, settings: dict[str, Any], logs: Path) -> Any:
    """Start a scheduler in this process. It takes only those who have the keys, which it puts in `logs`."""
    lists = {key: [value] for key, value in settings.items() if key in LISTS and isinstance(value, str)}
    given: dict[str, Any] = settings | lists
    scheduler = {"dashboard": False, "dashboard_address": LOOPBACK, "allowed_failures": 0}
    ours = {
        "scheduler_options": scheduler | given.get("scheduler_options", {}),
        "worker_extra_args": [
            "--no-dashboard",
            "--dashboard-address",
            LOOPBACK,
            *given.get("worker_extra_args", []),
        ],
        # dask-jobqueue notices a job's end only if the job is a single process.
        "processes": 1,
        "nanny": False,
        # A worker that hangs as it closes would outlive its job's shell, and might never be killed.
        "python": f"exec {given.get('python') or shlex.quote(sys.executable)}",
        "security": True,
        "log_directory": str(logs),
        "shared_temp_directory": str(logs),
    }
    kind = getattr(import_module("dask_jobqueue"), f"{system.upper()}Cluster")
    return kind(**{"job_name": "featstab", "silence_logs": "critical"} | given | ours)


def _cause(error: Exception) -> str:
    """Give what the batch system answered, or else the first line of the error."""
    return str(error).rpartition("stderr:")[2].strip().partition("\n")[0]
