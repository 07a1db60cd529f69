"""From the stored fits of a plan to the result tables."""

from collections import Counter

from featstab.benchmark.confirmation.evaluate import add_confirmation_rows
from featstab.benchmark.confirmation.retests import Retests
from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.gene_values import add_gene_value_rows
from featstab.benchmark.evaluation.models import add_model_rows
from featstab.benchmark.evaluation.notices import dataset_notices, selector_notices
from featstab.benchmark.evaluation.pathways import PathwayRows
from featstab.benchmark.evaluation.patients import add_patient_rows
from featstab.benchmark.evaluation.performance import HeldOut
from featstab.benchmark.evaluation.provenance import (
    add_dataset_rows,
    add_fit_rows,
    first_of_its_samples,
    make_manifest,
)
from featstab.benchmark.evaluation.signatures import add_selection_rows, add_signature_rows, gene_facts
from featstab.benchmark.evaluation.similarity import add_inter_similarity, add_own_similarity
from featstab.benchmark.evaluation.stability import Stability
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import make_lists, own_size
from featstab.benchmark.options import USUAL_HEADLINE_K
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import Plan, SelectorRun
from featstab.benchmark.replication.evaluate import add_replication_rows
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.rows import Rows
from featstab.support.sizes import headline_size, nearest_size


def evaluate(plan: Plan, executor: Executor) -> Tables:
    """The tables, without a verdict. The executor has made the fits, and tests their lists."""
    rows, notices, fits = Rows(), {}, executor.fits
    own = _challengers_sizes(plan, fits)
    headline = max(sorted(own.values()), key=[*own.values()].count) if own else _headline_k(plan)
    same_as = first_of_its_samples(plan.datasets)
    for data in plan.datasets:
        runs = [run for run in plan.runs if run.data is data]
        sizes = sorted({*data.sizes, *filter(None, [own.get(data)])})
        add_dataset_rows(data, runs, same_as.get(data, ""), rows)
        at = headline_size(sizes, headline, data.n_features)
        said = _add_rows(plan, data, runs, sizes, at, executor, rows)
        notices[data.name] = list(dict.fromkeys([*dataset_notices(data, runs, plan.suite), *said]))
    frames = rows.frames()
    return Tables(make_manifest(plan, headline, notices, frames), **frames)


def _add_rows(
    plan: Plan,
    data: DatasetPlan,
    runs: list[SelectorRun],
    sizes: list[int],
    headline: int,
    executor: Executor,
    rows: Rows,
) -> list[str]:
    """Add one dataset's rows, and give what is to be said of its selectors."""
    suite, fits = plan.suite, executor.fits
    stability, all_lists, chances, said = Stability(data, suite.measures, fits, rows), [], [], list[str]()
    retests, clues = Retests(data), []
    # All that reads a selector's fits is done in one go, while they are at hand.
    for run in runs:
        add_fit_rows(run, fits, rows)
        if run.skipped:
            continue
        all_lists.append(lists := make_lists(run, fits, sizes, suite.consensus_equation))
        add_model_rows(run, fits, rows)
        stability.add(lists)
        chances.append(add_replication_rows(lists, fits, rows))
        clues.append(add_confirmation_rows(lists, fits, retests, rows))
        said += selector_notices(run, fits)
    kept = {each.run.method.label: each.sizes[0] if each.own_size else headline for each in all_lists}
    for index, classifier in enumerate(plan.classifiers[data.name]):
        held_out = HeldOut(data, classifier, index == 0, executor)
        held_out.compute(all_lists, sizes, suite.random_sets)
        held_out.add_rows(kept, rows)
    facts = gene_facts(data, all_lists)
    for lists, chance, clue in zip(all_lists, chances, clues, strict=True):
        label = lists.run.method.label
        add_own_similarity(lists, rows)
        add_signature_rows(lists, facts, chance, clue, rows)
        add_selection_rows(lists, kept[label], rows)
        for k in lists.resamples:
            add_bias_row(data, label, k, "resamples", lists.counts(k), rows)
    add_inter_similarity(data, all_lists, sizes, rows)
    add_gene_value_rows(data, all_lists, headline, len(plan.datasets), rows)
    if data in plan.pathways:
        PathwayRows(data, plan.pathways[data], fits, rows).add(all_lists, sizes)
    if suite.patients:
        add_patient_rows(data, runs, suite.patients, executor, rows)
    return said


def _challengers_sizes(plan: Plan, fits: StoredFits) -> dict[DatasetPlan, int]:
    """A judged selector that yields only a set is compared with the others at the size of that set."""
    runs = [run for run in plan.runs if plan.judged and run.method is plan.methods[0]]
    done = {run.data: run.resamples for run in runs if fits.complete(run.resamples)}
    return {data: size for data, jobs in done.items() if (size := own_size([*map(fits.fit, jobs)]))}


def _headline_k(plan: Plan) -> int:
    """The suite's choice, or the size nearest to 50 among those that most datasets have."""
    # Keeping every feature is no selection, so that size counts for nothing.
    uses: Counter[int] = Counter()
    for data in plan.datasets:
        uses.update({k: int(k < data.n_features) for k in data.sizes})
    common = [k for k, times in uses.items() if times == max(uses.values())]
    return plan.suite.headline_k or nearest_size(common, USUAL_HEADLINE_K)
