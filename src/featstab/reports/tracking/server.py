"""MLflow's own pages for a results folder."""

import logging
import os
import socket
import sqlite3
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from featstab.errors import InputError
from featstab.reports.text import printable
from featstab.reports.tracking import local

LOOPBACK = "127.0.0.1"


def serve(folder_path: str | Path, port: int) -> None:
    """Serve the folder's store on loopback until interrupted. Port 0 takes any free one.

    The server runs in this process, so however that ends, nothing is left behind.
    """
    from werkzeug.serving import make_server

    path = Path(folder_path).expanduser().absolute()
    experiment = _latest_experiment(path)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}); choose another with --port") from None
    with listener, suppress(KeyboardInterrupt):
        server = make_server(LOOPBACK, port, _application(path), threaded=True, fd=listener.fileno())
        page = (
            f"http://{LOOPBACK}:{server.port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
        )
        print(printable(f"MLflow shows {path} at {page} (Ctrl-C stops it)"), flush=True)
        server.serve_forever()


def _application(path: Path) -> Any:
    """MLflow's tracking application alone.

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

    # The pages ask for things that a local store lacks, and each refusal would be logged as an error.
    for name in ("werkzeug", "mlflow.server.handlers"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return app


def _latest_experiment(path: Path) -> int:
    """The experiment with the newest run, once the store knows where it lies now."""
    file = path / local.DATABASE
    if not file.is_file():
        raise InputError(f"{path} has no {local.DATABASE}; make it with: featstab log {path}")
    try:
        local.follow_move(path)
        with closing(sqlite3.connect(file)) as database:
            newest = database.execute("SELECT experiment_id FROM runs ORDER BY start_time DESC").fetchone()
    except sqlite3.Error as error:
        raise InputError(
            f"{file} cannot be opened ({error}); move it away, then: featstab log {path}"
        ) from None
    return newest[0] if newest else 0
