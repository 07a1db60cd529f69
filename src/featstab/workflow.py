"""One whole run, as Python and the command line share it: lock the folder, run, save and publish."""

from featstab.benchmark.options import Outputs, Resources
from featstab.benchmark.planning.plan import Plan
from featstab.benchmark.run import run_plan
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store, scratch_store
from featstab.benchmark.tables.files import save_tables
from featstab.publish import Listener, publish, track
from featstab.reports.results import Results
from featstab.reports.saving import require_room
from featstab.support.errors import InputError


def run_and_publish(plan: Plan, outputs: Outputs, resources: Resources, listener: Listener) -> Results:
    """Run a plan, and write its outputs.

    Args:
        plan: What to fit.
        outputs: What to write. Without a folder, nothing is kept on disk.
        resources: The workers to use.
        listener: Hears the results, and what went wrong without stopping the run.
    """
    _require_work(plan)
    if outputs.out is None:
        with scratch_store() as store:
            results = Results.of(run_plan(plan, store, resources))
            if outputs.tracking:
                track(results, store.folder, outputs, listener)
        return results
    folder = Folder(outputs.out)
    require_room(folder, outputs.report)
    with folder.locked():
        try:
            store = Store(folder)
            results = Results.of(run_plan(plan, store, resources))
            save_tables(results, folder)
            store.record_use()
            publish(results, folder, outputs, listener)
        finally:
            for notice in folder.notices:
                listener.warn(notice)
    return results


def _require_work(plan: Plan) -> None:
    """Refuse a run in which every selector is skipped, or a comparison in which the judged one is."""
    runs = [run for run in plan.runs if plan.judges(run) or not plan.judged]
    if all(run.skipped for run in runs):
        reasons = (f"{run.method.label} on {run.data.name}: {run.skipped}" for run in runs)
        what = "there is nothing to compare" if plan.judged else "no selector can run"
        raise InputError("\n".join([f"{what}, so nothing was done", *reasons]))
