import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featstab

SETTINGS = {"resampling": {"scheme": "kfold", "folds": 4}, "halves": 2, "jobs": 1, "progress": False}


def test_the_calls_are_those_of_scikit_learn_on_the_planted_genes(cohort, panel):
    (X, table), new, genes = cohort(), cohort(seed=1)[0], [gene.id for gene in panel.genes]
    assert set(genes) <= set(X.columns[:10])
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-10))
    odds = model.fit(X[genes], table["label"]).decision_function(new[genes])
    expected = expit(odds * np.array(panel.model.calibration)[(odds > 0) * 1])
    np.testing.assert_allclose(featstab.apply_panel(panel, new).table["score"], expected, atol=2e-3)


@pytest.mark.parametrize("classifier", ["logistic", "tuned_logistic", "centroid"])
def test_calls_are_right_as_often_as_they_are_sure(classifier):
    rng, y = np.random.default_rng(0), (np.arange(2200) % 4 == 0) * 1
    X = pd.DataFrame(rng.normal(8, 1, (2200, 300))).rename(index=str, columns=str)
    X.iloc[:, :6] += 0.7 * y[:, None]
    dataset = featstab.Dataset("weak", X[:200], pd.Series(y[:200], X.index[:200]).astype(str))
    panel = featstab.build_panel(dataset, k=40, classifier=classifier, **SETTINGS | {"halves": 0})
    calls = featstab.apply_panel(panel, X[200:]).table
    sure, right = np.maximum(calls["score"], 1 - calls["score"]), calls["predicted"].astype(int) == y[200:]
    # The folds' models had a quarter fewer samples, and did somewhat worse than the panel's.
    assert -0.04 < right.mean() - sure.mean() < 0.1
    assert right[sure > 0.85].mean() > sure[sure > 0.85].mean() - 0.05
    assert ((calls["score"] > 0.5) == (calls["predicted"] == "1")).all()


def test_on_noise_it_expects_nothing_and_agrees_with_a_run(cohort):
    X, table = cohort(80)
    noise = featstab.load_dataset(X.iloc[:, 10:], table["label"])
    panel = featstab.build_panel(noise, "limma", np.int64(20), **SETTINGS)
    results = featstab.run(noise, "limma", sizes=20, permutations=1, **SETTINGS)
    auc = panel.expected.performance["auc"]
    assert auc.low < 0.5 < auc.high and abs(auc.random - 0.5) < 0.1
    row = results.performance.set_index("metric").loc["auc"]
    assert [auc.value, auc.low, auc.high, auc.random] == row[
        ["value", "ci_low", "ci_high", "random"]
    ].tolist()
    assert panel.expected.replication.value == results.replication.query("samples == 80")["value"].item()
    assert panel.expected.confirmed.value == results.summary()["confirmed"].item() < 0.1
    assert f"80 samples would confirm about {20 * panel.expected.confirmed.value:.0f} of" in str(panel)
    again = featstab.apply_panel(panel, noise)
    assert again.performance.set_index("metric")["value"]["auc"] > 0.9 and "flatters" in str(again)


def test_the_expected_performance_does_not_count_on_knowing_the_batch(cohort, build):
    def in_batches(seed):
        X, table = cohort(120, seed)
        plate = np.arange(120) // 2 % 2
        X.iloc[:, :10] += 3 * plate[:, None]
        return X, table[["label"]].assign(plate=np.array(["p", "q"])[plate])

    panel = build(*in_batches(0), batch="plate")
    X, table = in_batches(1)
    real = featstab.apply_panel(panel, X, table["label"]).performance.set_index("metric").loc["auc"]
    # A normal sample of one plate outscores a tumour of the other, which is a quarter of the pairs.
    assert [real["value"], real["expected"]] == pytest.approx([0.75, 0.75], abs=0.08)


@pytest.mark.parametrize(
    ("columns", "metric", "least"), [(["size"], "pearson", 0.95), (["time", "event"], "c_index", 0.65)]
)
def test_other_outcomes(cohort, build, columns, metric, least):
    (X, table), (new, truth) = cohort(100), cohort(100, seed=1)
    calls = featstab.apply_panel(build(X, table[columns]), new, truth)
    row = calls.performance.set_index("metric").loc[metric]
    assert row["ci_low"] < row["value"] < row["ci_high"] and min(row["value"], row["expected"]) > least
    if metric == "c_index":
        assert ((calls.table["predicted"] == "high risk") == (truth["label"] == "tumour").array).mean() > 0.9
    else:
        assert np.abs(calls.table["predicted"] - truth["size"].array).mean() < 0.6


@pytest.mark.parametrize("collapse", ["highest_mean", "mean", "median"])
@pytest.mark.parametrize("transform", ["log2", "tmm"])
def test_raw_probes_go_through_the_steps_of_the_training_data(cohort, build, collapse, transform):
    X, table = cohort()
    raw, features = (
        (2**X).round(),
        pd.DataFrame({"id": X.columns, "symbol": [f"S{i // 3}" for i in range(300)]}),
    )
    options = {"features": features, "collapse": collapse, "transform": transform, "floor": 40}
    panel, dataset = (
        build(raw, table["label"], k=3, **options),
        featstab.load_dataset(raw, table["label"], **options),
    )
    Z = panel.model.standardised(dataset.X[[gene.id for gene in panel.genes]].to_numpy())
    calls = featstab.apply_panel(panel, raw.iloc[:, ::-1]).table
    np.testing.assert_allclose(calls["score"], np.exp(panel.model.scores(Z)[:, 1]), rtol=1e-9)
    alone = [featstab.apply_panel(panel, raw.iloc[row]).table["score"].item() for row in range(5)]
    assert alone == calls["score"][:5].tolist()
    if transform == "tmm":
        with pytest.raises(featstab.InputError, match="too few to tell its depth"):
            featstab.apply_panel(panel, raw.iloc[:, :30])


def broken(X, y):
    raise RuntimeError("no luck")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": "forest"}, "linear model"),
        ({"selector": "classical"}, "one selector"),
        ({"selector": "cox"}, "cox"),
        ({"selector": broken}, "there is no panel.*no luck"),
        ({"resampling": "cross_cohort"}, "one cohort"),
        ({"k": 61}, "60 features"),
    ],
)
def test_what_gives_no_panel_is_refused(small_data, options, message):
    with pytest.raises(featstab.InputError, match=message):
        featstab.build_panel(small_data, **SETTINGS | options)


def test_steps_that_a_panel_cannot_repeat_are_refused(cohort):
    X, table = cohort()
    clipped = featstab.load_dataset(featstab.load_dataset(2**X, table["label"]), floor=7)
    with pytest.raises(featstab.InputError, match="in one call"):
        featstab.build_panel(clipped)
