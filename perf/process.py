"""Time and peak memory of a whole process, with all that it starts."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TABLES_ONLY = ("--no-report", "--no-tracking")
#: Measuring memory is slow, and may take this share of a core.
WATCHING_SHARE = 0.03


@dataclass(frozen=True)
class Cost:
    """Wall and CPU seconds, and the peak megabytes of the parent and of all processes together."""

    seconds: float
    cpu: float
    parent: float
    total: float
    output: str


def own_bytes(process: psutil.Process) -> int:
    """Measure a process's memory. On Linux, pages that several processes share are divided among them."""
    return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss


def python(*arguments: object, **variables: object) -> Cost:
    """Run Python with these arguments and further environment variables."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its byte code.
    start, parent, total, cpu = time.perf_counter(), 0, 0, 0
    next_look = start
    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen([sys.executable, *map(str, arguments)], stdout=output, env=environment) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    # A process's first four times include those of its children that have ended.
                    cpu = max(cpu, sum(sum(member.cpu_times()[:4]) for member in family))
                    if time.perf_counter() >= next_look:
                        before = time.process_time()
                        sizes = [own_bytes(member) for member in family]
                        parent, total = max(parent, sizes[0]), max(total, sum(sizes))
                        next_look = time.perf_counter() + (time.process_time() - before) / WATCHING_SHARE
                with suppress(psutil.TimeoutExpired):
                    process.wait(0.2)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise SystemExit(f"python {' '.join(map(str, arguments))} ended with status {process.returncode}")
        output.seek(0)
        return Cost(seconds, cpu, parent / 1e6, total / 1e6, output.read())


def run(out: Path, *arguments: object, extras: bool = False) -> Cost:
    """Time `featstab run` into `out`; the report and MLflow are left out unless `extras` is set."""
    return python("-m", "featstab", "run", *arguments, "--out", out, *(() if extras else TABLES_ONLY))
