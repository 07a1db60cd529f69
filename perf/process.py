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


@dataclass(frozen=True)
class Cost:
    """Wall and CPU seconds, and the peak resident megabytes of the parent and of all processes together."""

    seconds: float
    cpu: float
    parent: float
    total: float
    output: str


def python(*arguments: object) -> Cost:
    """Run Python with these arguments."""
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its byte code.
    start, parent, total, cpu = time.perf_counter(), 0, 0, {}
    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen([sys.executable, *map(str, arguments)], stdout=output, env=environment) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    sizes = [member.memory_info().rss for member in family]
                    parent, total = max(parent, sizes[0]), max(total, sum(sizes))
                    cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
                time.sleep(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise SystemExit(f"python {' '.join(map(str, arguments))} ended with status {process.returncode}")
        output.seek(0)
        return Cost(seconds, sum(cpu.values()), parent / 1e6, total / 1e6, output.read())


def run(out: Path, *arguments: object, extras: bool = False) -> Cost:
    """Time `featstab run` into `out`; the report and MLflow are left out unless `extras` is set."""
    return python("-m", "featstab", "run", *arguments, "--out", out, *(() if extras else TABLES_ONLY))
