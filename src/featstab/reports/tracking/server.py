"""MLflow's own pages for a results folder."""

import os
import socket
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from featstab.errors import InputError
from featstab.reports.text import printable
from featstab.reports.tracking import local

LOOPBACK = "127.0.0.1"


def serve(folder_path: str | Path, port: int) -> None:
    """Serve the folder's store on loopback until interrupted. Port 0 takes any free one.

    The server runs in this process, so however that ends, nothing is left behind.
    """
    path = Path(folder_path).expanduser().absolute()
    experiment = _latest_experiment(path)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}); choose another with --port") from None
    with listener:
        import uvicorn
        from mlflow import server

        store = local.sqlite_uri(path / local.DATABASE)
        os.environ[server.BACKEND_STORE_URI_ENV_VAR] = os.environ[server.REGISTRY_STORE_URI_ENV_VAR] = store
        os.environ[server.ARTIFACT_ROOT_ENV_VAR] = (path / local.ARTIFACTS).as_uri()
        os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        config = uvicorn.Config(
            "mlflow.server.fastapi_app:app", log_level="error", timeout_graceful_shutdown=2
        )
        config.load()
        page = f"http://{LOOPBACK}:{listener.getsockname()[1]}/#/experiments/{experiment}/runs"
        print(
            printable(f"MLflow shows {path} at {page}?workflowType=machine_learning (Ctrl-C stops it)"),
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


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
