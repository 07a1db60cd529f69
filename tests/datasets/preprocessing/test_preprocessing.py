import numpy as np
import pandas as pd
import pytest

from featstab.datasets.annotation.features import told_apart
from featstab.datasets.load import load_dataset
from featstab.datasets.preprocessing.split import Preprocessing
from featstab.stats.blocks import lazy
from featstab.stats.tmm import tmm_factors
from featstab.support.errors import InputError

LOGS = np.random.default_rng(0).normal(7, 2, (12, 300))


def loaded(values, **options):
    return load_dataset(values, np.arange(len(values)) % 2, **options)


def test_each_transform_follows_its_formula_and_says_so():
    linear = 2**LOGS
    counts = np.floor(linear / 16)
    signed = linear - 100
    c = np.median(-signed[signed < 0])
    for values, options, expected, said in [
        (linear, {}, LOGS, "log2(x)"),
        (counts, {"transform": "log2"}, np.log2(counts + 1), "log2(x + 1)"),
        (
            counts,
            {"transform": "log_cpm"},
            np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1),
            "log2(CPM + 1)",
        ),
        (signed, {}, np.arcsinh(signed / (2 * c)) / np.log(2), f"c = {c:.4g}"),
        (signed, {"floor": 100, "ceiling": 1600}, np.log2(np.clip(signed, 100, 1600)), "below 100"),
    ]:
        dataset = loaded(values, **options)
        np.testing.assert_allclose(dataset.X, expected, rtol=1e-12)
        assert said in " ".join(dataset.notices)
    np.testing.assert_array_equal(loaded(signed, transform="none").X, signed)


@pytest.mark.parametrize(
    ("values", "method", "message"),
    [
        (LOGS - 7, "log2", "negative values"),
        (LOGS - 7, "tmm", "negative values"),
        (np.r_[2**LOGS, np.zeros((2, 300))], "log_cpm", "no reads are counted for 12, 13"),
        (2**LOGS, "getmm", "needs gene lengths"),
    ],
)
def test_a_transform_that_cannot_apply(values, method, message):
    with pytest.raises(InputError, match=message):
        loaded(values, transform=method)


def test_a_transform_that_may_not_suit_the_values_says_so():
    def said(values, **options):
        return " ".join(loaded(values, **options).notices)

    counts, uneven = np.floor(2 ** (LOGS - 4)), 2 ** (LOGS + 6) * np.arange(1, 13)[:, None]
    assert "rise and fall together" in said(uneven)
    assert "log2 does not correct" in said(
        2 ** (LOGS + 6) * np.where(np.arange(300) < 100, np.arange(1, 13)[:, None], 1)
    )
    assert "depth" not in said(uneven, transform="log2")
    assert "depth" not in said(counts / counts.sum(axis=1, keepdims=True) * 1e6)
    assert "logged already" in said(np.abs(LOGS), transform="tmm")
    assert "logged already" not in said(counts % 20, transform="tmm")


def test_tmm_and_getmm_equal_edger(reference):
    table = pd.read_csv(reference / "tmm_counts.csv", index_col="feature")
    factors = pd.read_csv(reference / "tmm_factors.csv", index_col="sample")
    counts = table[factors.index].to_numpy(dtype=float).T
    genes = np.arange(1, 301)
    sparse = counts * ((genes <= 30) | (genes % 8 == np.arange(8)[:, None]))
    np.testing.assert_allclose(tmm_factors(sparse), factors["sparse"], rtol=1e-10)
    for method, values in (("tmm", counts), ("getmm", counts / (table["length"].to_numpy() / 1000))):
        np.testing.assert_allclose(tmm_factors(values), factors[method], rtol=1e-10)
        sizes = values.sum(axis=1) * factors[method].to_numpy()
        dataset = load_dataset(reference / "tmm_counts.csv", list("aaaabbbb"), transform=method)
        np.testing.assert_allclose(dataset.X, np.log2(values / sizes[:, None] * 1e6 + 1), rtol=1e-10)


@pytest.mark.parametrize("how", ["highest_mean", "mean", "median"])
def test_collapse(how, X, y):
    symbols = pd.Series(["A", "A", "A", "B", "", "---", "C", "C"], X.columns)
    X.iloc[0, 7] = np.nan
    dataset = load_dataset(X, y, features=symbols[::-1], collapse=how)
    for gene in "ABC":
        probes = X.loc[:, symbols == gene]
        expected = probes[probes.mean().idxmax()] if how == "highest_mean" else probes.agg(how, axis=1)
        np.testing.assert_allclose(dataset.X[gene], expected)
    assert list(dataset.X) == list("ABC")
    assert "left out 2 without a symbol" in " ".join(dataset.notices)


def test_collapse_needs_symbols(X, y):
    with pytest.raises(InputError, match="needs each probe's gene"):
        load_dataset(X, y, collapse="mean")


def test_odd_features_stay_and_are_noticed(X, y, write, check):
    X.iloc[:, 6] = 3
    X.iloc[:, 7] = (y == "tumor").astype(float)
    X.iloc[1, :2] = np.nan
    given = X.set_axis(["TP53", "TP53", "2-Sep", "1-Mar", "1-Mar", "", "FLAT", "PERFECT"], axis=1)
    expected = X.set_axis(
        ["TP53", "TP53#2", "2-Sep", "1-Mar", "1-Mar#2", "unnamed_6", "FLAT", "PERFECT"], axis=1
    )
    notices = check(load_dataset(write("m.csv", given.T.to_csv()), y, keep="PERFECT"), expected)
    for said in (
        "#2, #3...: TP53, 1-Mar.",
        "into dates: 2-Sep, 1-Mar.",
        "2 missing values",
        "ranked last: FLAT.",
    ):
        assert said in notices


def test_a_suffix_never_collides_with_an_id():
    assert told_apart(["a", "a", "a#2", "a"]) == ["a", "a#3", "a#2", "a#4"]


def test_a_split_is_imputed_from_its_training_rows_only():
    nan = np.nan
    train = np.array([[1, nan, nan, 5], [2, 4, nan, 6], [9, 8, nan, 7]])
    test = np.array([[nan, 100, 50, nan]])
    learned = Preprocessing.learn(train)
    filled, held_out, kept = learned.fill(train), learned.fill(test), learned.kept
    np.testing.assert_array_equal(filled, [[1, 6, 1, 5], [2, 4, 1, 6], [9, 8, 1, 7]])
    np.testing.assert_array_equal(held_out, [[2, 100, 50, 6]])
    assert kept.all()
    assert np.isnan(train).sum() == 4


def test_the_variance_filter_keeps_ties():
    train = np.array([[0, 0, 0, 0, 0.1], [1, 3, 2, 2, 0.1], [0, 0, 0, 0, 0.1]])
    test = np.array([[1e6, 0, 0, 0, 1e6]])
    for size, expected in ((1, [1]), (2, [1, 2, 3]), (4, [0, 1, 2, 3]), (9, [0, 1, 2, 3, 4])):
        learned = Preprocessing.learn(train, variance_filter=size)
        assert list(np.flatnonzero(learned.kept)) == expected
        np.testing.assert_array_equal(np.asarray(learned.apply(lazy(test))), test[:, expected])
