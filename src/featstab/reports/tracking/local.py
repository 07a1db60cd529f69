"""The MLflow store inside a results folder, which has to work wherever the folder is moved."""

import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from featstab.benchmark.storage.folder import Folder
from featstab.reports.cache import remembered

DATABASE = "mlflow.db"
ARTIFACTS = "mlflow-artifacts"
_REVISION = "SELECT version_num FROM alembic_version"


class OtherSchemaError(Exception):
    """The store's tables are those of another version of MLflow."""


def sqlite_uri(database: Path) -> str:
    """Give a database's URI. Unquoted, a "?" or "%20" in the path would silently name another one."""
    return f"sqlite:///{quote(database.as_posix(), safe='/:')}"


@cache
def empty_store() -> bytes:
    """Give a database with MLflow's tables and no run. Making them takes seconds, so it is cached."""

    def make() -> bytes:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with tempfile.TemporaryDirectory() as scratch:
            database = Path(scratch, DATABASE)
            SqlAlchemyStore(sqlite_uri(database), Path(scratch, ARTIFACTS).as_uri()).engine.dispose()
            # The default experiment's artifacts then follow the folder, as the others do.
            with closing(sqlite3.connect(database)) as store, store:
                store.execute("UPDATE experiments SET artifact_location = ?", [f"file:///{ARTIFACTS}"])
            return database.read_bytes()

    return remembered(DATABASE, "mlflow", make)


def require_schema(uri: str, shown: str) -> None:
    """Refuse the database of another version of MLflow, which MLflow would fail on or migrate unasked."""
    from sqlalchemy import NullPool, create_engine, inspect

    with create_engine(uri, poolclass=NullPool).connect() as database:
        if not inspect(database).has_table("alembic_version"):
            return
        found = database.exec_driver_sql(_REVISION).scalar()
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.deserialize(empty_store())
        if found not in (None, *empty.execute(_REVISION).fetchone()):
            raise OtherSchemaError(
                f"the store was made by another version of MLflow than this one, {version('mlflow')}. If by "
                "a newer one, upgrade MLflow. If by an older one, back it up and run "
                f"`mlflow db upgrade {shown}`"
            )


def open_store(folder: Folder) -> str:
    """Claim the folder's store, create it if need be, and give its URI."""
    folder.claim([DATABASE, ARTIFACTS])
    database = folder.path / DATABASE
    if not database.exists():
        folder.replace(database, empty_store())
    require_schema(uri := sqlite_uri(database), uri)
    follow_move(folder.path)
    return uri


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
