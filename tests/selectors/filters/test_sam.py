import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featstab import get_selector
from featstab.selectors.filters.sam import sam_d


@pytest.mark.parametrize("name", ["binary", "multiclass", "golub_raw", "golub_log"])
def test_d_equals_samrs(name, reference, reference_input):
    X, y = reference_input(name)
    expected = pd.read_csv(reference / f"samr_{name}.csv")["d_smallest_s0" if name == "golub_log" else "d"]
    assert_allclose(sam_d(X.to_numpy(), np.unique(y, return_inverse=True)[1]), expected, rtol=1e-8, atol=1e-8)
    assert_allclose(get_selector("sam").fit(X, y).scores_, expected.abs(), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("varying", [1, 5, 300])
def test_mostly_constant_data_is_ranked_where_samr_stops(varying, planted):
    X, y = planted(features=600, genes=1, shift=4)
    X[:, varying:] = 0.1
    selector = get_selector("sam").fit(X, y)
    assert np.isfinite(selector.scores_).all()
    assert selector.ranking_[0] == 1


def test_the_product_of_many_class_sizes_does_not_overflow(planted):
    X, y = planted(samples=1200, features=40, genes=1, classes=30, shift=5)
    assert get_selector("sam").fit(X, y).ranking_[0] == 1


@pytest.mark.parametrize("time, column", [("time", "untied_d"), ("time_tied", "tied_d")])
def test_survival_d_equals_samrs(time, column, study, expected):
    X, samples = study("survival")
    y = pd.DataFrame({"event": samples["event"], "time": samples[time]})
    assert_allclose(sam_d(X, y), expected("samr_survival")[column], atol=1e-9)


def test_quantitative_d_equals_samrs(study, expected):
    X, samples = study("continuous")
    assert_allclose(
        get_selector("sam").fit(X, samples["value"]).scores_,
        expected("samr_continuous")["d"].abs(),
        atol=1e-9,
    )


def test_paired_d_equals_samrs(study, expected):
    X, samples = study("paired")
    scores = get_selector("sam").fit(X, samples["label"], groups=samples["patient"]).scores_
    assert_allclose(scores, expected("samr_paired")["d"].abs(), atol=1e-9)


def test_a_pair_that_is_drawn_twice_counts_as_two_pairs(study):
    X, samples = study("paired")
    again = np.flatnonzero(samples["patient"].isin(["p01", "p04", "p07"]))
    rows = np.concatenate([np.arange(len(X)), again])
    X, y, shared = X[rows], samples["label"].to_numpy()[rows], samples["patient"].to_numpy()[rows]
    apart = np.where(np.arange(len(rows)) < len(samples), shared, shared + "'")
    assert_allclose(
        get_selector("sam").fit(X, y, groups=shared).scores_,
        get_selector("sam").fit(X, y, groups=apart).scores_,
    )


def test_three_classes_are_compared_within_subjects(planted):
    X, y = planted(samples=30, classes=3, shift=3)
    subject = np.arange(30) // 3
    X += np.random.default_rng(1).normal(0, 20, size=(10, X.shape[1]))[subject]
    assert get_selector("sam", k=10).fit(X, y, groups=subject).get_support()[:10].all()
