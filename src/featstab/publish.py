"""Writing what comes of finished results: the exports, the report and MLflow's runs."""

from collections.abc import Callable
from dataclasses import dataclass

from featstab.benchmark.options import Outputs
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.reports import tracking
from featstab.reports.saving import write_outputs


@dataclass(frozen=True)
class Listener:
    """Who hears of a run: `warn` and `say` take a sentence, and `show` takes the saved tables."""

    warn: Callable[[str], None]
    say: Callable[[str], None] = lambda text: None
    show: Callable[[Tables], None] = lambda tables: None


def publish(tables: Tables, folder: Folder, outputs: Outputs, listener: Listener) -> None:
    """Write all that is made from a run's tables.

    Args:
        tables: The results, which are already saved.
        folder: Their folder, locked.
        outputs: Whether to write the report, and where to log.
        listener: Is shown the tables before the slow report is drawn.
    """
    listener.show(tables)
    write_outputs(tables, folder, outputs.report, meanwhile=tracking.warm_up if outputs.tracking else None)
    if outputs.tracking:
        track(tables, folder, outputs, listener)


def track(
    tables: Tables, folder: Folder, outputs: Outputs, listener: Listener, experiment: str | None = None
) -> bool:
    """Log to MLflow, and give whether that worked. A server that fails costs no results.

    Args:
        tables: The results.
        folder: Their folder, locked. It gets a store of its own if it is the one in `outputs`.
        outputs: Names the server, if there is one.
        listener: Hears where the results went, or why they did not.
        experiment: Replaces the suite's experiment.
    """
    experiment = experiment or tables.manifest.suite.get("experiment")
    own_store = outputs.out is not None
    try:
        if said := tracking.log_results(tables, folder, outputs.tracking_uri, experiment, own_store):
            listener.say(said)
    except tracking.TrackingError as error:
        listener.warn(str(error))
        return False
    return True
