"""The comparison of the selectors at one list size, over all datasets."""

import numpy as np

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison, Contrast
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.across import CohortScores, cohort_values, mean_ranks
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.within import HeadToHead
from featstab.support.sizes import headline_size


def compare_across(
    tables: Tables, datasets: list[Evidence], k: int, judged: str | None, head_to_heads: list[HeadToHead]
) -> tuple[Comparison, list[Contrast]]:
    """Give the comparison at one size, without words, and its rows of comparison.csv.

    Args:
        tables: The run's tables.
        datasets: The evidence of all its datasets.
        k: The list size.
        judged: The selector that `compare` judges. Without one, every selector gets its rows.
        head_to_heads: How the judged selector did at this size, on each dataset where it has a result.
    """
    labels, controls = scope.selectors(tables), datasets[0].controls
    is_headline = k == tables.manifest.headline_k
    # Pairs of cohorts have cohorts in common.
    independent = tables.manifest.suite.get("resampling", {}).get("scheme") != "cross_cohort"
    # Keeping every gene is no selection.
    at_k = [(each, each.at(k)) for each in datasets if k in each.sizes and k < each.about.features]
    if not is_headline:
        entries, datasets = at_k, [dataset for dataset, _ in at_k]
    elif head_to_heads:
        entries = [(each.dataset, {each.selector: each.own} | each.rivals) for each in head_to_heads]
    else:
        entries = [(each, each.at(headline_size(each.sizes, k, each.about.features))) for each in datasets]

    needed = rules.MIN_COHORTS if independent else np.inf
    scores, ranks_at_k = {}, {}
    for quantity in rules.QUANTITIES:
        scores[quantity] = CohortScores(quantity, cohort_values(entries, quantity), controls, needed)
        if ranking := mean_ranks(cohort_values(at_k, quantity), needed):
            ranks_at_k[quantity] = ranking
    first = next((each for each in scores.values() if len(each.values)), scores["earned"])
    merit = first.values.reindex(columns=labels)
    has_gaps, means = merit.isna().any(), merit.mean().fillna(-np.inf)
    order = sorted(labels, key=lambda name: (name != judged, name in controls, has_gaps[name], -means[name]))
    earners = scores["earned"].values.drop(columns=controls, errors="ignore").dropna(axis=1)
    copies = {each.name: each.about.same_as for each in datasets if each.about.same_as}
    comparison = Comparison(
        k=k,
        headline=is_headline,
        order=order,
        leader=earners.mean().idxmax() if min(earners.shape) >= 2 else None,
        standings={name: each.standings(order) for name, each in scores.items() if len(each.values) >= 2},
        ranks_at_k=ranks_at_k,
        independent=independent,
        copies=copies,
        enough_cohorts=len({each.about.same_as or each.name for each in datasets}) >= rules.MIN_COHORTS,
    )
    selectors = [judged] if judged else labels
    return comparison, [row for name in selectors for each in scores.values() for row in each.contrasts(name)]
