"""The MLflow store inside a results folder, which has to work wherever the folder is moved."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from featstab.benchmark.storage.folder import Folder

DATABASE = "mlflow.db"
ARTIFACTS = "mlflow-artifacts"


def sqlite_uri(database: Path) -> str:
    """Unquoted, a "?" or "%20" in the path would silently name another database."""
    return f"sqlite:///{quote(database.as_posix(), safe='/:')}"


def open_store(folder: Folder) -> str:
    """Claim the folder's store, create it if need be, and give its URI."""
    from mlflow import MlflowClient

    folder.claim([DATABASE, ARTIFACTS])
    database = folder.path / DATABASE
    if not database.exists():
        # A database that is interrupted while its tables are made never opens again, so it is made aside.
        with tempfile.TemporaryDirectory(dir=folder.store) as scratch:
            draft = Path(scratch, DATABASE)
            MlflowClient(sqlite_uri(draft)).search_experiments(max_results=1)
            draft.replace(database)
    follow_move(folder.path)
    return sqlite_uri(database)


def follow_move(path: Path) -> None:
    """Point the store at the artifacts beside it: MLflow keeps their absolute path."""
    here = (path / ARTIFACTS).as_uri()
    moved = "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location LIKE ?"
    with closing(sqlite3.connect(path / DATABASE)) as database, database:
        for experiment, there in database.execute(moved, [f"file:%/{ARTIFACTS}"]).fetchall():
            if there != here:
                database.execute(
                    "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE experiment_id = ?",
                    [here, len(there) + 1, experiment],
                )
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [here, experiment]
                )
