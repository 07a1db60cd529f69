import runpy
from pathlib import Path

import pytest

from featstab.benchmark.storage.folder import Folder

HOSTILE = (
    "</script><script>window.hacked=1</script>",
    "=1+1",
    "../x",
    "a_b%",
    "[bold red]x[/]\x1b[2J",
    '\'"+datum.x+"\\{{7*7}}|$x$',
    "__proto__",
    "constructor",
    "leucémie/白血病 (RF)",
)


@pytest.fixture(scope="session")
def make_results():
    """The builder of made-up results, which the report's benchmark uses too."""
    return runpy.run_path(str(Path(__file__).with_name("synthetic.py")))["make_results"]


@pytest.fixture(scope="session")
def hostile(make_results):
    """Results in which the dataset, the selectors, the genes and the patients have dangerous names."""
    results = make_results(
        {"../<img src=x onerror=hacked=1>": 60},
        (*HOSTILE, "<b>broken"),
        sizes=(10,),
        stochastic=HOSTILE[:2],
        failed=("<b>broken",),
        patients=HOSTILE[:1],
        splits=3,
        gene="=<i>{}</i>&\x07",
    )
    results.manifest.name = "<u>suite's</u> 100%"
    results.manifest.selectors[0].parameters["a+b (c)/../é"] = "<b>"
    return results


@pytest.fixture
def folder(tmp_path):
    with Folder(tmp_path / "out").locked() as locked:
        yield locked


@pytest.fixture(scope="session")
def change():
    """A function that sets columns in the rows of a table that belong to one selector."""

    def set_columns(frame, selector, **values):
        for column, value in values.items():
            frame.loc[frame["selector"] == selector, column] = value

    return set_columns
