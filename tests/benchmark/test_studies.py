"""Runs on studies with subjects, pairs, batches, covariates and counts, with no option set."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.suite import Suite

QUICK = {"sizes": 20, "permutations": 0, "halves": 0, "random_sets": 0, "repeats": 1, "jobs": 1}


def study(X, options=None, **columns):
    samples = [f"s{i}" for i in range(len(X))]
    frame = pd.DataFrame(X, samples, [f"g{j}" for j in range(X.shape[1])])
    table = pd.DataFrame({"sample": samples, **columns})
    return featstab.load_dataset(frame, table, **(options or {}))


def names(y):
    return np.array(["a", "b"])[y]


def accuracy(results, **where):
    rows = results.performance.query("metric == 'balanced_accuracy'")
    return rows[rows["trained_on"] == where.get("trained_on", "")]["value"].mean()


def found(results, selector, genes):
    listed = results.signatures.query("selector == @selector")["feature"]
    return listed.isin([f"g{j}" for j in range(genes)]).sum()


@pytest.mark.parametrize("column", ["mouse", None])
def test_repeated_subjects_do_not_make_noise_predictable(column):
    rng, subject = np.random.default_rng(0), np.arange(120) // 3
    X = rng.normal(8, 1, (40, 600))[subject] + rng.normal(0, 0.2, (120, 600))
    data = study(X, label=names(subject % 2), **({column: [f"m{s}" for s in subject]} if column else {}))
    assert accuracy(featstab.run(data, "limma", **QUICK)) < 0.7


def confounded(seed, effect):
    rng, y = np.random.default_rng(seed), np.arange(100) % 2
    batch = np.where(np.arange(100) < 20, 1 - y, y)
    X = rng.normal(8, 1, (100, 600)) + np.outer(batch, rng.normal(0, 2, 600))
    X[:, :20] += effect * y[:, None]
    return replace(study(X, label=names(y), batch=np.array(["x", "y"])[batch]), name=f"d{seed}")


def test_a_batch_that_mostly_agrees_with_the_class_hides_no_true_gene():
    results = featstab.run(confounded(0, 1.5), ["limma", "sam", "svm"], **QUICK)
    assert min(found(results, name, 20) for name in ("limma", "sam", "svm")) >= 17


def test_a_batch_alone_neither_predicts_the_class_nor_is_endorsed():
    results = featstab.run([confounded(seed, 0) for seed in range(4)], "limma", **QUICK | {"halves": 3})
    assert accuracy(results) < 0.58 and not results.summary()["recommended"].any()


def test_shufflings_keep_within_batches():
    data = confounded(0, 0)
    (planned,) = plan_datasets(Suite.build({"datasets": [data]}))
    shuffled = planned.outcome.values[planned.shuffling(1).source]
    assert (shuffled != planned.outcome.values).any()
    assert np.array_equal(
        *(pd.crosstab(y, data.samples["batch"].to_numpy()) for y in (shuffled, planned.outcome.values))
    )


def test_pairs_are_tested_as_pairs():
    rng, patient, y = np.random.default_rng(0), np.arange(20) // 2, np.arange(20) % 2
    X = rng.normal(8, 2, (10, 300))[patient] + rng.normal(0, 0.2, (20, 300))
    X[:, :5] += 0.8 * y[:, None]
    data = study(X, label=names(y), patient=[f"p{p}" for p in patient])
    results = featstab.run(data, ["limma", "sam", "anova"], **QUICK | {"sizes": 5})
    assert [found(results, name, 5) for name in ("limma", "sam", "anova")] == [5, 5, 5]


def test_depth_alone_does_not_separate_estimated_counts_and_rare_genes_are_not_listed():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    means = np.r_[np.full(100, 0.2), rng.lognormal(6, 1, 900)]
    counts = rng.poisson(np.outer(1 + 0.15 * y, means)) * rng.uniform(0.98, 1, (60, 1000))
    results = featstab.run(study(counts, label=names(y)), ["limma", "voom"], **QUICK)
    assert accuracy(results) < 0.68 and found(results, "limma", 100) == found(results, "voom", 100) == 0


def test_a_count_selector_skips_logged_values():
    fits = featstab.run(featstab.simulate(20, 50), ["voom", "anova"], **QUICK).fits
    assert fits.query("status == 'skipped'")[["selector", "reason"]].to_numpy().tolist() == [
        ["voom", "needs raw read counts, which these values are not"]
    ]


@pytest.mark.parametrize("offset", [0, 1.5, 4])
def test_a_second_cohort_with_another_class_mix_is_predicted(offset):
    rng = np.random.default_rng(0)
    level, cohorts = rng.normal(8, 2, 400), []
    for name, y, shift in (("even", np.arange(60) % 2, 0), ("skewed", (np.arange(60) >= 5) * 1, offset)):
        X = rng.normal(level + rng.normal(0, shift, 400), 1, (60, 400))
        X[:, :20] += np.outer(y, np.resize([2.5, -2.5], 20))
        data = study(X, label=names(y))
        cohorts.append(replace(data.take(np.arange(60)), name=name))
    results = featstab.run(cohorts, "limma", resampling="cross_cohort", **QUICK)
    assert accuracy(results, trained_on="even") > 0.93


def clinical(own):
    rng = np.random.default_rng(0)
    age, hidden = rng.normal(size=(2, 200))
    y = (2 * age + own * hidden + rng.logistic(size=200) > 0) * 1
    X = (
        rng.normal(8, 1, (200, 200))
        + np.outer(age, np.arange(200) >= 100)
        + np.outer(hidden, np.arange(200) < 20)
    )
    centre = np.array(["north", "south", "west"])[np.arange(200) // 67]
    return study(X, {"covariates": ["age"]}, label=names(y), age=age, clinic=centre)


@pytest.mark.parametrize("own", [0, 4])
def test_genes_add_to_the_covariates_only_if_they_know_more(own):
    results = featstab.run(clinical(own), "limma", **QUICK | {"halves": 3, "permutations": 1})
    row = results.performance.query("metric == 'balanced_accuracy'").iloc[0]
    assert (row["with_covariates"] - row["covariates_alone"] > row["added_margin"]) == bool(own)
    assert results.summary()["recommended"].item() == bool(own)
    assert "add to what the covariates tell" in " ".join(results.manifest.findings[0].sentences)


def test_one_centre_is_left_out_at_a_time_or_divides_the_cohort():
    data = clinical(4)
    results = featstab.run(data, "limma", resampling={"scheme": "leave_out", "column": "clinic"}, **QUICK)
    for run, held in results.predictions.groupby("run")["sample"]:
        assert set(held) == set(data.X.index[data.samples["clinic"] == run.removeprefix("without ")])
    results = featstab.run(data, "limma", resampling={"scheme": "cross_cohort", "column": "clinic"}, **QUICK)
    directions = results.performance.query("metric == 'auc' and trained_on != ''")
    assert len(directions) == 6 and directions.eval("ci_low < value and value <= ci_high").all()


def test_a_centre_that_is_the_batch_is_predicted_when_left_out():
    rng, y, centre = np.random.default_rng(0), np.arange(90) % 2, np.arange(90) // 30
    X = rng.normal(8, 1, (90, 200)) + rng.normal(0, 3, (3, 200))[centre] + np.outer(y, np.arange(200) < 20)
    data = study(X, label=names(y), centre=np.array([*"xyz"])[centre])
    results = featstab.run(data, "limma", resampling={"scheme": "leave_out", "column": "centre"}, **QUICK)
    assert data.batch == "centre" and accuracy(results) > 0.85


def test_a_difference_between_centres_cannot_turn_the_correlation_round():
    rng, town = np.random.default_rng(0), np.arange(90) // 30
    X = rng.normal(8, 1, (90, 100))
    data = study(X, value=X[:, :3].sum(axis=1) + 3 * town, town=np.array([*"xyz"])[town])
    options = QUICK | {"sizes": 3, "resampling": {"scheme": "leave_out", "column": "town"}}
    assert featstab.run(data, "correlation", **options).summary()["pearson"].item() > 0.2


def test_genes_of_noise_add_nothing_to_a_useless_covariate():
    def noise(seed):
        rng = np.random.default_rng(seed)
        columns = {"value": rng.normal(size=60), "sex": rng.choice(["f", "m"], 60)}
        return replace(study(rng.normal(8, 1, (60, 100)), {"covariates": ["sex"]}, **columns), name=str(seed))

    rows = featstab.run([*map(noise, range(12))], "correlation", **QUICK).performance.query(
        "metric == 'pearson'"
    )
    assert rows.eval("with_covariates - covariates_alone > added_margin").sum() <= 1


def test_genes_cannot_add_by_recovering_a_missing_covariate():
    rng, er = np.random.default_rng(0), np.arange(80) % 2
    y = np.where(rng.random(80) < 0.85, er, 1 - er)
    X = rng.normal(8, 1, (80, 200)) + np.outer(2 * er, np.arange(200) < 30)
    known = np.where(np.arange(80) < 32, None, np.array(["neg", "pos"])[er])
    results = featstab.run(
        study(X, {"covariates": ["er"]}, label=names(y), er=known), "limma", **QUICK | {"halves": 3}
    )
    assert results.datasets["samples"].item() == 48 and results.manifest.findings[0].case == "no signal"


def test_a_paired_study_says_so_and_is_counted_in_subjects():
    rng, y = np.random.default_rng(0), np.arange(32) % 2
    X = rng.normal(8, 1, (32, 300)) + np.outer(3 * y, np.arange(300) < 20)
    X += rng.normal(0, 0.5, (16, 300)).repeat(2, axis=0)
    results = featstab.run(
        study(X, label=names(y), patient=np.arange(32) // 2), "limma", **QUICK | {"halves": 4}
    )
    assert "of 16 subjects (32 samples)" in " ".join(results.manifest.findings[0].sentences)
    assert any("paired" in notice for notice in results.manifest.notices["data"])
