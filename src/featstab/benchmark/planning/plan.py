"""Which fits a suite needs, with their seeds and keys, and how they are bundled into tasks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from featstab.benchmark.execution.fitting import FitRequest, FitTask
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.resampling import Split
from featstab.benchmark.planning.study import Study
from featstab.benchmark.storage.store import Store
from featstab.errors import unknown
from featstab.keys import code_digest, derive_seed, digest
from featstab.selectors.fit import Fit
from featstab.selectors.registry import is_plugin

Step = Literal["resample", "control", "whole"]


@dataclass(eq=False)
class Job:
    """One fit to be made. `repeat` numbers the whole-data fits from 1; `failure` is why it failed."""

    study: Study
    method: Method
    split: Split
    shuffling: int = 0
    repeat: int = 0
    cached: bool = False
    failure: str | None = None

    @property
    def step(self) -> Step:
        return "whole" if self.repeat else "control" if self.shuffling else "resample"

    @property
    def y(self) -> np.ndarray:
        return self.study.labels(self.shuffling)[0]

    @cached_property
    def seed(self) -> int:
        shared = self.method.spec.shared_seed and not self.repeat
        place = () if shared else (self.split.name, self.shuffling, self.repeat)
        return derive_seed("fit", self.study.seed, self.method.seed_key, *place)

    @property
    def tie_seed(self) -> int:
        """Equal under all shufflings, so that a selector blind to the labels has an excess of exactly 0."""
        return derive_seed("ties", self.study.seed, self.method.label, self.split.name, self.repeat)

    @property
    def rewiring_seed(self) -> int | None:
        return derive_seed("rewiring", self.study.seed) if self.method.spec.rewired else None

    @cached_property
    def request(self) -> FitRequest:
        """What the worker is asked for. Its key covers everything that the result depends on."""
        study, method, split = self.study, self.method, self.split
        on_truth = self.step == "resample"
        # A binary plug-in that ran one class against the rest holds only the last class's model.
        partial = method.selector.binary_only and study.y.max() > 1 and is_plugin(method.selector)
        predict = hasattr(method.selector, "predict") and study.cohorts is None and not partial
        explain = method.explains_patients and on_truth and study.cohorts is None
        sees_test = predict or explain or method.uses_held_out
        network = (study.network_digest, self.rewiring_seed, code_digest("datasets/networks/graph.py"))
        key = digest(
            code_digest(
                "benchmark/execution/fitting.py",
                "benchmark/storage/store.py",
                "datasets/preprocessing/split.py",
            ),
            method.fingerprint,
            self.seed,
            study.rows_digest(split.train, self.y),
            np.unique(study.groups[split.train], return_inverse=True)[1],
            study.dataset.variance_filter,
            network if method.selector.needs_network else None,
            study.rows_digest(split.test, self.y) if sees_test else None,
            (predict, explain, explain and method.keeps_model),
        )
        return FitRequest(key, method.pickled, predict, explain, explain and method.keeps_model)

    @property
    def key(self) -> str:
        return self.request.key

    @property
    def cost(self) -> float:
        """Rough CPU seconds."""
        return self.method.selector.cost * len(self.split.train) * self.study.width / 1e6

    def stored(self, store: Store) -> bool:
        if self.key not in store:
            return False
        return not self.request.keep_model or store[self.key].facts["model"] in store

    def fit(self, store: Store) -> Fit:
        return store[self.key].fit(self.tie_seed)


@dataclass(eq=False)
class Cell:
    """All fits of one selector on one dataset. `probe` tries a second seed on a plug-in that claims none."""

    study: Study
    method: Method
    skipped: str | None = None
    stochastic: bool = False
    resamples: list[Job] = field(default_factory=list)
    controls: list[list[Job]] = field(default_factory=list)
    whole: list[Job] = field(default_factory=list)
    probe: Job | None = None

    @property
    def jobs(self) -> list[Job]:
        controls = [job for shuffling in self.controls for job in shuffling]
        return [*self.resamples, *controls, *self.whole, *([self.probe] if self.probe else [])]

    def whole_job(self, repeat: int) -> Job:
        return Job(self.study, self.method, self.study.whole, repeat=repeat)

    def run_name(self, job: Job) -> str:
        if job.repeat:
            return "probe" if job is self.probe else f"seed{job.repeat}" if len(self.whole) > 1 else "whole"
        return f"shuffle{job.shuffling}-{job.split.name}" if job.shuffling else job.split.name

    def repeat_if_random(self, store: Store) -> list[Job]:
        """If the probe ranks otherwise than the whole-data fit, add the repeats and return the new jobs."""
        if self.probe is None or not complete([self.probe, *self.whole]):
            return []
        if np.array_equal(self.probe.fit(store).ranks, self.whole[0].fit(store).ranks):
            return []
        added = [self.whole_job(repeat) for repeat in range(3, self.method.repeats + 1)]
        self.whole += [self.probe, *added]
        self.probe, self.stochastic = None, True
        self.study.notices.append(
            f"{self.method.label} gave two different rankings of the same data without declaring that it is "
            f"random. It was repeated {len(self.whole)} times, and its list is their consensus."
        )
        return added


def complete(jobs: list[Job]) -> bool:
    """Whether there are fits here and none of them failed."""
    return bool(jobs) and all(job.failure is None for job in jobs)


def make_plan(studies: list[Study], methods: list[Method]) -> list[Cell]:
    """One cell for each dataset and each selector that applies to it."""
    names = [study.name for study in studies]
    for name in (name for method in methods for name in method.spec.datasets or ()):
        if name not in names:
            raise unknown("dataset", name, names)
    return [_cell(study, method) for study in studies for method in methods if method.applies_to(study)]


def _cell(study: Study, method: Method) -> Cell:
    if reason := method.skip_reason(study):
        return Cell(study, method, skipped=reason)
    cell = Cell(study, method, stochastic=method.declared_stochastic(study))
    cell.resamples, *cell.controls = (
        [Job(study, method, split, shuffling) for split in study.labels(shuffling)[1].splits]
        for shuffling in range(method.permutations + 1)
    )
    cell.whole = [cell.whole_job(repeat + 1) for repeat in range(method.repeats if cell.stochastic else 1)]
    if not cell.stochastic and method.repeats > 1 and is_plugin(method.selector):
        cell.probe = cell.whole_job(2)
    return cell


def bundle(jobs: Iterable[Job]) -> list[list[Job]]:
    """Group the jobs that explain one trained model, and put the longest groups first."""
    bundles = defaultdict(list)
    for job in jobs:
        place = (job.study.name, job.split.name, job.shuffling, job.repeat)
        bundles[(*place, job.method.seed_key, job.seed, job.rewiring_seed)].append(job)
    return sorted(bundles.values(), key=lambda jobs: -sum(job.cost for job in jobs))


def task_for(jobs: list[Job]) -> FitTask:
    """The task that makes a bundle's fits."""
    job = jobs[0]
    requests = tuple(job.request for job in jobs)
    return FitTask(
        requests, job.split.train, job.split.test, job.y, job.study.groups, job.seed, job.rewiring_seed
    )
