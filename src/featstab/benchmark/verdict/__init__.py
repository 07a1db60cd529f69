"""The verdict, made once from the result tables alone: first as records, and then in words."""

from dataclasses import replace

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Verdict
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict.compare import compare_across
from featstab.benchmark.verdict.evidence import gather
from featstab.benchmark.verdict.recommend import decide
from featstab.benchmark.verdict.within import compare_within
from featstab.benchmark.verdict.wording.comparisons import all_sentences, word_comparison
from featstab.benchmark.verdict.wording.findings import word_finding
from featstab.support.errors import unknown
from featstab.support.keys import digest


def add_verdict(tables: Tables, judged: str | None = None) -> Tables:
    """Add the verdict to a run's tables: the manifest's findings and comparisons, and `comparison`.

    Args:
        tables: The tables of the evaluation.
        judged: The label of the selector that `compare` holds against the others.
    """
    manifest, labels = tables.manifest.model_copy(), scope.selectors(tables)
    tables = replace(tables, manifest=manifest)
    if judged is not None and judged not in labels:
        raise unknown("selector", judged, labels)
    datasets, headline_k = gather(tables), manifest.headline_k
    manifest.findings = [word_finding(decide(each, k), each) for each in datasets for k in each.sizes]

    within = [
        each
        for dataset in datasets
        if judged in dataset.results
        for each in compare_within(dataset, judged, headline_k)
    ]
    rows = []
    for each in within:
        place = {"selector": judged, "dataset": each.dataset.name, "k": each.own.k, "headline": each.headline}
        rows += [vars(row) | place for row in each.contrasts]

    manifest.comparisons = []
    for k in sorted({headline_k}.union(*(each.sizes for each in datasets))):
        at_k = [each for each in within if (each.headline if k == headline_k else each.own.k == k)]
        comparison, contrasts = compare_across(tables, datasets, k, judged, at_k)
        manifest.comparisons.append(word_comparison(comparison, judged, datasets, at_k, manifest.findings))
        rows += [vars(row) | {"k": k, "headline": comparison.headline} for row in contrasts]

    sentences = all_sentences(manifest.headline_comparison)
    if judged is None:
        manifest.across = sentences
    else:
        manifest.verdict = Verdict(selector=judged, k=headline_k, sentences=sentences)
    # The comparison's sentences quote run times, which are no part of the results.
    manifest.results_id = digest(manifest.results_id, judged, manifest.findings)
    return replace(tables, comparison=table("comparison", rows))
