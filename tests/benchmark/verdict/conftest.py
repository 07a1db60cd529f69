import numpy as np
import pytest

from featstab.benchmark.tables.manifest import Manifest, SelectorRecord
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS, table
from featstab.benchmark.verdict import add_verdict


class Made:
    """Builds tables from each selector's figures. A single figure is spread over ten noisy units."""

    def __init__(self):
        self.rows = {name: [] for name in SCHEMAS}
        self.about, self.labels, self.scheme = {}, {}, "kfold"

    def units(self, figure, *seed):
        if np.ndim(figure):
            return np.asarray(figure, dtype=float)
        noise = np.random.default_rng([sum(map(ord, str(seed))), len(self.rows["replicates"])]).normal(
            0, 0.03, 10
        )
        return figure + noise - noise.mean()

    def dataset(self, name="d", **about):
        usual = dict(dataset=name, samples=79, features=10_000, classes=2, splits=10, signal=0.002)
        self.about[name] = self.about.get(name, usual) | about
        return self

    def fit(self, selector, status="ok", reason="", seconds=0.0, dataset="d"):
        self.labels[selector] = selector == "variance"
        row = dict(status=status, reason=reason, seconds=seconds, step="resample", shuffling=0)
        self.rows["fits"].append(row | dict(dataset=dataset, selector=selector))
        return self.dataset(dataset)

    def add(self, selector, earned, accuracy=0.8, *, null=0.0, random=0.6, dataset="d", k=50, **more):
        place = dict(dataset=dataset, selector=selector, k=k)
        found = {"earned": earned, "balanced_accuracy": accuracy, "nogueira": more.pop("stability", 0.7)}
        found = {name: self.units(figure, selector, name) for name, figure in found.items()}
        for name, values in found.items():
            self.replicates(place, name, values)
        value = found["earned"].mean() + null
        forecast = dict(
            samples=79, kind="forecast", value=value, low=value - 0.14, high=value + 0.14, pairs=10
        )
        self.rows["replication"].append(place | forecast | dict(null=null, earned=value - null))
        resampled = dict(measure="nogueira", value=found["nogueira"].mean(), tied=0.0, own_size=False)
        self.rows["stability"].append(
            place | resampled | {n: more.pop(n) for n in [*more] if n in SCHEMAS["stability"]}
        )
        held_out = dict(metric="balanced_accuracy", value=found["balanced_accuracy"].mean(), random=random)
        self.rows["performance"].append(
            place | held_out | dict(random_margin=0.05, classifier="logistic") | more
        )
        if not any(
            row["selector"] == "" and (row["dataset"], row["k"]) == (dataset, k)
            for row in self.rows["replicates"]
        ):
            for name in ("balanced_accuracy", "random_sets"):
                self.replicates(place | {"selector": ""}, name, self.units(random, name))
        return self.fit(selector, dataset=dataset)

    def confirm(self, selector, share, strength, dataset="d", k=50, needed=120):
        place = dict(dataset=dataset, selector=selector, k=k)
        figures = dict(
            value=share, low=share - 0.1, high=share + 0.1, strength=strength, samples_needed=needed
        )
        self.rows["confirmation"].append(place | figures | dict(samples=79, kind="forecast"))
        self.replicates(place, "confirmed", self.units(share, selector))
        self.replicates(place, "strength", self.units(strength, selector))
        return self

    def replicates(self, place, quantity, values):
        at = place | dict(quantity=quantity, shuffling=0)
        self.rows["replicates"] += [at | dict(unit=unit, value=value) for unit, value in enumerate(values)]

    def decide(self, challenger=None, k=50):
        usual = dict(parameters={}, stochastic=False, permutations=3, repeats=1)
        records = [
            SelectorRecord(label=n, name=n, control=control, **usual) for n, control in self.labels.items()
        ]
        blank = dict(name="", results_id="", versions={}, data_hashes={}, notices={})
        manifest = Manifest(
            suite={"resampling": {"scheme": self.scheme}}, selectors=records, headline_k=k, **blank
        )
        rows = self.rows | {"datasets": self.about.values()}
        return add_verdict(
            Tables.with_frames(manifest, **{name: table(name, content) for name, content in rows.items()}),
            challenger,
        )

    def finding(self):
        (finding,) = self.decide().manifest.findings
        return finding


@pytest.fixture
def made():
    """The class that builds tables for the verdict."""
    return Made
