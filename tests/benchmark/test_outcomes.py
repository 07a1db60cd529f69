"""Runs on survival and continuous outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.stats.exchanges import exchanges
from featstab.stats.outcome import Outcome

QUICK = {"sizes": 20, "permutations": 1, "halves": 3, "random_sets": 2, "repeats": 1, "jobs": 1}
KINDS = [("survival", "cox", "c_index", 0.5), ("continuous", "correlation", "pearson", 0.0)]


@pytest.mark.parametrize(("kind", "selector", "metric", "chance"), KINDS)
def test_a_planted_signal_is_found_and_a_shuffled_one_is_not(kind, selector, metric, chance):
    data = featstab.simulate(200, 300, outcome=kind, effect=3)
    order = np.random.default_rng(0).permutation(200)
    noise = replace(data, name="noise", y=data.y.iloc[order].set_axis(data.y.index))
    results = featstab.run([data, noise], [selector, "relieff", "variance"], resampling={"folds": 5}, **QUICK)
    real, shuffled = (results.summary(dataset=name).set_index("selector") for name in (data.name, "noise"))
    assert real.loc[selector, "recommended"] and real.loc[selector, metric] > chance + 0.15
    assert not shuffled["recommended"].any() and shuffled.loc[selector, metric] == pytest.approx(
        chance, abs=0.15
    )
    assert real.loc["relieff", "warnings"] == "skipped" and real.loc["variance", "role"] == "control"
    assert (
        results.predictions.query("selector == @selector")
        .groupby("dataset")["sample"]
        .nunique()
        .eq(200)
        .all()
    )
    assert "class" not in results.methods().split("\n")[0]


def test_the_default_selectors_follow_each_datasets_outcome():
    from featstab.benchmark.planning.plan import make_plan
    from featstab.benchmark.suite import Suite

    datasets = [
        replace(featstab.simulate(40, 60, outcome=kind), name=kind) for kind in ("survival", "continuous")
    ]
    runs = make_plan(Suite.build({"datasets": datasets})).runs
    assert [run.method.label for run in runs if run.data.name == "survival"] == [
        "cox",
        "sam",
        "elastic_net",
        "steady",
    ]
    assert len(runs) == 10 and not any(run.skipped for run in runs)


@pytest.mark.parametrize(("kind", "selector", "metric", "chance"), KINDS)
def test_a_list_is_validated_on_a_second_cohort(kind, selector, metric, chance):
    a, b = (featstab.simulate(100, 200, outcome=kind, effect=3, cohort=cohort) for cohort in (0, 1))
    rows = featstab.run(
        [a, replace(b, X=b.X * 2 + 3)], selector, resampling="cross_cohort", **QUICK
    ).performance
    assert (rows.query("metric == @metric and trained_on != ''")["ci_low"] > chance).tolist() == [True, True]


def test_a_shift_between_two_cohorts_outcomes_does_not_lower_their_joint_correlation():
    a, b = (featstab.simulate(40, 100, outcome="continuous", cohort=cohort) for cohort in (0, 1))
    rows = featstab.run(
        [a, replace(b, y=b.y + 5)], "correlation", resampling="cross_cohort", **QUICK
    ).performance
    both, *directions = rows.query("metric == 'pearson'")["value"]
    assert both == pytest.approx(np.mean(directions)) and both > 0.4


def test_groups_of_unequal_size_exchange_whole_outcomes_within_their_block():
    groups = np.repeat(np.arange(12), [1, 2, 3] * 4)
    outcome = Outcome.of(pd.DataFrame({"time": groups + 0.5, "event": groups % 2}))
    shuffled = outcome.take(next(exchanges(outcome, groups, groups // 6, np.random.default_rng(0)))).values
    taken = pd.Series(shuffled["time"] - 0.5).groupby(groups).unique().explode()
    assert sorted(taken) == list(range(12)) and (taken // 6 == taken.index // 6).all()
    assert (taken != taken.index).any() and (shuffled["event"] == (shuffled["time"] - 0.5) % 2).all()
