import sys
from functools import partial

import cloudpickle
import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.svm import LinearSVC

from featstab.selectors.base import Selector
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import BUILT_IN, default_label, get_selector, is_plugin
from featstab.support.errors import InputError

SCORE = "def score(X, y, factor=1):\n    return factor * X[0]\n"
TUNED = {"selector": "svm", "candidates": {"C": [0.1, 1]}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SCORE)
    return tmp_path


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_survives_cloning_and_pickling(name):
    selector = get_selector(
        name,
        **({"selector": "random"} if name in ("consensus", "ensemble") else TUNED if name == "tuned" else {}),
    )
    copy = cloudpickle.loads(cloudpickle.dumps(clone(selector)))
    assert default_label(copy) == name
    assert not is_plugin(copy)


@pytest.mark.parametrize("reference", ["mine.py:score", "mine:score"])
def test_a_file_or_a_module_gives_a_selector_with_its_parameters(folder, planted, reference):
    X, y = planted()
    path = list(sys.path)
    selector = get_selector(reference, factor=3, k=5).fit(X, y)
    np.testing.assert_array_equal(selector.scores_, 3 * X[0])
    assert selector.get_support().sum() == 5
    assert is_plugin(selector)
    assert sys.path == path
    assert "mine" not in sys.modules


def test_an_entry_point_is_found_by_name_and_its_edits_count(folder, monkeypatch, planted):
    site = folder / "site-packages"
    info = site / "gapfilter-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: gapfilter\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[featstab.selectors]\ngap = gapfilter:score\n")
    (info / "direct_url.json").write_text('{"url": "file:///gapfilter", "dir_info": {}}')
    (site / "gapfilter.py").write_text(SCORE)
    monkeypatch.syspath_prepend(site)
    X, y = planted()
    np.testing.assert_array_equal(get_selector("gap").fit(X, y).scores_, X[0])
    before = fingerprint(get_selector("gap"))
    (site / "gapfilter.py").write_text(SCORE.replace("X[0]", "X[1]"))
    assert fingerprint(get_selector("gap")) != before
    del sys.modules["gapfilter"]


def test_two_plugins_keep_their_own_helpers(tmp_path, planted):
    X, y = planted()
    selectors = []
    for row in (0, 1):
        (tmp_path / str(row)).mkdir()
        (tmp_path / str(row) / "helpers.py").write_text(f"ROW = {row}")
        (tmp_path / str(row) / "mine.py").write_text("import helpers\nscore = lambda X, y: X[helpers.ROW]")
        selectors.append(get_selector(f"{tmp_path / str(row) / 'mine.py'}:score"))
    np.testing.assert_array_equal([selector.fit(X, y).scores_ for selector in selectors], X[:2])


def test_a_function_that_the_user_imported_travels_by_value(folder, monkeypatch, planted):
    (folder / "imported.py").write_text(SCORE)
    monkeypatch.syspath_prepend(folder)
    sent = cloudpickle.dumps(get_selector(__import__("imported").score))
    cloudpickle.unregister_pickle_by_value(sys.modules.pop("imported"))
    (folder / "imported.py").unlink()
    X, y = planted()
    np.testing.assert_array_equal(cloudpickle.loads(sent).fit(X, y).scores_, X[0])


@pytest.mark.parametrize(
    ("source", "reference", "params", "message"),
    [
        (SCORE, "lima", {}, 'did you mean "limma"'),
        (SCORE, "svm", {"cost": 1}, 'unknown parameter "cost"'),
        (SCORE, "mine.py", {}, "mine.py:score"),
        (SCORE, "yours.py:score", {}, "yours.py: no such file"),
        (SCORE, "yours:score", {}, "No module named 'yours'"),
        (SCORE, "mine.py:scor", {}, 'no "scor"; it defines score'),
        (SCORE, "mine.py:score", {"facter": 2}, "facter"),
        (SCORE, "sklearn.svm:LinearSVC", {"see": 2}, 'unknown parameter "see"'),
        ("def score(X, y, alpha): pass", "mine.py:score", {}, "alpha"),
        ("def score(X, y, seed=0): pass", "mine.py:score", {"seed": 1}, "set anew for every fit"),
        ("score = 3", "mine.py:score", {}, "not a selector"),
        ("\n1 / 0", "mine.py:score", {}, "mine.py, line 2.*ZeroDivisionError"),
        ("def score(:", "mine.py:score", {}, "SyntaxError.*line 1"),
        ("raise SystemExit(3)", "mine.py:score", {}, "SystemExit"),
        ("def score(X, y):\n import mine", "mine.py:score", {}, "move that import to the top"),
    ],
)
def test_a_bad_reference_is_an_input_error(folder, source, reference, params, message):
    (folder / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        get_selector(reference, **params)


def test_labels_name_the_method():
    references = ["a/mine.py:score", lambda X, y: 0, partial(f_classif), RFE(LinearSVC()), SelectKBest()]
    expected = ["score", "lambda", "f_classif", "RFE(LinearSVC)", "SelectKBest(f_classif)"]
    assert [default_label(reference) for reference in references] == expected
    assert [default_label(get_selector(reference)) for reference in references[1:]] == expected[1:]


@pytest.mark.parametrize("base", [Selector, BaseEstimator])
def test_an_init_that_renames_its_argument_is_refused(base):
    class Renaming(base):
        def __init__(self, q=0.5):
            self.quantile = q

        def fit(self, X, y):
            return self

    for reference in (Renaming, Renaming()):
        with pytest.raises(InputError, match="attribute of the same name"):
            get_selector(reference)


def test_a_setting_that_a_copy_would_lose_is_refused():
    class Plain(Selector):
        quantile = 0.5

    selector = Plain()
    assert get_selector(selector).quantile == 0.5
    selector.quantile = 0.9
    with pytest.raises(InputError, match=r"quantile = 0\.9 would be lost"):
        get_selector(selector)


def test_a_built_in_in_a_subfolder_is_no_plugin_but_a_subclass_of_it_is():
    limma = get_selector("limma")
    assert type(limma).__module__.count(".") > 2 and not is_plugin(limma)
    assert is_plugin(get_selector(type("Mine", (type(limma),), {})))
