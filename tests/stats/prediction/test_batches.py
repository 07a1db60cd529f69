"""Predictions are scored within batches, by `run` and by `panel` alike."""

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed

QUICK = {"halves": 0, "jobs": 1, "progress": False, "resampling": {"folds": 5}}
RUN = QUICK | {"sizes": 20, "permutations": 0, "random_sets": 0}
KINDS = ["classes", "continuous", "survival"]


def study(kind, effect, seed=0, centres=2, shift=0.5):
    """Every other centre has a far higher outcome, and each centre shifts every gene."""
    rng, centre = np.random.default_rng(seed), np.arange(120) % centres
    own = (rng.random(120) < 0.1 + 0.8 * (centre % 2)) * 1 if kind == "classes" else rng.normal(size=120)
    X = rng.normal(8, 1, (120, 150)) + rng.normal(0, shift, (centres, 150))[centre]
    X[:, :20] += effect * own[:, None]
    columns = {
        "classes": {"label": np.where(own, "b", "a")},
        "continuous": {"value": own + 4 * (centre % 2)},
        "survival": {"time": rng.exponential(np.exp(-2 * own - 5 * (centre % 2))), "event": 1},
    }[kind]
    ids = pd.Index([f"{seed}s{i}" for i in range(120)], name="sample")
    table = pd.DataFrame(columns | {"centre": [f"c{c}" for c in centre]}, ids)
    frame = pd.DataFrame(X, ids).add_prefix("g")
    return featstab.load_dataset(frame, table, batch="centre", groups="none", name=f"study{seed}")


def selector(kind):
    return "cox" if kind == "survival" else "limma"


@pytest.mark.parametrize(("kind", "least"), [("classes", 0.97), ("continuous", 0.96), ("survival", 0.78)])
def test_an_outcome_that_differs_between_centres_is_predicted_within_them(kind, least):
    data, new, metric = study(kind, 2), study(kind, 2, seed=1), PREDICTIONS[kind].headline
    ran = featstab.run(data, selector(kind), **RUN).performance.set_index("metric")["value"][metric]
    panel = featstab.build_panel(data, **QUICK)
    assert ran > least and panel.expected.performance[metric].value == pytest.approx(ran, abs=0.02)
    calls = featstab.apply_panel(panel, new)
    assert calls.performance.set_index("metric")["value"][metric] > least
    assert str(calls).count("allowing for centre") == 2


@pytest.mark.parametrize("centres", [2, 24])
@pytest.mark.parametrize("kind", KINDS)
def test_centres_do_not_make_noise_predictable(kind, centres):
    datasets = [study(kind, 0, seed, centres, shift=2) for seed in range(6)]
    results = featstab.run(datasets, selector(kind), **RUN)
    if kind == "classes":
        assert results.predictions.eval("predicted == label").mean() < 0.57
    means = results.performance.groupby("metric")["value"].mean()
    for name, value in means.drop("r2", errors="ignore").items():
        assert value == (pytest.approx(0, abs=0.13) if name == "pearson" else pytest.approx(0.5, abs=0.08))


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_knowing_the_batch_alone_scores_exactly_chance(classes):
    rng, batches = np.random.default_rng(0), np.arange(240) % 6
    y = (batches + (rng.random(240) < 0.2)) % classes
    how = PREDICTIONS["classes"]
    counts = how.counts(Observed.of(Outcome.of(y), batches), np.eye(classes)[batches % classes])
    assert how.metrics["balanced_accuracy"](counts) == pytest.approx(1 / classes)
    assert how.metrics["auc"](counts) == pytest.approx(0.5)


def test_balanced_accuracy_is_mantel_and_haenszels_risk_difference():
    rng, batches = np.random.default_rng(0), np.arange(150) % 3
    y = (rng.random(150) < np.array([0.1, 0.5, 0.8])[batches]) * 1
    called = (rng.random(150) < 0.2 + 0.4 * y + 0.1 * batches) * 1
    sides = [[called[(batches == b) & (y == c)] for c in (0, 1)] for b in range(3)]
    weights = [len(a) * len(b) / (len(a) + len(b)) for a, b in sides]
    difference = np.average([b.mean() - a.mean() for a, b in sides], weights=weights)
    how = PREDICTIONS["classes"]
    counts = how.counts(Observed.of(Outcome.of(y), batches), np.eye(2)[called])
    assert how.metrics["balanced_accuracy"](counts) == pytest.approx((1 + difference) / 2)


def test_held_out_centres_with_opposite_mixes_are_called():
    options = RUN | {"resampling": {"scheme": "leave_out", "column": "centre"}}
    rows = featstab.run(study("classes", 2, centres=3, shift=3), "limma", **options).performance
    assert rows.set_index("metric")["value"]["balanced_accuracy"] > 0.95


def test_a_panel_calls_samples_of_far_apart_centres_without_knowing_their_centre():
    data = study("classes", 1.5, centres=3, shift=3)
    panel = featstab.build_panel(data.take(np.arange(90)), **QUICK)
    assert panel.expected.performance["balanced_accuracy"].value > 0.9
    assert (featstab.apply_panel(panel, data.X[90:]).table["predicted"] == data.y[90:].array).mean() > 0.9


def test_a_held_out_centres_own_level_does_not_count_against_r_squared():
    options = RUN | {"resampling": {"scheme": "leave_out", "column": "centre"}}
    rows = featstab.run(study("continuous", 2, centres=3), "limma", **options).performance
    assert rows["value"].min() > 0.9
