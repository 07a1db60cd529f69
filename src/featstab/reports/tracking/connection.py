"""Reaching an MLflow store: soon or not at all, quietly, and without showing the credentials in its URI."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from featstab.benchmark.storage.folder import Folder
from featstab.reports.text import printable
from featstab.reports.tracking import local

PATIENCE_SECONDS = 8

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
    """A client that has had an answer. `artifacts` is where to keep files, if the store does not decide."""

    client: Any
    shown: str
    artifacts: str | None


@contextmanager
def _settings(values: dict[str, str]) -> Iterator[None]:
    """Set environment variables and silence MLflow's log, which prints URIs, for a while."""
    import mlflow  # noqa: F401  (its import sets the logger's level)

    logger, before = logging.getLogger("mlflow"), {name: os.environ.get(name) for name in values}
    level = logger.level
    os.environ.update(values)
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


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

    return Path(make_url(uri).database or "").absolute() if uri.startswith("sqlite:") else None


def _connect(address: Address, folder: Folder) -> Connection:
    from mlflow import MlflowClient
    from mlflow.store.db.db_types import DATABASE_ENGINES
    from sqlalchemy import NullPool, create_engine

    uri, own = address.uri, folder.path / local.DATABASE
    database = _database_file(uri) if uri else own
    if database and database.resolve() == own.resolve():
        uri, database = local.open_store(folder), own
    elif not database and re.split("[+:]", uri)[0] in DATABASE_ENGINES:
        # MLflow's own attempt waits minutes for a database server, and may then spend long on its tables.
        _in_time(lambda: create_engine(uri, poolclass=NullPool).connect().close())
    client = MlflowClient(uri)
    if not database:
        _in_time(lambda: client.search_experiments(max_results=1))
    return Connection(
        client, address.shown, database.with_name(local.ARTIFACTS).as_uri() if database else None
    )


def _cause(error: BaseException) -> str:
    """What lies at the root of a chain of errors, which names the fault in the fewest words."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(error) or type(error).__name__


@contextmanager
def connected(folder: Folder, uri: str | None) -> Iterator[Connection]:
    """A connection to `uri`, or to the folder's own store. Any failure within becomes a `TrackingError`."""
    address = Address.parse(uri) if uri else Address("", str(folder.path / local.DATABASE))
    settings = _SETTINGS | {name: os.environ[name] for name in _SETTINGS if name in os.environ}
    if address.login:
        settings |= dict(
            zip(("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"), address.login, strict=True)
        )
    try:
        with _settings(settings):
            yield _connect(address, folder)
    except Exception as error:  # MLflow passes on the errors of whichever driver or transport it uses.
        cause = " ".join(address.scrub(_cause(error)).split())[:300]
        message = (
            f"MLflow at {address.shown} did not take the results: {cause}. "
            f"To send them later: featstab log {folder.path}{' --tracking-uri URI' if uri else ''}"
        )
        raise TrackingError(printable(message)) from None
