"""From a selector's fits on disjoint sets of samples to its rows of `replication`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.replication import genes
from featstab.benchmark.replication.agreement import Agreement, Trio, by_pair, overlap
from featstab.benchmark.replication.forecast import Estimate, enlarged, forecast, interval, margin
from featstab.benchmark.tables.rows import Rows
from featstab.selectors.fit import Fit, subset
from featstab.stats.signal import Signal

#: With `curve`, cohorts this many times as large are forecast.
FACTORS = (2, 4)
#: That takes a signal with at most this p-value, and halves that earn at least this much.
GROWING_SIGNAL, GROWING_EARNED = 0.05, 0.03
#: A selector ignores the outcome if shuffling it leaves this much of the lists of the first splits.
UNMOVED, SPLITS_COMPARED = 0.9, 3


@dataclass(frozen=True, eq=False)
class HalfFits:
    """One selector's fits on the pairs of disjoint sets, all of which succeeded."""

    run: SelectorRun
    fits: StoredFits
    signal: Signal

    @cached_property
    def by_parts(self) -> dict[int, list[list[Fit]]]:
        """For each number of parts that the samples were divided into, the three fits of each pair."""
        return {
            parts: [self.fits.of(each.jobs) for each in pairs] for parts, pairs in self.run.pair_jobs.items()
        }

    def trios(self, k: int, parts: int = 2) -> list[Trio]:
        """Form each pair's lists at size k."""
        lists = ([subset(fit, k).features for fit in three] for three in self.by_parts[parts])
        return [(first, second, decoy) for first, second, decoy in lists]

    def agreement(self, listed: np.ndarray, trios: list[Trio]) -> Agreement:
        """Measure what these lists say of the whole-data list, `listed`."""
        return Agreement.of(listed, trios, self.run.data.n_features, self.signal.support(listed))

    def advised_size(self, asked: list[int]) -> float:
        """Give the size beyond which the list is diluted, or NaN if there is none."""
        job = (self.run.whole or self.run.resamples)[0]
        if (whole := self.fits.fit(job)).own_size is not None:
            return np.nan
        sizes = genes.sizes_tried(self.run.data.n_features, asked)
        estimates = {k: forecast(self.agreement(subset(whole, k).features, self.trios(k))) for k in sizes}
        return genes.advised_size(estimates) or np.nan


def add_replication_rows(
    lists: SelectorLists, fits: StoredFits, statistics: DatasetStatistics, rows: Rows
) -> dict[int, np.ndarray]:
    """Add to `replication` and `replicates`. Returns, by size, the chance that each listed gene comes back.

    The smallest forecast is at the size of the whole-data fit, and is the headline.
    """
    run, data, chances = lists.run, lists.run.data, {}
    if not run.pairs:
        return {}
    half_fits, advised = HalfFits(run, fits, statistics.signal), None
    for k in lists.sizes:
        at_k = rows.at(k=k)
        headline = {"samples": len(data.whole.train), "kind": "forecast"}
        if reason := _obstacle(lists, fits, k):
            at_k.add("replication", **headline, pairs=0, reason=reason)
            continue
        listed, trios = whole_list(lists, k), half_fits.trios(k)
        seen, blind = half_fits.agreement(listed, trios), ignores_outcome(run, fits, k)
        if blind:
            trios = [(first, second, first) for first, second, _ in trios]
            seen = half_fits.agreement(listed, trios)
        advised = half_fits.advised_size(lists.sizes) if advised is None else advised
        estimate = forecast(seen)
        for parts in sorted(half_fits.by_parts, reverse=True):
            at_k.add("replication", **_measured(half_fits, seen, k, parts, blind))
        figures = _figures(estimate) | {"pairs": seen.pairs, "advised_k": np.nan if blind else advised}
        at_k.add("replication", **headline, **figures)
        for factor in FACTORS if run.halves.curve else ():
            at_k.add("replication", **_larger(half_fits, seen, factor))
        at_k.add_replicates("earned", _earned_by_pair(estimate, trios, seen))
        clues = genes.clues(listed, trios, statistics.signal.strength, seen)
        chances[k] = genes.chances(clues, estimate.value, data.n_features)
    return chances


def ignores_outcome(run: SelectorRun, fits: StoredFits, k: int) -> bool:
    """Tell whether the run's shuffled outcomes gave the lists of the real one.

    The decoy keeps each gene's variance but not its correlations with others, so by itself it would give
    some credit to a selector that goes by those alone.
    """
    real = fits.of(run.resamples[:SPLITS_COMPARED])
    shuffled = fits.of(run.shufflings[0][:SPLITS_COMPARED]) if run.shufflings else []
    lists = [(subset(a, k).features, subset(b, k).features) for a, b in zip(real, shuffled, strict=False)]
    return bool(lists) and all(overlap(a, b, run.data.n_features) >= UNMOVED for a, b in lists)


def whole_list(lists: SelectorLists, k: int) -> np.ndarray:
    """Give the whole-data list. In a run that makes none, the first training set's stands in for it."""
    return (lists.whole[k] if lists.run.whole else lists.resamples[k][0]).features


def _obstacle(lists: SelectorLists, fits: StoredFits, k: int) -> str:
    """Say why there is no forecast at this size, or give ""."""
    run = lists.run
    if run.halves.obstacle:
        return run.halves.obstacle
    if not fits.complete(run.half_jobs):
        return "a fit on a part of the samples failed"
    if not fits.complete(run.whole or run.resamples):
        return "the fit that gives the list failed"
    size = len(whole_list(lists, k))
    return (
        "the list is empty"
        if not size
        else "the list holds every gene"
        if size == run.data.n_features
        else ""
    )


def _figures(estimate: Estimate) -> dict[str, Any]:
    return vars(estimate) | {"earned": estimate.earned}


def _measured(half_fits: HalfFits, seen: Agreement, k: int, parts: int, blind: bool) -> dict[str, Any]:
    """Make the row for the overlap between two of that many parts of the samples."""
    real, decoy = by_pair(half_fits.trios(k, parts), seen.n_features)
    value = float(real.mean())
    low, high = interval(value, margin(replace(seen, pairs=len(real))), seen)
    figures = _figures(Estimate(value, min(low, value), high, value if blind else float(decoy.mean())))
    samples = len(half_fits.run.data.whole.train) // parts
    return figures | {"samples": samples, "kind": "measured", "pairs": len(real)}


def _larger(half_fits: HalfFits, seen: Agreement, factor: int) -> dict[str, Any]:
    """Make the row for cohorts that many times as large."""
    row = {"samples": factor * len(half_fits.run.data.whole.train), "kind": "forecast", "pairs": seen.pairs}
    if half_fits.signal.p_value > GROWING_SIGNAL:
        return row | {"reason": "no signal shows yet, and a weak one cannot be told from none"}
    if seen.halves - seen.decoy_halves < GROWING_EARNED:
        return row | {"reason": "the lists from halves share too few genes that the outcome brings back"}
    return row | _figures(enlarged(seen, factor))


def _earned_by_pair(estimate: Estimate, trios: list[Trio], seen: Agreement) -> np.ndarray:
    """Put what each pair earns on the forecast's scale: the mean is `earned`, and the spread grows alike."""
    real, decoy = by_pair(trios, seen.n_features)
    earned = real - decoy
    slope = np.clip(estimate.earned / earned.mean(), 1, 2) if earned.mean() > 0 else 1
    return estimate.earned + slope * (earned - earned.mean())
