"""The report: one page, its figures as files, and the tables for a manuscript."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import overview
from featstab.reports.data import ReportData
from featstab.reports.exports import typeset
from featstab.reports.exports.paper_tables import cohort_tables, selector_table
from featstab.reports.outputs import refresh
from featstab.reports.privacy import numbered
from featstab.support.files import quoted

REPORT = "report.html"
REPORT_FILES = (REPORT, "summary.csv", "summary.md", "summary.tex")
_PREFIXES = (REPORT, "figures/", "tables/", "summary.")


def write_report(
    tables: Tables,
    folder: Folder,
    rebuild: bool = False,
    meanwhile: Callable[[], object] | None = None,
    every_figure: bool = False,
) -> None:
    """Write report.html, figures/, tables/ and the summary, unless they are up to date.

    Args:
        tables: The results of a run.
        folder: Their folder, which the caller has locked.
        rebuild: Whether to write them even if they are up to date.
        meanwhile: Other work, to be done while a child process draws the figures.
        every_figure: Whether to save those figures too that are otherwise only in the page.
    """
    make = partial(_files, folder=folder, meanwhile=meanwhile, every_figure=every_figure)
    refresh(tables, folder, _PREFIXES, make, rebuild)


def page_and_figures(tables: Tables) -> tuple[bytes, set[str]]:
    """Render the page of these tables without writing it, and name the figures that it has."""
    from featstab.reports import figures
    from featstab.reports.html import page

    data = ReportData.of(tables)
    rows = figures.all_rows(data)
    return page.report_html(data, rows).encode(), set(rows)


def _files(
    tables: Tables, folder: Folder, meanwhile: Callable[[], object] | None, every_figure: bool
) -> dict[str, bytes]:
    # These are slow to import, and not needed while the report is current.
    from featstab.reports import figures
    from featstab.reports.figures.drawing import draw
    from featstab.reports.html import page

    data, files, rows = ReportData.of(numbered(tables)), {}, {}

    def charts() -> Iterator[tuple[str, Any]]:
        rows.update(figures.all_rows(data))
        yield from figures.headline_charts(data, rows, every_figure)

    def write_texts() -> None:
        overviews = overview.overviews(data)
        files[REPORT] = page.report_html(data, rows).encode()
        files["summary.csv"] = csv_bytes(data.summary)
        files["summary.md"] = typeset.summary_markdown(data, overviews).encode()
        files["summary.tex"] = typeset.latex(*(table for each in overviews for table in each.tables)).encode()
        for name, table in (cohort_tables(data) | {"selectors": selector_table(data)}).items():
            for ending, text in typeset.table_files(table).items():
                files[f"tables/{name}.{ending}"] = text.encode()
        if meanwhile:
            meanwhile()

    pictures, trouble = draw(charts(), write_texts)
    if trouble:
        folder.notices.append(
            f"{trouble} {REPORT} shows every figure and can save it. To try again, here or on another "
            f"machine: featstab report {quoted(folder.path)}"
        )
    return files | pictures
