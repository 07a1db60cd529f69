import numpy as np
import pandas as pd
import pytest

from featstab import InputError
from featstab.stats.covariates import Adjustment
from featstab.stats.linear_model import without_subjects
from featstab.stats.outcome import Outcome
from featstab.stats.study import find_pairs
from featstab.support.keys import code_digest


@pytest.mark.parametrize(
    ("y", "kinds", "kind"),
    [
        (["b", "a"], ["classes"], "classes"),
        ([0.0, 1.0, 1.0], ["classes", "continuous"], "classes"),
        (np.arange(30), ["classes", "continuous"], "classes"),
        (np.arange(30.0), ["classes", "continuous"], "continuous"),
        (np.arange(30), ["continuous"], "continuous"),
        ([0.5, 1.0], ["classes"], "continuous"),
        (pd.DataFrame({"time": [0, 2], "event": [1, 0]}), ["classes"], "survival"),
        (np.array([(True, 1.0)], dtype=[("dead", "?"), ("days", "f8")]), ["survival"], "survival"),
    ],
)
def test_the_kind_follows_the_values(y, kinds, kind):
    assert Outcome.of(y, kinds).kind == kind


@pytest.mark.parametrize(
    "y", [{"time": [-1], "event": [1]}, {"time": [1], "event": [2]}, {"a": [1], "b": [1]}]
)
def test_a_doubtful_survival_outcome_is_refused(y):
    with pytest.raises(InputError):
        Outcome.of(pd.DataFrame(y))


def test_the_digest_sees_fractions_and_events():
    assert Outcome.of([0.1, 0.2]).digest() != Outcome.of([0.1, 0.3]).digest()
    a, b = (Outcome.of(pd.DataFrame({"time": [1.0, 2.0], "event": [1, last]})) for last in (0, 1))
    assert a.digest() != b.digest()


def test_a_source_file_that_is_gone_cannot_be_part_of_a_key():
    with pytest.raises(FileNotFoundError, match=r"benchmark/fitting\.py"):
        code_digest("stats/outcome.py", "benchmark/fitting.py")


def test_the_adjustment_removes_a_confounded_batch_and_keeps_the_classes_effect():
    y = np.arange(40) % 2
    batch = np.where(np.arange(40) < 8, 1 - y, y)
    X = np.column_stack([5 + 2.0 * y + 3.0 * batch, np.full(40, 0.1)])
    table = pd.DataFrame({"plate": np.array(["p", "q"])[batch]})
    adjustment = Adjustment.learn(X, table, Outcome.of(y))
    adjusted = adjustment.apply(X, table)
    assert adjusted[:, 0] == pytest.approx(6.5 + 2 * y) and (adjusted[:, 1] == 0.1).all()
    assert adjustment.apply(X[:1], pd.DataFrame({"plate": ["unseen"]})) == pytest.approx(X[:1])


def test_subjects_are_pairs_only_if_most_samples_are_compared_within_them():
    outcome, X = Outcome.of(np.arange(20) % 2), np.random.default_rng(0).normal(size=(20, 3))
    pairs = find_pairs(outcome, np.arange(20) // 2)
    adjusted = without_subjects(X, outcome, pairs)
    assert adjusted[1::2] - adjusted[::2] == pytest.approx(X[1::2] - X[::2])
    assert np.ptp(adjusted[1::2] + adjusted[::2], axis=0) == pytest.approx(0, abs=1e-12)
    assert find_pairs(outcome, np.maximum(np.arange(20), 1)) is None
    assert find_pairs(outcome, np.arange(20) % 4) is None
