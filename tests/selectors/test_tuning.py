import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Lasso

from featstab.selectors.fit import subset
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector, is_plugin
from featstab.support.errors import InputError

ORDERS = {"one strong": [0, *range(30, 39)], "many weak": list(range(1, 11))}


def listed(X, y, order):
    scores = np.zeros(X.shape[1])
    scores[ORDERS[order]] = np.arange(10, 0, -1)
    return scores


def tuned(selector, candidates, **params):
    return get_selector("tuned", selector=selector, candidates=candidates, **params)


def test_each_size_gets_the_variant_that_predicts_best_at_that_size(planted):
    X, y = planted(samples=200, features=40, genes=0)
    X[:, :11] += np.outer(y, [1.8, *[1.0] * 10])
    selector = tuned(listed, {"order": list(ORDERS)}, sizes=[1, 10], random_state=0)
    selector = cloudpickle.loads(cloudpickle.dumps(clone(selector))).fit(X, y)
    assert selector.details_ == {"order_at_1": "one strong", "order_at_10": "many weak"}
    assert subset(selector.fit_, 1).features.tolist() == [0]
    assert subset(selector.fit_, 10).features.tolist() == ORDERS["many weak"]
    assert is_plugin(selector)


def test_variants_are_judged_on_whole_groups_that_they_did_not_see(planted):
    X, y = planted(features=20)
    seen = []

    def spy(X, y, groups, factor):
        seen.append(np.bincount(groups).tolist())
        return X[0] * factor

    tuned(spy, {"factor": [1, -1]}, folds=4, k=3).fit(X, y, groups=np.arange(40) % 20)
    assert seen == [[2] * 15] * 8 + [[2] * 20]


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_other_outcomes_are_tuned_by_their_own_metric(planted, kind):
    X = planted(samples=80, features=40, genes=0)[0]
    y = X[:, 1] if kind == "continuous" else pd.DataFrame({"event": X[:, 5] > 7.5, "time": np.exp(X[:, 1])})
    selector = tuned({"name": listed, "outcomes": kind}, {"order": list(ORDERS)}, k=1).fit(X, y)
    assert selector.details_ == {"order_at_1": "many weak"}


def test_built_ins_and_estimators_are_tuned_and_the_candidates_count_in_the_key(planted):
    X, y = planted(features=300)
    assert tuned(Lasso(), {"alpha": [100.0, 0.01]}, k=3, random_state=0).fit(X, y).details_ == {
        "alpha_at_3": 0.01
    }
    one, again, other = (tuned("svm", {"C": [0.1, C]}) for C in (1, 1, 2))
    assert fingerprint(one) == fingerprint(again) != fingerprint(other)
    assert not is_plugin(one)


def test_the_sizes_of_a_run_reach_a_tuned_selector_and_its_members():
    merged = get_selector(
        "ensemble", selectors=[tuned({"name": "consensus", "selector": "mrmr"}, {"seeds": [1, 2]})]
    )
    merged.serve([5, 300])
    (member,) = merged.members()
    assert member.sizes == [5, 300]
    assert [variant.selector.depth for variant in member.members()] == [300, 300]


def test_too_few_samples_get_the_first_candidate_and_a_notice(planted):
    selector = tuned(listed, {"order": list(ORDERS)}, k=1).fit(*planted(samples=4))
    assert selector.details_ == {"order_at_1": "one strong"} and "too few" in selector.notices_[0]


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        (None, "which values"),
        ({"C": 1}, "which values"),
        ({"cost": [1]}, 'unknown parameter "cost"'),
        ({"k": [1, 2]}, "use sizes"),
        ({"random_state": [1, 2]}, "passed on"),
        ({"C": range(1, 10**6)}, "the limit is"),
    ],
)
def test_bad_candidates_are_an_input_error(candidates, message):
    with pytest.raises(InputError, match=message):
        tuned("svm", candidates).check_parameters()
