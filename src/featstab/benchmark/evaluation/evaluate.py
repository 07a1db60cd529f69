"""From the stored fits of a plan to the result tables."""

from collections import Counter

from featstab.benchmark.confirmation.evaluate import add_confirmation_rows
from featstab.benchmark.confirmation.retests import Retests
from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.gene_values import add_gene_value_rows
from featstab.benchmark.evaluation.lists import make_lists, own_size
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
from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.options import USUAL_HEADLINE_K
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.plan import Cell, Plan
from featstab.benchmark.replication.evaluate import add_replication_rows
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.rows import Rows
from featstab.support.sizes import headline_size, nearest_size


def evaluate(plan: Plan, executor: Executor) -> Tables:
    """The tables, without a verdict. The executor has made the fits, and tests their lists."""
    rows, notices, fits = Rows(), {}, executor.fits
    own = _challengers_sizes(plan, fits)
    headline = max(sorted(own.values()), key=[*own.values()].count) if own else _headline_k(plan)
    same_as = first_of_its_samples(plan.benches)
    for bench in plan.benches:
        cells = [cell for cell in plan.cells if cell.bench is bench]
        sizes = sorted({*bench.sizes, *filter(None, [own.get(bench)])})
        add_dataset_rows(bench, cells, same_as.get(bench, ""), rows)
        at = headline_size(sizes, headline, bench.width)
        said = _add_rows(plan, bench, cells, sizes, at, executor, rows)
        notices[bench.name] = list(dict.fromkeys([*dataset_notices(bench, cells, plan.suite), *said]))
    frames = rows.frames()
    return Tables(make_manifest(plan, headline, notices, frames), **frames)


def _add_rows(
    plan: Plan,
    bench: Bench,
    cells: list[Cell],
    sizes: list[int],
    headline: int,
    executor: Executor,
    rows: Rows,
) -> list[str]:
    """Add one dataset's rows, and give what is to be said of its selectors."""
    suite, fits = plan.suite, executor.fits
    stability, everyone, chances, said = Stability(bench, suite.measures, fits, rows), [], [], list[str]()
    retests, clues = Retests(bench), []
    # All that reads a selector's fits is done in one go, while they are at hand.
    for cell in cells:
        add_fit_rows(cell, fits, rows)
        if cell.skipped:
            continue
        everyone.append(lists := make_lists(cell, fits, sizes, suite.consensus_equation))
        add_model_rows(cell, fits, rows)
        stability.add(lists)
        chances.append(add_replication_rows(lists, fits, rows))
        clues.append(add_confirmation_rows(lists, fits, retests, rows))
        said += selector_notices(cell, fits)
    kept = {each.cell.method.label: each.sizes[0] if each.own_size else headline for each in everyone}
    for index, classifier in enumerate(plan.classifiers[bench.name]):
        held_out = HeldOut(bench, classifier, index == 0, executor)
        held_out.compute(everyone, sizes, suite.random_sets)
        held_out.add_rows(kept, rows)
    facts = gene_facts(bench, everyone)
    for lists, chance, clue in zip(everyone, chances, clues, strict=True):
        label = lists.cell.method.label
        add_own_similarity(lists, rows)
        add_signature_rows(lists, facts, chance, clue, rows)
        add_selection_rows(lists, kept[label], rows)
        for k in lists.resamples:
            add_bias_row(bench, label, k, "resamples", lists.counts(k), rows)
    add_inter_similarity(bench, everyone, sizes, rows)
    add_gene_value_rows(bench, everyone, headline, len(plan.benches), rows)
    if bench in plan.pathways:
        PathwayRows(bench, plan.pathways[bench], fits, rows).add(everyone, sizes)
    if suite.patients:
        add_patient_rows(bench, cells, suite.patients, executor, rows)
    return said


def _challengers_sizes(plan: Plan, fits: Fits) -> dict[Bench, int]:
    """A judged selector that yields only a set is compared with the others at the size of that set."""
    cells = [cell for cell in plan.cells if plan.judged and cell.method is plan.methods[0]]
    done = {cell.bench: cell.resamples for cell in cells if fits.complete(cell.resamples)}
    return {bench: size for bench, jobs in done.items() if (size := own_size([*map(fits.fit, jobs)]))}


def _headline_k(plan: Plan) -> int:
    """The suite's choice, or the size nearest to 50 among those that most datasets have."""
    # Keeping every feature is no selection, so that size counts for nothing.
    uses: Counter[int] = Counter()
    for bench in plan.benches:
        uses.update({k: int(k < bench.width) for k in bench.sizes})
    common = [k for k, times in uses.items() if times == max(uses.values())]
    return plan.suite.headline_k or nearest_size(common, USUAL_HEADLINE_K)
