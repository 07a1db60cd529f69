"""Sending runs to MLflow so that doing it again, or after an interruption, adds nothing twice."""

import os
import tempfile
from pathlib import Path
from typing import Any

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.reports.data import ReportData
from featstab.reports.html.report import REPORT
from featstab.reports.privacy import numbered, without_patients
from featstab.reports.text import printable
from featstab.reports.tracking import local
from featstab.reports.tracking.connection import (
    Connection,
    TrackingError,
    connected,
    connected_to_folder,
    is_own,
)
from featstab.reports.tracking.content import CELL, RunContent, RunTree, has_report
from featstab.support.errors import StorageError
from featstab.support.files import copy_permissions
from featstab.support.keys import digest
from featstab.support.wording import count

_PARENT = "mlflow.parentRunId"
# MLflow refuses longer names, and cuts values a little beyond this.
_LONGEST_NAME, _LONGEST_VALUE = 250, 5000


def log_results(
    tables: Tables,
    folder: Folder,
    uri: str | None = None,
    experiment: str | None = None,
    own_store: bool = True,
) -> str:
    """Log a parent run and a child per dataset and selector to the folder's own store, and to `uri`.

    Neither store gets a sample's name, and that at `uri` gets no value of a single patient. A failure of
    the folder's store is a `StorageError`, and of the other a `TrackingError`; either way the remaining
    store has the runs. Returns where the runs are, in sentences.

    Args:
        tables: The results of a run.
        folder: Their folder, which the caller has locked.
        uri: Another store to log to. Default: MLFLOW_TRACKING_URI.
        experiment: The experiment's name. Default: MLFLOW_EXPERIMENT_NAME, or else the suite's name.
        own_store: False for a folder that will not be kept.
    """
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI")
    name = _name(experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or tables.manifest.name) or "featstab"
    said, errors = [], []
    stamp, elsewhere = folder.store / "mlflow.stamp", uri and not is_own(uri, folder)
    if own_store and not elsewhere and stamp.is_file() and stamp.read_bytes() == _state(tables, folder, name):
        # Importing MLflow only to learn this would take a third of a rerun's time.
        return _told(0, name, str(folder.path / local.DATABASE))
    stores = []
    if own_store:
        stores.append((connected_to_folder(folder), RunTree(ReportData.of(numbered(tables)), folder)))
    if uri and elsewhere:
        outside = RunTree(ReportData.of(without_patients(numbered(tables))), folder, is_outside=True)
        stores.append((connected(uri, folder if own_store else None), outside))
    for store, content in stores:
        try:
            with store as connection:
                said.append(_log(connection, name, content))
        except (StorageError, TrackingError) as error:
            errors.append(error)
    if errors:
        raise type(errors[0])(" ".join([*said, *map(str, errors)])) from None
    if own_store:
        folder.replace(stamp, _state(tables, folder, name))
    return " ".join(said)


def _state(tables: Tables, folder: Folder, name: str) -> bytes:
    """Make a key of the results, and of the size and time of each file of the folder's store."""
    files = [
        folder.path / local.DATABASE,
        *sorted(folder.path.glob(f"{local.ARTIFACTS}/*/artifacts/{REPORT}")),
    ]
    seen = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    return digest(tables.manifest.results_id, name, has_report(folder), ascii(seen)).encode()


def _told(sent: int, name: str, place: str, restored: bool = False) -> str:
    what = f"Logged {count(sent, 'run')} to" if sent else "These results are already in"
    note = ", which had been deleted and is restored," if restored else ""
    return printable(f'{what} the MLflow experiment "{name}"{note} at {place}.')


def _log(connection: Connection, name: str, content: RunTree) -> str:
    client = connection.client
    experiment, restored = _experiment(connection, name)
    suite = content.parent
    found = _search(client, experiment, suite.identity)
    parent = found[0] if found else _create(connection, experiment, suite, {})
    family = {_PARENT: parent.info.run_id}
    known, sent = {child.data.tags.get(CELL): child for child in _search(client, experiment, family)}, 0
    for run in content.children:
        tags = family | _note(run, parent, content.folder)
        child = known.get(run.identity[CELL]) or _create(connection, experiment, run, tags)
        if child.info.end_time is None:
            _fill(connection, child, run, content.folder)
            sent += 1
    if parent.info.end_time is None or (has_report(content.folder) and _awaits_report(connection, parent)):
        _fill(connection, parent, suite, content.folder, _note(suite, parent, content.folder))
    told = _told(sent, name, connection.shown, restored)
    if sent and connection.is_foreign(parent):
        told += " Its place for files is another study's folder, so the parent run got none."
    return told


def _name(text: str) -> str:
    return printable(text).strip()[:_LONGEST_NAME]


def _experiment(connection: Connection, name: str) -> tuple[str, bool]:
    """Give the experiment's ID, and whether it had to be restored: a deleted experiment keeps its name."""
    client = connection.client
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # Without this tag, MLflow opens an experiment on its empty page for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(name, connection.artifacts, kind), False
    if deleted := experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id, deleted


def _search(client: Any, experiment: str, tags: dict[str, str]) -> list[Any]:
    """Find the runs with these tags. The values are digests, never users' text."""
    condition = " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
    page = client.search_runs([experiment], condition)
    runs = list(page)
    while page.token:
        runs += (page := client.search_runs([experiment], condition, page_token=page.token))
    return runs


def _create(connection: Connection, experiment: str, run: RunContent, tags: dict[str, str]) -> Any:
    """Create a run with its tags, which saves a transaction."""
    tags = tags | {name: _cut(value) for name, value in run.tags.items()}
    tags |= run.identity | {"mlflow.source.name": "featstab"}
    return connection.relocated(connection.client.create_run(experiment, tags=tags, run_name=_name(run.name)))


def _note(run: RunContent, parent: Any, folder: Folder) -> dict[str, str]:
    """Make a run's description: the link to the report, and as many whole paragraphs as MLflow takes."""
    what, file = ("the report", REPORT) if has_report(folder) else ("the summary table", "summary.csv")
    place = f"#/experiments/{parent.info.experiment_id}/runs/{parent.info.run_id}/artifacts/{file}"
    text = "\n\n".join([f"**[Open {what}]({place}?workflowType=machine_learning)**", *run.description])
    return {"mlflow.note.content": _cut(text, "\n\n", f"The rest is in {what}.")}


def _cut(text: str, between: str = " ", ending: str = "...") -> str:
    """Shorten a text that is too long for MLflow, at a place where it has `between`."""
    if len(text) <= _LONGEST_VALUE:
        return text
    return text[: _LONGEST_VALUE - len(ending)].rsplit(between, 1)[0] + between + ending


def _awaits_report(connection: Connection, stored: Any) -> bool:
    if connection.is_foreign(stored):
        return False
    return all(file.path != REPORT for file in connection.client.list_artifacts(stored.info.run_id))


def _fill(
    connection: Connection, stored: Any, run: RunContent, folder: Folder, tags: dict[str, str] | None = None
) -> None:
    """Send a run's content and end it. Metrics bear its start time, so a second sending adds no point."""
    from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

    client = connection.client
    run_id, time = stored.info.run_id, stored.info.start_time
    client.log_batch(
        run_id,
        [Metric(name, float(value), time, int(step)) for name, value, step in run.metrics],
        [Param(name, _cut(printable(str(value)))) for name, value in run.params.items() if value is not None],
        [RunTag(name, value) for name, value in (tags or {}).items()],
        synchronous=True,
    )
    inputs = [Dataset(_name(name), digest(key)[:8], "featstab", "{}") for name, key in run.datasets.items()]
    client.log_inputs(run_id, [DatasetInput(dataset) for dataset in inputs])
    if not connection.is_foreign(stored):
        _send_files(client, run_id, run.files(), folder)
    client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED")


def _send_files(client: Any, run_id: str, files: dict[str, bytes], folder: Folder) -> None:
    """Log files as artifacts. A copy that lands inside the folder gets the permissions of its original."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        client.log_artifacts(run_id, scratch)
    copies = folder.path / local.ARTIFACTS / run_id / "artifacts"
    for copy in copies.rglob("*"):
        copy_permissions(folder.path / copy.relative_to(copies), copy)
