"""The report's build time and page size for a large suite, against their budgets."""

import runpy
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from featstab.benchmark.planning.expansion import CLASSICAL
from featstab.benchmark.storage.folder import Folder
from featstab.reports.exports.lists import write_lists
from featstab.reports.exports.matrices import write_matrices
from featstab.reports.html.report import REPORT, write_report
from perf.harness import Row

WIDTHS = (7129, 12625, 22283, 22283, 12600, 7457, 6567, 22283, 54675)
SELECTORS = (*CLASSICAL, "glmgraph", "glrp", "gcnn_shap", "mlp_lrp", "mlp_shap")
SIZES = (20, 50, 100, 250, 500, 1000, 2500, 5000, "all")
NOTE = "made-up numbers in tables of a real run's size"


def rows() -> Iterator[Row]:
    make_results = runpy.run_path(str(Path(__file__).parents[1] / "tests/reports/synthetic.py"))[
        "make_results"
    ]
    design = {"stochastic": SELECTORS[6:], "splits": 10, "repeats": 10, "gene": "{}_at"}
    large = make_results({f"dataset{n}": width for n, width in enumerate(WIDTHS)}, SELECTORS, SIZES, **design)
    with tempfile.TemporaryDirectory() as scratch, Folder(scratch).locked() as folder:
        start = time.process_time()
        write_report(large, folder)
        seconds, data = time.process_time() - start, "9 datasets x 13 selectors x 9 sizes"
        yield Row("report and figures", data, "budget", seconds, 30, 1, note=NOTE)
        yield Row(
            "report.html", data, "budget", (folder.path / REPORT).stat().st_size / 1e6, 10, 1, "MB", NOTE
        )

    sweep = make_results({"golub": WIDTHS[0]}, CLASSICAL, SIZES, **design)
    with tempfile.TemporaryDirectory() as scratch, Folder(scratch).locked() as folder:
        start = time.process_time()
        write_matrices(sweep, folder)
        write_lists(sweep, folder)
        seconds = time.process_time() - start
        yield Row("matrices and gene lists", "8 selectors x 9 sizes", "budget", seconds, 0.5, 1, note=NOTE)
