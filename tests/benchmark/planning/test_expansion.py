import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import featstab

QUICK = {"sizes": 10, "permutations": 0, "halves": 0, "random_sets": 0, "repeats": 1, "jobs": 1}


def gap(X, y, sign=1, power=1.0):
    return sign * np.abs(X[y == 0].mean(0) - X[y == 1].mean(0)) ** power


@pytest.fixture(scope="module")
def data():
    return featstab.simulate(40, 100, effect=2)


def test_a_grid_gives_labelled_variants_with_their_parameters_as_columns(data):
    results = featstab.run(data, {"name": gap, "grid": {"sign": [-1, 1]}}, **QUICK)
    rows = results.summary().set_index("selector")
    assert rows["sign"].to_dict() == {"gap (sign=-1)": -1, "gap (sign=1)": 1}
    assert rows["balanced_accuracy"].idxmax() == "gap (sign=1)"
    assert results.manifest.selectors[0].parameters == {"sign": -1, "power": 1.0}


@pytest.mark.parametrize("keys", [{"tune": {"sign": [-1, 1]}}, {"grid": {"sign": [-1, 1]}, "tune": True}])
def test_tuning_chooses_inside_each_split_and_says_what(data, keys):
    results = featstab.run(data, {"name": gap} | keys, resampling={"folds": 3}, **QUICK)
    assert results.fits["details"].str.contains('"sign_at_10": 1').all()
    assert set(results.signatures["feature"]) <= data.truth and set(results.fits["selector"]) == {"gap"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tune": True}, "needs values"),
        ({"grid": {"sign": [1]}, "sign": 1}, "given twice"),
        ({"grid": {"sign": list(range(101))}}, "at most 100"),
        ({"grid": {"sing": [1]}}, "sing"),
    ],
)
def test_a_bad_grid_is_refused(data, keys, message):
    with pytest.raises(featstab.InputError, match=message):
        featstab.run(data, {"name": gap} | keys)


def test_several_classifiers_give_rows_of_their_own_and_the_first_leads(data):
    results = featstab.run(data, "anova", classifier=["knn", GaussianNB()], **QUICK)
    rows = results.performance.query("metric == 'accuracy'").set_index("classifier")["value"]
    right = results.predictions.eval("label == predicted").groupby(results.predictions["classifier"]).mean()
    assert rows.to_dict() == pytest.approx(right.to_dict()) and list(rows.index) == ["knn", "GaussianNB()"]
    assert len(results.summary()) == 1
    lists = results.selections.groupby("run")["feature"].agg(list)
    assert featstab.stability(lists.tolist(), 100) == pytest.approx(results.summary()["stability"].item())
