"""Filling a results folder, as a run and `Results.save` both do."""

from collections.abc import Callable

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.files import MANIFEST, read_manifest
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports.exports.lists import write_lists
from featstab.reports.exports.matrices import write_matrices
from featstab.reports.html.report import REPORT_FILES, write_report
from featstab.reports.summary import summary_table

SUMMARY = "summary.csv"


def require_room(folder: Folder, report: bool) -> None:
    """Refuse a folder of a later format, or one in which somebody else's file would be overwritten."""
    read_manifest(folder)
    folder.require_free([MANIFEST, *(f"{name}.csv" for name in SCHEMAS), *(REPORT_FILES if report else ())])


def write_outputs(
    tables: Tables, folder: Folder, report: bool, meanwhile: Callable[[], object] | None = None
) -> None:
    """Write what is made from the tables: the matrices, the gene lists, the summary and the report.

    Args:
        tables: The results, which are already saved.
        folder: Their folder, locked.
        report: Whether to write the report and the figures.
        meanwhile: Other work, to be done while a child process draws the figures.
    """
    write_matrices(tables, folder)
    write_lists(tables, folder)
    if report:
        write_report(tables, folder, meanwhile=meanwhile)
    elif SUMMARY in folder.owned() or not (folder.path / SUMMARY).exists():
        folder.write({SUMMARY: csv_bytes(summary_table(tables, scope.sizes(tables)))})
