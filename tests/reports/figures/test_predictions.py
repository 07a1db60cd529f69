import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featstab
from featstab.benchmark.tables.schema import table
from featstab.reports.figures import outcome_names
from featstab.reports.figures.predictions import kaplan_meier
from featstab.reports.figures.renderer import render

QUICK = {"permutations": 0, "random_sets": 2, "progress": False, "jobs": 1, "sizes": 10}


def drawn(results, name, **view):
    """The rows of a figure, which must be a valid chart that draws without an undefined position."""
    chart = results.chart(name, **view)
    assert b"NaN" not in render(chart.to_dict(), ("svg",))["svg"]
    return pd.DataFrame(chart.to_dict()["datasets"]["rows"])


def test_kaplan_meier_equals_scipys_with_tied_and_censored_times():
    rng = np.random.default_rng(0)
    time, event = rng.integers(0, 12, 60).astype(float), rng.random(60) < 0.6
    expected = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    curve = kaplan_meier(time, event)
    assert curve.iloc[0][["time", "share"]].tolist() == [0, 1]
    np.testing.assert_allclose(curve["share"][1:], expected.evaluate(curve["time"][1:]))
    assert set(curve["time"][curve["censored"]]) == set(time[~event])


def test_risk_is_split_within_each_test_set_and_a_patient_counts_once(make_results):
    # The second model's scores all lie above the first's, and the third split tests the first patients again.
    rows = pd.DataFrame({"run": np.repeat(["a", "b", "c"], 4), "sample": [*"pqrstuvwpqrs"]}).assign(
        score=[1, 2, 3, 4, 101, 102, 103, 104, 4, 3, 2, 1], time=[9, 8, 2, 1, 7, 6, 4, 3, 9, 8, 2, 1]
    )
    rows = rows.assign(dataset="golub", selector="sam", k=50, classifier="ridge_cox", event=1)
    curves = drawn(replace(make_results(), predictions=table("predictions", rows)), "survival")
    assert curves.groupby("risk")["time"].agg(list).to_dict() == {
        "High risk": [0, 1, 2, 3, 4],
        "Low risk": [0, 6, 7, 8, 9],
    }


def test_planted_risk_and_covariates_are_drawn():
    data = featstab.simulate(samples=80, features=60, outcome="survival", informative=10, seed=1)
    labels = pd.DataFrame(data.y).assign(age=np.random.default_rng(0).normal(60, 9, 80))
    data = featstab.load_dataset(data.X, labels, covariates=["age"])
    results = featstab.run(data, "cox", halves=0, **QUICK)
    curves, middle = drawn(results, "survival"), labels["time"].median()
    left = curves[curves["time"] <= middle].groupby("risk")["share"].min()
    assert left["High risk"] < left["Low risk"] - 0.2
    row = results.summary().iloc[0]
    expected = {
        "Covariates alone": row["covariates_alone"],
        "Genes alone": row["c_index"],
        "Both": row["with_covariates"],
    }
    cases = drawn(results, "covariates").set_index("case")
    assert cases["value"].to_dict() == pytest.approx(expected)
    assert cases.eval("low < value < high").all() and cases.at["Covariates alone", "low"] < 0.5
    assert len(drawn(results, "heatmap")) == 10 and len(drawn(results, "gene")) == 1


def test_pooled_times_in_two_units_get_an_axis_each(make_results):
    results = make_results()
    cohort, time = np.repeat(["years", "days"], 20), np.r_[1:21, 365 : 365 * 21 : 365]
    samples = results.gene_samples.assign(cohort=cohort, time=time, event=1.0, label="")
    results = replace(results, gene_samples=samples)
    svg = render(results.chart("gene").to_dict(), ("svg",))["svg"].decode()
    ends = re.findall(r"X-axis titled .*? values from \S+ to ([\d,]+)", svg)
    assert sorted(int(end.replace(",", "")) for end in ends) == pytest.approx([20, 20 * 365], rel=0.1)
    heights = results.chart("heatmap").to_dict()["vconcat"][0]["data"]["values"]
    assert [row["amount"] for row in heights] == pytest.approx(np.tile(np.arange(1, 21) / 20, 2))


def test_two_cohorts_get_a_panel_and_an_interval_for_each_direction():
    cohorts = [
        replace(featstab.simulate(samples, 60, outcome="continuous", cohort=samples), name=name)
        for name, samples in (("small", 20), ("large", 30))
    ]
    results = featstab.run(cohorts, "correlation", resampling="cross_cohort", halves=0, **QUICK)
    points = drawn(results, "observed").groupby("panel")["value"]
    np.testing.assert_allclose(points.get_group("Trained on small"), cohorts[1].y, atol=1e-9)
    np.testing.assert_allclose(points.get_group("Trained on large"), cohorts[0].y, atol=1e-9)
    expected = results.performance.query("metric == 'pearson' and trained_on != ''")
    rows = drawn(results, "directions")
    assert rows["case"].tolist() == ["Trained on small", "Trained on large"]
    np.testing.assert_allclose(
        rows[["value", "low", "high", "random"]],
        expected[["value", "ci_low", "ci_high", "random"]],
        atol=1e-9,
    )


def test_a_curve_and_a_grid_are_drawn_against_patients_and_the_parameter():
    grid = {"name": "svm", "grid": {"C": [10, 0.001, 1]}}
    results = featstab.run(featstab.simulate(40, 60, seed=1), [grid], halves=2, curve=True, **QUICK)
    expected = results.replication.dropna(subset="value")
    assert {10, 20, 40} <= set(expected["samples"])
    np.testing.assert_allclose(
        drawn(results, "sample_size")[["samples", "value"]], expected[["samples", "value"]], atol=1e-9
    )
    rows = (
        drawn(results, "parameters")
        .query("quantity == 'Genes that come back due to the outcome'")
        .sort_values("turn")
    )
    assert rows["setting"].tolist() == ["0.001", "1", "10"]
    np.testing.assert_allclose(rows["value"], results.summary().sort_values("C")["earned"], atol=1e-9)


@pytest.mark.parametrize(
    ("found", "title"),
    [
        ({"outcome_columns": ["OS.days", "OS"]}, "Time in days (OS.days)"),
        ({"outcome_columns": ["diagnosis", "last_seen", "dead"], "dated": True}, "Time in days"),
        ({"outcome_columns": ["birthday_time", "dead"]}, 'Time, in the unit of the column "birthday_time"'),
        ({}, "Time, in the unit of your data"),
    ],
)
def test_the_unit_of_time_is_named_only_if_it_is_known(make_results, found, title):
    results = make_results(selectors=("sam",), sizes=(10,))
    results.datasets["outcome"] = "survival"
    results.manifest.suite["datasets"][0] |= found
    assert outcome_names.amount(results, "golub") == title
