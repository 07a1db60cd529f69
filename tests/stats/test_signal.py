import numpy as np
import pandas as pd
import pytest

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.suite import Suite
from featstab.datasets.dataset import Dataset
from featstab.stats import signal
from featstab.stats.signal import combined_p_value


def statistics_of(dataset):
    return DatasetStatistics(*plan_datasets(Suite(datasets=[dataset], sizes=[5], resampling={"folds": 2})))


def signal_of(X, y, **more):
    dataset = Dataset("d", pd.DataFrame(X).rename(columns=str), pd.Series(y).astype(str), **more)
    return statistics_of(dataset).signal


@pytest.mark.parametrize(("genes", "shift"), [(1, 2.0), (600, 0.25)], ids=["one strong", "many weak"])
def test_both_kinds_of_signal_are_found(planted, genes, shift):
    assert signal_of(*planted(samples=60, features=2000, genes=genes, shift=shift)).p_value <= 0.01


def test_combined_p_values_are_uniform_and_count_ties():
    rng = np.random.default_rng(0)
    statistics = rng.gamma(2, size=(200, 1)) + rng.gamma(2, size=(200, 4))
    p = np.sort([combined_p_value(np.roll(statistics, -first, axis=0)) for first in range(200)])
    np.testing.assert_allclose(p, np.arange(1, 201) / 200, atol=0.006)
    assert combined_p_value(np.ones((200, 4))) == 1


@pytest.mark.parametrize("trap", ["groups", "batch", "age"])
def test_what_only_the_study_design_explains_is_no_signal(trap, monkeypatch):
    monkeypatch.setattr(signal, "SHUFFLINGS", 99)
    told, untold = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, subject = rng.normal(size=(48, 150)), np.arange(48) // 4
        if trap == "groups":
            X, y = X + 2 * rng.normal(size=(12, 150))[subject], subject % 2
            more = {"groups": pd.Series(subject).astype(str)}
        else:
            cause = subject % 2 * 2.0 - 1 if trap == "batch" else rng.normal(size=48)
            X, y = X + np.outer(cause, rng.normal(size=150)), cause + rng.normal(size=48) > 0
            role = {"batch": "cause"} if trap == "batch" else {"covariates": ("cause",)}
            more = {"samples": pd.DataFrame({"cause": cause}), **role}
        told.append(signal_of(X, y, **more).p_value)
        untold.append(signal_of(X, y).p_value)
    assert np.median(untold) <= 0.02 and 0.25 < np.mean(told) < 0.75 and np.sum(np.array(told) <= 0.05) <= 2


def test_pairs_are_compared_within_subjects(planted):
    X, y = planted(samples=24, genes=40, shift=1.2)
    subject = np.arange(24) // 2
    X += 10 * np.random.default_rng(1).normal(size=(12, 200))[subject]
    assert signal_of(X, y, groups=pd.Series(subject).astype(str)).p_value <= 0.01 < signal_of(X, y).p_value


def test_an_outcome_that_the_batch_determines_has_no_signal(planted):
    X, y = planted()
    found = signal_of(X, y, samples=pd.DataFrame({"plate": y.astype(str)}), batch="plate")
    assert found.p_value == 1 and found.support(np.arange(10)) == 0


def test_support_goes_to_lists_of_genes_that_stand_above_chance(planted):
    found = signal_of(*planted(shift=3))
    real, diluted, noise = (found.support(np.arange(*span)) for span in ((10,), (40,), (10, 20)))
    assert real > 0.9 and 0 <= diluted < 0.3 and noise == 0


@pytest.mark.parametrize(("samples", "paired", "ways"), [(6, False, 10), (8, False, 35), (10, True, 16)])
def test_few_samples_cannot_give_a_p_value_below_one_in_their_relabellings(planted, samples, paired, ways):
    groups = pd.Series(np.arange(samples) // 2).astype(str) if paired else None
    found = signal_of(*planted(samples=samples, genes=70, shift=5), groups=groups)
    assert found.p_value == found.least_p_value == pytest.approx(1 / ways)


def test_a_dose_that_every_subject_gets_is_tested_within_subjects():
    rng, dose, subject = np.random.default_rng(0), np.tile([0.5, 1, 2, 4], 8), np.arange(32) // 4
    X = rng.normal(size=(32, 100)) + 10 * rng.normal(size=(8, 100))[subject]
    X[:, :10] += dose[:, None]
    data = Dataset("d", pd.DataFrame(X).rename(columns=str), pd.Series(dose), pd.Series(subject).astype(str))
    statistics = statistics_of(data)
    assert statistics.signal.p_value == 0.001
    assert np.flatnonzero(statistics.gene_tests.fdr < 0.01).tolist() == list(range(10))
