import os
import subprocess
import sys
from dataclasses import replace
from itertools import product

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from featstab.selectors.conformance import check
from featstab.selectors.plugins.alignment import check_alignment
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.plugins.r import script as r_script
from featstab.selectors.plugins.r.script import RScript
from featstab.selectors.registry import default_label, get_selector, how_to_declare
from featstab.support.errors import InputError


@pytest.fixture(scope="session")
def r():
    """Skip without R, limma and samr, or fail if FEATSTAB_REQUIRE_R=1 says that they must be there."""
    if obstacle := RScript("f", "f <- function(X, y) c(limma::lmFit, samr::samr)").survey().obstacle:
        (pytest.fail if os.environ.get("FEATSTAB_REQUIRE_R") == "1" else pytest.skip)(obstacle)


@pytest.fixture
def from_r(tmp_path):
    def build(text, /, **params):
        (tmp_path / "mine.R").write_text(text, encoding="utf-8")
        return get_selector(f"{tmp_path / 'mine.R'}:score", **params)

    return build


@pytest.mark.parametrize("data", ["binary", "multiclass", "golub_log"])
@pytest.mark.parametrize("name", ["limma", "sam"])
def test_the_r_packages_give_our_scores(r, reference_input, name, data):
    X, y = reference_input(data)
    ours, theirs = (get_selector(reference).fit(X, y).fit_ for reference in (name, f"r_{name}"))
    np.testing.assert_allclose(theirs.scores, ours.scores, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "study"),
    [*product(["limma", "sam"], ["pairs", "covariates", "continuous"]), ("sam", "survival")],
)
def test_the_r_packages_give_our_scores_in_other_studies(r, planted, name, study):
    X, y = planted(features=600)
    y = {
        "continuous": X[:, 0] + X[:, 1],
        "survival": pd.DataFrame({"event": X[:, 0] > 8, "time": X[:, 1]}),
    }.get(study, y)
    table = pd.DataFrame({"batch": list("abcde" * 8), "age": [np.nan, *np.sin(range(39))]})
    more = {"pairs": {"groups": np.arange(40) // 2}, "covariates": {"covariates": table}}.get(study, {})
    ours, theirs = (get_selector(reference).fit(X[:, 2:], y, **more) for reference in (name, f"r_{name}"))
    np.testing.assert_allclose(theirs.scores_, ours.scores_, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_samr_copes_with_constant_genes(r, planted, seed):
    X, y = planted(features=40, seed=seed)
    X[:, -3:] = 1
    ours, theirs = (get_selector(name).fit(X, y).fit_.scores for name in ("sam", "r_sam"))
    np.testing.assert_allclose(theirs, ours)


def test_a_function_gets_the_data_its_parameters_and_the_groups(r, from_r, planted):
    X, y = planted()
    text = "score <- function(X, y, groups, w, text, n) sort(X[2, ] * sum(w) + y[2] + max(groups) + n)  # é"
    selector = from_r(text, w=[1, 2.5], text="a'\"b", n=3).fit(X, y, groups=np.arange(40) % 10)
    np.testing.assert_allclose(selector.scores_, X[1] * 3.5 + 1 + 9 + 3)
    assert default_label(selector) == "score"


def test_a_logical_vector_is_a_set(r, from_r, planted):
    selector = from_r("score <- function(X, y) c(NA, seq_len(ncol(X) - 1) <= 3)").fit(*planted())
    assert selector.get_support(indices=True).tolist() == [1, 2, 3]


def test_r_is_seeded_by_the_fit(r, from_r, planted):
    selector = from_r("set.seed(1)\nscore <- function(X, y, seed) runif(ncol(X))")
    one, again, two = (clone(selector).set_params(random_state=s).fit(*planted()).scores_ for s in (1, 1, 2))
    assert selector.stochastic
    assert one.tolist() == again.tolist() != two.tolist()


def test_sourced_files_travel_and_count_as_do_package_versions(r, from_r, tmp_path, planted):
    text, helper = (
        '# source("old.R")\nsource("helper.R")\nscore <- function(X, y) row(X)',
        tmp_path / "helper.R",
    )
    helper.write_text("row <- function(X) X[1, ] + 0 * length(limma::lmFit)")
    selector = from_r(text)
    before, sent = fingerprint(selector), cloudpickle.dumps(selector)
    helper.write_text("row <- function(X) X[2, ] + 0 * length(limma::lmFit)")
    assert fingerprint(from_r(text)) != before
    assert [version.split()[0] for version in selector._survey.versions] == ["R", "limma"]
    selector._survey = replace(selector._survey, versions=("R 9", "limma 9"))
    assert fingerprint(selector) != before
    helper.unlink()
    X, y = planted()
    np.testing.assert_array_equal(cloudpickle.loads(sent).fit(X, y).scores_, X[0])


@pytest.mark.parametrize(
    ("text", "params", "message"),
    [
        ("\nscore <- function(X, y) )", {}, r"mine.R: not valid R \(2:"),
        ("other <- function(X, y) 1", {}, 'no "score"'),
        ("score <- function(X, y, alpha) 1", {"alfa": 1}, 'unknown parameter "alfa"'),
        ("source('gone.R')", {}, "gone.R: cannot be read"),
    ],
)
def test_a_faulty_file_is_an_input_error(r, from_r, text, params, message):
    with pytest.raises(InputError, match=message):
        from_r(text, **params)


def test_an_error_in_r_keeps_its_message(r, from_r, planted):
    with pytest.raises(Exception, match="no such gene"):
        from_r("score <- function(X, y) stop('no such gene')").fit(*planted())


def test_a_missing_package_or_rpy2_comes_with_its_remedy(r, from_r, monkeypatch):
    selector = from_r(
        "library(absent)\nscore <- function(X, y) if (requireNamespace('spare')) spare::f(X[, 1])"
    )
    assert 'BiocManager::install(c("absent"))' in selector.unavailable()
    monkeypatch.setattr(r_script, "find_spec", lambda name: None)
    assert "pip install rpy2" in get_selector("r_sam").unavailable()


def test_a_missing_r_comes_with_its_remedy(from_r, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("R_HOME", raising=False)
    assert "apt install r-base" in from_r("score <- function(X, y) 1").unavailable()
    assert "apt install r-base" in get_selector("ensemble", selectors=["sam", "r_sam"]).unavailable()


def test_planning_does_not_start_r_in_this_process(r):
    script = """
import sys
from featstab.selectors.conformance import check
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector
selector = get_selector("r_limma")
print(selector.unavailable(), len(fingerprint(selector)), "rpy2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "None",
        "32",
        "False",
    ]


def test_an_r_warning_becomes_a_python_one(r, from_r, planted):
    selector = from_r("score <- function(X, y) { for (i in 1:3) warning('ties'); X[1, ] }")
    with pytest.warns(UserWarning) as caught:
        selector.fit(*planted())
    assert [str(warning.message) for warning in caught if warning.category is UserWarning] == ["ties"]


def test_starting_r_leaves_the_library_path_as_it_was(r):
    script = "import os, featstab; data = featstab.simulate(10, 30); os.environ['LD_LIBRARY_PATH'] = 'mine'\n"
    script += "featstab.get_selector('r_limma').fit(data.X, data.y); print(os.environ['LD_LIBRARY_PATH'])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "mine\n"


def shuffled(selector, X, y, ids, **more):
    """The scores in the order of `ids`, from a fit that gets the columns in another, as in a run."""
    order = np.random.default_rng(0).permutation(len(ids))
    selector.feature_ids = np.array(ids, dtype=object)[order]
    return selector.fit(X[:, order], y, **more).scores_[np.argsort(order)]


@pytest.mark.parametrize("ids", [[f"{j}_at" for j in range(20)], [f"f{j + 1}" for j in range(20)]])
@pytest.mark.parametrize(
    "body",
    [
        "unname(prior) * X[1, ]",
        "sort(prior * unname(X[1, ]))",
        "sort(X[1, ] * prior[features])",
        "sort(unlist(data.frame(X)[1, ]) * prior)",
    ],
)
def test_a_series_follows_the_columns_and_an_answer_is_read_by_its_names(r, from_r, planted, ids, body):
    X, y = planted(features=20)
    prior = pd.Series(np.arange(20.0), ids)
    selector = from_r(f"score <- function(X, y, features, prior) {body}", prior=prior[::-1])
    np.testing.assert_allclose(shuffled(selector, X, y, ids), X[0] * np.arange(20))


def test_a_scripts_own_vector_is_aligned_by_its_names_or_refused(r, from_r, planted):
    X, y = planted(features=20)
    ids, text = [f"g{j}" for j in range(20)], "prior <- {}\nscore <- function(X, y) unname(prior)"
    named = from_r(text.format("setNames(1:20, paste0('g', 0:19))"))
    np.testing.assert_array_equal(shuffled(named, X, y, ids), np.arange(1, 21))
    with pytest.raises(Exception, match=r"prior.*no feature IDs"):
        shuffled(from_r(text.format("1:20")), X, y, ids)
    with pytest.raises(InputError, match="pandas Series indexed"):
        check_alignment(from_r("score <- function(X, y, prior) prior", prior=list(range(20))), ids)


def test_covariates_come_as_a_data_frame_and_the_network_as_a_sparse_matrix(r, from_r, planted):
    X, y = planted(features=20)
    text = """score <- function(X, y, covariates, network) {
      X[1, ] + nlevels(covariates$`the batch`) + sum(covariates$age) + Matrix::colSums(network)
    }"""
    selector = from_r(text, network=sparse.diags_array(np.arange(20.0)))
    table = pd.DataFrame({"the batch": list("abcde" * 8), "age": np.arange(40)})
    assert selector.capabilities.covariates and selector.capabilities.needs_network
    np.testing.assert_allclose(selector.fit(X, y, covariates=table).scores_, X[0] + 5 + 780 + np.arange(20))


def test_a_function_declares_its_outcomes_and_gets_a_surv_object(r, from_r):
    text = """score <- function(X, y) {
      if (!inherits(y, "Surv")) return(abs(cor(X, y)))
      abs(cor(X, residuals(survival::coxph(y ~ 1))))
    }
    """
    assert 'attr(score, "outcomes") <- "survival"' in how_to_declare(from_r(text), "survival")
    text += 'attr(score, "outcomes") <- c("survival", "continuous"); attr(score, "takes_counts") <- TRUE'
    selector = from_r(text)
    assert selector.capabilities.outcomes == ("continuous", "survival") and selector.capabilities.counts
    assert {finding.name: finding.passed for finding in check(selector)}["survival"]


def test_a_global_assignment_does_not_outlive_the_call(r, from_r, planted):
    selector = from_r("score <- function(X, y) { n <<- if (exists('n')) n + 1 else 1; X[1, ] * 0 + n }")
    assert [selector.fit(*planted()).scores_[0] for _ in range(2)] == [1, 1]


def test_an_rpy2_that_cannot_be_imported_is_reported_before_any_fit(r, monkeypatch, tmp_path):
    (tmp_path / "rpy2.py").write_text("raise ImportError('undefined symbol: R_getVar')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(r_script, "_STARTED", set())
    reason = get_selector("r_limma").unavailable()
    assert "R_getVar" in reason and "pip install rpy2" in reason
