import numpy as np
import pytest
from sklearn import metrics as oracle

from featstab.benchmark.evaluation.tally import Tally
from featstab.benchmark.planning.designs import make_design
from featstab.benchmark.planning.resampling import Resampling
from featstab.stats.outcome import Outcome


def tally_of(y, scores, folds):
    design = make_design(Outcome.of(y), np.arange(len(y)), Resampling(folds=folds), seed=0)
    tally = Tally(Outcome.of(y), design)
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
