import base64
import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from mlflow import MlflowClient

from featstab.benchmark.storage.folder import Folder
from featstab.errors import InputError
from featstab.reports import scope
from featstab.reports.html.report import write_report
from featstab.reports.text import printable
from featstab.reports.tracking import TrackingError, connection, local, log_results, serve


@pytest.fixture(scope="module")
def small(make_results):
    return make_results(selectors=("sam", "rf_gini", "broken"), failed=("broken",), splits=3)


@pytest.fixture(scope="module")
def logged(small, tmp_path_factory):
    """A folder with a report, logged once to its own store."""
    with Folder(tmp_path_factory.mktemp("logged") / "odd ?name%20é#").locked() as folder:
        write_report(small, folder)
        assert log_results(small, folder).startswith('Logged 3 runs to the MLflow experiment "trial"')
    return folder


@pytest.fixture
def copy(logged, tmp_path):
    """That folder in another place."""
    with Folder(shutil.copytree(logged.path, tmp_path / "moved %41")).locked() as folder:
        yield folder


@pytest.fixture(scope="module")
def server(logged, tmp_path_factory):
    """The URI of a real `mlflow server`. Under gunicorn it is the tracking server alone."""
    home = tmp_path_factory.mktemp("server")
    shutil.copy(logged.path / local.DATABASE, home)  # which saves making the tables again
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += ["--backend-store-uri", "sqlite:///mlflow.db", "--gunicorn-opts", "--timeout 300"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": "", "HOME": str(home)}
    process = subprocess.Popen(command, cwd=home, env=os.environ | quiet, start_new_session=True)
    try:
        uri, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 300
        while True:
            assert process.poll() is None and time.monotonic() < deadline
            with suppress(requests.RequestException):
                if requests.get(f"{uri}/api/2.0/mlflow/experiments/get?experiment_id=0", timeout=60).ok:
                    break
            time.sleep(0.5)
        yield uri
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def client_of(folder):
    return MlflowClient(local.sqlite_uri(folder.path / local.DATABASE))


def runs_of(client, experiment="trial"):
    """The runs by name, which must be unique even among the deleted ones."""
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id], run_view_type=3)
    assert len({run.info.run_name for run in runs}) == len(runs)
    return {run.info.run_name: run for run in runs}


def artifact(client, run, name, tmp_path):
    return Path(client.download_artifacts(run.info.run_id, name, str(tmp_path))).read_bytes()


def test_a_child_holds_its_parameters_its_metrics_by_k_and_its_matrices(small, logged, tmp_path):
    client = client_of(logged)
    runs = runs_of(client)
    parent, child = runs["trial"], runs["golub / rf_gini"]
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"dataset": "golub", "selector.n_trees": "1000"}.items() <= child.data.params.items()
    rows = small.stability.query("selector == 'rf_gini' and measure == 'nogueira' and k < 200")
    for key, column in (("nogueira", "value"), ("nogueira_excess", "excess")):
        history = client.get_metric_history(child.info.run_id, key)
        assert {point.step: point.value for point in history} == rows.set_index("k")[column].to_dict()
    assert child.data.metrics["headline_stability"] == rows.set_index("k")["value"][50]
    for kind in ("inter", "intra", "seed"):
        saved = artifact(client, child, f"matrices/{kind}_overlap_k50.csv", tmp_path)
        expected = small.matrix(kind, selector="rf_gini")
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(saved), index_col=0), expected)
        assert artifact(client, child, f"matrices/{kind}.png", tmp_path).startswith(b"\x89PNG")
    assert artifact(client, parent, "report.html", tmp_path) == (logged.path / "report.html").read_bytes()
    broken = runs["golub / broken"]
    assert (broken.info.status, broken.data.tags["reason"]) == ("FAILED", "ValueError: broken broke")
    assert [path.name for path in logged.path.parent.iterdir()] == [logged.path.name]


def test_a_moved_folder_keeps_its_artifacts_and_gains_no_duplicate(small, copy, tmp_path):
    assert log_results(small, copy).startswith("These results are already in")
    client = client_of(copy)
    runs = runs_of(client)
    assert len(runs) == 4 and all(
        run.info.artifact_uri.startswith(copy.path.as_uri()) for run in runs.values()
    )
    assert artifact(client, runs["trial"], "summary.csv", tmp_path).startswith(b"dataset,k,selector")


def test_an_interrupted_attempt_is_completed_without_a_second_run_or_point(make_results, copy, monkeypatch):
    results = make_results(selectors=("limma",), sizes=(10, 20))
    results.manifest.name = "second"
    copy.prune("report.html")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MlflowClient, "log_artifacts", interrupt)
        log_results(results, copy)
    assert log_results(results, copy).startswith("Logged 1 run to")
    client = client_of(copy)
    runs = runs_of(client, "second")
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * 2
    assert len(client.get_metric_history(runs["golub / limma"].info.run_id, "nogueira")) == 2

    assert "report.html" not in [file.path for file in client.list_artifacts(runs["second"].info.run_id)]
    write_report(results, copy)
    log_results(results, copy)
    assert "report.html" in [file.path for file in client.list_artifacts(runs["second"].info.run_id)]


def test_other_results_get_runs_of_their_own(make_results, copy):
    copy.prune("report.html")
    log_results(make_results(selectors=("sam",), failed=("sam",)), copy)
    client = client_of(copy)
    assert len(client.search_runs([client.get_experiment_by_name("trial").experiment_id])) == 4 + 2


def test_somebody_elses_database_is_left_alone(small, folder):
    (folder.path / "mlflow.db").write_text("mine")
    with pytest.raises(TrackingError, match="was not written by featstab"):
        log_results(small, folder)
    assert (folder.path / "mlflow.db").read_text() == "mine"


def test_another_sqlite_store_keeps_its_artifacts_beside_it(make_results, logged, folder, tmp_path):
    database = Path(shutil.copy(logged.path / local.DATABASE, tmp_path / "lab.db"))
    results = make_results(selectors=("sam",), failed=("sam",))
    results.manifest.name = "lab"
    log_results(results, folder, local.sqlite_uri(database))
    assert len(list(tmp_path.glob("mlflow-artifacts/*/artifacts/summary.csv"))) == 1 and not folder.owned()


def test_a_server_takes_odd_names_and_a_deleted_experiment(
    server, hostile, folder, tmp_path, capfd, monkeypatch
):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 120)
    with_login = server.replace("//", "//ada:s3cret@")
    said = log_results(hostile, folder, with_login)
    client, name = MlflowClient(server), hostile.manifest.name
    runs = runs_of(client, name)
    assert "s3cret" not in f"{said}{capfd.readouterr()}{runs}{os.environ}" and server in said
    children = {run.data.params.get("selector"): run for run in runs.values()}
    assert children.keys() == {None, *map(printable, scope.selectors(hostile))}
    assert "<b>" in children[scope.selectors(hostile)[0]].data.params.values()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    assert artifact(client, children["../x"], "matrices/intra.png", tmp_path).startswith(b"\x89PNG")

    client.delete_experiment(client.get_experiment_by_name(name).experiment_id)
    assert "had been deleted and is restored" in log_results(hostile, folder, server)
    assert [run.info.lifecycle_stage for run in runs_of(client, name).values()] == ["active"] * len(runs)
    assert not folder.owned()


@pytest.mark.parametrize(("listening", "cause"), [(False, "refused"), (True, "no answer in 2 seconds")])
def test_a_server_that_refuses_or_stays_silent_is_given_up_on(small, folder, monkeypatch, listening, cause):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 2 if listening else 60)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        place = f"127.0.0.1:{dead.getsockname()[1]}"
        with pytest.raises(TrackingError, match=f"MLflow at http://{place} .*{cause}.*featstab log"):
            log_results(small, folder, f"http://{place}")


def test_credentials_reach_the_server_but_not_the_message_even_if_echoed(small, folder, capfd):
    logins = []

    class Refusing(BaseHTTPRequestHandler):
        def refuse(self):
            logins.append(base64.b64decode(self.headers["Authorization"].split()[1]))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(401)
            self.end_headers()
            self.wfile.write(b"wrong login " + logins[-1])

        do_GET = do_POST = refuse

    with HTTPServer(("127.0.0.1", 0), Refusing) as refusing:
        threading.Thread(target=refusing.serve_forever, daemon=True).start()
        with pytest.raises(TrackingError, match="401") as caught:
            log_results(small, folder, f"http://ada:s3cr%40t@127.0.0.1:{refusing.server_port}")
        refusing.shutdown()
    assert set(logins) == {b"ada:s3cr@t"}
    assert "s3cr" not in f"{caught.value}{capfd.readouterr()}" and caught.value.__suppress_context__


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        (
            "postgresql+psycopg2://ada:s3cret@db.invalid:5432/runs",
            "postgresql+psycopg2://db.invalid:5432/runs",
        ),
        ("mysql://db.invalid/runs?password=s3cret", "mysql://db.invalid/runs"),
        ("https://ada:p/a@ss#s3cret@lab.invalid/mlflow", "https://lab.invalid/mlflow"),
        ("https://s3cret@lab.invalid", "https://lab.invalid"),
        ("ada:s3cret@lab.invalid", "lab.invalid"),
    ],
)
def test_an_address_is_shown_without_its_secret(uri, shown):
    address = connection.Address.parse(uri)
    assert address.shown == shown and "s3cret" not in address.scrub(f"cannot reach {uri}")


def test_serve_is_one_process_on_loopback_that_shows_a_moved_folder(copy):
    code = "import sys; from featstab.reports.tracking import serve; serve(sys.argv[1], 0)"
    command = [sys.executable, "-c", code, copy.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base, experiment = re.search(
                r"(http://\S+)/#/experiments/(\d+)", process.stdout.readline()
            ).groups()
            search = f"{base}/api/2.0/mlflow/runs/search"
            runs = requests.post(search, json={"experiment_ids": [experiment]}).json()["runs"]
            (parent,) = (run["info"] for run in runs if run["info"]["run_name"] == "trial")
            assert parent["artifact_uri"].startswith(copy.path.as_uri())
            report = requests.get(f"{base}/get-artifact", {"run_id": parent["run_id"], "path": "report.html"})
            assert report.content == (copy.path / "report.html").read_bytes()
            assert requests.post(search, json={}, headers={"Host": "other.invalid"}).status_code == 403
            assert requests.get(f"{base}/ajax-api/3.0/mlflow/assistant/config").status_code == 404
            running = psutil.Process(process.pid)
            assert not running.children()
            assert {link.laddr.ip for link in running.net_connections() if link.status == "LISTEN"} == {
                "127.0.0.1"
            }
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_telemetry_is_off_before_mlflow_is_imported():
    code = (
        "import os, sys, featstab.reports.tracking; print(os.environ[sys.argv[1]], 'mlflow' in sys.modules)"
    )
    switch = "MLFLOW_DISABLE_TELEMETRY"
    said = subprocess.check_output(
        [sys.executable, "-c", code, switch], env=os.environ | {switch: "false"}, text=True
    )
    assert said.split() == ["true", "False"]


def test_serve_explains_a_missing_store_and_a_busy_port(logged, tmp_path):
    with pytest.raises(InputError, match=r"has no mlflow\.db; make it with: featstab log"):
        serve(tmp_path, 0)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="choose another"):
        serve(logged.path, taken.getsockname()[1])
