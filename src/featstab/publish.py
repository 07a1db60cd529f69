"""Running a plan, and writing all that comes of it: tables, exports, the report and MLflow's runs."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.planning.plan import Plan
from featstab.benchmark.run import run_plan
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.files import MANIFEST, read_manifest, save_tables
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import tracking
from featstab.reports.exports.lists import write_lists
from featstab.reports.exports.matrices import write_matrices
from featstab.reports.html.report import REPORT_FILES, write_report
from featstab.reports.results import Results
from featstab.reports.summary import summary_table
from featstab.support.errors import InputError

SUMMARY = "summary.csv"
#: Takes a sentence, and whether it is good news.
Tell = Callable[[str, bool], None]


@dataclass(frozen=True)
class Outputs:
    """What a run writes besides its tables. `out=None` keeps nothing on disk."""

    out: str | Path | None = None
    report: bool = True
    tracking: bool = True
    tracking_uri: str | None = None


def publish(
    plan: Plan, outputs: Outputs, resources: Resources, show: Callable[[Results], None], tell: Tell
) -> Results:
    """Run a plan and write its outputs. `show` gets the results as soon as the tables are safe."""
    _require_work(plan)
    if outputs.out is None:
        with tempfile.TemporaryDirectory() as scratch, Folder(scratch).locked() as folder:
            show(results := Results.of(run_plan(plan, Store(folder, scratch=True), resources)))
            if outputs.tracking:
                track(results, folder, outputs.tracking_uri, plan.suite.experiment, tell, own_store=False)
        return results
    folder = Folder(outputs.out)
    read_manifest(folder)
    folder.require_free(
        [MANIFEST, *(f"{name}.csv" for name in SCHEMAS), *(REPORT_FILES if outputs.report else ())]
    )
    with folder.locked():
        try:
            results = Results.of(run_plan(plan, store := Store(folder), resources))
            save_tables(results, folder)
            store.record_use()
            write_matrices(results, folder)
            write_lists(results, folder)
            show(results)
            if outputs.report:
                write_report(results, folder, meanwhile=tracking.warm_up if outputs.tracking else None)
            elif SUMMARY in folder.owned() or not (folder.path / SUMMARY).exists():
                folder.write({SUMMARY: csv_bytes(summary_table(results, scope.sizes(results)))})
            if outputs.tracking:
                track(results, folder, outputs.tracking_uri, plan.suite.experiment, tell)
        finally:
            for notice in folder.notices:
                tell(notice, False)
    return results


def _require_work(plan: Plan) -> None:
    """Refuse a run in which every selector is skipped, or a comparison in which the judged one is."""
    cells = [cell for cell in plan.cells if not plan.judged or cell.method is plan.methods[0]]
    if all(cell.skipped for cell in cells):
        reasons = (f"{cell.method.label} on {cell.bench.name}: {cell.skipped}" for cell in cells)
        what = "there is nothing to compare" if plan.judged else "no selector can run"
        raise InputError("\n".join([f"{what}, so nothing was done", *reasons]))


def track(
    tables: Tables,
    folder: Folder,
    uri: str | None,
    experiment: str | None,
    tell: Tell,
    own_store: bool = True,
) -> bool:
    """Log to MLflow, and give whether that worked. A server that fails costs no results."""
    try:
        if said := tracking.log_results(tables, folder, uri, experiment, own_store):
            tell(said, True)
    except tracking.TrackingError as error:
        tell(str(error), False)
        return False
    return True
