"""Selectors across cohorts in one quantity: each pair by a paired test of its own, and the ranks of all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from featstab.benchmark.tables.records import Contrast, Judgement, MeanRanks, Standings
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, ListResult
from featstab.benchmark.verdict.within import contrast
from featstab.stats.comparisons import friedman, holm
from featstab.stats.ranking import midranks
from featstab.stats.significance import t_test


def cohort_values(entries: list[tuple[Evidence, dict[str, ListResult]]], quantity: str) -> pd.DataFrame:
    """Arrange one quantity as cohorts x selectors, from datasets with the result of each selector.

    Datasets that share samples are averaged into one.
    """
    if len(entries) < 2:
        return pd.DataFrame()
    cohorts = [dataset.about.same_as or dataset.name for dataset, _ in entries]
    rows = [
        {name: each.values[quantity] for name, each in results.items() if name not in dataset.fixed}
        for dataset, results in entries
    ]
    return pd.DataFrame(rows, cohorts, dtype=float).groupby(level=0, sort=False).mean().dropna(how="all")


def mean_ranks(values: pd.DataFrame, needed: float) -> MeanRanks | None:
    """Rank the selectors that have a figure in each cohort. Friedman's test is made from `needed` cohorts."""
    values = values.dropna(axis=1)
    if min(values.shape) < 2:
        return None
    ranks = np.array([midranks(row) for row in values.to_numpy()])
    means = pd.Series(ranks.mean(axis=0), values.columns).sort_values(kind="stable")
    p = friedman(ranks) if len(ranks) >= needed else np.nan
    return MeanRanks(ranks=means.to_dict(), cohorts=len(ranks), friedman_p=p)


@dataclass(frozen=True, eq=False)
class CohortScores:
    """The `cohort_values` of one quantity, and the number of cohorts `needed` for a test."""

    quantity: str
    values: pd.DataFrame
    controls: set[str]
    needed: float

    def contrasts(self, selector: str) -> Iterator[Contrast]:
        """Give one selector's rows of comparison.csv. Each row of ranks has the finding of its pair."""
        means = self._paired_tests(selector)
        if means and (ranking := mean_ranks(self.values.dropna(subset=selector), self.needed)):
            yield Contrast(
                f"friedman_{self.quantity}",
                "",
                p_value=ranking.friedman_p,
                units=ranking.cohorts,
                selector=selector,
            )
            own = ranking.ranks[selector]
            for row in means:
                if other := ranking.ranks.get(row.versus):
                    yield replace(
                        row,
                        quantity=f"rank_{self.quantity}",
                        value=own,
                        other=other,
                        difference=own - other,
                        ci_low=np.nan,
                        ci_high=np.nan,
                    )
        yield from means

    def standings(self, order: list[str]) -> Standings:
        """Make the record. Each pair is tested from the side of the selector that is earlier in `order`."""
        pairs = [
            row
            for place, selector in enumerate(order)
            if self.quantity in rules.JUDGED
            for row in self._paired_tests(selector)
            if row.versus in order[place:]
        ]
        ranking = mean_ranks(self.values, self.needed)
        return Standings(
            values=self.values.reindex(columns=order).dropna(axis=1, how="all").to_dict(),
            ranking=ranking,
            pairs=pairs,
            alike=_alike(list(ranking.ranks), pairs) if ranking else [],
        )

    def _paired_tests(self, selector: str) -> list[Contrast]:
        """Test one selector against each other. Controls are a family of their own in Holm's correction."""
        columns = dict(zip(self.values, self.values.to_numpy().T, strict=True))
        own, families = columns.pop(selector, np.nan), defaultdict(list)
        for versus, other in columns.items():
            both = ~np.isnan(own - other)
            if both.sum() >= 2:
                families[versus in self.controls].append(self._pair(versus, own[both], other[both]))
        return [
            replace(row, selector=selector, p_holm=p, finding=_judge(row.difference, p))
            for family in families.values()
            for row, p in zip(family, holm([row.p_value for row in family]), strict=True)
        ]

    def _pair(self, versus: str, own: np.ndarray, other: np.ndarray) -> Contrast:
        gaps = own - other
        margin = p = np.nan
        if self.quantity in rules.JUDGED and len(gaps) >= self.needed:
            margin, p = t_test(gaps.mean(), [gaps])
        row = contrast(f"mean_{self.quantity}", versus, own.mean(), other.mean(), margin, p, len(gaps))
        wins, losses = int(sum(gaps > rules.NEGLIGIBLE)), int(sum(gaps < -rules.NEGLIGIBLE))
        return replace(row, wins=wins, ties=len(gaps) - wins - losses, losses=losses)


def _judge(difference: float, p: float) -> Judgement:
    if np.isnan(p):
        return Judgement.UNTESTED
    if p >= rules.ALPHA or abs(difference) <= rules.NEGLIGIBLE:
        return Judgement.UNCLEAR
    return Judgement.BETTER if difference > 0 else Judgement.WORSE


def _alike(ranked: list[str], pairs: list[Contrast]) -> list[list[str]]:
    """Group the selectors, so that two share a group exactly if no paired test separates them."""
    apart = [
        {row.selector, row.versus} for row in pairs if row.finding in (Judgement.BETTER, Judgement.WORSE)
    ]
    groups: list[set[str]] = []
    for group in map(set, combinations(ranked, 2)):
        if group in apart or any(group <= earlier for earlier in groups):
            continue
        for label in ranked:
            if not any({label, member} in apart for member in group):
                group.add(label)
        groups.append(group)
    return [[label for label in ranked if label in group] for group in groups]
