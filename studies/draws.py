"""Draw a small cohort from a large one, observe what a run would, and learn the truth from other draws."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
from cohorts import Task, draw

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.execution.bundles import bundle, payload_for, task_for
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists, make_lists
from featstab.benchmark.planning.plan import SelectorRun, make_plan
from featstab.benchmark.replication import genes
from featstab.benchmark.replication.agreement import by_pair, overlap
from featstab.benchmark.replication.evaluate import HalfFits
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.suite import Suite
from featstab.datasets.dataset import Dataset
from featstab.support.keys import derive_seed

SIZES = [10, 20, 50, 100]
#: The default number of pairs, and what a costly selector gets.
PAIRS = (10, 3)
#: The truth is the mean over this many further draws.
OTHERS = 5
#: Every draw gets the first selectors, and the draws take the others in turn.
SELECTORS = {
    "classes": (
        ["limma", "svm"],
        ["sam", "relieff"],
        ["rankprod", "variance"],
        ["rf_gini"],
        ["fold_change", "svm_rfe"],
    ),
    "continuous": (["correlation"], ["sam"], ["variance"], ["sam"], ["limma"]),
    "survival": (["cox"], ["sam"], ["variance"], ["sam"], []),
}


class WholeOnly(SelectorRun):
    """A run without the resamples, which the forecast does not use."""

    resamples = ()


def observe(task: Task, dataset: Dataset, n: int, number: int, turn: int) -> Iterator[dict]:
    """A row for each selector, size and number of pairs: the fields of `Agreement`, and the truth."""
    rng, everyone = np.random.default_rng(derive_seed(task.name, n, number)), np.arange(len(dataset.X))
    own = draw(dataset, everyone, n, rng)
    others = [draw(dataset, np.setdiff1d(everyone, own), n, rng) for _ in range(OTHERS)]
    always, *in_turn = SELECTORS[dataset.outcome.kind]
    selectors = [*always, *in_turn[turn % len(in_turn)]]
    fits = StoredFits({})
    mine, *theirs = (
        _fitted(dataset.take(rows), selectors, PAIRS[0] * (rows is own), int(rng.integers(2**31)), fits)
        for rows in (own, *others)
    )
    signal = DatasetStatistics(mine[0].run.data).signal
    for lists, *again in zip(mine, *theirs, strict=True):
        run, half_fits = lists.run, HalfFits(lists.run, fits, signal)
        place = {
            "cohort": task.cohort,
            "task": task.name,
            "n": n,
            "draw": number,
            "selector": run.method.label,
        }
        for k in lists.sizes:
            listed, trios = lists.whole[k].features, half_fits.trios(k)
            new = [each.whole[k].features for each in again]
            truth = {
                "truth": np.mean([overlap(listed, other, run.data.n_features) for other in new]),
                "came_back": np.mean([np.isin(listed, other) for other in new], axis=0),
                "signal": signal.p_value,
            }
            for pairs in PAIRS:
                seen = half_fits.agreement(listed, trios[:pairs])
                clues = genes.clues(listed, trios[:pairs], signal.strength, seen)
                real, decoy = by_pair(trios[:pairs], seen.n_features)
                yield place | asdict(seen) | truth | {"clues": clues, "by_pair": real - decoy}


def _fitted(
    dataset: Dataset, selectors: list[str], halves: int, seed: int, fits: StoredFits
) -> list[SelectorLists]:
    """Each selector's lists, from the jobs of a run with the default options, made in this process."""
    options = {"sizes": SIZES, "halves": halves, "seed": seed, "resampling": {"folds": 2}}
    plan = make_plan(Suite.build({"datasets": [dataset], "selectors": selectors} | options))
    runs = [WholeOnly(**vars(replace(run))) for run in plan.runs]
    payloads = {data: payload_for(fits.keys_of(data)) for data in plan.datasets}
    for jobs in bundle(job for run in runs for job in (*run.whole, *run.half_jobs)):
        reply = task_for(jobs, fits).run(payloads[jobs[0].data])
        if reply.failures:
            raise RuntimeError(f"{dataset.name}: {reply.failures}")
        fits.store.update({key: Entry.from_bytes(content) for key, content in reply.entries.items()})
    return [make_lists(run, fits, SIZES, plan.suite.consensus_equation) for run in runs]
