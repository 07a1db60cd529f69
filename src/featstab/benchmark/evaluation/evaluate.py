"""From the stored fits of a plan to the result tables."""

from collections import Counter
from statistics import multimode

from featstab.benchmark.confirmation.cohorts import CohortTests
from featstab.benchmark.confirmation.evaluate import add_confirmation_rows
from featstab.benchmark.confirmation.left_out import add_left_out_rows
from featstab.benchmark.confirmation.retests import Retests
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.cohorts import add_cohort_rows
from featstab.benchmark.evaluation.fixed_lists import add_fixed_list_rows
from featstab.benchmark.evaluation.gene_values import add_gene_value_rows
from featstab.benchmark.evaluation.models import add_model_rows
from featstab.benchmark.evaluation.notices import dataset_notices, selector_notices
from featstab.benchmark.evaluation.pathways import PathwayRows
from featstab.benchmark.evaluation.patients import add_importance_rows, add_patient_rows
from featstab.benchmark.evaluation.performance import Performance
from featstab.benchmark.evaluation.provenance import (
    add_dataset_rows,
    add_fit_rows,
    first_of_its_samples,
    make_manifest,
)
from featstab.benchmark.evaluation.signatures import add_selection_rows, add_signature_rows, gene_facts
from featstab.benchmark.evaluation.similarity import add_inter_similarity, add_own_similarity
from featstab.benchmark.evaluation.stability import Stability
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.held_out import ScoredDataset
from featstab.benchmark.options import USUAL_HEADLINE_K
from featstab.benchmark.planning.plan import Plan
from featstab.benchmark.replication.evaluate import add_replication_rows
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.rows import Rows
from featstab.support.sizes import headline_size, nearest_size


def evaluate(plan: Plan, datasets: list[ScoredDataset], fits: StoredFits) -> Tables:
    """Compute the tables, without a verdict. This only reads the store, and trains nothing.

    Args:
        plan: What was fitted.
        datasets: Each dataset's lists, and the keys of their held-out predictions.
        fits: The store.
    """
    rows, notices = Rows(), {}
    judged_sizes = [each.judged_size for each in datasets if each.judged_size]
    headline = min(multimode(judged_sizes)) if judged_sizes else _headline_k(plan)
    same_as = first_of_its_samples(plan.datasets)
    for scored in datasets:
        data, statistics = scored.data, DatasetStatistics(scored.data)
        own_rows = rows.at(dataset=data.name)
        add_dataset_rows(statistics, same_as.get(data, ""), own_rows)
        at = headline_size(scored.sizes, headline, data.n_features)
        said = _add_rows(plan, scored, statistics, at, fits, own_rows)
        notices[data.name] = list(
            dict.fromkeys([*dataset_notices(statistics, scored.runs, plan.suite), *said])
        )
    frames = rows.frames()
    return Tables(make_manifest(plan, fits, headline, notices, frames), **frames)


def _add_rows(
    plan: Plan,
    scored: ScoredDataset,
    statistics: DatasetStatistics,
    headline: int,
    fits: StoredFits,
    rows: Rows,
) -> list[str]:
    """Add one dataset's rows, and give what is to be said of its selectors."""
    data, suite, said = scored.data, plan.suite, list[str]()
    stability, retests = Stability(data, suite.measures, fits), Retests(statistics)
    cohorts = CohortTests(statistics)
    add_cohort_rows(cohorts, rows)
    facts, lists_of = gene_facts(cohorts, scored.lists), {lists.run: lists for lists in scored.lists}
    kept = {each.run.method.label: each.sizes[0] if each.own_size else headline for each in scored.lists}
    # All that reads a selector's fits is done in one go, while they are in memory.
    for run in scored.runs:
        own_rows = rows.at(selector=run.method.label)
        add_fit_rows(run, fits, own_rows)
        if run.skipped:
            continue
        lists = lists_of[run]
        add_left_out_rows(lists, fits, cohorts, own_rows)
        if run.method.can.fixed:
            said += add_fixed_list_rows(lists, statistics, facts, own_rows)
            continue
        add_model_rows(run, fits, own_rows)
        stability.add(lists, own_rows)
        chances = add_replication_rows(lists, fits, statistics, own_rows)
        clues = add_confirmation_rows(lists, fits, retests, own_rows)
        add_own_similarity(lists, rows)
        add_signature_rows(lists, facts, chances, clues, own_rows)
        add_selection_rows(lists, kept[run.method.label], own_rows)
        for k in lists.resamples:
            add_bias_row(statistics, k, "resamples", lists.counts(k), own_rows)
        said += selector_notices(run, fits)
    for index, predictions in enumerate(scored.predictions):
        Performance(data, predictions, index == 0, fits.store).add_rows(kept, rows)
    add_inter_similarity(data, scored.lists, scored.sizes, rows)
    add_gene_value_rows(data, scored.lists, headline, len(plan.datasets), rows)
    if data in plan.pathways:
        PathwayRows(data, plan.pathways[data], fits, rows).add(scored.lists, scored.sizes)
    if suite.patients:
        add_patient_rows(statistics, scored.runs, suite.patients.size, fits, rows)
    for importance in scored.importance:
        add_importance_rows(importance, fits.store, rows)
    return said


def _headline_k(plan: Plan) -> int:
    """Give the suite's choice, or else the size nearest the usual one among those that most datasets have."""
    # Keeping every feature is no selection, so that size counts for nothing.
    uses: Counter[int] = Counter()
    for data in plan.datasets:
        uses.update({k: int(k < data.n_features) for k in data.sizes})
    common = [k for k, times in uses.items() if times == max(uses.values())]
    return plan.suite.headline_k or nearest_size(common, USUAL_HEADLINE_K)
