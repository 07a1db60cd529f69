"""Drawing charts in a child process: the renderer aborts its process where address space is limited."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, cast

import psutil
import vl_convert

from featstab.reports.cache import remembered
from featstab.reports.figures import renderer
from featstab.reports.figures.style import Spec
from featstab.support.wording import count

_GLOBALS = "window.vegaEmbed=vegaEmbed;window.vega=vega;window.vegaLite=vegaLite;"


@cache
def vega_script() -> str:
    """Give the libraries that draw in a browser. With a snippet, vl-convert does not start its renderer."""
    bundle = remembered(
        "vega.js", "vl-convert-python", lambda: vl_convert.javascript_bundle(_GLOBALS).encode()
    )
    return bundle.decode()


def draw(
    charts: Iterable[tuple[str, Spec]], meanwhile: Callable[[], object] | None = None
) -> tuple[dict[str, bytes], str | None]:
    """Draw charts as SVG, PNG and PDF. Give the files by name, and a sentence on any that failed.

    Args:
        charts: Each file's stem with its Vega-Lite chart. The child starts before the first is asked for.
        meanwhile: Other work, to be done while the child draws.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        command, jobs = [sys.executable, "-P", renderer.__file__, scratch], dict[str, Path]()
        with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log) as child:
            try:
                with cast(IO[bytes], child.stdin) as names:
                    for stem, chart in charts:
                        job = jobs[stem] = Path(scratch, f"{len(jobs)}.json")
                        job.write_text(json.dumps(chart), "utf-8")
                        with suppress(OSError):  # A child that died leaves its jobs, which says so below.
                            names.write(f"{job.name}\n".encode())
                if meanwhile:
                    meanwhile()
                child.wait()
            finally:
                child.kill()
        files = {
            f"{stem}.{ending}": job.with_suffix(f".{ending}").read_bytes()
            for stem, job in jobs.items()
            if not job.exists()
            for ending in renderer.ENDINGS
        }
        if not (missing := sum(job.exists() for job in jobs.values())):
            return files, None
        log.seek(0)
        cause = _cause(log.read().decode(errors="replace"), child.returncode)
        return files, f"{count(missing, 'figure')} could not be saved as SVG, PNG and PDF: {cause}."


def _cause(log: str, status: int) -> str:
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if sys.platform == "linux" else -1
    if limit > 0 and status:
        return (
            f"the renderer reserves 64 GB of address space (it uses little of it), and `ulimit -v` allows "
            f"{limit / 1e9:.0f} GB here"
        )
    return " ".join(log.split())[:200] or f"the renderer ended with status {status}"
