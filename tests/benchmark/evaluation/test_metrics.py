import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn import metrics as oracle

import featstab
from featstab.benchmark.evaluation.tally import Tally, interval, one_test_set, wilson
from featstab.benchmark.options import Resampling
from featstab.benchmark.resampling.drawing import make_design
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.metrics import Observed


def tally_of(y, scores, folds):
    design = make_design(Outcome.of(y), np.arange(len(y)), Resampling(folds=folds), seed=0)
    tally = Tally(Observed.of(Outcome.of(y)), design)
    for split in design.splits:
        tally.add_scores(split.unit, split.test, scores[split.test])
    return tally, design


def test_pooled_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 90, p=[0.6, 0.3, 0.1])
    scores = rng.normal(size=(90, 3)) + np.eye(3)[y]
    tally, _ = tally_of(y, scores, 5)
    predicted = scores.argmax(axis=1)
    assert tally.metric("accuracy").value == pytest.approx(oracle.accuracy_score(y, predicted))
    assert tally.metric("balanced_accuracy").value == pytest.approx(
        oracle.balanced_accuracy_score(y, predicted)
    )
    assert tally.metric("f1_weighted").value == pytest.approx(
        oracle.f1_score(y, predicted, average="weighted")
    )


def test_auc_and_standard_error_come_from_within_the_folds():
    y = np.arange(60) % 2
    scores = np.outer(np.round(np.random.default_rng(1).normal(y), 1), [-1, 1])
    tally, design = tally_of(y, scores, 5)
    tests = [split.test for split in design.splits]
    assert tally.metric("auc").value == pytest.approx(
        np.mean([oracle.roc_auc_score(y[t], scores[t, 1]) for t in tests])
    )
    accuracies = [np.mean(scores[t].argmax(axis=1) == y[t]) for t in tests]
    assert tally.metric("accuracy").se == pytest.approx(np.std(accuracies, ddof=1) / np.sqrt(5))


def test_auc_is_undefined_where_no_fold_holds_both_classes():
    y = np.arange(8) % 2
    assert np.isnan(tally_of(y, np.eye(2)[y], 8)[0].metric("auc").value)


@pytest.mark.parametrize("right", [0, 7, 19, 20])
def test_wilsons_interval_is_scipys(right):
    assert wilson(right / 20, 20) == pytest.approx(binomtest(right, 20).proportion_ci(method="wilson"))


def test_a_small_cohorts_intervals_hold_a_high_true_value():
    y, rng, gap = np.repeat([0, 1], [14, 5]), np.random.default_rng(0), 2.0
    expected = {"auc": norm.cdf(gap / np.sqrt(2)), "balanced_accuracy": norm.cdf(gap / 2)}
    truth, subjects, held = Observed.of(Outcome.of(y)), np.arange(19), []
    for _ in range(300):
        odds = rng.normal(gap * (y - 0.5))
        metrics = one_test_set(truth, subjects, np.column_stack([-odds, odds]))
        for name, value in expected.items():
            low, high = interval(name, metrics[name], truth, subjects)
            held.append(low <= value <= high)
    assert np.reshape(held, (-1, 2)).mean(axis=0).min() >= 0.94


def test_a_run_without_an_error_still_has_an_interval():
    quick = {"sizes": 10, "halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1}
    rows = featstab.run(featstab.simulate(20, 100, effect=8), "limma", **quick).performance.set_index(
        "metric"
    )
    assert (rows["value"] == 1).all() and (rows["ci_high"] == 1).all()
    # R: prop.test(20, 20, correct = FALSE)
    assert rows["ci_low"]["balanced_accuracy"] == pytest.approx(0.8388748)


def test_run_and_compare_test_a_list_against_the_same_random_genes():
    data, quick = (
        featstab.simulate(40, 100, effect=1),
        {"sizes": 10, "halves": 0, "permutations": 0, "jobs": 1},
    )
    ran, compared = (
        featstab.run(data, ["limma", "sam"], **quick),
        featstab.compare("limma", data, "sam", **quick),
    )
    assert ran.performance["random_margin"].notna().all() and ran.performance.equals(compared.performance)
