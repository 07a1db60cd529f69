"""One selector against the others on one dataset, paired over the shared splits and shufflings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from featstab.benchmark.measures.intervals import ALPHA, ROUNDING, excess
from featstab.benchmark.verdict.evidence import RANDOM_GENES, Evidence, Result
from featstab.benchmark.verdict.inference import excess_noise, holm, pareto_front, t_test

QUANTITIES = ("stability", "excess", "performance")
HIGHER, LOWER = "higher on these samples", "lower on these samples"
EQUAL, UNCLEAR, UNTESTED, UNDEFINED = "equal", "no clear difference", "not tested", "undefined"
TOO_EASY, DOMINATED, FRONT = "too easy to tell", "dominated", "on the front"
# Where random genes reach this balanced accuracy, little room is left to beat them.
EASY = 0.9
# Above this stability under shuffled labels, the stability under the true ones says little.
HIGH_NULL = 0.8


@dataclass(frozen=True)
class Row:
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


@dataclass(frozen=True)
class Case:
    """The results at the dataset's headline size, and the rows at every size."""

    dataset: Evidence
    selector: str
    own: Result
    others: dict[str, Result]
    rows: list[Row]

    def headline(self, quantity: str) -> list[Row]:
        """The rows of one quantity at the headline size."""
        return [row for row in self.rows if row.headline and row.quantity == quantity]


def compare_within(dataset: Evidence, selector: str, k: int) -> Case:
    """Compare at every size. Whoever has no result at the headline size k enters at the nearest one."""
    mine = dataset.results[selector]
    rivals = {name: sizes for name, sizes in dataset.results.items() if name != selector}
    own = _nearest_result(mine, k)
    others = {name: _nearest_result(sizes, own.k) for name, sizes in rivals.items()}
    rows = []
    for size, result in sorted(mine.items()):
        headline = result is own
        against = others if headline else {name: at[size] for name, at in rivals.items() if size in at}
        found = [
            *_adjusted(_stability(name, result, other) for name, other in against.items()),
            *_adjusted(_excess(name, result, other) for name, other in against.items()),
            *_adjusted(_performance(name, result, other) for name, other in against.items()),
            *_random_genes(result, dataset.result(RANDOM_GENES, size)),
            *_pareto({selector: result} | against),
            *_overlaps(dataset, selector, against, size),
            *(_seconds(dataset, selector, against) if headline else ()),
        ]
        rows += [replace(row, dataset=dataset.name, k=size, headline=headline) for row in found]
    return Case(dataset, selector, own, others, rows)


def _nearest(sizes: Iterable[int], k: int) -> int:
    return min(sizes, key=lambda size: abs(np.log((size + 1) / (k + 1))))


def _nearest_result(results: dict[int, Result], k: int) -> Result:
    defined = [size for size, result in results.items() if size == k or not np.isnan(result.stability)]
    return results[_nearest(defined or results, k)]


def _tested(quantity: str, versus: str, value: float, other: float, *sources: np.ndarray) -> Row:
    difference = value - other
    margin, p = t_test(difference, sources)
    low, high = difference - margin, difference + margin
    return Row(quantity, versus, value, other, difference, low, high, p, units=len(sources[0]))


def _paired(own: dict[int, float], other: dict[int, float]) -> np.ndarray:
    return np.array([own[unit] - other[unit] for unit in own if unit in other])


def _stability(name: str, own: Result, other: Result) -> Row:
    noise = _paired(own.units("nogueira"), other.units("nogueira"))
    return _tested("stability", name, own.stability, other.stability, noise)


def _performance(name: str, own: Result, other: Result) -> Row:
    noise = _paired(own.units("balanced_accuracy"), other.units("balanced_accuracy"))
    return _tested("performance", name, own.performance, other.performance, noise)


def _excess(name: str, own: Result, other: Result) -> Row:
    """Both sides are taken on the shufflings that they share."""
    shufflings = sorted(own.nulls.keys() & other.nulls.keys())
    if not shufflings or np.isnan(own.excess - other.excess):
        return Row("excess", name, own.excess, other.excess)
    units = sorted(
        set.intersection(*(set(side.units("nogueira", s)) for side in (own, other) for s in (0, *shufflings)))
    )
    excesses, noises = [], []
    for side in (own, other):
        values = np.array([side.stability, *(side.nulls[s] for s in shufflings)])
        replicates = np.array([[side.replicates["nogueira", s][u] for u in units] for s in (0, *shufflings)])
        excesses.append(excess(values[0], values[1:].mean()))
        with np.errstate(divide="ignore", invalid="ignore"):
            noises.append(excess_noise(values, replicates))
    return _tested("excess", name, excesses[0], excesses[1], *(a - b for a, b in zip(*noises, strict=True)))


def _adjusted(family: Iterable[Row]) -> list[Row]:
    rows = list(family)
    return [
        replace(row, p_holm=p, finding=_finding(row, p))
        for row, p in zip(rows, holm([row.p_value for row in rows]), strict=True)
    ]


def _finding(row: Row, p: float) -> str:
    if np.isnan(row.difference):
        return UNDEFINED
    if abs(row.difference) < ROUNDING:
        return EQUAL
    if np.isnan(p):
        return UNTESTED
    return UNCLEAR if p >= ALPHA else HIGHER if row.difference > 0 else LOWER


def _random_genes(own: Result, random: Result) -> list[Row]:
    sets = np.array(list(random.units("random_sets").values()))
    if not len(sets) or np.isnan(own.performance):
        return []
    noise = _paired(own.units("balanced_accuracy"), random.units("balanced_accuracy"))
    (row,) = _adjusted([_tested("random_genes", "", own.performance, sets.mean(), noise, sets)])
    # Beating the mean says little if single random sets often do as well.
    matched = row.finding in (UNCLEAR, EQUAL) or np.mean(sets > own.performance - ROUNDING) >= ALPHA
    easy = row.other >= EASY and matched and row.finding != LOWER
    return [replace(row, finding=TOO_EASY) if easy else row]


def _pareto(results: dict[str, Result]) -> list[Row]:
    """A row for each selector that has both an excess and a performance."""
    points = {name: np.array([result.excess, result.performance]) for name, result in results.items()}
    points = {name: point for name, point in points.items() if not np.isnan(point).any()}
    front = pareto_front(*np.array(list(points.values())).reshape(-1, 2).T)
    return [
        Row("pareto", name, finding=FRONT if on else DOMINATED)
        for name, on in zip(points, front, strict=True)
    ]


def _overlaps(dataset: Evidence, selector: str, others: Iterable[str], k: int) -> list[Row]:
    """The overlap of the whole-data lists, nearest selector first, with the chance level as `other`."""
    found = {name: at[_nearest(at, k)] for name in others if (at := dataset.overlaps[selector, name])}
    shares = {name: share for name, (share, _) in found.items()}
    order = sorted((name for name in shares if not np.isnan(shares[name])), key=lambda name: -shares[name])
    return [
        Row("overlap", name, *found[name], finding="nearest" if shares[name] == shares[order[0]] else "")
        for name in order
    ]


def _seconds(dataset: Evidence, selector: str, others: Iterable[str]) -> list[Row]:
    median = {name: float(np.median(seconds)) for name, seconds in dataset.seconds.items()}
    return [
        Row("seconds", name, median[selector], median[name], median[selector] - median[name])
        for name in others
        if name in median and selector in median
    ]
