"""One fit to be made: its purpose, its seeds and its key; and how jobs are bundled into tasks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from featstab.benchmark.execution.fitting import FitRequest, FitTask
from featstab.benchmark.execution.split_data import NETWORK_CODE, SplitSpec
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.decoy import Decoy
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.resampling.design import Split
from featstab.support.keys import code_digest, derive_seed, digest

Purpose = Literal["resample", "shuffling", "half", "decoy", "whole"]
#: The code between a dataset and a selector, and between a selector and the store.
FITTING_CODE = (
    "benchmark/execution/fitting.py",
    "benchmark/execution/split_data.py",
    "benchmark/storage/entry.py",
    "datasets/preprocessing/split.py",
    "stats/background.py",
    "stats/counts.py",
    "stats/covariates.py",
    "stats/risk_sets.py",
)


@dataclass(frozen=True, eq=False)
class Job:
    """One selector on one training set. `number` counts shufflings, or whole-data fits, from 1.

    `era` changes whenever a plug-in is found to behave otherwise than its stored fits.
    """

    data: DatasetPlan
    method: Method
    purpose: Purpose
    split: Split
    number: int = 0
    decoy: Decoy | None = None
    generation: str = ""

    @property
    def shuffling(self) -> int:
        return self.number if self.purpose == "shuffling" else 0

    @property
    def _draw(self) -> int:
        return self.number if self.purpose == "whole" else 0

    @cached_property
    def split_spec(self) -> SplitSpec:
        """What the selector is shown."""
        data, outcome, order = self.data, self.data.outcome, None
        if self.shuffling:
            shuffling = data.shuffling(self.shuffling)
            if shuffling.of_residuals:
                order = shuffling.source
            else:
                outcome = outcome.take(shuffling.source)
        test = self.split.test if self.purpose in ("resample", "shuffling") else self.split.test[:0]
        return SplitSpec(self.split.train, test, outcome, data.groups, order, self.decoy)

    @cached_property
    def seed(self) -> int:
        shared = self.method.spec.shared_seed and not self._draw
        place = () if shared else (self.split.name, self.shuffling, self._draw)
        return derive_seed("fit", self.data.seed, self.method.seed_key, *place)

    @cached_property
    def tie_seed(self) -> int:
        """Equal under all shufflings, so that a selector blind to the labels has an excess of exactly 0."""
        return derive_seed("ties", self.data.seed, self.method.label, self.split.name, self._draw)

    @property
    def rewiring_seed(self) -> int | None:
        return derive_seed("rewiring", self.data.seed) if self.method.spec.rewired else None

    @cached_property
    def request(self) -> FitRequest:
        """What the worker is asked for. Its key covers everything that the result depends on."""
        data, method, split_spec = self.data, self.method, self.split_spec
        classes = len(data.outcome.classes) if data.cohorts is None else 0
        # A binary plug-in that ran one class against the rest holds only the last class's model.
        partial = method.selector.binary_only and classes > 2 and method.is_plugin
        predict = bool(method.can.model and classes and not partial and self.purpose not in ("half", "decoy"))
        explain = method.explains_patients and self.purpose == "resample" and data.cohorts is None
        keep_model = explain and method.keeps_model
        network = (data.network_digest, self.rewiring_seed, code_digest(*NETWORK_CODE))
        key = digest(
            code_digest(*FITTING_CODE),
            method.fingerprint,
            self.generation,
            self.seed,
            data.columns_digest,
            data.rows_digest(split_spec.train, split_spec.outcome),
            np.unique(data.groups[split_spec.train], return_inverse=True)[1],
            data.dataset.variance_filter,
            network if method.can.network else None,
            data.rows_digest(split_spec.test, split_spec.outcome)
            if predict or explain or method.can.held_out
            else None,
            None
            if split_spec.residual_order is None
            else digest(split_spec.residual_order, data.data_digest),
            None if self.decoy is None else self.decoy.digest(),
            (predict, explain, keep_model),
        )
        return FitRequest(key, method.pickled, predict, explain, keep_model)

    @property
    def key(self) -> str:
        return self.request.key

    @property
    def depth(self) -> int:
        """How far down its ranking is read."""
        return self.data.n_features if self.purpose == "whole" else self.data.depth

    @property
    def cost(self) -> float:
        """Rough CPU seconds. Where samples outnumber features, their pairs or deep trees take the time."""
        samples = len(self.split.train)
        return self.method.selector.cost * samples * max(self.data.n_features, samples) / 1e6


def bundle(jobs: Iterable[Job]) -> list[list[Job]]:
    """Group the jobs that explain one trained model. The longest go first, each training set's together."""
    bundles = defaultdict(list)
    for job in jobs:
        place = (job.data.name, job.purpose, job.split.name, job.number)
        shares = job.method if job.method.is_plugin else job.method.seed_key
        bundles[(*place, shares, job.seed, job.rewiring_seed)].append(job)
    return sorted(
        bundles.values(), key=lambda jobs: (-cost_of(jobs), jobs[0].method.label, jobs[0].split.name)
    )


def cost_of(jobs: list[Job]) -> float:
    """Rough CPU seconds of a bundle, whose model is trained once."""
    return max(job.cost for job in jobs)


def task_for(jobs: list[Job], brief: bool = False) -> FitTask:
    """The task that makes a bundle's fits. With `brief`, quick ones keep only what is read of them."""
    job, requests = jobs[0], tuple(job.request for job in jobs)
    depth = job.depth if brief else job.data.n_features
    return FitTask(requests, job.split_spec, job.seed, job.rewiring_seed, job.method.is_plugin, depth)
