"""Selectors across independent datasets: each pair by a paired test of its own, and the ranks of all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.measures.intervals import ALPHA
from featstab.benchmark.verdict.evidence import Evidence, Result
from featstab.benchmark.verdict.inference import friedman, holm, t_test
from featstab.benchmark.verdict.rules import UNCLEAR, UNTESTED
from featstab.benchmark.verdict.within import JUDGED, QUANTITIES, Contrast
from featstab.stats.ranking import midranks

BETTER, WORSE = "better", "worse"
# With fewer, even winning on every dataset happens by chance more than 5% of the time.
MIN_DATASETS = 6
#: A smaller difference is a tie on one dataset, and no finding on average, however consistent it is.
NEGLIGIBLE = 0.005


@dataclass(frozen=True, eq=False)
class Scores:
    """One quantity, as cohorts x selectors. Datasets that share samples are averaged into one cohort."""

    quantity: str
    values: pd.DataFrame
    controls: set[str]
    independent: bool

    def contrasts(self, selector: str) -> list[Contrast]:
        """One selector against each other one. Controls are a family of their own in Holm's correction."""
        families = defaultdict(list)
        for other in (
            self.values.columns.drop(selector) if selector in self.values and len(self.values) > 1 else ()
        ):
            if len(both := self.values[[selector, other]].dropna()) >= 2:
                families[other in self.controls].append(self._pair(both))
        means = [
            replace(row, p_holm=p, finding=_finding(row, p))
            for family in families.values()
            for row, p in zip(family, holm([row.p_value for row in family]), strict=True)
        ]
        return [*self._ranks(selector, means), *means] if means else []

    def _pair(self, both: pd.DataFrame) -> Contrast:
        (own, other), gaps = both.mean(), both.iloc[:, 0].to_numpy() - both.iloc[:, 1].to_numpy()
        tested = self.independent and len(gaps) >= MIN_DATASETS and self.quantity in JUDGED
        margin, p = t_test(gaps.mean(), [gaps]) if tested else (np.nan, np.nan)
        wins, losses = int((gaps > NEGLIGIBLE).sum()), int((gaps < -NEGLIGIBLE).sum())
        row = Contrast(
            f"mean_{self.quantity}", both.columns[1], own, other, own - other, p_value=p, units=len(gaps)
        )
        counts: dict[str, Any] = {"wins": wins, "ties": len(gaps) - wins - losses, "losses": losses}
        return replace(row, ci_low=own - other - margin, ci_high=own - other + margin, **counts)

    def _ranks(self, selector: str, means: list[Contrast]) -> list[Contrast]:
        """Mean ranks, among the selectors that have every cohort. Each row has the finding of its pair."""
        values = self.values.dropna(subset=[selector]).dropna(axis=1)
        if values.shape[1] < 2:
            return []
        ranks = np.array([midranks(row) for row in values.to_numpy()])
        mean = dict(zip(values.columns, ranks.mean(axis=0), strict=True))
        overall = friedman(ranks) if self.independent and len(ranks) >= MIN_DATASETS else np.nan
        rows = [Contrast(f"friedman_{self.quantity}", "", p_value=overall, units=len(ranks))]
        for row in (row for row in means if row.versus in mean):
            own, other = mean[selector], mean[row.versus]
            figures = {
                "value": own,
                "other": other,
                "difference": own - other,
                "ci_low": np.nan,
                "ci_high": np.nan,
            }
            rows.append(replace(row, quantity=f"rank_{self.quantity}", **figures))
        return rows


def _finding(row: Contrast, p: float) -> str:
    if np.isnan(p):
        return UNTESTED
    clear = p < ALPHA and abs(row.difference) > NEGLIGIBLE
    return UNCLEAR if not clear else BETTER if row.difference > 0 else WORSE


def score_across(found: Sequence[tuple[Evidence, dict[str, Result]]], independent: bool) -> list[Scores]:
    """The scores in each quantity, from each dataset's results at its headline size."""
    cohorts = [dataset.about.same_as or dataset.name for dataset, _ in found]
    scores = []
    for quantity in QUANTITIES:
        rows = [{name: getattr(result, quantity) for name, result in results.items()} for _, results in found]
        values = pd.DataFrame(rows, index=cohorts, dtype=float).groupby(level=0, sort=False).mean()
        scores.append(Scores(quantity, values.dropna(how="all"), found[0][0].controls, independent))
    return scores
