"""MLflow's own pages for a results folder."""

import logging
import os
import secrets
import socket
import sqlite3
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from featstab.reports.text import printable
from featstab.reports.tracking import local
from featstab.reports.tracking.connection import warm_up
from featstab.support.errors import InputError
from featstab.support.files import quoted

LOOPBACK = "127.0.0.1"


def serve(folder_path: str | Path, port: int) -> None:
    """Serve the folder's store on loopback until interrupted.

    It is read-only, and answers only those who have the token in the printed address. The server runs in
    this process, so however that ends, nothing is left behind.

    Args:
        folder_path: A results folder.
        port: The port to listen on; 0 takes any free one.
    """
    from werkzeug.serving import make_server

    from featstab.reports.tracking.gate import TokenGate

    path = Path(folder_path).expanduser().absolute()
    experiment = _latest_experiment(path)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}); choose another with --port") from None
    with listener, suppress(KeyboardInterrupt):
        port, token = listener.getsockname()[1], secrets.token_hex(24)
        # Browsers share a host's cookies between its ports, so each server names its own.
        gate = TokenGate(_application(path), token, cookie=f"featstab-{port}")
        server = make_server(LOOPBACK, port, gate, threaded=True, fd=listener.fileno())
        runs = f"#/experiments/{experiment}/runs?workflowType=machine_learning"
        page = f"http://{LOOPBACK}:{port}/?token={token}{runs}"
        print(printable(f"MLflow shows {path} at {page} (Ctrl-C stops it)"), flush=True)
        server.serve_forever()


def _application(path: Path) -> Any:
    """Load MLflow's tracking application alone.

    `mlflow ui` wraps it in one that also lets any local user run commands through an assistant, and that
    talks to Docker when it starts.
    """
    store = local.sqlite_uri(path / local.DATABASE)
    # The import reads these, and only then guards against requests from other sites.
    os.environ["_MLFLOW_SERVER_FILE_STORE"] = os.environ["_MLFLOW_SERVER_REGISTRY_STORE"] = store
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = (path / local.ARTIFACTS).as_uri()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
    os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
    warnings.filterwarnings("ignore", module="mlflow")
    from mlflow.server import app
    from sqlalchemy import Engine, event

    # Should a request that passes the gate try to write, the database refuses it.
    event.listen(Engine, "connect", lambda database, _: database.execute("PRAGMA query_only = ON"))

    # The pages ask for things that a local store lacks, and each refusal would be logged as an error.
    for name in ("werkzeug", "mlflow.server.handlers"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return app


def _latest_experiment(path: Path) -> int:
    """Check the store, point it at its artifacts, and find the experiment with the newest run."""
    from sqlalchemy.exc import DBAPIError

    file = path / local.DATABASE
    if not file.is_file():
        raise InputError(f"{path} has no {local.DATABASE}; make it with: featstab log {quoted(path)}")
    try:
        warm_up()
        local.require_schema(uri := local.sqlite_uri(file), uri)
        local.follow_move(path)
        with closing(sqlite3.connect(file)) as database:
            newest = database.execute("SELECT experiment_id FROM runs ORDER BY start_time DESC").fetchone()
    except (sqlite3.Error, DBAPIError, local.OtherSchemaError) as error:
        raise InputError(
            f"{file} cannot be opened ({getattr(error, 'orig', error)}). "
            f"To make a new one, move it away and run: featstab log {quoted(path)}"
        ) from None
    return newest[0] if newest else 0
