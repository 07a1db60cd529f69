"""The verdict's comparisons across cohorts, arranged for tables and figures."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import scores_across
from featstab.benchmark.verdict.across import BETTER, WORSE, Scores
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.within import Contrast
from featstab.reports.exports import matrices

QUANTITY_NAMES = {
    "earned": "Earned replication",
    "performance": "Held-out performance",
    "stability": "Stability between resamples",
    "excess": "Excess stability",
}


@dataclass(frozen=True, eq=False)
class Standing:
    """The selectors in one quantity. `order` begins with the one that the verdict speaks of."""

    scores: Scores
    order: list[str]

    @cached_property
    def values(self) -> pd.DataFrame:
        """Cohorts x selectors."""
        return self.scores.values.reindex(columns=self.order).dropna(axis=1, how="all")

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Contrast]:
        """Each pair once, as the earlier selector's contrast, so that none contradicts the verdict."""
        return {
            (label, row.versus): row
            for place, label in enumerate(self.order)
            for row in sorted(self.scores.contrasts(label), key=lambda row: self._place(row.versus))
            if row.quantity.startswith("mean_") and self._place(row.versus) > place
        }

    def _place(self, label: str) -> int:
        return self.order.index(label) if label in self.order else -1

    @cached_property
    def _overall(self) -> tuple[str, list[Contrast]]:
        complete = self.scores.values.dropna(axis=1).columns
        return (complete[0], self.scores.contrasts(complete[0])) if len(complete) else ("", [])

    @cached_property
    def ranks(self) -> pd.Series:
        """The mean ranks of the selectors that ran on every cohort, best first."""
        label, contrasts = self._overall
        rows = [row for row in contrasts if row.quantity.startswith("rank_")]
        ranks = {label: rows[0].value} | {row.versus: row.other for row in rows} if rows else {}
        return pd.Series(ranks, dtype=float).sort_values(kind="stable")

    @property
    def friedman(self) -> float:
        """The p-value of Friedman's test on those selectors, if it was made."""
        return next((row.p_value for row in self._overall[1] if row.quantity.startswith("friedman_")), np.nan)

    def alike(self) -> list[list[str]]:
        """Group the ranked selectors, so that two share a group exactly if no paired test separates them."""
        apart = {frozenset(pair) for pair, row in self.pairs.items() if row.finding in (BETTER, WORSE)}
        labels, groups = self.ranks.index.tolist(), list[list[str]]()
        for pair in combinations(labels, 2):
            if frozenset(pair) in apart or any(set(pair) <= set(group) for group in groups):
                continue
            group = list(pair)
            for label in labels:
                if label not in group and apart.isdisjoint(frozenset((label, other)) for other in group):
                    group.append(label)
            groups.append(sorted(group, key=labels.index))
        return groups


def standings(tables: Tables, evidence: list[Evidence]) -> dict[str, Standing]:
    """By quantity, where two or more cohorts have it."""
    scores, verdict = scores_across(tables, evidence), tables.manifest.verdict
    lead = next((each for each in scores if len(each.values)), scores[0])
    values = lead.values.reindex(columns=scope.selectors(tables))
    gaps, means = values.isna().any(), values.mean().fillna(-np.inf)
    judged = verdict and verdict.selector
    order = sorted(values, key=lambda name: (name != judged, name in lead.controls, gaps[name], -means[name]))
    return {each.quantity: Standing(each, order) for each in scores if len(each.values) > 1}


def mean_similarity(tables: Tables, sizes: dict[str, int], measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The inter-method matrix and its chance level, each averaged over the datasets at these sizes."""
    pairs = tables.similarity[
        (tables.similarity["kind"] == "inter") & (tables.similarity["measure"] == measure)
    ]
    pairs = pairs[pairs["k"] == pairs["dataset"].map(sizes).astype(float)]
    means = pairs.groupby(["selector_a", "selector_b"], sort=False)[["value", "chance"]].mean().reset_index()
    sides, order = (means["selector_a"].tolist(), means["selector_b"].tolist()), scope.selectors(tables)
    value, chance = (matrices.square(*sides, means[column].tolist(), order) for column in ("value", "chance"))
    return value, chance


def size_words(sizes: dict[str, int]) -> str:
    """Such as "k = 50", or "k = 20 to 50" where the datasets' headline sizes differ."""
    low, high = min(sizes.values()), max(sizes.values())
    return f"k = {low:,}" + (f" to {high:,}" if high > low else "")
