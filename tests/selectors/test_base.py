import numpy as np
import pytest

import featstab


class Given(featstab.Selector):
    def __init__(self, scores=None):
        self.scores = scores

    def score_features(self, X, y):
        return self.scores


class MeanGap(featstab.Selector):
    binary_only = True

    def score_features(self, X, y):
        assert set(y) == {0, 1}
        return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)


def test_infinite_is_first_and_constant_and_nan_are_last(planted):
    X, y = planted(features=5, genes=0)
    X[:, 0] = 1
    ranking = Given([9, np.nan, -np.inf, np.inf, 0]).fit(X, y).ranking_
    assert ranking[2:].tolist() == [3, 1, 2]
    assert set(ranking[:2]) == {4, 5}


@pytest.mark.parametrize(("scores", "message"), [([1, 2], "one score per feature"), ([np.nan] * 5, "NaN")])
def test_unusable_scores_are_refused(planted, scores, message):
    with pytest.raises(ValueError, match=message):
        Given(scores).fit(*planted(features=5, genes=0))


def test_one_against_the_rest_orders_by_best_rank_then_second_best():
    # Per class the ranks are: a 1 3 2 4, b 4 1 3 2, c 2 4 3 1. Sorted: 124, 134, 233, 124.
    X = np.array([[9.0, 0, 1, 0], [0, 5, 0, 4], [6, 0, 0, 5]]).repeat(2, axis=0)
    assert MeanGap().fit(X, list("aabbcc")).fit_.ranks.tolist() == [1.5, 3, 4, 1.5]


def test_one_class_is_refused():
    with pytest.raises(featstab.InputError, match="one class"):
        MeanGap().fit(np.eye(3), ["a"] * 3)


def test_a_boolean_answer_is_a_set_that_is_never_padded(planted):
    mask = [True, False, True, False, False]
    assert Given(mask).fit(*planted(features=5, genes=0)).get_support().tolist() == mask
