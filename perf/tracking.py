"""The room that MLflow's copy of a run with many selectors takes, against its budget."""

import runpy
import tempfile
from collections.abc import Iterator
from pathlib import Path

from featstab.benchmark.storage.folder import Folder
from featstab.reports.html.report import write_report
from featstab.reports.tracking import log_results
from featstab.reports.tracking.local import ARTIFACTS
from perf.harness import Row
from perf.report import NOTE, SIZES


def rows() -> Iterator[Row]:
    synthetic = runpy.run_path(str(Path(__file__).parents[1] / "tests/reports/synthetic.py"))
    selectors = [f"selector{number}" for number in range(60)]
    results = synthetic["make_results"]({"golub": 7129}, selectors, SIZES, selectors[:2], splits=10)
    with tempfile.TemporaryDirectory() as scratch, Folder(scratch).locked() as folder:
        write_report(results, folder)
        log_results(results, folder)
        size = sum(file.stat().st_size for file in (folder.path / ARTIFACTS).rglob("*") if file.is_file())
    yield Row("MLflow's artifacts", "60 selectors x 9 sizes", "budget", size / 1e6, 50, 1, "MB", NOTE)
