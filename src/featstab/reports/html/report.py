"""The report: one page, its figures as files, and the summary table for a manuscript."""

import shlex
from collections.abc import Callable
from functools import partial

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import overview, summary
from featstab.reports.exports import typeset
from featstab.reports.outputs import refresh

REPORT = "report.html"
REPORT_FILES = (REPORT, "summary.csv", "summary.md", "summary.tex")
_PREFIXES = (REPORT, "figures/", "summary.")


def write_report(
    tables: Tables, folder: Folder, rebuild: bool = False, meanwhile: Callable[[], object] | None = None
) -> None:
    """Write report.html, figures/ and summary.csv, .md and .tex, if they are out of date or `rebuild` is set.

    `meanwhile` is other work, to be done while a child process draws the figures.
    """
    refresh(tables, folder, _PREFIXES, partial(_files, folder=folder, meanwhile=meanwhile), rebuild)


def _files(tables: Tables, folder: Folder, meanwhile: Callable[[], object] | None) -> dict[str, bytes]:
    # These are slow to import, and not needed while the report is current.
    from featstab.reports import figures
    from featstab.reports.figures.drawing import draw
    from featstab.reports.html import page

    sizes = scope.sizes(tables)
    rows = {
        name: frame for name, figure in figures.FIGURES.items() if len(frame := figure.rows(tables, sizes))
    }
    files = {}

    def write_texts() -> None:
        overviews = overview.overviews(tables, summary.headline_table(tables))
        files[REPORT] = page.report_html(tables, rows).encode()
        files["summary.csv"] = csv_bytes(summary.summary_table(tables, sizes))
        files["summary.md"] = typeset.markdown(overviews).encode()
        files["summary.tex"] = typeset.latex(overviews).encode()
        if meanwhile:
            meanwhile()

    pictures, trouble = draw(dict(figures.headline_charts(tables, rows)), write_texts)
    if trouble:
        folder.notices.append(
            f"{trouble} {REPORT} shows every figure and can save it. To try again, here or on another "
            f"machine: featstab report {shlex.quote(str(folder.path))}"
        )
    return files | pictures
