"""A dry run's time and memory, from planted laws and from selectors whose needs are known."""

import time

import numpy as np
import pytest

import featstab
from featstab.benchmark.estimate.total import estimate
from featstab.benchmark.execution.rehearsal.growth import MOST_SECONDS, measure_growth, small_copy
from featstab.benchmark.execution.rehearsal.memory import WORKER_BYTES, workers_that_fit
from featstab.benchmark.execution.rehearsal.selectors import rehearse_fits
from featstab.benchmark.execution.rehearsal.usage import RehearsalError
from featstab.benchmark.options import Outputs, Resources
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite


def plan_of(data, selectors, **keys):
    return make_plan(Suite.build({"datasets": [data], "selectors": selectors, "sizes": [5]} | keys))


@pytest.fixture
def store(tmp_path):
    return Store(Folder(tmp_path / "out"))


@pytest.fixture(scope="module")
def large():
    return plan_of(featstab.simulate(640, 6400), "anova").datasets[0]


LAWS = {
    "linear": lambda n, p: 3e-5 * n * p,
    "pairs of samples": lambda n, p: 1e-7 * n * n * p,
    "pairs of genes": lambda n, p: 1e-8 * n * p * p,
    "mostly fixed": lambda n, p: 1 + 1e-6 * n * p,
    "fixed": lambda n, p: 2,
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_small_copies_give_the_whole_datasets_time_within_a_factor_of_two(large, law):
    spent = []

    def measure(shape, warm_up):
        spent.append(law(*shape))
        return np.array([1e8, spent[-1]])

    _, seconds = measure_growth(large, measure, cost=1).at(large.X.shape)
    assert 0.5 < seconds / law(*large.X.shape) < 2 and max(spent) < 4 * MOST_SECONDS


def test_work_that_fails_on_small_copies_is_measured_on_a_larger_one(large):
    def measure(shape, warm_up):
        if shape[0] < 640:
            raise RehearsalError("too few samples")
        return np.array([1e8, shape[1] / 100])

    assert measure_growth(large, measure, cost=1).at(large.X.shape)[1] == pytest.approx(64)


def test_a_copy_keeps_subjects_whole_and_rare_classes_in(planted):
    X, _ = planted(samples=400)
    dataset = featstab.load_dataset(X, labels=["rare"] * 16 + ["usual"] * 384, groups=np.arange(400) // 2)
    copy = small_copy(plan_of(dataset, "anova").datasets[0], (50, 20))
    assert copy.X.shape[1] == 20 and set(copy.groups.value_counts()) == {2}
    assert copy.y.value_counts().to_dict() == {"usual": 48, "rare": 8}


def test_a_plugin_is_measured_and_the_guard_acts_on_the_same_memory(store, tmp_path):
    def hungry(X, y):
        time.sleep(0.3)
        return np.ones((X.shape[1], 8 * X.shape[1])).sum(axis=1) * X.var(axis=0)

    def broken(X, y):
        raise ValueError("no luck")

    plan = plan_of(featstab.simulate(24, 2500), [hungry, broken], halves=0, permutations=99)
    needs = estimate(plan, store, Outputs(report=False, tracking=False), Resources(jobs=1))
    assert [row.to_do for row in needs.fits] == [1002, 1002] and not (tmp_path / "out").exists()
    assert needs.seconds > 0.3 * 1002 * 0.9
    assert 400e6 < needs.worker_bytes < min(3 * 400e6, needs.memory_bytes)
    assert list(needs.unmeasured) == ["broken"] and "no luck" in needs.unmeasured["broken"]
    assert workers_that_fit(plan.runs[:1], 8, int(3.5 * needs.worker_bytes), store) == 3


def test_the_guard_measures_nothing_where_memory_is_plenty(store, monkeypatch):
    monkeypatch.setattr("featstab.benchmark.execution.rehearsal.selectors.Worker", None)
    runs = plan_of(featstab.simulate(24, 60), ["anova", lambda X, y: X.var(axis=0)]).runs
    assert workers_that_fit(runs, 8, 100 * WORKER_BYTES, store) == 8


def test_selectors_that_explain_one_model_are_measured_together(store, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(
        "featstab.benchmark.execution.rehearsal.selectors.measure_growth", lambda *_: object()
    )
    runs = plan_of(featstab.simulate(24, 60), ["mlp_lrp", "mlp_shap", "svm"]).runs
    lrp, shap, svm = map(rehearse_fits(runs, store).growth.get, runs)
    assert lrp is shap is not svm
