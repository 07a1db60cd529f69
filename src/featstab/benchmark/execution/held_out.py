"""Scoring a dataset's gene lists on held-out samples, beside random lists and the covariates."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from featstab.benchmark.execution.bundles import setup_for
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.importance import ImportanceTask
from featstab.benchmark.execution.lists import SelectorLists, make_lists, own_size, patient_lists
from featstab.benchmark.execution.pool import Order
from featstab.benchmark.execution.scoring import SCORING_CODE, Inputs, ScoringTask
from featstab.benchmark.planning.classifiers import Classifier
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.plan import Plan, SelectorRun
from featstab.benchmark.resampling.design import Split
from featstab.support.keys import code_digest, derive_seed, digest

#: One task prepares a split once for the lists of so many selectors or random sets.
GROUPS_AT_ONCE = 20


class Trial(NamedTuple):
    """One way to predict, over all splits: from a selector's genes, from a random set or from no genes."""

    k: int
    selector: str = ""
    random_set: int | None = None
    covariates: bool = False

    @property
    def is_random(self) -> bool:
        return self.random_set is not None

    @property
    def is_listed(self) -> bool:
        """Whether it is a selector's genes alone, which is what a row of the tables is about."""
        return not (self.is_random or self.covariates)


COVARIATES_ALONE = Trial(0, covariates=True)
NO_GENES = np.arange(0)
#: The genes of the trials that are stored together: those of one selector, or of one random set.
Group = dict[Trial, np.ndarray]


@dataclass(frozen=True, eq=False)
class Predictions:
    """Where the store has one classifier's held-out predictions.

    Attributes:
        keys: For each group of trials, its entry in each split. An entry's `scores` has a layer per trial.
        failures: The reasons, by key, for the entries that could not be made.
    """

    classifier: Classifier
    keys: dict[tuple[Trial, ...], list[tuple[Split, str]]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Importance:
    """Where the store has one selector's predictions under each condition of permutation importance.

    Attributes:
        k: The size of each patient's list.
        n_genes: The size of the lists' union, which is what was shuffled.
        keys: The entry of each resample.
        failure: Why an entry could not be made, or "".
    """

    run: SelectorRun
    k: int
    n_genes: int
    keys: dict[Job, str]
    failure: str


@dataclass(frozen=True, eq=False)
class ScoredDataset:
    """One dataset's gene lists, and where the store has their tests. Its evaluation starts from this.

    Attributes:
        judged_size: The size of the judged selector's set, if it yields only a set. The others are compared
            with it at that size, which `sizes` then includes.
        lists: Those of each selector that was not skipped.
        predictions: One for each classifier, the main one first.
    """

    data: DatasetPlan
    runs: list[SelectorRun]
    judged_size: int | None
    sizes: list[int]
    lists: list[SelectorLists]
    predictions: list[Predictions]
    importance: list[Importance]


def score_dataset(plan: Plan, data: DatasetPlan, executor: Executor) -> ScoredDataset:
    """Form the lists from a dataset's stored fits, and make the predictions that the store lacks."""
    fits, suite = executor.fits, plan.suite
    runs = [run for run in plan.runs if run.data is data]
    judged_size = own_size(fits.of([job for run in runs if plan.judges(run) for job in run.resamples]))
    sizes = sorted({*data.sizes, judged_size} if judged_size else data.sizes)
    lists = [make_lists(run, fits, sizes, suite.consensus_equation) for run in runs if not run.skipped]
    predictions = [
        _predict(data, classifier, _groups(data, lists, sizes, suite.random_sets), executor)
        for classifier in plan.classifiers[data.name]
    ]
    importance_sizes = suite.patients.importance_sizes if suite.patients and data.outcome.classes else []
    importance = [
        _permutation_importance(run, min(size, data.n_features), executor)
        for run in runs
        if fits.complete(run.resamples) and run.resamples[0].keeps_model
        for size in importance_sizes
    ]
    return ScoredDataset(data, runs, judged_size, sizes, lists, predictions, importance)


def _groups(
    data: DatasetPlan, all_lists: list[SelectorLists], sizes: list[int], random_sets: int
) -> Iterator[tuple[Split, list[Group]]]:
    """Give each split that has a test set, with the genes of every trial."""
    tested = [each for each in all_lists if each.resamples and not each.run.method.can.held_out]
    with_covariates = (False, True) if data.dataset.covariates else (False,)
    sizes = sorted({*sizes, *(k for each in tested for k in each.sizes)})
    seeds = [derive_seed("random genes", data.seed, number) for number in range(random_sets)]
    orders = [np.random.default_rng(seed).permutation(data.n_features).astype(np.int32) for seed in seeds]
    for index, split in enumerate(data.design.splits):
        if not len(split.test):
            continue
        groups = [
            {
                Trial(k, each.run.method.label, covariates=covariates): subsets[index].features
                for k, subsets in each.resamples.items()
                for covariates in with_covariates
            }
            for each in tested
        ]
        if data.dataset.covariates:
            groups.append({COVARIATES_ALONE: NO_GENES})
        # Random genes pass the same filter as the selectors' genes, or the filter would get the credit.
        kept = data.kept(split)
        enough = sizes[-1] + np.count_nonzero(~kept)
        for number, order in enumerate(order[:enough] for order in orders):
            order = np.concatenate([order[kept[order]], order[~kept[order]]])
            groups.append({Trial(k, random_set=number): order[:k] for k in sizes})
        yield split, groups


def _predict(
    data: DatasetPlan, classifier: Classifier, splits: Iterator[tuple[Split, list[Group]]], executor: Executor
) -> Predictions:
    found, keys = Predictions(classifier), executor.fits.keys_of(data)
    model = (
        code_digest(*SCORING_CODE),
        classifier.key,
        classifier.locked,
        keys.columns,
        data.cohorts is None,
    )

    def orders() -> Iterator[Order[Any]]:
        """Note every group's key, and order those that are missing, with their share of the split."""
        for split, groups in splits:
            place = digest(*model, keys.rows(split.train, data.outcome), keys.rows(split.test, data.outcome))
            missing = {}
            for group in groups:
                inputs = [Inputs(np.sort(genes).astype(np.int64), t.covariates) for t, genes in group.items()]
                key = digest(place, *(part for each in inputs for part in (each.features, each.covariates)))
                found.keys.setdefault(tuple(group), []).append((split, key))
                # A user's estimator may have been edited in ways that its pickle does not show.
                if classifier.foreign or key not in executor.fits.store:
                    missing[key] = inputs
            for start in range(0, len(missing), GROUPS_AT_ONCE):
                part = dict([*missing.items()][start : start + GROUPS_AT_ONCE])
                task = ScoringTask(
                    model=classifier.pickled,
                    inputs=part,
                    train=split.train,
                    test=split.test,
                    outcome=data.outcome,
                    batches=data.batches,
                    locked=classifier.locked,
                    isolated=classifier.foreign,
                )
                yield Order((list(part), len(part) / len(missing)), executor.payload(data), task)

    with executor.progress("Testing lists on held-out samples", len(data.design.splits)) as advance:
        for (made, share), reply in executor.run(orders(), small=not classifier.foreign):
            if reply.lost:
                found.failures.update(dict.fromkeys(made, reply.lost))
            advance(share)
    return found


def _permutation_importance(run: SelectorRun, k: int, executor: Executor) -> Importance:
    """Make the predictions that the store lacks, from the models that the run's resamples kept."""
    fits, method = executor.fits, run.method
    union = np.unique(np.concatenate([genes for _, genes, _ in patient_lists(run, fits, k)]))
    code = code_digest("benchmark/execution/importance.py")
    keys = {job: digest(code, fits.key(job), union) for job in run.resamples if len(job.split.test)}

    def orders() -> Iterator[Order[None]]:
        for job, key in keys.items():
            if key not in fits.store:
                state = fits.store[fits.entry(job).facts["model"]].arrays
                seed = derive_seed("importance", job.seed, job.split.name)
                task = ImportanceTask(
                    key, method.pickled, state, union, seed, setup_for(job), method.is_plugin
                )
                limited = bool(executor.most_workers(method, run.data))
                yield Order(None, executor.payload(run.data), task, limited=limited)

    lost = [reply.lost for _, reply in executor.run(orders()) if reply.lost]
    return Importance(run, k, len(union), keys, lost[0] if lost else "")
