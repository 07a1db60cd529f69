from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.cohorts import shared_genes
from featstab.datasets.load import load_dataset, load_spec
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.datasets.simulate import simulate
from featstab.datasets.spec import DatasetSpec
from featstab.errors import InputError


@pytest.mark.parametrize("classes", [2, 4])
def test_exactly_the_true_genes_differ_between_classes(classes):
    data = simulate(800, 200, classes)
    by_class = data.X.groupby(data.y)
    effects = (by_class.mean().max() - by_class.mean().min()) / by_class.std().mean()
    assert set(effects.index[effects > 0.8]) == data.truth
    assert len(data.truth) == 20
    assert effects[list(data.truth)].mean() == pytest.approx(1.5, abs=0.2)
    assert set(data.y.value_counts()) == {800 // classes}


def test_the_true_genes_are_a_connected_correlated_module_on_a_network_with_hubs():
    data = simulate(600, 1000)
    planted = np.flatnonzero(data.X.columns.isin(data.truth))
    assert len(main_component(data.network)) == 1000
    assert len(main_component(subgraph(data.network, planted))) == 20
    degrees = np.diff(data.network.indptr)
    assert degrees.max() > 10 * np.median(degrees)
    within = (data.X - data.X.groupby(data.y).transform("mean")).iloc[:, planted].corr().to_numpy()
    assert within[np.triu_indices(20, 1)].mean() == pytest.approx(0.3, abs=0.05)
    assert planted.max() > 500


def test_a_seed_fixes_the_population_and_a_cohort_draws_from_it():
    first, second = simulate(20, 100), simulate(20, 100, cohort=1)
    pd.testing.assert_frame_equal(first.X, simulate(20, 100).X)
    assert first.truth == second.truth != simulate(20, 100, seed=1).truth
    assert first.X.index.intersection(second.X.index).empty
    assert simulate(20, 100, effect=0).truth is None


@pytest.mark.parametrize(
    "arguments", [{"samples": 5, "classes": 3}, {"informative": 2000}, {"genes": 5}, {"correlation": 1}]
)
def test_a_simulation_that_cannot_be(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        load_spec(DatasetSpec(simulate=arguments))


def test_options_apply_to_a_simulation():
    plain = simulate(30, 50, 3)
    data = load_spec(
        DatasetSpec(
            name="two", simulate={"samples": 30, "features": 50, "classes": 3}, classes=["class1", "class2"]
        )
    )
    pd.testing.assert_frame_equal(
        data.X, plain.X[plain.y != "class3"], check_index_type=False, check_column_type=False
    )
    assert (data.name, data.truth, (data.network != plain.network).nnz) == ("two", plain.truth, 0)


def test_cohorts_are_cut_to_their_shared_genes_in_one_order():
    a = simulate(20, 300)
    b = simulate(20, 300, cohort=1)
    b = replace(b, X=b.X.iloc[:, :49:-1], network=None, y=b.y.str.upper())
    cut_a, cut_b = shared_genes(a, b)
    genes = a.X.columns[50:][main_component(subgraph(a.network, np.arange(50, 300)))]
    pd.testing.assert_frame_equal(cut_a.X, a.X[genes])
    pd.testing.assert_frame_equal(cut_b.X, b.X[genes])
    assert (cut_b.network != subgraph(a.network, a.X.columns.get_indexer(genes))).nnz == 0
    assert cut_a.truth == cut_b.truth == a.truth & set(genes)
    assert set(cut_b.y) == set(a.y)
    assert "share 250 features" in cut_b.notices[-1]


def test_cohorts_on_different_platforms_meet_by_symbol(X, y):
    probes = (X + np.arange(8) * 10).set_axis(list("abcdefgh"), axis=1)
    symbols = dict(zip("abcd", ["MYC", "TP53", "MYC", "NEW"], strict=True))
    a, b = shared_genes(load_dataset(X, y), load_dataset(probes, y, features=symbols, transform="none"))
    assert list(a.X) == list(b.X) == ["TP53", "MYC"]
    np.testing.assert_array_equal(b.X, probes[["b", "c"]])
    assert "both have the sample IDs S1" in b.notices[-1]


def test_a_sample_in_both_cohorts_stays_in_the_first_only():
    a, b = simulate(20, 200), simulate(20, 200, cohort=1)
    b.X.iloc[3] = np.exp(a.X.iloc[0])
    assert list(shared_genes(a, b)[1].X.index) == list(b.X.index.delete(3))
    with pytest.raises(InputError, match="two independent ones"):
        shared_genes(a, a)


def test_cohorts_need_the_same_classes_and_some_genes(X, y):
    a = load_dataset(X, y)
    with pytest.raises(InputError, match=r"normal, tumor and data has rest, tumor"):
        shared_genes(a, load_dataset(X, y, positive="tumor"))
    with pytest.raises(InputError, match=r"TP53.*tp53.*fewer than two features"):
        shared_genes(a, load_dataset(X.rename(columns=str.lower), y))
