"""One selector against its rivals on one dataset, paired over the splits and halves that they share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from featstab.benchmark.tables.records import Contrast, Judgement
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import RANDOM_GENES, Evidence, ListResult
from featstab.stats.comparisons import holm, pareto_front
from featstab.stats.significance import t_test
from featstab.support.sizes import nearest_size


@dataclass(frozen=True)
class HeadToHead:
    """The judged selector and its rivals on one dataset, at the size of `own`."""

    dataset: Evidence
    selector: str
    own: ListResult
    rivals: dict[str, ListResult]
    headline: bool
    contrasts: list[Contrast]

    def rows(self, quantity: str) -> list[Contrast]:
        """Give the contrasts in one quantity."""
        return [row for row in self.contrasts if row.quantity == quantity]

    @property
    def is_like_no_other(self) -> bool:
        """Whether even the nearest rival's list overlaps this one little more than by chance."""
        nearest = self.rows("overlap")[0]
        return nearest.value - nearest.other < rules.ALIKE * (1 - nearest.other)


def compare_within(dataset: Evidence, selector: str, headline_k: int) -> Iterator[HeadToHead]:
    """Compare at each size. At the headline size, whoever has no result enters at its nearest size."""
    headline = _nearest_result(dataset.results[selector], headline_k)
    others = {
        name: sizes for name, sizes in dataset.results.items() if name not in (selector, *dataset.fixed)
    }
    for k, own in sorted(dataset.results[selector].items()):
        if own is headline:
            rivals = {name: _nearest_result(sizes, k) for name, sizes in others.items()}
        else:
            rivals = {name: sizes[k] for name, sizes in others.items() if k in sizes}
        contrasts = [
            *(row for quantity in rules.QUANTITIES for row in _paired_tests(quantity, own, rivals)),
            *_random_genes(dataset, own),
            *_substitutes(own, rivals),
            *_pareto({selector: own} | rivals),
            *_overlaps(dataset, selector, rivals, k),
        ]
        if own is headline:
            contrasts += _seconds(dataset, selector, rivals)
        yield HeadToHead(dataset, selector, own, rivals, own is headline, contrasts)


def contrast(
    quantity: str, versus: str, value: float, other: float, margin: float, p: float, units: int
) -> Contrast:
    """Make the row of two figures, with the interval that this margin gives their difference."""
    gap = value - other
    return Contrast(quantity, versus, value, other, gap, gap - margin, gap + margin, p, units=units)


def _tested(quantity: str, versus: str, value: float, other: float, *sources: np.ndarray) -> Contrast:
    return contrast(quantity, versus, value, other, *t_test(value - other, sources), len(sources[0]))


def _nearest_result(results: dict[int, ListResult], k: int) -> ListResult:
    defined = [size for size, result in results.items() if size == k or not np.isnan(result.resampled.value)]
    return results[nearest_size(defined or results, k)]


def _paired_tests(quantity: str, own: ListResult, rivals: dict[str, ListResult]) -> Iterator[Contrast]:
    """Test one quantity against each rival, with Holm's correction."""
    luck = rules.QUANTITIES[quantity].cohort_luck
    rows = [
        _tested(quantity, name, own.values[quantity], rival.values[quantity], own.paired(rival, quantity))
        for name, rival in rivals.items()
    ]
    for row, p in zip(rows, holm([row.p_value for row in rows]), strict=True):
        # Where the test fails, no difference is large enough.
        margin = luck if p < rules.ALPHA else np.inf
        finding = rules.beyond(row.difference, np.nan if np.isnan(p) else margin)
        if luck:
            yield replace(row, finding=finding, ci_low=np.nan, ci_high=np.nan, p_value=np.nan)
        else:
            yield replace(row, finding=finding, p_holm=p)


def _random_genes(dataset: Evidence, own: ListResult) -> Iterator[Contrast]:
    random = dataset.result(RANDOM_GENES, own.k)
    sets = np.array([*random.replicates["random_sets"].values()])
    if len(sets) and not np.isnan(own.held_out.value):
        row = _tested(
            "random_genes", "", own.held_out.value, sets.mean(), own.paired(random, "performance"), sets
        )
        yield replace(row, p_holm=row.p_value, finding=dataset.against_random(own))


def _substitutes(own: ListResult, rivals: dict[str, ListResult]) -> list[Contrast]:
    """Contrast the agreement of disjoint halves, with and without credit for co-expressed genes."""
    return [
        Contrast(name, versus, found[0], theirs[0], found[0] - theirs[0], finding=Judgement.UNTESTED)
        for name, found in own.replicates.items()
        for versus, rival in rivals.items()
        if name.startswith("halves_") and (theirs := rival.replicates.get(name))
    ]


def _pareto(results: dict[str, ListResult]) -> Iterator[Contrast]:
    points = {name: (each.forecast.earned, each.held_out.value) for name, each in results.items()}
    for name, is_on in pareto_front(points).items():
        yield Contrast("pareto", name, finding=Judgement.FRONT if is_on else Judgement.DOMINATED)


def _overlaps(dataset: Evidence, selector: str, rivals: Iterable[str], k: int) -> Iterator[Contrast]:
    """Give the overlap of the lists from all samples, nearest rival first, with chance as `other`."""
    rows = [
        Contrast("overlap", name, *sizes[nearest_size(sizes, k)])
        for name in rivals
        if (sizes := dataset.overlaps.get((selector, name)))
    ]
    rows = sorted((row for row in rows if not np.isnan(row.value)), key=lambda row: -row.value)
    for row in rows:
        yield replace(row, finding=Judgement.NEAREST) if row.value == rows[0].value else row


def _seconds(dataset: Evidence, selector: str, rivals: Iterable[str]) -> list[Contrast]:
    median = {name: float(np.median(seconds)) for name, seconds in dataset.seconds.items()}
    return [
        Contrast("seconds", name, median[selector], median[name], median[selector] - median[name])
        for name in rivals
        if name in median and selector in median
    ]
