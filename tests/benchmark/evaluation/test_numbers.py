"""What the tables must say in cases whose answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFpr, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featstab
from featstab.benchmark.options import Resampling
from featstab.benchmark.resampling.drawing import make_design
from featstab.stats.outcome import Outcome


def zeros(X, y):
    return np.zeros(X.shape[1])


def noisy_f(X, y, rng, noise=1.0):
    return np.sqrt(f_classif(X, y)[0]) + noise * rng.normal(size=X.shape[1])


def undeclared(X, y):
    return f_classif(X, y)[0] * np.random.rand(X.shape[1])


def vandal(X, y):
    X[:] = 0
    y[:] = 0
    return np.arange(X.shape[1])


def nogueira(results, k):
    return results.stability.query("measure == 'nogueira' and k == @k").set_index("selector")


@pytest.fixture(scope="module")
def signal():
    return featstab.simulate(60, 400, informative=20, effect=1.5)


@pytest.fixture(scope="module")
def results(signal):
    noisy = [{"name": noisy_f, "noise": noise, "label": f"noise{noise}"} for noise in (1, 3)]
    selectors = [vandal, "anova", "variance", "random", zeros, undeclared, SelectFpr(alpha=0.001), *noisy]
    return featstab.run(signal, selectors, sizes=[20, "all", 9999], repeats=4, halves=3, jobs=2)


def test_planted_genes_are_recovered_and_predict(results, signal):
    row = nogueira(results, 20).loc["anova"]
    assert row["recall"] > 0.9 and row["false_discoveries"] < 0.1 and row["excess"] > 0.7
    assert (
        len(set(results.signatures.query("selector == 'anova' and k == 20")["feature"]) & signal.truth) >= 18
    )
    found = results.performance.query("selector == 'anova' and k == 20 and metric == 'auc'").iloc[0]
    assert found["value"] > 0.9 > found["random"]
    warnings = results.summary(k=20).set_index("selector")["warnings"]
    assert warnings["anova"] == "" and results.summary(k=20)["selector"][0] in (
        "anova",
        "SelectFpr(f_classif)",
    )


def test_random_and_all_zero_scores_are_not_stable(results):
    rows = nogueira(results, 20)
    assert rows.loc[["random", "zeros"], "value"].abs().max() < 0.05
    assert rows.loc[["anova", "zeros"], "tied"].tolist() == [0, 1]
    assert results.signatures.query("selector == 'zeros' and k == 20")["tied"].all()


def test_variance_is_stable_but_earns_no_excess(results):
    row = nogueira(results, 20).loc["variance"]
    assert row["value"] > 0.7 and row["excess"] == 0


def test_noise_in_the_scores_does_not_raise_excess(results):
    excess = nogueira(results, 20)["excess"]
    assert excess["anova"] > excess["noise1"] > excess["noise3"]


def test_all_features_have_no_stability_and_a_larger_size_is_left_out(results):
    assert nogueira(results, 400)["value"].isna().all()
    assert 9999 not in set(results.stability["k"])
    assert any("9999" in notice for notice in results.manifest.notices["simulated"])


def test_an_undeclared_random_plugin_gets_repeats_and_a_steady_one_does_not(results):
    whole = results.fits.query("step == 'whole'").groupby("selector")["run"].agg(list)
    assert whole["undeclared"] == ["seed1", "seed2", "seed3", "seed4"]
    assert whole["zeros"] == ["whole", "probe"] and whole["anova"] == ["whole"]
    assert results.matrix("seed", 20, selector="undeclared").shape == (4, 4)
    assert results.signatures.query("selector == 'undeclared'")["consensus"].all()


def test_each_pair_is_listed_once_and_the_matrix_averages_to_the_stability(results):
    intra = results.similarity.query(
        "kind == 'intra' and selector_a == 'anova' and k == 20 and measure == 'jaccard'"
    )
    stability = results.stability.query("selector == 'anova' and k == 20 and measure == 'jaccard'")
    assert len(intra) == 45
    assert intra["value"].mean() == pytest.approx(stability["value"].item())


def test_the_tables_depend_on_neither_the_workers_nor_the_other_selectors(
    results, signal, assert_same_tables
):
    one, two = (
        featstab.run(signal, ["random", "anova"], sizes=[20], repeats=4, halves=3, jobs=jobs)
        for jobs in (1, 2)
    )
    assert_same_tables(one, two)
    for name in ("stability", "performance", "signatures"):
        for selector in ("random", "anova"):
            alone, joined = (
                getattr(r, name).query("selector == @selector and k == 20", local_dict={"selector": selector})
                for r in (one, results)
            )
            assert len(alone) and alone.reset_index(drop=True).equals(joined.reset_index(drop=True))


def test_held_out_accuracy_equals_a_plain_pipeline_on_the_same_splits():
    data = featstab.simulate(60, 300, effect=0.6)
    results = featstab.run(data, "anova", sizes=[10], permutations=0, random_sets=0, jobs=1)
    X, y = data.X.to_numpy(), pd.factorize(data.y, sort=True)[0]
    model = make_pipeline(
        featstab.get_selector("anova", k=10), StandardScaler(), LogisticRegression(class_weight="balanced")
    )
    splits = make_design(Outcome.of(y), np.arange(60), Resampling(), seed=0).splits
    right = np.concatenate(
        [model.fit(X[s.train], y[s.train]).predict(X[s.test]) == y[s.test] for s in splits]
    )
    assert results.performance.query("metric == 'accuracy'")["value"].item() == pytest.approx(right.mean())
    assert right.mean() < 0.95


def test_on_noise_performance_is_at_chance_and_excess_is_near_zero():
    noise = [replace(featstab.simulate(60, 300, effect=0, seed=seed), name=f"n{seed}") for seed in range(16)]
    results = featstab.run(noise, "anova", sizes=[20], random_sets=0, halves=0, jobs=2)
    mean = results.performance.groupby("metric")["value"].mean()
    assert mean[["balanced_accuracy", "auc"]].to_numpy() == pytest.approx(0.5, abs=0.06)
    assert nogueira(results, 20)["excess"].mean() == pytest.approx(0, abs=0.07)
    assert nogueira(results, 20)["value"].mean() > 0.4


def test_a_selector_that_yields_a_set_is_measured_at_its_own_size(signal):
    def best_seven(X, y):
        return f_classif(X, y)[0] >= np.sort(f_classif(X, y)[0])[-7]

    results = featstab.compare(best_seven, signal, against="anova", sizes=[20], permutations=2, jobs=1)
    assert results.stability.query("selector == 'best_seven'")["k"].unique().tolist() == [7]
    assert len(results.signatures.query("selector == 'best_seven'")) == 7
    assert results.manifest.verdict.k == 7
    assert nogueira(results, 7)["value"].nunique() == 1
    assert results.matrix(k=20).loc["anova", "best_seven"] == pytest.approx(2 * 7 / 27)


def test_a_cohort_on_another_scale_is_predicted_in_both_directions():
    a, b = (featstab.simulate(60, 200, effect=2.5, cohort=cohort) for cohort in (0, 1))
    b = replace(b, X=b.X * 3 + 40, transform="log2")
    results = featstab.run([a, b], "anova", sizes=[20], resampling="cross_cohort", jobs=1)
    row = nogueira(results, 20).loc["anova"]
    assert row["value"] > 0.8 and abs(row["null"]) < 0.2
    rows = results.performance.query("metric == 'balanced_accuracy'").set_index("trained_on")
    assert list(rows.index) == ["", "simulated", "simulated_1"] and (rows["value"] > 0.85).all()
    assert rows["value"].iloc[0] == pytest.approx(rows["value"].iloc[1:].mean())
    assert "For simulated_1, values were transformed to log2" in results.methods()
    with pytest.raises(featstab.InputError, match="same variance_filter"):
        featstab.run([a, replace(b, variance_filter=50)], "anova", resampling="cross_cohort")


def test_missing_cells_and_the_variance_filter_are_handled_within_each_split(signal):
    holed = signal.X.mask(np.random.default_rng(0).random(signal.X.shape) < 0.01)
    data = replace(signal, X=holed, variance_filter=100)
    results = featstab.run(data, ["random", "hub"], sizes=[20], permutations=0, repeats=1, jobs=1)
    row = results.stability.query("selector == 'random' and measure == 'overlap'").iloc[0]
    assert not results.failed
    assert row["value"] == pytest.approx(20 / 100, abs=0.06) and np.isnan(row["chance"])


def test_two_units_give_no_interval(signal):
    design = {"scheme": "halves", "repeats": 2}
    rows = featstab.run(signal, "anova", sizes=[20], resampling=design, permutations=0, jobs=1).stability
    assert rows["value"].notna().all() and rows["ci_low"].isna().all()


def test_random_gene_sets_pass_the_same_filter_as_the_selectors(signal):
    loud = signal.X * np.where(signal.X.columns.isin(signal.truth), 10, 1)
    data = replace(signal, X=loud, variance_filter=20)
    rows = featstab.run(data, "random", sizes=[20], permutations=0, repeats=0, jobs=1).performance
    assert rows["value"].to_numpy() == pytest.approx(rows["random"].to_numpy())


def test_an_offset_between_cohorts_is_not_coexpression():
    a, b = (featstab.simulate(30, 200, effect=0, cohort=cohort) for cohort in (0, 1))
    options = {
        "sizes": [10],
        "resampling": "cross_cohort",
        "measures": "zucknick",
        "permutations": 0,
        "jobs": 1,
    }
    rows = featstab.run([a, replace(b, X=b.X + 8)], "anova", **options).stability
    assert rows.query("measure == 'zucknick'")["value"].item() < 0.2


def test_a_plugins_settings_and_bad_predictions_stay_its_own(signal):
    def strict(X, y):
        np.seterr(all="raise")
        return X.mean(axis=0)

    def lax(X, y):
        return X.mean(axis=0) / np.arange(X.shape[1])

    class Probabilities(featstab.Selector):
        def score_features(self, X, y):
            return X.mean(axis=0)

        def predict(self, X):
            return np.full(len(X), 0.4)

    selectors = {"first": strict, "second": lax, "third": Probabilities}
    with pytest.warns(UserWarning, match="one label from classes_"):
        fits = featstab.run(signal, selectors, k=5, sizes=5, permutations=0, jobs=1).fits
    assert set(fits.query("status == 'failed'")["selector"]) == {"third"}


def test_data_in_memory_is_pointed_to_load_dataset(signal):
    for data in (signal.X, signal.X.to_numpy(), (signal.X, signal.y), {"data": signal.X}):
        with pytest.raises(featstab.InputError, match="load_dataset"):
            featstab.run(data, "anova")
