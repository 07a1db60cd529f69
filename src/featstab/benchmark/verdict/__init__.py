"""How one selector compares with the others, from the result tables alone."""

from dataclasses import replace

import pandas as pd

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import wording
from featstab.benchmark.verdict.across import compare_across
from featstab.benchmark.verdict.evidence import gather
from featstab.benchmark.verdict.within import Case, Row, compare_within
from featstab.errors import unknown

# With more datasets than this, each gets a short account.
TOLD_IN_FULL = 2


def judge(tables: Tables, selector: str, k: int) -> tuple[pd.DataFrame, list[str]]:
    """The `comparison` table of `selector` at every size, and the verdict at size k in sentences."""
    labels = [record.label for record in tables.manifest.selectors]
    if selector not in labels:
        raise unknown("selector", selector, labels)
    datasets = gather(tables)
    cases: list[Case] = []
    sentences: list[str] = []
    for dataset in datasets:
        if selector not in dataset.results:
            sentences.append(wording.no_result(dataset, selector))
            continue
        cases.append(compare_within(dataset, selector, k))
        told = wording.account(cases[-1], k, in_full=len(datasets) <= TOLD_IN_FULL)
        sentences += [f"{dataset.name}: {sentence}" for sentence in told]

    rows: list[Row] = [row for case in cases for row in case.rows]
    if cases:
        # Pairs of cohorts have cohorts in common, so they are no independent datasets.
        independent = tables.manifest.suite.get("resampling", {}).get("scheme") != "cross_cohort"
        rankings = compare_across(cases, independent)
        rows += [replace(row, k=k, headline=True) for ranking in rankings for row in ranking.rows]
        sentences += [wording.across(ranking) for ranking in rankings]
        sentences += wording.limits(len(cases), independent)
    return table("comparison", [vars(row) | {"selector": selector} for row in rows]), sentences
