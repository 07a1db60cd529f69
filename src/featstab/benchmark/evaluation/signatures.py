"""The genes themselves: the whole-data lists with what is known of each gene, and each split's list."""

from collections import defaultdict

import numpy as np

from featstab.benchmark.confirmation.cohorts import CohortTests
from featstab.benchmark.confirmation.forecast import ListClues, effect_shares, gene_chances
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.dataset import Dataset
from featstab.stats.gene_test import gene_tests, log_hazard_ratios
from featstab.stats.study import Study


def gene_facts(cohorts: CohortTests, all_lists: list[SelectorLists]) -> dict[str, np.ndarray]:
    """Make the columns of `signatures` that all selectors share, with a value for every feature."""
    statistics, data = cohorts.statistics, cohorts.statistics.data
    dataset, rows = data.dataset, data.whole.train
    facts = dict(data.feature_columns)
    listed = [chosen.features for each in all_lists for chosen in each.whole.values()]
    if not listed:
        return facts
    study, kept = statistics.whole_study, statistics.kept
    effect, fdr = np.full((2, data.n_features), np.nan)
    highest = np.full(data.n_features, "", dtype=object)
    fdr[kept] = statistics.gene_tests.fdr
    genes = np.unique(np.concatenate(listed))
    genes = genes[kept[genes]]
    # A filled gap would pull the effect towards 0, so each gene's comes from the samples that have it.
    by_pattern = defaultdict(list)
    for gene, measured in zip(genes, ~np.isnan(data.X[np.ix_(rows, genes)].T), strict=True):
        by_pattern[measured.tobytes()].append(gene)
    for pattern, alike in by_pattern.items():
        measured = np.frombuffer(pattern, dtype=bool)
        effect[alike], highest[alike] = _effects(
            data.X[np.ix_(rows[measured], alike)], study.take(np.flatnonzero(measured))
        )
    if cohorts.confirms:
        facts["cohorts_confirming"] = np.zeros(data.n_features)
        facts["cohorts_confirming"][kept] = sum(cohorts.confirms.values())
    effect *= effect_sign(dataset)
    return facts | {
        "mean": statistics.whole_means,
        "effect": effect,
        "fdr": fdr,
        "highest": highest,
    }


def effect_sign(dataset: Dataset) -> int:
    """Give -1 if the positive class is the first of two, since the test takes the second less the first."""
    classes = dataset.outcome.classes
    return -1 if len(classes) == 2 and classes[0] == dataset.positive_class else 1


def _effects(X: np.ndarray, study: Study) -> tuple[np.ndarray | float, np.ndarray | str]:
    """Give each gene's effect and its highest class. Without every class, or any event, there are none."""
    outcome = study.outcome
    if len(np.unique(outcome.values)) < max(len(outcome.classes), 2):
        return np.nan, ""
    if outcome.kind == "survival":
        return log_hazard_ratios(X, study) if outcome.values["event"].any() else np.nan, ""
    tests, names = gene_tests(X, study), np.array([*map(str, outcome.classes)], dtype=object)
    return tests.effect, names[tests.class_means.argmax(axis=0)] if len(tests.class_means) else ""


def add_signature_rows(
    lists: SelectorLists,
    facts: dict[str, np.ndarray],
    chances: dict[int, np.ndarray],
    clues: dict[int, ListClues],
    rows: Rows,
) -> None:
    """Add one selector's whole-data lists.

    Args:
        lists: Its lists.
        facts: The columns from `gene_facts`.
        chances: By size, the chance that each listed gene comes back.
        clues: By size, what the forecast of confirmation rests on.
        rows: The tables to add to.
    """
    run = lists.run
    for k in lists.sizes if lists.whole else ():
        chosen, forecasts = lists.whole[k].features, {}
        if k in clues:
            forecasts["confirmed"] = gene_chances(clues[k])
            forecasts["expected_effect"] = facts["effect"][chosen] * effect_shares(clues[k])
        rows.add(
            "signatures",
            k=k,
            **{name: values[chosen] for name, values in facts.items()},
            rank=np.arange(1, len(chosen) + 1),
            tied=lists.whole[k].tied,
            frequency=lists.counts(k)[chosen] / len(run.resamples) if lists.resamples else np.nan,
            consensus=len(run.whole) > 1,
            replication=chances.get(k, np.nan),
            **forecasts,
        )


def add_selection_rows(lists: SelectorLists, k: int, rows: Rows) -> None:
    """Add each split's list at this size."""
    for job, chosen in zip(lists.run.resamples, lists.resamples.get(k, []), strict=False):
        names, ranks = job.data.features[chosen.features], np.arange(1, len(chosen.features) + 1)
        rows.add("selections", k=k, run=job.split.name, feature=names, rank=ranks, tied=chosen.tied)
