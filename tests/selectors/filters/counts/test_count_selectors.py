import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from featstab import get_selector
from featstab.support.errors import InputError

DESIGNS = {"plain": ("label", []), "adjusted": ("label", ["age", "batch"])}


def available(name):
    if reason := (selector := get_selector(name)).unavailable():
        pytest.skip(reason)
    if name == "edger" and not any(v.startswith("edgeR 3.") for v in selector.fingerprint_parts()["R"]):
        pytest.skip("the references are of edgeR 3, whose test edgeR 4 changed")
    return selector


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name, column, tolerance", [("voom", "t", 1e-9), ("edger", "F", 1e-4)])
def test_scores_equal_the_packages(name, column, tolerance, design, study, expected):
    X, samples = study("counts")
    label, covariates = DESIGNS[design]
    selector = available(name).fit(X, samples[label], covariates=samples[covariates])
    kept = expected("filter_counts")["keep"].to_numpy(dtype=bool)
    assert_array_equal(selector.ranking_ <= kept.sum(), kept)
    theirs = expected(f"{name}_counts")[f"{design}_{column}"].abs()
    assert_allclose(selector.scores_[kept], theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name, tolerance", [("voom", 1e-9), ("edger", 1e-4)])
def test_three_classes_equal_the_packages(name, tolerance, study, expected):
    X, samples = study("counts")
    # The reference kept the genes that pass the filter for the two classes of `label`.
    X = X[:, expected("filter_counts")["keep"] == 1]
    selector = available(name)
    selector.filtered = False
    scores = selector.fit(X, samples["label3"], covariates=samples[["batch"]]).scores_
    assert_allclose(scores, expected(f"{name}_counts")["multiclass_F"], rtol=tolerance, atol=tolerance)


def test_pairs_are_a_factor_in_vooms_model(study):
    X, samples = study("counts")
    subject = samples.groupby("label").cumcount().clip(upper=10).astype(str)
    paired = get_selector("voom").fit(X, samples["label"], groups=subject, covariates=samples[["age"]])
    assert paired.pairs_ is not None
    as_factor = get_selector("voom").fit(X, samples["label"], covariates=samples[["age"]].assign(s=subject))
    assert_allclose(paired.scores_, as_factor.scores_, atol=1e-9)


def test_deseq2_is_close_to_the_r_package(study, expected):
    X, samples = study("counts")
    selector = available("deseq2").fit(X, samples["label"], covariates=samples[["age", "batch"]])
    theirs = expected("deseq2_counts")["adjusted_default_stat"].abs().reset_index(drop=True)
    assert np.nanmedian(np.abs(selector.scores_ - theirs)) < 0.002
    assert set(np.argsort(selector.ranking_)[:30]) == set(theirs.nlargest(30).index)
    assert np.isnan(selector.scores_[-1])


@pytest.mark.parametrize("name", ["voom", "edger", "deseq2"])
@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda X: np.log2(X + 1), "takes raw read counts, but.*logged"),
        (lambda X: X - 1, "takes raw read counts, but some values are negative"),
        (lambda X: X / X.sum(axis=1, keepdims=True) * 1e6, "takes raw read counts, but.*CPM"),
        (lambda X: X * (np.arange(len(X)) != 2)[:, None], "row 3 of X has no reads"),
    ],
)
def test_what_is_not_counts_is_refused(name, spoil, message, study):
    X, samples = study("counts")
    with pytest.raises(InputError, match=f"{name}:? {message}"):
        available(name).fit(spoil(X), samples["label"])


def test_estimated_counts_are_taken(study):
    X, samples = study("counts")
    estimated = X * np.random.default_rng(0).uniform(0.999, 1.001, X.shape)
    scores = pd.DataFrame([get_selector("voom").fit(x, samples["label"]).scores_ for x in (X, estimated)])
    assert scores.T.corr().iloc[0, 1] > 0.9999


def test_too_few_reads_or_samples_are_refused(study):
    X, samples = study("counts")
    with pytest.raises(InputError, match="fewer than two genes"):
        get_selector("voom").fit(X > 0, samples["label"])
    with pytest.raises(InputError, match="no replicate"):
        get_selector("voom").fit(X[:2], ["a", "b"])
