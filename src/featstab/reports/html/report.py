"""The report: one page, its figures as files, and the summary table for a manuscript."""

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import scope, summary
from featstab.reports.exports import typeset
from featstab.reports.outputs import refresh

REPORT = "report.html"
REPORT_FILES = (REPORT, "summary.csv", "summary.md", "summary.tex")
_PREFIXES = (REPORT, "figures/", "summary.")


def write_report(tables: Tables, folder: Folder) -> None:
    """Write report.html, figures/ and summary.csv, .md and .tex, unless they are up to date."""
    refresh(tables, folder, _PREFIXES, _files)


def _files(tables: Tables) -> dict[str, bytes]:
    from featstab.reports import figures  # slow to import, and not needed while the report is current
    from featstab.reports.html import page  # slow to import, and not needed while the report is current

    sizes = scope.sizes(tables)
    rows = {
        name: frame for name, figure in figures.FIGURES.items() if len(frame := figure.rows(tables, sizes))
    }
    overviews = summary.overviews(tables, summary.headline_table(tables))
    files = {
        REPORT: page.report_html(tables, rows).encode(),
        "summary.csv": csv_bytes(summary.summary_table(tables, sizes)),
        "summary.md": typeset.markdown(overviews).encode(),
        "summary.tex": typeset.latex(overviews).encode(),
    }
    for stem, chart in figures.headline_charts(tables, rows):
        files |= {f"{stem}.{ending}": content for ending, content in figures.render(chart).items()}
    return files
