import base64
import io
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Verdict
from featstab.benchmark.tables.schema import table
from featstab.reports.html.report import write_report
from featstab.reports.text import printable
from featstab.reports.tracking import TrackingError, connection, local, log_results
from featstab.support.errors import StorageError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The URI of a lab's server: MLflow's tracking application alone, which takes artifacts too."""
    home = tmp_path_factory.mktemp("server")
    (home / local.DATABASE).write_bytes(local.empty_store())
    code = (
        "from mlflow.server import app; from werkzeug.serving import make_server\n"
        "server = make_server('127.0.0.1', 0, app); print(server.port, flush=True); server.serve_forever()"
    )
    settings = {
        "_MLFLOW_SERVER_FILE_STORE": "sqlite:///mlflow.db",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": str(home / "files"),
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=home, env=os.environ | settings, stdout=subprocess.PIPE
    ) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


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
    parent, child = runs["trial"], runs["rf_gini / golub"]
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"dataset": "golub", "selector.n_trees": "1000"}.items() <= child.data.params.items()
    rows = small.stability.query("selector == 'rf_gini' and measure == 'nogueira' and k < 200")
    for key, column in (("per_size/stability", "value"), ("per_size/excess", "excess")):
        history = client.get_metric_history(child.info.run_id, key)
        assert {point.step: point.value for point in history} == rows.set_index("k")[column].to_dict()
    assert len(child.data.metrics) < 25
    assert [[each.dataset.name for each in run.inputs.dataset_inputs] for run in (parent, child)] == [
        ["golub"]
    ] * 2
    assert child.data.metrics["headline_stability"] == rows.set_index("k")["value"][50]
    for kind in ("inter", "intra", "seed"):
        run, place = (parent, "matrices/golub") if kind == "inter" else (child, "matrices")
        saved = artifact(client, run, f"{place}/{kind}_overlap_k50.csv", tmp_path)
        expected = small.matrix(kind, selector="rf_gini")
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(saved), index_col=0), expected)
        assert artifact(client, parent, f"figures/golub/{kind}.png", tmp_path).startswith(b"\x89PNG")
    assert artifact(client, parent, "report.html", tmp_path) == (logged.path / "report.html").read_bytes()
    broken = runs["broken / golub"]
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
    assert len(client.get_metric_history(runs["limma / golub"].info.run_id, "per_size/stability")) == 2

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
    with pytest.raises(StorageError, match="was not written by featstab"):
        log_results(small, folder)
    assert (folder.path / "mlflow.db").read_text() == "mine"


def test_another_sqlite_store_keeps_its_artifacts_beside_it(make_results, logged, folder, tmp_path):
    database = Path(shutil.copy(logged.path / local.DATABASE, tmp_path / "lab.db"))
    results = make_results(selectors=("sam",), failed=("sam",))
    results.manifest.name = "lab"
    log_results(results, folder, local.sqlite_uri(database))
    assert len(list(tmp_path.glob("mlflow-artifacts/*/artifacts/summary.csv"))) == 1


def test_a_server_takes_odd_names_and_a_deleted_experiment(
    server, hostile, folder, tmp_path, capfd, monkeypatch
):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 120)
    with_login = server.replace("//", "//ada:s3cret@")
    said = log_results(hostile, folder, with_login, own_store=False)
    client, name = MlflowClient(server), hostile.manifest.name
    runs = runs_of(client, name)
    assert "s3cret" not in f"{said}{capfd.readouterr()}{runs}{os.environ}" and server in said
    children = {run.data.params.get("selector"): run for run in runs.values()}
    assert children.keys() == {None, *map(printable, scope.selectors(hostile))}
    assert "<b>" in children[scope.selectors(hostile)[0]].data.params.values()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    assert artifact(client, children["../x"], "matrices/intra_overlap_k10.csv", tmp_path).startswith(b"run")

    client.delete_experiment(client.get_experiment_by_name(name).experiment_id)
    assert "had been deleted and is restored" in log_results(hostile, folder, server, own_store=False)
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
    assert len(runs_of(client_of(folder))) == 4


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
            log_results(
                small, folder, f"http://ada:s3cr%40t@127.0.0.1:{refusing.server_port}", own_store=False
            )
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


def test_telemetry_is_off_before_mlflow_is_imported():
    code = (
        "import os, sys, featstab.reports.tracking; print(os.environ[sys.argv[1]], 'mlflow' in sys.modules)"
    )
    switch = "MLFLOW_DISABLE_TELEMETRY"
    said = subprocess.check_output(
        [sys.executable, "-c", code, switch], env=os.environ | {switch: "false"}, text=True
    )
    assert said.split() == ["true", "False"]


def test_what_the_runs_share_is_stored_once_and_logging_draws_nothing(small, logged, folder):
    stored = [file for file in (logged.path / local.ARTIFACTS).rglob("*") if file.is_file()]
    assert len({file.read_bytes() for file in stored}) == len(stored) > 10
    log_results(small, folder)
    assert not list(folder.path.rglob("*.png"))


def test_a_run_has_a_description_its_warnings_sizes_the_replication_and_the_comparison(
    make_results, folder, tmp_path
):
    results = make_results(selectors=("sam", "a+b"), sizes=(10, 50), confirmed=True)
    for finding in results.manifest.findings:
        finding.warnings = {"mostly ties": ["sam"]} if finding.k == 10 else {}
        finding.recommended, finding.sentences = "sam", [f"Take sam's {finding.k} genes."]
    samples, cell = results.datasets["samples"][0], {"dataset": "golub", "selector": "sam", "k": 10}
    kinds = {9: "measured", samples: "forecast", 900: "forecast"}
    curve = [
        cell | {"samples": n, "kind": kind, "value": n / 1000, "earned": n / 2000, "pairs": 3}
        for n, kind in kinds.items()
    ]
    versus = cell | {"versus": "a+b", "quantity": "excess", "difference": 0.25, "units": 4}
    results = replace(
        results, replication=table("replication", curve), comparison=table("comparison", [versus])
    )
    results.manifest.verdict = Verdict(selector="sam", k=10, sentences=[])
    results.manifest.headline_comparison.sentences = [
        "It is the steadier.",
        *["Yes, gene by gene."] * 400,
    ]
    results.manifest.selectors[0].parameters["model"] = {"depth": 3}
    log_results(results, folder)
    runs = runs_of(client := client_of(folder))
    parent, child = runs["trial"], runs["sam / golub"].data
    confirmed = results.summary(50).set_index("selector")["confirmed"]["sam"]
    assert (child.metrics["headline_confirmed"], child.metrics["headline_samples_needed"]) == (confirmed, 150)
    assert child.metrics["per_size/replication"] == samples / 1000
    assert child.metrics["per_size/earned"] == samples / 2000
    assert child.params["selector.model.depth"] == "3"
    assert child.tags["warnings"] == "mostly ties (k = 10)"
    note = child.tags["mlflow.note.content"]
    assert "sam is the recommended selector for the top 50 genes of golub" in note
    quoted = dict(re.findall(r"`(\w+)`: (\S+)", note))
    assert len(quoted) > 1 and quoted == {name: f"{child.metrics[name]:.2f}" for name in quoted}
    for run in (parent.data, child):
        link, rest = run.tags["mlflow.note.content"].split("\n", 1)
        assert f"runs/{parent.info.run_id}/artifacts/summary.csv" in link and "It is the steadier." in rest
        assert rest.endswith("gene by gene.\n\nThe rest is in the summary table.")
    assert b"a+b" in artifact(client, parent, "comparison.csv", tmp_path)


def test_mlflows_variables_are_honoured_and_the_folder_keeps_its_store(small, folder, tmp_path, monkeypatch):
    lab = local.sqlite_uri(tmp_path / "lab.db")
    (tmp_path / "lab.db").write_bytes(local.empty_store())
    assert log_results(small, folder, own_store=False) == ""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", lab)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "ours")
    log_results(small, folder)
    assert runs_of(MlflowClient(lab), "ours").keys() == runs_of(client_of(folder), "ours").keys() != set()
    log_results(small, folder, experiment="mine", own_store=False)
    assert len(runs_of(MlflowClient(lab), "mine")) == 4
    assert client_of(folder).get_experiment_by_name("mine") is None


def test_a_store_that_cannot_be_written_is_a_storage_error(small, folder):
    folder.claim([local.DATABASE])
    (folder.path / local.DATABASE).write_bytes(local.empty_store()[:5000])
    with pytest.raises(StorageError, match=r"cannot write .*mlflow\.db.*featstab log"):
        log_results(small, folder)


def test_a_store_of_another_version_is_explained_and_not_migrated(small, folder, tmp_path):
    (lab := tmp_path / "lab.db").write_bytes(local.empty_store())
    with closing(sqlite3.connect(lab)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '0584bdc529eb'")
        database.execute("DROP TABLE latest_metrics")
    before = lab.read_bytes()
    with pytest.raises(TrackingError, match=r"another version of MLflow.*mlflow db upgrade sqlite:"):
        log_results(small, folder, local.sqlite_uri(lab), own_store=False)
    assert lab.read_bytes() == before


def test_a_plain_folder_is_refused_with_what_to_give_instead(small, folder, tmp_path):
    for uri in ((tmp_path / "mlruns").as_uri(), str(tmp_path / "mlruns")):
        with pytest.raises(TrackingError, match="give sqlite:///FILE"):
            log_results(small, folder, uri, own_store=False)


def test_a_database_server_is_told_where_the_artifacts_go(folder, monkeypatch):
    monkeypatch.setattr(connection, "_in_time", lambda attempt: None)
    monkeypatch.setattr(local, "require_schema", lambda *_: None)
    monkeypatch.setattr("mlflow.MlflowClient", str)
    with connection.connected("postgresql+psycopg2://db.invalid/runs", folder) as found:
        assert found.artifacts == (folder.path / local.ARTIFACTS).as_uri()
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "/lab/artifacts")
    with connection.connected("mysql://db.invalid/runs", folder) as found:
        assert found.artifacts == "/lab/artifacts"


def test_mlflow_is_asked_again_only_once_its_store_has_changed(small, folder, monkeypatch):
    log_results(small, folder, experiment="trial")
    with monkeypatch.context() as patch:
        patch.setattr("featstab.reports.tracking.runs.connected_to_folder", None)
        assert "already in" in log_results(small, folder, experiment="trial")
    client = client_of(folder)
    client.delete_experiment(client.get_experiment_by_name("trial").experiment_id)
    assert "is restored" in log_results(small, folder, experiment="trial")
    assert "Logged" in log_results(small, folder, experiment="another")
