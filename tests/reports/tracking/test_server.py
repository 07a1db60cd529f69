"""`featstab ui`, through real requests and in a browser."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
import requests

from featstab.reports.tracking import local, serve
from featstab.support.errors import InputError


@pytest.fixture(scope="module")
def ui(logged, tmp_path_factory):
    """The server of a moved folder. Ctrl-C ends it."""
    path = shutil.copytree(logged.path, tmp_path_factory.mktemp("ui") / "moved %41")
    code = "import sys; from featstab.reports.tracking import serve; serve(sys.argv[1], 0)"
    with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE, text=True) as process:
        try:
            page = re.search(r"(http://\S+)/\?token=(\w+)#/experiments/(\d+)\S*", process.stdout.readline())
            address, (base, token, experiment) = page[0], page.groups()
            with requests.Session() as visitor:
                visitor.get(address).raise_for_status()
                search = f"{base}/ajax-api/2.0/mlflow/runs/search"
                runs = visitor.post(search, json={"experiment_ids": [experiment]}).json()["runs"]
                yield SimpleNamespace(
                    path=path,
                    pid=process.pid,
                    address=address,
                    base=base,
                    token=token,
                    visitor=visitor,
                    runs={run["info"]["run_name"]: run["info"] for run in runs},
                )
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_it_is_one_process_on_loopback_that_shows_a_moved_folder(ui):
    parent = ui.runs["trial"]
    assert parent["artifact_uri"].startswith(ui.path.as_uri())
    wanted = {"run_id": parent["run_id"], "path": "report.html"}
    report = ui.visitor.get(f"{ui.base}/get-artifact", params=wanted)
    assert report.content == (ui.path / "report.html").read_bytes()
    assert ui.visitor.get(ui.address, headers={"Host": "other.invalid"}).status_code == 403
    assert ui.visitor.get(f"{ui.base}/ajax-api/3.0/mlflow/assistant/config").status_code == 404
    running = psutil.Process(ui.pid)
    assert not running.children()
    assert {link.laddr.ip for link in running.net_connections() if link.status == "LISTEN"} == {"127.0.0.1"}


def test_nothing_is_shown_without_the_token(ui):
    run = f"{ui.base}/api/2.0/mlflow/runs/get?run_id={ui.runs['trial']['run_id']}"
    for address in (ui.base, run, f"{run}&token=", f"{run}&token={ui.token[:-1]}", f"{run}&token=é"):
        answer = requests.get(address)
        assert answer.status_code == 403 and "with its token" in answer.text and not answer.cookies
    assert requests.get(ui.base).headers["Content-Type"].startswith("text/html")
    assert requests.get(run).json()["error_code"] == "PERMISSION_DENIED"
    assert requests.post(f"{ui.base}/api/2.0/mlflow/experiments/search", json={}).status_code == 403
    assert requests.get(run, headers={"Authorization": f"Bearer {ui.token}"}).ok


def test_nothing_can_be_changed_even_with_the_token(ui, tmp_path):
    def contents():
        return {file: file.read_bytes() for file in ui.path.rglob("*") if file.is_file()}

    before, run = contents(), {"run_id": ui.runs["sam / golub"]["run_id"]}
    for route, body in {
        "runs/log-metric": run | {"key": "nogueira", "value": 1, "timestamp": 1},
        "runs/set-tag": run | {"key": "status", "value": "fine"},
        "runs/delete": run,
        "experiments/create": {"name": "new", "artifact_location": str(tmp_path)},
        f"upload-artifact?run_uuid={run['run_id']}&path=new.txt": {},
    }.items():
        answer = ui.visitor.post(f"{ui.base}/ajax-api/2.0/mlflow/{route}", json=body)
        assert answer.status_code == 403 and "read-only" in answer.text
    assert ui.visitor.delete(f"{ui.base}/ajax-api/2.0/mlflow/registered-models/delete").status_code == 403
    assert contents() == before


def test_the_pages_work_in_a_browser(ui):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium is on PATH")
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    quiet.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        tab.set_default_timeout(120_000)
        refused = []
        tab.on("response", lambda response: response.status == 403 and refused.append(response.url))
        tab.goto(ui.address)
        tab.get_by_role("grid").get_by_role("link", name="trial").wait_for()
        tab.get_by_role("grid").get_by_text("golub (").first.click()
        tab.get_by_text("Data details for").wait_for()
        child = ui.runs["sam / golub"]
        tab.goto(f"{ui.base}/#/experiments/{child['experiment_id']}/runs/{child['run_id']}")
        tab.get_by_text("headline_stability").first.wait_for()
        link = tab.get_by_role("link", name="Open the report")
        tab.goto(f"{ui.base}/{link.get_attribute('href')}")
        tab.frame_locator("iframe").first.locator('body[aria-busy="false"]').wait_for()
        assert not refused


def test_serve_explains_a_missing_store_and_a_busy_port(logged, tmp_path):
    with pytest.raises(InputError, match=r"has no mlflow\.db; make it with: featstab log"):
        serve(tmp_path, 0)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="choose another"):
        serve(logged.path, taken.getsockname()[1])


def test_serve_explains_a_damaged_store(tmp_path):
    (tmp_path / local.DATABASE).write_text("no database" * 20)
    with pytest.raises(InputError, match=r"not a database.*move it away"):
        serve(tmp_path, 0)
