"""Reaching an MLflow store: soon or not at all, quietly, and without showing the credentials in its URI."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from featstab.benchmark.storage.folder import Folder
from featstab.reports.text import printable
from featstab.reports.tracking import local
from featstab.support.errors import StorageError
from featstab.support.files import quoted
from featstab.support.imports import collection_paused

#: A store that is up answers well within this.
PATIENCE_SECONDS = 8
# A server's error may quote a whole page or query.
_LONGEST_CAUSE = 400

_SETTINGS = {
    # By default a refused connection is retried for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow keeps engines for the life of the process; a pooled connection would outlive a moved folder.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}
# A password may hold any character, so the credentials reach to the last "@".
_ADDRESS = re.compile(
    r"(?P<scheme>[\w+]+://)?(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?(?P<place>[^?]*)\??(?P<query>.*)", re.S
)


class TrackingError(Exception):
    """MLflow did not take the results. They are safe in their folder."""


@dataclass(frozen=True)
class Address:
    """A tracking URI taken apart. `shown` lacks the credentials and the query, where they may also be."""

    uri: str
    shown: str
    secrets: tuple[str, ...] = ()
    login: tuple[str, str] | None = None

    @classmethod
    def parse(cls, uri: str) -> "Address":
        parts = _ADDRESS.fullmatch(uri)
        if parts is None or uri.startswith(("sqlite:", "file:")):
            return cls(uri, uri)
        scheme, user, password, place, query = (part or "" for part in parts.groups())
        # A user name without a password is a token.
        hidden = [password or user, query]
        secrets = tuple(form for secret in hidden if secret for form in (secret, unquote(secret)))
        if scheme.startswith("http") and (user or password):
            bare = scheme + place + (f"?{query}" if query else "")
            return cls(bare, scheme + place, secrets, (unquote(user), unquote(password)))
        return cls(uri, scheme + place, secrets)

    def scrub(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text


@dataclass(frozen=True)
class Connection:
    """A client that has had an answer.

    A server decides where its files go. For a database, `artifacts` says so, and `database` is its URI.
    """

    client: Any
    shown: str
    artifacts: str | None = None
    database: str | None = None

    def is_foreign(self, run: Any) -> bool:
        """Tell whether a run's files would go into the results folder of another study.

        MLflow puts them in the experiment's place, which the first results to be logged have chosen.
        """
        root = run.info.artifact_uri.removesuffix(f"/{run.info.run_id}/artifacts")
        return root.startswith("file:") and root.endswith(f"/{local.ARTIFACTS}") and root != self.artifacts

    def relocated(self, run: Any) -> Any:
        """Give a new run a place among our own artifacts if it has a foreign one and the store allows it."""
        from sqlalchemy import NullPool, create_engine, text

        if self.database is None or not self.is_foreign(run):
            return run
        values = {"run": run.info.run_id, "place": f"{self.artifacts}/{run.info.run_id}/artifacts"}
        with create_engine(self.database, poolclass=NullPool).begin() as database:
            database.execute(text("UPDATE runs SET artifact_uri = :place WHERE run_uuid = :run"), values)
        return self.client.get_run(run.info.run_id)


def warm_up() -> None:
    """Do the slow first steps of logging, which need no results. A failure is reported when logging fails."""
    with suppress(Exception), _settings(_with_users_choices()):
        local.empty_store()


@contextmanager
def _settings(values: dict[str, str]) -> Iterator[None]:
    """Set environment variables and silence MLflow's log, which prints URIs, for a while."""
    with collection_paused():
        import mlflow.store.tracking.sqlalchemy_store  # noqa: F401  It sets the logger's level.
    logger, before = logging.getLogger("mlflow"), {name: os.environ.get(name) for name in values}
    level = logger.level
    os.environ.update(values)
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _in_time(attempt: Callable[[], object]) -> None:
    """Raise what `attempt` raises, or give up on it: a silent server would hold a driver for minutes."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(attempt())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if thread.is_alive():
        raise TimeoutError(f"no answer in {PATIENCE_SECONDS} seconds")
    outcome.result()


def _database_file(uri: str) -> Path | None:
    from sqlalchemy import make_url

    return Path(make_url(uri).database or "").absolute() if uri.startswith("sqlite") else None


def is_own(uri: str, folder: Folder) -> bool:
    """Tell whether a URI names the folder's own store."""
    with suppress(Exception):  # A URI that cannot be parsed is refused when it is used.
        database = _database_file(uri)
        return database is not None and database.resolve() == (folder.path / local.DATABASE).resolve()
    return False


def _connect(address: Address, artifacts: Path) -> Connection:
    """Connect to a store. A database server has no place for files, so they go to `artifacts`."""
    from mlflow import MlflowClient
    from mlflow.store.db.db_types import DATABASE_ENGINES
    from sqlalchemy import NullPool, create_engine

    uri, scheme = address.uri, urlparse(address.shown).scheme
    if scheme.partition("+")[0] not in DATABASE_ENGINES:
        if scheme in ("", "file") and "MLFLOW_ALLOW_FILE_STORE" not in os.environ:
            raise ValueError(
                "MLflow no longer logs to a plain folder; give sqlite:///FILE or a server's address"
            )
        client = MlflowClient(uri)
        _in_time(lambda: client.search_experiments(max_results=1))
        return Connection(client, address.shown)
    if database := _database_file(uri):
        database.parent.mkdir(parents=True, exist_ok=True)
        artifacts = database.with_name(local.ARTIFACTS)
    else:
        # MLflow's own attempt waits minutes for a database server, and may then spend long on its tables.
        _in_time(lambda: create_engine(uri, poolclass=NullPool).connect().close())
    local.require_schema(uri, address.shown)
    root = os.environ.get("MLFLOW_DEFAULT_ARTIFACT_ROOT") or artifacts.as_uri()
    return Connection(MlflowClient(uri), address.shown, root, uri)


def _cause(error: BaseException) -> str:
    """Give the first of a chain of errors, which names the fault in the fewest words."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(error) or type(error).__name__


def _with_users_choices() -> dict[str, str]:
    return _SETTINGS | {name: os.environ[name] for name in _SETTINGS if name in os.environ}


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_CAUSE]


@contextmanager
def connected_to_folder(folder: Folder) -> Iterator[Connection]:
    """Connect to the folder's own store. Any failure within becomes a `StorageError`."""
    database = folder.path / local.DATABASE
    try:
        with _settings(_with_users_choices()):
            from mlflow import MlflowClient

            uri = local.open_store(folder)
            yield Connection(MlflowClient(uri), str(database), (folder.path / local.ARTIFACTS).as_uri(), uri)
    except Exception as error:
        message = (
            f"cannot write {database}: {_one_line(_cause(error))}. The tables are safe. Fix the cause, or "
            f"move that file away, and run: featstab log {quoted(folder.path)}"
        )
        raise StorageError(printable(message)) from None


@contextmanager
def connected(uri: str, folder: Folder | None) -> Iterator[Connection]:
    """Connect to `uri` for the results in `folder`. Any failure within becomes a `TrackingError`."""
    address, settings = Address.parse(uri), _with_users_choices()
    if address.login:
        settings["MLFLOW_TRACKING_USERNAME"], settings["MLFLOW_TRACKING_PASSWORD"] = address.login
    try:
        with _settings(settings):
            yield _connect(address, (folder.path if folder else Path.cwd()) / local.ARTIFACTS)
    except Exception as error:  # MLflow passes on the errors of whichever driver or transport it uses.
        message = (
            f"MLflow at {address.shown} did not take the results: {_one_line(address.scrub(_cause(error)))}."
        )
        if folder:
            message += f" To send them later: featstab log {quoted(folder.path)} --tracking-uri URI"
        raise TrackingError(printable(message)) from None
