"""One selector against the others on one dataset, paired over the splits and halves that they share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from featstab.benchmark.measures.intervals import ALPHA
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import RANDOM_GENES, Evidence, Result
from featstab.benchmark.verdict.inference import holm, pareto_front, t_test
from featstab.support.sizes import nearest_size

QUANTITIES = ("earned", "performance", "stability", "excess")
#: Only these can make a selector better than another. The others can be had without the outcome.
JUDGED = ("earned", "performance")
DOMINATED, FRONT = "dominated", "on the front"


@dataclass(frozen=True)
class Contrast:
    """A row of the comparison table. `value` is the selector's and `other` that of `versus`."""

    quantity: str
    versus: str
    value: float = np.nan
    other: float = np.nan
    difference: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    p_value: float = np.nan
    p_holm: float = np.nan
    units: int = 0
    finding: str = ""
    dataset: str = ""
    k: int = 0
    headline: bool = False
    wins: float = np.nan
    ties: float = np.nan
    losses: float = np.nan


@dataclass(frozen=True)
class Match:
    """The results at the dataset's headline size, and the contrasts at every size."""

    dataset: Evidence
    selector: str
    own: Result
    others: dict[str, Result]
    contrasts: list[Contrast]

    def headline(self, quantity: str) -> list[Contrast]:
        """The contrasts in one quantity at the headline size."""
        return [row for row in self.contrasts if row.headline and row.quantity == quantity]


def compare_within(dataset: Evidence, selector: str, k: int) -> Match:
    """Compare at every size. Whoever has no result at the headline size k enters at the nearest one."""
    mine = dataset.results[selector]
    rivals = {name: sizes for name, sizes in dataset.results.items() if name != selector}
    own = _nearest_result(mine, k)
    others = {name: _nearest_result(sizes, own.k) for name, sizes in rivals.items()}
    units = {"earned": "earned", "performance": dataset.prediction.headline, "stability": "nogueira"}
    contrasts = []
    for size, result in sorted(mine.items()):
        headline = result is own
        against = others if headline else {name: at[size] for name, at in rivals.items() if size in at}
        found = [
            *(row for each in QUANTITIES for row in _family(each, units.get(each, ""), result, against)),
            *_random_genes(dataset, result),
            *_substitutes(result, against),
            *_pareto({selector: result} | against),
            *_overlaps(dataset, selector, against, size),
            *(_seconds(dataset, selector, against) if headline else ()),
        ]
        contrasts += [replace(row, dataset=dataset.name, k=size, headline=headline) for row in found]
    return Match(dataset, selector, own, others, contrasts)


def _nearest_result(results: dict[int, Result], k: int) -> Result:
    defined = [size for size, result in results.items() if size == k or not np.isnan(result.stability)]
    return results[nearest_size(defined or results, k)]


def _tested(quantity: str, versus: str, value: float, other: float, *sources: np.ndarray) -> Contrast:
    difference = value - other
    margin, p = t_test(difference, sources)
    low, high = difference - margin, difference + margin
    return Contrast(quantity, versus, value, other, difference, low, high, p, units=len(sources[0]))


def _family(quantity: str, units: str, own: Result, others: dict[str, Result]) -> list[Contrast]:
    """The contrasts in one quantity, whose replicates are called `units`, with Holm's correction."""
    rows = [
        _tested(quantity, name, getattr(own, quantity), getattr(other, quantity), own.paired(other, units))
        for name, other in others.items()
    ]
    found = []
    for row, p in zip(rows, holm([row.p_value for row in rows]), strict=True):
        least = rules.COHORT_LUCK if quantity == "earned" else 0
        margin = p if np.isnan(p) else least if p < ALPHA else np.inf
        row = replace(row, p_holm=p, finding=rules.beyond(row.difference, margin))
        if quantity == "earned":
            # All halves come from one cohort, so their spread understates what another cohort would give.
            row = replace(row, ci_low=np.nan, ci_high=np.nan, p_value=np.nan, p_holm=np.nan)
        found.append(row)
    return found


def _random_genes(dataset: Evidence, own: Result) -> list[Contrast]:
    random = dataset.result(RANDOM_GENES, own.k)
    sets = np.array([*random.replicates["random_sets"].values()])
    if not len(sets) or np.isnan(own.performance):
        return []
    noise = own.paired(random, dataset.prediction.headline)
    row = _tested("random_genes", "", own.performance, sets.mean(), noise, sets)
    return [replace(row, p_holm=row.p_value, finding=dataset.against_random(own))]


def _substitutes(own: Result, others: dict[str, Result]) -> list[Contrast]:
    """The agreement of disjoint halves, in the measures with and without credit for co-expressed genes."""
    return [
        Contrast(name, versus, found[0], theirs[0], found[0] - theirs[0], finding=rules.UNTESTED)
        for name, found in own.replicates.items()
        for versus, other in others.items()
        if name.startswith("halves_") and (theirs := other.replicates.get(name))
    ]


def _pareto(results: dict[str, Result]) -> list[Contrast]:
    """A row for each selector that has both an earned replication and a performance."""
    points = {name: np.array([result.earned, result.performance]) for name, result in results.items()}
    points = {name: point for name, point in points.items() if not np.isnan(point).any()}
    front = pareto_front(*np.array(list(points.values())).reshape(-1, 2).T)
    return [
        Contrast("pareto", name, finding=FRONT if on else DOMINATED)
        for name, on in zip(points, front, strict=True)
    ]


def _overlaps(dataset: Evidence, selector: str, others: Iterable[str], k: int) -> list[Contrast]:
    """The overlap of the whole-data lists, nearest selector first, with the chance level as `other`."""
    found = {name: at[nearest_size(at, k)] for name in others if (at := dataset.overlaps[selector, name])}
    shares = {name: share for name, (share, _) in found.items()}
    order = sorted((name for name in shares if not np.isnan(shares[name])), key=lambda name: -shares[name])
    return [
        Contrast("overlap", name, *found[name], finding="nearest" if shares[name] == shares[order[0]] else "")
        for name in order
    ]


def _seconds(dataset: Evidence, selector: str, others: Iterable[str]) -> list[Contrast]:
    median = {name: float(np.median(seconds)) for name, seconds in dataset.seconds.items()}
    return [
        Contrast("seconds", name, median[selector], median[name], median[selector] - median[name])
        for name in others
        if name in median and selector in median
    ]
