import shutil

import pytest

from featstab.benchmark.storage.folder import Folder
from featstab.reports.html.report import write_report
from featstab.reports.tracking import log_results


@pytest.fixture(scope="session")
def small(make_results):
    return make_results(selectors=("sam", "rf_gini", "broken"), failed=("broken",), splits=3)


@pytest.fixture(scope="session")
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
