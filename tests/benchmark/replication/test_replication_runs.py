import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif

import featstab
from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.planning.halves import Halves
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.scope import headline_replication
from featstab.datasets.dataset import Dataset

QUICK = {
    "sizes": 20,
    "permutations": 0,
    "random_sets": 0,
    "repeats": 1,
    "jobs": 1,
    "resampling": {"folds": 2},
}
GENES = 400


def cohort(n, seed=0, name="cohort", strength=1.0):
    """Sixty genes with ever smaller effects, among genes of very different variances."""
    population, y = np.random.default_rng(99), np.arange(n) % 2
    effects = strength * np.maximum(np.linspace(2, -11, GENES), 0)
    X = (np.random.default_rng(seed).normal(size=(n, GENES)) + np.outer(y, effects)) * population.lognormal(
        0, 0.5, GENES
    )
    return Dataset(name, pd.DataFrame(X).rename(index=str, columns=str), pd.Series(y).rename(str).astype(str))


def discoveries(X, y):
    return stats.false_discovery_control(f_classif(X, y)[1]) < 0.05


def variance_if_any_discovery(X, y):
    return X.var(axis=0) * discoveries(X, y).any()


def discoveries_only(X, y):
    return np.where(discoveries(X, y), f_classif(X, y)[0], 0)


def discoveries_then_variance(X, y):
    return np.where(discoveries(X, y), f_classif(X, y)[0], -1 / X.var(axis=0))


def noisy(X, y):
    return np.sqrt(f_classif(X, y)[0]) + np.random.normal(0, 2, X.shape[1])


def central(X, y):
    return np.abs(np.corrcoef(X.T)).sum(axis=0)


@pytest.fixture(scope="module")
def results():
    tricks = [
        variance_if_any_discovery,
        discoveries_only,
        discoveries_then_variance,
        noisy,
        central,
        discoveries,
    ]
    return featstab.run(
        cohort(60), ["anova", "variance", *tricks], **QUICK | {"halves": 4, "permutations": 1}
    )


@pytest.fixture(scope="module")
def headline(results):
    return headline_replication(results).set_index("selector")


def test_the_forecast_and_the_genes_chances_are_what_new_cohorts_give(results, headline):
    genes = results.signatures.query("selector == 'anova'")
    new = [np.argsort(-f_classif(each.X, each.y)[0])[:20] for each in (cohort(60, s) for s in range(1, 40))]
    back = np.mean([np.isin(genes["feature"].astype(int), other) for other in new], axis=0)
    truth, row = (back.mean() - 20 / GENES) / (1 - 20 / GENES), headline.loc["anova"]
    assert row["low"] < truth < row["high"] and abs(row["value"] - truth) < 0.1
    assert np.abs(genes["replication"] - back).mean() < 0.2


@pytest.mark.parametrize("selector", ["variance", "variance_if_any_discovery", "central"])
def test_a_list_that_ignores_the_outcome_earns_nothing(headline, selector):
    assert headline.at[selector, "value"] > 0.4 and headline.at[selector, "earned"] == pytest.approx(
        0, abs=1e-9
    )


def test_what_a_selector_does_without_a_signal_neither_helps_nor_harms_it(headline):
    earned = headline["earned"]
    assert earned["discoveries_only"] <= earned["anova"] + 0.01
    assert earned["discoveries_then_variance"] > earned["anova"] - 0.05 > 0.4


def test_noise_in_the_scores_lowers_what_is_earned(headline):
    assert headline.at["noisy", "earned"] < headline.at["anova", "earned"] - 0.1


def test_a_selector_that_gives_a_set_gets_a_forecast_at_its_own_size(headline):
    row = headline.loc["discoveries"]
    assert row["k"] != 20 and row["earned"] > 0.5 and np.isnan(row["advised_k"])


def test_the_pairs_average_to_what_is_earned(results, headline):
    pairs = results.replicates.query("quantity == 'earned'").groupby("selector")["value"]
    assert (pairs.size() == 4).all()
    np.testing.assert_allclose(pairs.mean()[headline.index], headline["earned"], atol=1e-12)


def test_the_curve_grows_with_a_signal_and_is_empty_without_one():
    datasets = [cohort(64), cohort(64, name="noise", strength=0)]
    results = featstab.run(datasets, "anova", **QUICK, halves=4, curve=True)
    said = {finding.dataset: " ".join(finding.sentences) for finding in results.manifest.findings}
    assert "two larger studies" in said["cohort"] and "cannot say how many" in said["noise"]
    rows = results.replication.groupby("dataset")
    real, noise = rows.get_group("cohort"), rows.get_group("noise")
    assert real["samples"].tolist() == [8, 16, 32, 64, 128, 256] and real["value"].is_monotonic_increasing
    assert real["kind"].tolist() == ["measured"] * 3 + ["forecast"] * 3
    assert ((real["low"] <= real["value"]) & (real["value"] <= real["high"])).all()
    assert noise["value"].isna().tolist() == [False] * 4 + [True] * 2 and noise["value"].max() < 0.1
    assert "cannot be told from none" in noise["reason"].iloc[-1] and noise["advised_k"].isna().all()


def test_a_run_without_whole_data_fits_still_gets_a_forecast():
    options = QUICK | {"resampling": {"folds": 5}, "halves": 3}
    rows = [featstab.run(cohort(60), "rf_gini", **options | {"repeats": repeats}) for repeats in (0, 1)]
    without, usual = (headline_replication(each)["value"].item() for each in rows)
    assert without > 0.3 and without == pytest.approx(usual, abs=0.05)


def test_no_forecast_comes_with_a_reason():
    rare = cohort(30, name="rare")
    rare.y.iloc[:3] = "odd"
    datasets = [cohort(6, name="tiny"), rare, cohort(20)]
    results = featstab.run(datasets, "anova", **QUICK | {"sizes": [20, "all"]}, halves=1)
    reasons = results.replication[results.replication["value"].isna()].groupby("dataset")["reason"].first()
    assert "8 independent samples, and it has 6" in reasons["tiny"]
    assert '"odd" has 3; leave it out' in reasons["rare"] and "every gene" in reasons["cohort"]
    assert not results.summary().query("dataset != 'cohort'")["recommended"].any()


def test_halves_keep_groups_whole_and_divide_batches_evenly():
    plain, subject = cohort(48), np.arange(48) // 4 * 2 + np.arange(48) % 2
    plates = pd.DataFrame({"plate": (subject // 8).astype(str)})
    dataset = Dataset("d", plain.X, plain.y, pd.Series(subject).astype(str), samples=plates, batch="plate")
    pairs = Halves(plan_datasets(Suite(datasets=[dataset], sizes=[20]))[0], curve=False).pairs(5)
    assert len({frozenset(pair.first.train) for pair in pairs}) == 5
    for pair in pairs:
        first, second = subject[pair.first.train], subject[pair.second.train]
        assert not set(first) & set(second) and np.bincount(first // 8 * 2 + first % 2).tolist() == [4] * 6
        assert (first[pair.decoy.source] // 8 == first // 8).all()


def test_sex_brings_back_the_sex_chromosomes_and_a_short_list(data_dir):
    results = featstab.run(data_dir / "montpick_counts", "limma", **QUICK | {"sizes": 50})
    chance = results.signatures.set_index("symbol")["replication"]
    linked = chance.index.isin(["RPS4Y1", "CYorf15A", "TMSB4Y", "PNPLA4", "HDHD1", "TXLNG"])
    assert chance["RPS4Y1"] > 0.9 and chance[linked].min() > chance[~linked].max() < 0.3
    assert headline_replication(results)["advised_k"].item() in (5, 10)
