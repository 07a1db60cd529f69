"""The test across datasets: mean ranks, Friedman's test, then Holm (Demšar 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featstab.benchmark.measures.intervals import ALPHA
from featstab.benchmark.verdict.inference import friedman, holm, rank_sum_test
from featstab.benchmark.verdict.within import QUANTITIES, UNCLEAR, UNTESTED, Case, Row
from featstab.selectors.ranking import midranks

BETTER, WORSE = "better", "worse"
# With fewer, even winning on every dataset happens by chance more than 5% of the time.
MIN_DATASETS = 6


@dataclass(frozen=True)
class Ranking:
    """Mean ranks in one quantity. `left_out` names the selectors that lack it on some dataset."""

    quantity: str
    datasets: int
    friedman: float
    pairs: list[Row]
    left_out: list[str]

    @property
    def rows(self) -> list[Row]:
        return [Row(f"friedman_{self.quantity}", "", p_value=self.friedman, units=self.datasets), *self.pairs]


def compare_across(cases: Sequence[Case], independent: bool) -> list[Ranking]:
    """A ranking for each quantity that the selector and another have on two or more datasets."""
    rankings = (_rank(quantity, cases, independent) for quantity in QUANTITIES)
    return [ranking for ranking in rankings if ranking is not None]


def _rank(quantity: str, cases: Sequence[Case], independent: bool) -> Ranking | None:
    names = list(dict.fromkeys(name for case in cases for name in case.others))
    values = np.array(
        [
            [getattr(result, quantity) if result else np.nan for result in (c.own, *map(c.others.get, names))]
            for c in cases
        ]
    )
    values = values[~np.isnan(values[:, 0]) & ~np.isnan(values[:, 1:]).all(axis=1)]
    complete = ~np.isnan(values).any(axis=0)
    if len(values) < 2 or complete.sum() < 2:
        return None
    ranks = np.array([midranks(row) for row in values[:, complete]])
    left_out = [name for name, whole in zip(names, complete[1:], strict=True) if not whole]
    names = [name for name in names if name not in left_out]

    tested = independent and len(ranks) >= MIN_DATASETS
    overall = friedman(ranks) if tested else np.nan
    p_values = [rank_sum_test(ranks, 0, other + 1) if tested else np.nan for other in range(len(names))]
    own, *others = ranks.mean(axis=0)
    pairs = []
    for name, other, p, adjusted in zip(names, others, p_values, holm(p_values), strict=True):
        clear = overall < ALPHA and adjusted < ALPHA
        finding = (BETTER if own < other else WORSE) if clear else UNCLEAR if tested else UNTESTED
        test = {"p_value": p, "p_holm": adjusted, "units": len(ranks), "finding": finding}
        pairs.append(Row(f"rank_{quantity}", name, own, other, own - other, **test))
    return Ranking(quantity, len(ranks), overall, pairs, left_out)
