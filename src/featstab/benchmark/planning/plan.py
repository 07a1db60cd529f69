"""Which fits a suite needs. A plan never changes: what the first fits reveal makes a new one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featstab.benchmark.options import SelectorSpec
from featstab.benchmark.planning.classifiers import Classifier, choose_classifiers
from featstab.benchmark.planning.dataset_plan import DatasetPlan, plan_datasets
from featstab.benchmark.planning.expansion import expand_selectors
from featstab.benchmark.planning.halves import Halves, Pair
from featstab.benchmark.planning.jobs import Job, Purpose
from featstab.benchmark.planning.methods import Method, make_methods
from featstab.benchmark.resampling.design import Split
from featstab.benchmark.suite import Suite
from featstab.datasets.pathways import Pathways
from featstab.datasets.readers.gene_sets import read_gene_sets

#: By default, a selector gets as many pairs of halves as take about this long on a dataset, within limits.
HALVES_SECONDS = 120
FEWEST_PAIRS = 3
NO_ROWS = np.arange(0)


@dataclass(frozen=True, eq=False)
class PairJobs:
    """The fits on two disjoint sets of samples, and on the first of them with a decoy in it."""

    pair: Pair
    first: Job
    second: Job
    decoy: Job

    @property
    def jobs(self) -> list[Job]:
        return [self.first, self.second, self.decoy]


@dataclass(frozen=True, eq=False)
class SelectorRun:
    """All fits of one selector on one dataset.

    Attributes:
        pairs: The number of pairs of halves.
        skipped: Why the selector cannot run on this dataset. It then has no jobs.
        stochastic: It gets several whole-data fits.
        undeclared_random: It turned out to be stochastic without saying so.
        generation: See `Job`.
    """

    data: DatasetPlan
    method: Method
    halves: Halves
    pairs: int = 0
    skipped: str | None = None
    stochastic: bool = False
    undeclared_random: bool = False
    generation: str = ""

    def _job(self, purpose: Purpose, split: Split, **details: Any) -> Job:
        return Job(self.data, self.method, purpose, split, self.generation, **details)

    @cached_property
    def resamples(self) -> list[Job]:
        return [] if self.skipped else [self._job("resample", split) for split in self.data.design.splits]

    @cached_property
    def shufflings(self) -> list[list[Job]]:
        if self.skipped:
            return []
        return [
            [
                self._job("shuffling", split, shuffling=number)
                for split in self.data.shuffling(number).design.splits
            ]
            for number in range(1, self.method.permutations + 1)
        ]

    @cached_property
    def pair_jobs(self) -> dict[int, list[PairJobs]]:
        """The jobs of each pair, by the number of parts that the samples were divided into."""
        found: dict[int, list[PairJobs]] = {}
        for pair in self.halves.pairs(self.pairs):
            halves = self._job("half", pair.first), self._job("half", pair.second)
            decoy = self._job("decoy", replace(pair.first, name=f"{pair.first.name}-decoy"), decoy=pair.decoy)
            found.setdefault(pair.parts, []).append(PairJobs(pair, *halves, decoy))
        return found

    @cached_property
    def cohort_jobs(self) -> dict[str, tuple[Job, Job]]:
        """For each cohort that is left out: the fit on it alone, and that on the others with a decoy."""
        found = {}
        for name, split in ({} if self.skipped or self.method.can.fixed else self.data.left_out).items():
            made = (job for job in self.resamples if np.array_equal(job.split.train, split.test))
            alone = next(made, self._job("cohort", Split(f"only {name}", split.test, NO_ROWS, split.unit)))
            others = Split(f"{split.name}-decoy", split.train, NO_ROWS, split.unit)
            found[name] = alone, self._job("decoy", others, decoy=self.halves.cohort_decoys[name])
        return found

    @cached_property
    def whole(self) -> list[Job]:
        if self.skipped:
            return []
        repeats = self.method.repeats if self.stochastic else 1
        return [self._job("whole", self.data.whole, repeat=number) for number in range(1, repeats + 1)]

    @cached_property
    def probe(self) -> Job | None:
        """A second whole-data fit, with another seed, of a plug-in that claims to need none."""
        doubted = self.method.is_plugin and self.method.repeats > 1 and not (self.stochastic or self.skipped)
        return self._job("whole", self.data.whole, repeat=2) if doubted else None

    @property
    def half_jobs(self) -> list[Job]:
        return [job for pairs in self.pair_jobs.values() for each in pairs for job in each.jobs]

    @property
    def jobs(self) -> list[Job]:
        shuffled = [job for jobs in self.shufflings for job in jobs]
        cohorts = [job for jobs in self.cohort_jobs.values() for job in jobs if job.purpose != "resample"]
        whole = [*self.whole, *filter(None, [self.probe])]
        return [*self.resamples, *shuffled, *whole, *self.half_jobs, *cohorts]

    @property
    def consensus_seed(self) -> int:
        """The seed for the ties in the merged list of the whole-data fits."""
        return self._job("whole", self.data.whole).tie_seed

    def name_of(self, job: Job) -> str:
        """Name a job as the tables' column `run` does."""
        if job is self.probe:
            return "probe"
        if job.purpose == "whole" and len(self.whole) > 1:
            return f"seed{job.repeat}"
        return f"shuffle{job.shuffling}-{job.split.name}" if job.shuffling else job.split.name


@dataclass(frozen=True, eq=False)
class Plan:
    """A suite with its data loaded and its selectors built. With `judged`, the first gets a comparison."""

    suite: Suite
    datasets: list[DatasetPlan]
    methods: list[Method]
    classifiers: dict[str, list[Classifier]]
    runs: list[SelectorRun]
    judged: bool
    pathways: dict[DatasetPlan, Pathways]

    def judges(self, run: SelectorRun) -> bool:
        """Tell whether this is a run of the selector that a comparison is about."""
        return self.judged and run.method.label == self.methods[0].label


def make_plan(suite: Suite, challenger: SelectorSpec | None = None) -> Plan:
    """Load a suite's data, build its selectors and list its fits. Bad input is refused here.

    Args:
        suite: What to run.
        challenger: A further selector, which is to be compared with the suite's.
    """
    datasets = plan_datasets(suite)
    methods = make_methods(suite, expand_selectors(suite, datasets, challenger), datasets)
    runs = []
    for data in datasets:
        halves = Halves(data, suite.curve)
        runs += [
            _selector_run(data, method.on(data), halves, suite)
            for method in methods
            if method.spec.runs_on(data.name)
        ]
    classifiers, judged = choose_classifiers(suite, datasets), challenger is not None
    return Plan(suite, datasets, methods, classifiers, runs, judged, _pathways(suite.gene_sets, datasets))


def _pathways(source: str | None, datasets: list[DatasetPlan]) -> dict[DatasetPlan, Pathways]:
    if source is None:
        return {}
    sets = read_gene_sets(source)
    return {data: Pathways.match(sets, data.dataset, data.kept(data.whole), source) for data in datasets}


def _selector_run(data: DatasetPlan, method: Method, halves: Halves, suite: Suite) -> SelectorRun:
    if reason := method.skip_reason(data):
        return SelectorRun(data, method, halves, skipped=reason)
    pairs = method.halves
    if pairs is None:
        # A pair takes three fits, each on half of the samples.
        seconds = 3 * method.selector.cost * len(data.whole.train) / 2 * data.n_features / 1e6
        pairs = int(min(suite.halves, max(FEWEST_PAIRS, HALVES_SECONDS / max(seconds, 1e-9))))
    stochastic = bool(method.selector.is_stochastic(data.outcome.values[data.whole.train]))
    return SelectorRun(data, method, halves, pairs, stochastic=stochastic)
