import os
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.svm import LinearSVC

from featstab.selectors.plugins import origins
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector
from featstab.support.errors import InputError

PLUGIN = """
import functools, re
import numpy as np, pandas as pd
import helpers
from featstab.selectors.base import Selector, parameters

NAMES = {"TP53", "ESR1", "ERBB2", "MKI67"}
TABLE = pd.DataFrame({"gene": sorted(NAMES), "weight": [1.0, 2, 3, 4]})
PATTERN = re.compile("a+")

@functools.cache
def weight():
    return TABLE.weight.sum() * len(NAMES) * len(PATTERN.pattern)

def score(X, y):
    return weight() * helpers.gap(X, y)

@parameters
class Gap(Selector):
    power: float = 1.0

    @property
    def factor(self):
        return weight()

    def score_features(self, X, y):
        return self.factor * helpers.gap(X, y) ** self.power
"""
HELPERS = "def gap(X, y):\n    return abs(X[y == 0].mean(0) - X[y == 1].mean(0)) * 1\n"


def write_plugin(folder):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "helpers.py").write_text(HELPERS)
    return folder / "mine.py"


def of(reference, **params):
    return fingerprint(get_selector(reference, **params))


def notebook(cell):
    namespace = {"__name__": "__main__"}
    exec(cell, namespace)
    return namespace["score"]


def test_size_seed_network_and_fitting_do_not_count_but_parameters_do(planted):
    selector = get_selector("svm")
    before = fingerprint(selector)
    selector.k, selector.random_state, selector.network = 3, 9, np.eye(200)
    assert fingerprint(selector.fit(*planted())) == before != of("svm", C=0.123)
    assert before != of("svm_rfe")


def test_editing_one_built_in_leaves_the_others_alone(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("bundled", "__pycache__")
    copy = Path(shutil.copytree(origins.PACKAGE, tmp_path / "featstab", ignore=ignored))
    monkeypatch.setattr(origins, "PACKAGE", copy)

    def changed_by(file):
        def digests():
            return {name: of(name) for name in ("limma", "sam")} | {"both": of("consensus", selector="sam")}

        before = digests()
        (copy / file).write_text((copy / file).read_text() + "\nEDITED = 1\n")
        return {name for name, digest in digests().items() if digest != before[name]}

    assert changed_by("selectors/filters/sam.py") == {"sam", "both"}
    assert changed_by("selectors/registry.py") == changed_by("reports/summary.py") == set()
    for shared in ("stats/ranking.py", "stats/outcome.py", "stats/covariates.py"):
        assert changed_by(shared) == {"limma", "sam", "both"}


@pytest.mark.parametrize("name", ["score", "Gap"])
@pytest.mark.parametrize(("file", "old", "new"), [("mine.py", "3, 4", "3, 5"), ("helpers.py", "* 1", "* 2")])
def test_a_quick_edit_of_a_plugin_or_its_helper_counts(tmp_path, name, file, old, new):
    reference = f"{write_plugin(tmp_path)}:{name}"
    loaded = get_selector(reference)
    before = fingerprint(loaded)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert of(reference) != before
    assert fingerprint(loaded) == fingerprint(clone(loaded)) == before  # It still runs the old code.


def test_another_process_agrees_and_runs_a_plugin_whose_files_are_gone(tmp_path, planted):
    X, y = planted()
    selectors = [get_selector(f"{write_plugin(tmp_path / 'here')}:{name}") for name in ("score", "Gap")]
    expected = [*map(fingerprint, selectors), of(RFE(LinearSVC())), of("limma"), of("mlp_lrp")]
    (tmp_path / "sent").write_bytes(cloudpickle.dumps((selectors, X, y)))
    shutil.move(tmp_path / "here", tmp_path / "moved")
    script = """
import pickle, sys
from sklearn.feature_selection import RFE
from sklearn.svm import LinearSVC
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector
selectors, X, y = pickle.load(open("sent", "rb"))
assert all(set(s.fit(X, y).fit_.order[:10]) == set(range(10)) for s in selectors)
for reference in "moved/mine.py:score", "moved/mine.py:Gap", RFE(LinearSVC()), "limma", "mlp_lrp":
    selector = get_selector(reference)
    assert "torch" not in sys.modules
    print(fingerprint(selector))
"""
    environment = os.environ | {"PYTHONHASHSEED": "17"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == expected


@pytest.mark.parametrize(
    "cell",
    [
        "def score(X, y): return X[0] * {}",
        "def score(X, y, a={}): return X[0] * a",
        "def score(X, y, *, a={}): return X[0] * a",
        "A = {}\ndef score(X, y): return [A * x for x in X[0]]",
        "def make(a): return lambda X, y: X[0] * a\nscore = make({})",
        "def inner(n): return inner(n - 1) if n else {}\ndef score(X, y): return inner(3)",
        "import numpy as np\nW = np.zeros(9999); W[5000] = {}\ndef score(X, y): return W",
        "class C:\n  def f(self): return {}\nc = C()\ndef score(X, y): return c.f()",
        "import functools\nscore = functools.partial(lambda X, y, a: a, a={})",
        "import numba\n@numba.njit\ndef f(): return {}\ndef score(X, y): return f()",
        "import featstab.selectors.base as b\nclass A(b.Selector): a = {}\nclass score(A): pass",
        "from sklearn.feature_selection import SelectKBest\nscore = SelectKBest(lambda X, y: {})",
        "from sklearn import feature_selection as f, svm\nscore = f.RFE(svm.LinearSVC(C={}))",
    ],
)
def test_a_notebook_object_is_known_by_all_that_it_uses(cell):
    one, again, two = (of(notebook(cell.format(value))) for value in (1, 1, 2))
    assert one == again != two
    assert of(notebook("\nunrelated = object()\n" + cell.format(1))) == one


def test_a_module_imported_at_call_time_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    score = notebook("def score(X, y):\n from late import first\n return first.A")
    (tmp_path / "late").mkdir()
    (tmp_path / "late" / "__init__.py").write_text("")
    (tmp_path / "late" / "first.py").write_text("from .second import A")
    (tmp_path / "late" / "second.py").write_text("A = 1")
    before = of(score)
    (tmp_path / "late" / "second.py").write_text("A = 2")
    assert of(score) != before


@pytest.mark.parametrize("kind", [str, Path])
def test_a_parameter_that_names_a_file_counts_by_content(tmp_path, kind):
    score, prior = notebook("def score(X, y, prior): return X[0]"), tmp_path / "prior.txt"
    prior.write_text("1")
    before = of(score, prior=kind(prior))
    prior.write_text("2")
    assert of(score, prior=kind(prior)) != before


def test_only_the_versions_of_libraries_in_use_count(monkeypatch):
    score = notebook("def score(X, y):\n import skrebate")
    before, version = (of(score), of("limma")), origins._indexed_version
    monkeypatch.setattr(
        origins, "_indexed_version", lambda top, *at: "99" if top == "skrebate" else version(top, *at)
    )
    assert of(score) != before[0]
    assert of("limma") == before[1]


@pytest.mark.parametrize("library", ["pydeseq2", "sksurv"])
def test_the_version_of_an_optional_library_is_in_the_key(monkeypatch, library):
    pytest.importorskip(library)
    cox = "from sksurv.linear_model import CoxPHSurvivalAnalysis\nscore = CoxPHSurvivalAnalysis()"
    reference = "deseq2" if library == "pydeseq2" else notebook(cox)
    before, version = of(reference), origins._indexed_version
    monkeypatch.setattr(
        origins, "_indexed_version", lambda top, *at: "99" if top == library else version(top, *at)
    )
    assert of(reference) != before


def test_a_variable_or_folder_that_is_only_named_like_an_attribute_does_not_count(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    cell = "mean = {}\ndef score(X, y): return X.mean(0)"
    before = of(notebook(cell.format(1)))
    (tmp_path / "mean").mkdir()
    assert of(notebook(cell.format(2))) == before


def test_a_library_that_is_upgraded_while_python_runs_has_its_new_version(tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    (site / "upgraded.py").touch()
    (record := site / "upgraded-0.dist-info").mkdir()
    monkeypatch.syspath_prepend(site)
    for version in (1, 2):
        record = record.rename(site / f"upgraded-{version}.dist-info")
        (record / "METADATA").write_text(f"Name: upgraded\nVersion: {version}\n")
        os.utime(site, (version, version))  # The file system's clock is too coarse for two quick changes.
        assert origins.describe(["upgraded"]) == {"upgraded": str(version)}


def test_what_cannot_be_read_is_refused():
    with pytest.raises(InputError, match="lock"):
        of(notebook("def score(X, y, guard): pass"), guard=threading.Lock())


@pytest.mark.parametrize(
    ("imports", "draw"),
    [
        ("from numpy.random import normal", "normal()"),
        ("from random import random", "random()"),
        ("from random import gauss", "gauss(0, 1)"),
        ("from scipy.stats import norm", "norm.rvs()"),
        ("from scipy.stats import norm; frozen = norm(0, 1)", "frozen.rvs()"),
    ],
)
def test_a_global_generator_follows_the_fits_seed_however_it_was_imported(planted, imports, draw):
    selector = get_selector(notebook(f"{imports}\ndef score(X, y): return [{draw} for _ in X.T]"))
    before, sent = fingerprint(selector), cloudpickle.dumps(selector)

    def scores(seed):
        copy = cloudpickle.loads(sent)
        np.random.seed(seed)
        random.seed(seed)
        return copy.fit(*planted(features=20)).scores_.tolist()

    assert scores(1) == scores(1) != scores(2)
    assert fingerprint(selector) == before


def test_code_that_holds_the_registry_depends_on_every_selector():
    assert "featstab.selectors.filters.sam" in origins.describe(["featstab"])
    assert "featstab.selectors.filters.sam" not in origins.describe(["featstab.selectors.tuning"])
