"""What the held-out tests and the evaluation take, from runs of quick selectors on small copies."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from featstab.benchmark.evaluation.evaluate import evaluate
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.held_out import score_dataset
from featstab.benchmark.execution.pool import Order, completed_here
from featstab.benchmark.execution.rehearsal.growth import Growth, Shape, by_kind, measure_growth, small_copy
from featstab.benchmark.execution.rehearsal.usage import RehearsalError, clock, measure_in
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.execution.workers.handle import Worker
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import Plan, SelectorRun, make_plan
from featstab.benchmark.storage.store import scratch_store
from featstab.benchmark.suite import Suite

#: A guess of the seconds for a million values, which only sets the size of the first copy.
EVALUATION_COST = 0.2
#: Two quick selectors stand in for the suite's. What the second adds to the evaluation, each of those adds.
FEW_FITS = {
    "selectors": [{"name": "random", "label": "first"}, {"name": "random", "label": "second"}],
    "resampling": {"folds": 3},
    "permutations": 1,
    "repeats": 1,
    "random_sets": 0,
    "patients": None,
}
MOST_HALVES = 10
#: A smaller addition is lost in the noise.
LEAST_ADDED_SHARE = 0.03
NO_DATA = Payload("none", np.empty(0), np.empty(0), np.empty(0))


@dataclass
class EvaluationUsage:
    """The seconds of the held-out tests on one core, those of the evaluation, and the bytes of either.

    `failure` says why they lack a dataset, if they do.
    """

    scoring_seconds: float = 0
    seconds: float = 0
    peak_bytes: float = 0
    failure: str = ""


class _Counter(Executor):
    """Counts the groups of gene lists that it is asked to test. If it `works`, it does so in this process."""

    def __init__(self, fits: StoredFits, works: bool) -> None:
        super().__init__(fits, [], Resources(progress=False))
        self.works, self.n_groups = works, 0

    def run(self, orders: Iterable[Order[Any]], *_: Any, **options: Any) -> Iterator[tuple[Any, Reply]]:
        for order in (*options.get("limited", ()), *orders):
            self.n_groups += len(getattr(order.task, "inputs", ()))
            for tag, reply in completed_here(iter([order]), np.inf) if self.works else ():
                for key, content in reply.entries.items():
                    self.fits.store.put(key, content)
                yield tag, reply


class _Steps(NamedTuple):
    """The seconds of one rehearsal's steps.

    Attributes:
        scoring: Those of the held-out tests of `n_groups` groups of gene lists.
        with_one: Those of the evaluation of one selector with `n_jobs` fits.
        with_two: Those with a second such selector.
    """

    scoring: float
    with_one: float
    with_two: float
    n_groups: int
    n_jobs: int


def _time_steps(suite: Suite, _: Payload) -> _Steps:
    plan = make_plan(suite)
    with scratch_store() as store:
        executor = _Counter(StoredFits(store), works=True)
        executor.fit(job for run in plan.runs for job in run.jobs)
        moments = [clock()]
        both = score_dataset(plan, plan.datasets[0], executor)
        moments.append(clock())
        for scored in (replace(both, runs=both.runs[:1], lists=both.lists[:1]), both):
            evaluate(plan, [scored], executor.fits)
            moments.append(clock())
    scoring, with_one, with_two = np.diff(moments)
    return _Steps(scoring, with_one, with_two, max(executor.n_groups, 1), len(plan.runs[0].jobs))


def _rehearse(suite: Suite, data: DatasetPlan) -> tuple[Growth, _Steps]:
    """Run the suite on copies of a dataset, with the stand-ins and few splits. Also gives the last steps."""
    suite, steps = suite.changed(**FEW_FITS), list[_Steps]()

    def measure(shape: Shape, warm_up: bool) -> np.ndarray:
        halves = min(suite.halves, 1 if warm_up else MOST_HALVES)
        small = suite.changed(datasets=[small_copy(data, shape)], halves=halves)
        timed, seconds, size = measure_in(worker, partial(_time_steps, small), NO_DATA)
        steps.append(timed)
        return np.array([size, timed.scoring, timed.with_one, seconds])

    longest_list = max([0, *(k for k in data.sizes if k < data.n_features)])
    with closing(Worker()) as worker:
        return measure_growth(data, measure, EVALUATION_COST, longest_list + 1), steps[-1]


def rehearse_evaluation(
    plan: Plan, missing: dict[SelectorRun, list[Job]], fits: StoredFits
) -> EvaluationUsage:
    """Estimate all that follows the fits, from the largest dataset of each kind.

    Args:
        plan: What to fit.
        missing: The fits that the store lacks, for each selector on each dataset.
        fits: The store, which is only read.
    """
    usage = EvaluationUsage()
    for datasets in by_kind(plan.datasets):
        try:
            growth, steps = _rehearse(plan.suite, datasets[0])
        except RehearsalError as error:
            usage.failure = str(error)
            continue
        added_share = np.clip(steps.with_two / steps.with_one - 1, LEAST_ADDED_SHARE, 1)
        for data in datasets:
            size, scoring, evaluation, _ = growth.at(data.X.shape)
            selectors = sum(len(run.jobs) for run in missing if run.data is data) / steps.n_jobs
            usage.scoring_seconds += scoring * _groups_to_test(plan, data, missing, fits) / steps.n_groups
            usage.seconds += evaluation * (1 + added_share * max(selectors - 1, 0))
            usage.peak_bytes = max(usage.peak_bytes, size)
    return usage


def _groups_to_test(
    plan: Plan, data: DatasetPlan, missing: dict[SelectorRun, list[Job]], fits: StoredFits
) -> int:
    """Count the groups of lists, one for each selector or random set in each split, that the store lacks."""
    runs = [run for run in missing if run.data is data]
    listed = [run for run in runs if set(missing[run]).isdisjoint([*run.resamples, *run.whole])]
    counter = _Counter(fits, works=False)
    score_dataset(replace(plan, runs=listed), data, counter)
    n_tested = sum(len(split.test) > 0 for split in data.design.splits)
    return counter.n_groups + (len(runs) - len(listed)) * n_tested * len(plan.classifiers[data.name])
