import pytest
from numpy.testing import assert_array_equal

import featstab


@pytest.mark.parametrize("name", ["rf_gini", "rfe_rf", "boruta", "boosting", "relieff", "multisurf"])
def test_work_is_reused_on_equal_values_only_and_changes_no_bit(planted, name):
    (X, y), memo, reused = planted(samples=30, features=40), {}, []
    edited = X.copy()
    edited[-1, -1] += 5
    for values, labels in ((X, y), (X, y[::-1]), (X, y), (edited, y), (X[1:], y[1:])):
        alone, selector = (featstab.get_selector(name, random_state=0) for _ in range(2))
        selector.memo = memo
        assert_array_equal(selector.fit(values, labels).scores_, alone.fit(values, labels).scores_)
        reused.append(selector.reused_seconds_ > 0)
    assert reused == [False, True, True, False, False]
