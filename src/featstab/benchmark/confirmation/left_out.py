"""What a cohort that had no part in choosing a list shows of it. These figures are measured, not forecast."""

from collections import defaultdict

import numpy as np

from featstab.benchmark.confirmation.cohorts import CohortTests
from featstab.benchmark.confirmation.forecast import (
    CRITICAL_Z,
    fewest_observations,
    subjects_needed_elsewhere,
)
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.replication.agreement import overlap
from featstab.benchmark.replication.evaluate import ignores_outcome, whole_list
from featstab.benchmark.tables.rows import Rows
from featstab.benchmark.tables.schema import LEFT_OUT
from featstab.selectors.fit import subset

#: A list is dealt into this many parts by rank. Their spread tells whether two lists clearly differ.
PARTS = 10


def add_left_out_rows(lists: SelectorLists, fits: StoredFits, cohorts: CohortTests, rows: Rows) -> None:
    """Add a row for each left-out cohort to `confirmation` and `replication`, and their `replicates`."""
    run, data = lists.run, lists.run.data
    jobs = [job for jobs in run.cohort_jobs.values() for job in jobs]
    if not data.left_out or not fits.complete([*run.resamples, *run.whole, *jobs]):
        return
    for k in lists.sizes:
        chosen = _lists_tested(lists, k)
        if not all(0 < len(genes) < data.n_features for genes in chosen.values()):
            continue
        at_k, needed = rows.at(k=k), _samples_needed(chosen, cohorts)
        is_blind = bool(run.cohort_jobs) and ignores_outcome(run, fits, k)
        by_gene: dict[str, list[np.ndarray]] = defaultdict(list)
        for name, genes in chosen.items():
            z, correlation = cohorts.left_out[name]
            confirmed = z > CRITICAL_Z
            there = at_k.at(cohort=name, samples=len(cohorts.rows[name]), kind="measured")
            there.add(
                "confirmation",
                value=confirmed[genes].mean(),
                strength=correlation[genes].mean(),
                samples_needed=needed,
                random=confirmed[cohorts.statistics.kept].mean(),
            )
            by_gene["confirmed"].append(confirmed[genes])
            by_gene["strength"].append(correlation[genes])
            if name in run.cohort_jobs:
                theirs, decoy = (subset(fit, k).features for fit in fits.of(list(run.cohort_jobs[name])))
                value = overlap(genes, theirs, data.n_features)
                null = value if is_blind else max(overlap(decoy, theirs, data.n_features), 0)
                there.add("replication", value=value, null=null, earned=value - null, pairs=1)
                back = np.isin(genes, theirs)
                by_gene["earned"].append(back - back.mean() + value - null)
        for quantity, values in by_gene.items():
            parts = min(PARTS, *map(len, values))
            means = (np.mean([each[part::parts].mean() for each in values]) for part in range(parts))
            at_k.add_replicates(LEFT_OUT + quantity, means)


def _lists_tested(lists: SelectorLists, k: int) -> dict[str, np.ndarray]:
    """Give the list that each cohort tests: the whole-data list itself, if the cohort had no part in it."""
    data = lists.run.data
    if not data.pooled:
        return dict.fromkeys(data.left_out, whole_list(lists, k))
    return {name: chosen.features for name, chosen in zip(data.left_out, lists.resamples[k], strict=True)}


def _samples_needed(chosen: dict[str, np.ndarray], cohorts: CohortTests) -> float:
    groups = cohorts.statistics.data.groups
    tested = [groups[cohorts.rows[name]] for name in chosen]
    subjects = [len(np.unique(each)) for each in tested]
    z = [cohorts.left_out[name][0, genes] for name, genes in chosen.items()]
    fewest = fewest_observations(len(cohorts.statistics.data.outcome.classes))
    return np.round(subjects_needed_elsewhere(z, subjects, fewest) * sum(map(len, tested)) / sum(subjects))
