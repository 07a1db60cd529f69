"""The report: one page, its figures as files, and the tables for a manuscript."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import overview, summary
from featstab.reports.exports import typeset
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
    """Write report.html, figures/, tables/ and the summary, if they are out of date or `rebuild` is set.

    `meanwhile` is other work, to be done while a child process draws the figures. `every_figure` saves
    those too that are otherwise only in the page.
    """
    make = partial(_files, folder=folder, meanwhile=meanwhile, every_figure=every_figure)
    refresh(tables, folder, _PREFIXES, make, rebuild)


def page_and_figures(tables: Tables) -> tuple[bytes, set[str]]:
    """Render the page of these tables without writing it, and name the figures that it has."""
    from featstab.reports import figures
    from featstab.reports.exports.exhibits import cohort_exhibits
    from featstab.reports.html import page
    from featstab.reports.material import Material

    material = Material(tables)
    rows = figures.all_rows(material)
    return page.report_html(material, rows, cohort_exhibits(material)).encode(), set(rows)


def _files(
    tables: Tables, folder: Folder, meanwhile: Callable[[], object] | None, every_figure: bool
) -> dict[str, bytes]:
    # These are slow to import, and not needed while the report is current.
    from featstab.reports import figures
    from featstab.reports.exports.exhibits import cohort_exhibits, selector_exhibit
    from featstab.reports.figures.drawing import draw
    from featstab.reports.html import page
    from featstab.reports.material import Material

    tables = numbered(tables)
    material, files, rows = Material(tables), {}, {}

    def charts() -> Iterator[tuple[str, Any]]:
        rows.update(figures.all_rows(material))
        yield from figures.headline_charts(material, rows, every_figure)

    def write_texts() -> None:
        overviews, cohorts = (
            overview.overviews(tables, summary.headline_table(tables)),
            cohort_exhibits(material),
        )
        files[REPORT] = page.report_html(material, rows, cohorts).encode()
        files["summary.csv"] = csv_bytes(material.summary)
        files["summary.md"] = typeset.markdown(overviews).encode()
        files["summary.tex"] = typeset.latex(overviews).encode()
        for name, exhibit in (cohorts | {"selectors": selector_exhibit(tables)}).items():
            files[f"tables/{name}.csv"] = csv_bytes(exhibit.frame)
            files[f"tables/{name}.md"] = typeset.exhibit_markdown(exhibit).encode()
            files[f"tables/{name}.tex"] = typeset.exhibit_latex(exhibit).encode()
        if meanwhile:
            meanwhile()

    pictures, trouble = draw(charts(), write_texts)
    if trouble:
        folder.notices.append(
            f"{trouble} {REPORT} shows every figure and can save it. To try again, here or on another "
            f"machine: featstab report {quoted(folder.path)}"
        )
    return files | pictures
