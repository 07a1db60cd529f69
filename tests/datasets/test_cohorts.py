from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.suite import Suite
from featstab.datasets.cohorts import divide, pool, shared_genes, stack
from featstab.datasets.load import load_dataset
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.datasets.overlap import share_samples
from featstab.datasets.simulate import simulate
from featstab.support.errors import InputError


def test_cohorts_are_cut_to_their_shared_genes_in_one_order():
    a = simulate(20, 300)
    b = simulate(20, 300, cohort=1)
    b = replace(b, X=b.X.iloc[:, :49:-1], network=None, y=b.y.str.upper())
    [plan] = plan_datasets(Suite(datasets=[a, replace(b, name="b")], resampling="cross_cohort"))
    cut_a, cut_b = plan.members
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
    with pytest.raises(InputError, match="must be independent"):
        shared_genes(a, a)


def test_cohorts_need_the_same_classes_and_some_genes(X, y):
    a = load_dataset(X, y)
    with pytest.raises(InputError, match=r"normal, tumor and data has rest, tumor"):
        shared_genes(a, load_dataset(X, y, positive="tumor"))
    with pytest.raises(InputError, match=r"TP53.*TP53_at.*fewer than two features"):
        shared_genes(a, load_dataset(X.add_suffix("_at"), y))


def cohort(name, patients, seed, own=None, **options):
    """One sample of each patient. `own` holds each patient's lasting levels."""
    values = np.random.default_rng(seed).normal(8, 1, (len(patients), 200))
    ids = [f"{name}{n}" for n in range(len(patients))]
    table = pd.DataFrame(
        {"label": ["x", "y"] * (len(ids) // 2), "patient": patients, "age": values[:, 0] ** 2}, ids
    )
    table["site"] = np.repeat(["north", "south"], len(ids) // 2)
    return load_dataset(pd.DataFrame(values + (0 if own is None else own), ids), table, name=name, **options)


def numbered(start, stop, prefix="P"):
    return [f"{prefix}{n}" for n in range(start, stop)]


def test_a_patient_in_both_cohorts_stays_in_the_first_only():
    a, b = cohort("a", numbered(1, 21), 0), cohort("b", numbered(15, 35), 1)
    rest = shared_genes(a, b)[1]
    assert list(rest.subjects) == list(rest.samples["patient"]) == numbered(21, 35)
    assert "shares 6 patients with a (P15" in rest.notices[-1]
    with pytest.raises(InputError, match="shares 20 patients"):
        shared_genes(b, cohort("c", numbered(15, 35), 2))


@pytest.mark.parametrize("ids", [numbered(1, 21), numbered(1, 21, ""), numbered(101, 121)])
def test_cohorts_that_only_number_their_patients_alike_share_none_unless_the_values_say_so(ids):
    b = shared_genes(cohort("a", ids, 0), cohort("b", ids, 1))[1]
    assert len(b.X) == 20
    assert "both have the patient IDs" in b.notices[-1]
    own = np.random.default_rng(2).normal(0, 0.6, (20, 200))
    with pytest.raises(InputError, match="shares 20 patients"):
        shared_genes(cohort("a", ids, 0, own), cohort("b", ids, 1, own))


@pytest.mark.parametrize("outcome", ["classes", "continuous", "survival"])
def test_stacking_keeps_every_kind_of_outcome(outcome):
    a, b = (simulate(20 + n, 50, outcome=outcome, cohort=2 * n) for n in (0, 1))
    both = stack(*shared_genes(a, b))
    assert both.outcome.kind == outcome
    cohorts = np.repeat([0, 1], [20, 21])
    for code, part in enumerate((a, b)):
        np.testing.assert_array_equal(both.outcome.values[cohorts == code], part.outcome.values)
        np.testing.assert_array_equal(both.X[cohorts == code], part.X)
    with pytest.raises(InputError, match="the same kind in both"):
        shared_genes(a, simulate(20, 50, outcome="survival" if outcome == "classes" else "classes"))


def test_stacking_carries_counts_covariates_and_each_cohorts_own_batches():
    a = cohort("a", numbered(1, 21), 0, batch="site", covariates=["age"])
    b = cohort("b", numbered(1, 21, "Q"), 1, covariates=["age"])
    a, b = (replace(part, counts=(2**part.X).round()) for part in (a, b))
    both = stack(*shared_genes(a, replace(b, X=b.X.iloc[:, ::-1], counts=b.counts.iloc[:, ::-1])))
    pd.testing.assert_frame_equal(both.counts, (2**both.X).round())
    assert list(both.adjusted_for["site"]) == ["a:north"] * 10 + ["a:south"] * 10 + ["b"] * 20
    assert list(both.adjusted_for["age"]) == [*a.samples["age"], *b.samples["age"]]
    assert stack(a, replace(b, counts=None)).counts is None
    with pytest.raises(InputError, match="the same covariates"):
        stack(a, replace(b, covariates=()))


def test_a_column_that_divides_a_dataset_is_no_batch_and_its_patients_are_the_same():
    whole = cohort("a", [*numbered(1, 11), *numbered(1, 3), *numbered(11, 19)], 0, batch="site")
    north, south = divide(whole, "Site")
    assert (north.name, south.name, north.batch, north.adjusted_for) == ("a north", "a south", None, None)
    pd.testing.assert_frame_equal(
        pd.concat([north.X, south.X]), whole.X, check_index_type=False, check_column_type=False
    )
    assert not any("batch" in notice for notice in south.notices)
    assert list(shared_genes(north, south)[1].subjects) == numbered(11, 19)
    with pytest.raises(InputError, match='"label" is x have fewer than two of the class y'):
        divide(whole, "label")


def test_shared_samples_are_found_under_other_names_scales_and_genes():
    a = load_dataset("all_bcr_abl")
    first, second = a.take(np.arange(40)), a.take(np.arange(40, 79))
    assert not share_samples(first, second)

    def changed(X):
        return replace(first, X=X.set_axis([f"other {n}" for n in range(len(X))]), y=first.y[X.index])

    X = first.X
    for other in (
        (2**X).iloc[::-1],
        ((X - X.mean()) / X.std()).iloc[::-1, 5::7],
        X.iloc[:3].set_axis([f"V{n + 1}" for n in range(X.shape[1])], axis=1),
    ):
        assert share_samples(a, changed(other))
        assert not share_samples(second, changed(other))


def test_features_that_are_only_numbered_are_no_shared_genes():
    a, b = (load_dataset(np.random.default_rng(p).normal(size=(6, p)), list("aaabbb")) for p in (30, 40))
    with pytest.raises(InputError, match="fewer than two features"):
        shared_genes(a, b)


def test_ensembl_ids_meet_whatever_their_version():
    a, b = (
        load_dataset(part.X.rename(columns=lambda gene, v=version: f"ENSG000000000{gene[1:]}.{v}"), part.y)
        for version, part in enumerate([simulate(20, 50), simulate(20, 50, cohort=1)], start=1)
    )
    assert list(shared_genes(a, b)[1].X) == [f"ENSG000000000{n:02d}" for n in range(1, 51)]


def test_pooled_cohorts_are_cut_to_their_candidates_last():
    rng = np.random.default_rng(0)
    genes, means = [f"G{n}" for n in range(300)], rng.lognormal(4, 1.5, 300)
    cohorts = [
        load_dataset(
            pd.DataFrame(rng.poisson(means, (12, 300)), [f"{name}{n}x" for n in range(12)], genes),
            ["a", "b"] * 6,
            name=name,
        )
        for name in ("one", "two")
    ]
    limited = [cohorts[0], load_dataset(cohorts[1], candidates=genes[:5])]
    suite = Suite.build({"datasets": cohorts, "resampling": "pooled", "sizes": [2]})
    [whole], [cut] = plan_datasets(suite), plan_datasets(suite.changed(datasets=limited))
    np.testing.assert_array_equal(cut.X, whole.X[:, :5])
    np.testing.assert_array_equal(cut.counts, whole.counts)


def with_covariate(name, values):
    plain = cohort(name, numbered(1, 21, name), ord(name))
    return load_dataset(plain.X, plain.samples.assign(x=values), name=name, covariates=["x"])


@pytest.mark.parametrize("join", [stack, pool])
def test_a_covariate_needs_one_unit_and_the_same_words_in_all_cohorts(join):
    years, sexes = np.linspace(30, 80, 20), np.repeat(["female", "male"], 10)

    def joined(first, second):
        return join(*shared_genes(with_covariate("a", first), with_covariate("b", second))).adjusted_for["x"]

    with pytest.raises(InputError, match="values from 360 to 960 in b, and values from 30 to 80 in a"):
        joined(years, years * 12)
    with pytest.raises(InputError, match="female, male in a, and F, M in b"):
        joined(sexes, np.repeat(["F", "M"], 10))
    assert joined(sexes, np.char.upper(sexes)).tolist() == [*sexes, *sexes]
    assert joined(years, years / 50 + 60).tolist() == pytest.approx([*years, *years / 50 + 60])
    assert joined(np.arange(20), np.arange(20) // 18).tolist() == [*range(20), *[0] * 18, 1, 1]
