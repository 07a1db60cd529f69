"""The comparison of the selectors at one list size, over all datasets."""

from collections import Counter

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Caution, Comparison, Contrast, Finding
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.across import CohortScores, cohort_values
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.within import HeadToHead
from featstab.support.sizes import headline_size


def compare_across(
    tables: Tables, datasets: list[Evidence], k: int, judged: str | None, head_to_heads: list[HeadToHead]
) -> tuple[Comparison, list[Contrast]]:
    """Give the comparison at one size, without words, and its rows of comparison.csv.

    Args:
        tables: The run's tables, with their findings.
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
    scores = {
        quantity: CohortScores(quantity, cohort_values(entries, quantity), controls, needed)
        for quantity in rules.QUANTITIES
    }
    by_earning = _by_earning(scores["earned"].values.drop(columns=controls, errors="ignore"))
    weak = _often_weak(tables.manifest.findings, datasets, k)
    leader = next((name for name in by_earning if name not in weak), None)
    merit = next(
        (each for each in (scores["earned"], *scores.values()) if len(each.values)), scores["earned"]
    )
    order = _order(merit.values.reindex(columns=labels), judged or leader, controls)
    copies = {each.name: each.about.same_as for each in datasets if each.about.same_as}
    comparison = Comparison(
        k=k,
        headline=is_headline,
        order=order,
        leader=leader,
        passed_over=by_earning[: by_earning.index(leader)] if leader else [],
        standings={name: each.standings(order) for name, each in scores.items() if len(each.values) >= 2},
        independent=independent,
        copies=copies,
        enough_cohorts=len({each.about.same_as or each.name for each in datasets}) >= rules.MIN_COHORTS,
    )
    selectors = [judged] if judged else labels
    return comparison, [row for name in selectors for each in scores.values() for row in each.contrasts(name)]


def _by_earning(earned: pd.DataFrame) -> list[str]:
    """Sort the selectors that ran on every cohort by their mean, if there are two of each to compare."""
    earned = earned.dropna(axis=1)
    return [] if min(earned.shape) < 2 else (-earned.mean()).sort_values(kind="stable").index.tolist()


def _often_weak(findings: list[Finding], datasets: list[Evidence], k: int) -> set[str]:
    """Name the selectors that have the warning "weaker genes" on too many of these datasets."""
    places = {(each.name, headline_size(each.sizes, k, each.about.features)) for each in datasets}
    marked = (each.warnings.get(Caution.WEAK, ()) for each in findings if (each.dataset, each.k) in places)
    times = Counter(name for names in marked for name in names)
    return {name for name in times if times[name] >= rules.OFTEN_WEAK * len(datasets)}


def _order(values: pd.DataFrame, first: str | None, controls: set[str]) -> list[str]:
    """Sort the selectors: the `first`, those with every cohort, the others, and then the controls."""
    has_gaps, means = values.isna().any(), values.mean().fillna(-np.inf)
    return sorted(values, key=lambda name: (name != first, name in controls, has_gaps[name], -means[name]))
