"""A real PostgreSQL server on loopback as the tracking store: `make test-postgres`."""

import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "tell-nobody"
RUN = "run --data data --selectors anova,limma --sizes 5,10 --halves 2 --permutations 1 --jobs 1"
RUN += " --resampling kfold,folds=3 --no-report"


@pytest.fixture(scope="module")
def uri(asked_for, start, eventually):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    # pytest's own folders are closed to the server's user.
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "postgres")
        Path(folder, "password").write_text(PASSWORD)
        quietly = {"user": "postgres", "cwd": folder, "stdout": subprocess.DEVNULL}
        login = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8"]
        subprocess.run([programs / "initdb", "--no-sync", *login, "db"], check=True, **quietly)
        server = start(programs / "postgres", "-FD", "db", "-h", "127.0.0.1", "-p", port, "-k", "", **quietly)
        ready = [programs / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={port}"]
        eventually(lambda: subprocess.run(ready).returncode == 0, 60)
        yield f"postgresql+psycopg2://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"
        subprocess.run([programs / "pg_ctl", "stop", "--pgdata=db", "--mode=fast"], **quietly)
        server.wait()


def test_two_studies_share_an_experiment_and_keep_their_own_files(tmp_path, small_data, cli, uri):
    from mlflow import MlflowClient

    for seed, out in enumerate(("first", "second")):
        done = cli(RUN, "--out", out, "--seed", seed, "--experiment", "leucémie", "--tracking-uri", uri)
        assert PASSWORD not in done.stdout + done.stderr and "did not take" not in done.stderr
    assert "Logged" not in cli("log second --experiment leucémie --tracking-uri", uri).stdout
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("leucémie").experiment_id])
    children = [run for run in runs if "selector" in run.data.params]
    assert len(runs) == 6 and len(children) == 4 and {run.info.status for run in runs} == {"FINISHED"}
    assert all(0.5 < run.data.metrics["headline_confirmed"] <= 1 for run in children)
    for parent in (run for run in runs if run not in children):
        own = tmp_path / ("first", "second")[int(parent.data.params["seed"])] / "mlflow-artifacts"
        assert (own / parent.info.run_id / "artifacts/summary.csv").is_file()
        assert "summary.csv" in [file.path for file in client.list_artifacts(parent.info.run_id)]


def test_a_wrong_password_costs_no_results_and_is_not_shown(tmp_path, small_data, cli, uri):
    said = cli(RUN, "--out", "out", "--tracking-uri", uri.replace(PASSWORD, "a-wrong-one")).stderr
    assert "authentication failed" in said and "a-wrong-one" not in said
    assert (tmp_path / "out/summary.csv").is_file()
