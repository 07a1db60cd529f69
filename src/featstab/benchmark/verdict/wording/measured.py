"""What was measured and is no forecast, in words: in cohorts that were left out, and of a given gene list."""

from collections.abc import Iterator

import numpy as np

from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, ListResult
from featstab.benchmark.verdict.wording.predictions import against_random
from featstab.support.wording import count, listing


def in_other_cohorts(selector: str, dataset: Evidence, result: ListResult) -> Iterator[str]:
    """Say how many genes the left-out cohorts confirm, and how many come back there.

    Args:
        selector: Whose list it is.
        dataset: A study of several cohorts.
        result: The list's figures.
    """
    k, row, back, n_features = result.k, result.confirmation, result.forecast, dataset.about.features
    confirmed = f"{row.value * k:.0f} of {selector}'s {count(k, 'gene')}"
    by_chance = f"against {row.random * k:.0f} of as many random genes"
    genes, low, high = (genes_back(share, k, n_features) for share in (back.value, back.low, back.high))
    if len(result.left_out) == 1:
        (cohort,) = result.left_out
        yield f"{cohort} ({count(row.samples, 'sample')}) confirms {confirmed}, {by_chance}."
        again = f"{genes:.0f} {'comes' if np.round(genes) == 1 else 'come'} back in the top {k:,} of {cohort}"
    else:
        yield (
            f"Left out in turn, the {len(result.left_out)} cohorts confirm on average {confirmed} "
            f"({row.low * k:.0f} to {row.high * k:.0f}), {by_chance}."
        )
        again = f"On average {genes:.0f} ({low:.0f} to {high:.0f}) come back in that cohort's own top {k:,}"
    if not np.isnan(genes):
        yield f"{again}{back_by_chance(k, n_features)}."


def back_by_chance(k: int, n_features: int) -> str:
    """Give the clause on the genes that two random lists share, if these are a notable part of the list."""
    genes = genes_back(0, k, n_features)
    return f", against {genes:.0f} by chance" if genes >= max(1, rules.NOTABLE_CHANCE * k) else ""


def disagreement(dataset: Evidence) -> Iterator[str]:
    """Name the cohorts that do not show what the others do."""
    cohorts = [row.cohort for row in dataset.cohorts if row.disagrees]
    if cohorts and len(dataset.cohorts) == 2:
        first, second = (row.cohort for row in dataset.cohorts)
        yield f"{first} and {second} do not show the same effects. Check that their labels mean the same."
    elif cohorts:
        yield (
            f"The effects that the other cohorts show are weak or reversed in {listing(cohorts)}. "
            "Check that the labels mean the same there, or leave such a cohort out."
        )


def given_lists(dataset: Evidence) -> Iterator[str]:
    """Say what the data show of each gene list that was given, which is the same at every size."""
    results = {name: result for name in dataset.fixed for result in dataset.results.get(name, {}).values()}
    for name, result in results.items():
        row, k = result.confirmation, result.k
        if result.left_out:
            yield from in_other_cohorts(name, dataset, result)
        elif not np.isnan(row.value):
            yield (
                f"These data confirm {row.value * k:.0f} of {name}'s {count(k, 'gene')} (p < 0.05, in either "
                f"direction), against {row.random * k:.0f} of as many random genes."
            )
        yield from against_random(f"{name}'s genes", dataset, result)
    if results:
        yield "The figures of a given list are honest only if it was not chosen on these samples."
