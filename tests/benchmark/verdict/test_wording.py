"""The verdict's sentences quote the tables, on real runs of each kind of study."""

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.reports.data import ReportData
from featstab.reports.overview import overviews

QUICK = {"sizes": 10, "halves": 2, "permutations": 0, "random_sets": 3, "jobs": 1, "progress": False}


@pytest.fixture
def cohort(planted):
    def make(name, samples=30, swapped=False, **options):
        X, y = planted(samples, 100, seed=ord(name), **options)
        frame = pd.DataFrame(X).add_prefix("g").add_prefix(name, axis=0)
        labels = pd.Series(np.array(["ill", "well"])[y ^ swapped], frame.index)
        return featstab.load_dataset(frame, labels=labels, name=name)

    return make


def test_a_second_cohort_is_quoted_as_measured_everywhere(cohort):
    results = featstab.run([cohort("a"), cohort("b", 24)], "anova", resampling="cross_cohort", **QUICK)
    (overview,), row = overviews(ReportData.of(results)), results.summary().iloc[0]
    text = " ".join([*overview.finding.sentences, *(table.note for table in overview.tables)])
    assert f"b (24 samples) confirms {10 * row['confirmed']:.0f} of anova's 10 genes" in text
    assert row["basis"] == "measured" and "Measured in b." in text and "(2/2)" in repr(results)
    assert not any(words in text for words in ("would confirm about", "forecast", "share samples", "nan"))


def test_a_second_cohort_with_the_opposite_effects_recommends_nothing(cohort):
    datasets = [cohort("a"), cohort("b", swapped=True)]
    text = repr(featstab.run(datasets, "anova", resampling="cross_cohort", **QUICK))
    assert "the cohorts disagree" in text and "confirms 0 of anova's 10" in text
    assert "do not show the same effects" in text and "The first" not in text


def with_interval(row):
    return f"{row.value:.2f} ({row.ci_low:.2f} to {row.ci_high:.2f}; random genes {row.random:.2f})"


def test_a_small_second_cohort_is_not_held_against_the_list(cohort):
    datasets = [cohort("a"), cohort("b", 8, shift=1.2)]
    results = featstab.run(datasets, "anova", resampling="cross_cohort", **QUICK)
    text = " ".join(results.manifest.findings[0].sentences)
    row = results.performance.query("trained_on == 'a' and metric == 'balanced_accuracy'").iloc[0]
    assert f"{with_interval(row)} in b" in text
    assert "too weak to show in 8 samples" in text and "No feasible study" not in text


def test_pooled_cohorts_give_their_range_and_name_the_one_that_disagrees(cohort):
    datasets = [cohort("a"), cohort("b"), cohort("c"), cohort("d", shift=0)]
    results = featstab.run(datasets, "anova", resampling="pooled", **QUICK)
    genes = 10 * results.confirmation.query("cohort != ''")["value"]
    text = " ".join(results.manifest.findings[0].sentences)
    assert f"average {genes.mean():.0f} of anova's 10 genes ({genes.min():.0f} to {genes.max():.0f})" in text
    worst = results.performance.query("trained_on == 'all but d' and metric == 'balanced_accuracy'").iloc[0]
    assert f"ranges from {with_interval(worst)} in d to " in text
    assert "weak or reversed in d." in text and "chosen without it" in text


def test_a_given_list_is_told_apart_from_the_selectors(cohort):
    given = {"name": "gene_list", "label": "mine", "genes": ["g0", "g1", "g2"]}
    results = featstab.run(cohort("a"), ["anova", given], resampling="kfold,folds=3", **QUICK)
    text = repr(results)
    assert "These data confirm 3 of mine's 3 genes" in text and "honest only if" in text
    assert "mine (given, 3 genes)" in text and results.summary()["role"].tolist() == [
        "recommended",
        "reference",
    ]


@pytest.mark.parametrize(
    ("shift", "words"), [(6, "genes with 12 samples and"), (0, "too few to tell a signal from chance")]
)
def test_three_against_three_are_told_what_more_samples_bring_and_not_to_trust_a_prediction(
    cohort, shift, words
):
    data = cohort("a", 6, genes=30, shift=shift)
    results = featstab.run(data, "limma", resampling="kfold,folds=3", curve=True, **QUICK)
    text = " ".join(results.manifest.findings[0].sentences)
    assert words in text and ("cannot say how many" in text) == (shift == 0)
    assert f"accuracy of {results.summary()['performance'].item():.2f} may be chance" in text
    assert "patient" not in repr(results)


@pytest.mark.parametrize(("samples", "effect", "is_said"), [(6, 8, False), (40, 0, True), (40, 3, False)])
def test_a_comparison_speaks_of_no_signal_only_where_the_verdict_does(samples, effect, is_said):
    data = featstab.simulate(samples, 300, effect=effect)
    results = featstab.compare("sam", data, against="limma", **QUICK)
    assert results.manifest.findings[0].signal != is_said
    assert any("show no signal" in each for each in results.manifest.verdict.sentences) == is_said
