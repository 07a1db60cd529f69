"""Giving results of an earlier format the records that today's reports show."""

from dataclasses import replace

from featstab.benchmark.evaluation.selector_records import described
from featstab.benchmark.tables import migration, scope
from featstab.benchmark.tables.manifest import FORMAT_VERSION
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import add_verdict


def upgraded(tables: Tables) -> Tables:
    """Add, in memory, the records that the tables' format lacked. What was written stays as it is.

    Args:
        tables: The tables of a results folder of any format.
    """
    written = tables.manifest
    if written.format_version == FORMAT_VERSION:
        return tables
    today = add_verdict(tables, written.verdict.selector if written.verdict else None).manifest
    # Today's words might contradict those that were written, so only the records are taken.
    unworded: dict = {"sentences": [], "by_dataset": {}, "caveats": []}
    manifest = written.model_copy(
        update={"comparisons": [each.model_copy(update=unworded) for each in today.comparisons]}
    )
    manifest.computed_in_format = written.format_version
    headline = manifest.headline_comparison
    if written.verdict:
        datasets = list(scope.feature_counts(tables))
        headline.sentences, headline.by_dataset = migration.split_by_dataset(
            written.verdict.sentences, datasets
        )
    else:
        headline.sentences = written.across
    if written.format_version == 1:
        manifest.selectors = [described(record) for record in written.selectors]
        manifest.findings = today.findings
    else:
        fronts = {(each.dataset, each.k): each.front for each in today.findings}
        manifest.findings = [
            each.model_copy(update={"front": fronts[each.dataset, each.k]}) for each in written.findings
        ]
    return replace(tables, manifest=manifest)
