import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_spec
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.datasets.simulate import simulate
from featstab.datasets.spec import DatasetSpec
from featstab.support.errors import InputError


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
    "arguments",
    [
        {"samples": 5, "classes": 3},
        {"informative": 2000},
        {"genes": 5},
        {"correlation": 1},
        {"outcome": "time"},
        {"classes": 3, "outcome": "survival"},
    ],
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


def test_exactly_the_true_genes_follow_a_continuous_outcome():
    data = simulate(2000, 200, outcome="continuous", informative=40)
    r = data.X.corrwith(data.y)
    assert data.outcome.kind == "continuous"
    assert set(r.index[r.abs() > 0.3]) == data.truth
    assert r[list(data.truth)].abs().mean() == pytest.approx(0.75 / np.hypot(1, 0.75), abs=0.03)
    assert r.min() < -0.5 < 0.5 < r.max()


def test_exactly_the_true_genes_follow_the_hazard():
    data = simulate(2000, 200, outcome="survival")
    r = data.X.corrwith(pd.Series(data.outcome.regressors[:, 0], data.X.index))
    assert set(r.index[r.abs() > 0.15]) == data.truth == simulate(20, 200).truth
    assert data.y["event"].mean() == pytest.approx(0.6, abs=0.08)
    assert simulate(20, 50, outcome="survival", effect=0).truth is None


def test_the_draws_for_classes_are_those_of_the_first_release():
    data = simulate(6, 20, seed=3)
    np.testing.assert_allclose(data.X.iloc[0, :3], [10.4021642688, 6.6191828936, 7.3376405821], rtol=1e-9)
