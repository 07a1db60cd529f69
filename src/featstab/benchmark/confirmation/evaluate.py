"""From a selector's lists to its rows of `confirmation`."""

from typing import Any

import numpy as np

from featstab.benchmark.confirmation import forecast
from featstab.benchmark.confirmation.forecast import ListClues
from featstab.benchmark.confirmation.retests import Retest, Retests
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.replication.evaluate import FACTORS, whole_list
from featstab.benchmark.tables.rows import Rows
from featstab.selectors.fit import subset


def add_confirmation_rows(
    lists: SelectorLists, fits: StoredFits, retests: Retests, rows: Rows
) -> dict[int, ListClues]:
    """Add one selector's rows to `confirmation` and `replicates`, and give its lists' clues by size."""
    run, data, found = lists.run, lists.run.data, {}
    samples, subjects = len(data.whole.train), len(np.unique(data.groups[data.whole.train]))
    for k in lists.sizes if fits.complete(run.whole or run.resamples) else ():
        listed = whole_list(lists, k)
        if not 0 < len(listed) < data.n_features:
            continue
        at_k = rows.at(k=k)
        by_parts = retested(lists, k, fits, retests)
        halves = by_parts.get(2, [])
        clues = found[k] = retests.clues(listed, halves)
        strength = _mean(halves, "strength")
        for parts in sorted(by_parts, reverse=True):
            at_k.add("confirmation", samples=samples // parts, **_measured(by_parts[parts]))
        fewest = forecast.fewest_observations(len(data.outcome.classes))
        factor_needed = forecast.observations_needed(clues, fewest) / clues.observations
        # A study is planned in whole subjects.
        needed = np.round(np.ceil(np.round(factor_needed * subjects, 6)) * samples / subjects)
        for factor in (1, *FACTORS) if run.halves.curve else (1,):
            value, low, high = map(float, forecast.confirmed_share(clues, factor))
            figures = {
                "value": value,
                "low": low,
                "high": high,
                "strength": strength,
                "samples_needed": needed,
            }
            at_k.add("confirmation", samples=factor * samples, kind="forecast", **figures)
        if halves:
            # Centred on the forecast, each pair's share tells how consistently two selectors differ.
            shift = forecast.gene_chances(clues).mean() - _mean(halves, "confirmed")
            at_k.add_replicates("confirmed", (each.confirmed + shift for each in halves))
            for figure in ("strength", "surprise"):
                at_k.add_replicates(figure, (getattr(each, figure) for each in halves))
    return found


def retested(lists: SelectorLists, k: int, fits: StoredFits, retests: Retests) -> dict[int, list[Retest]]:
    """Test each pair's lists in one another's samples, by the number of parts that the pair is two of."""
    if not fits.complete(lists.run.half_jobs):
        return {}

    def genes(job: Job) -> np.ndarray:
        return subset(fits.fit(job), k).features

    return {
        parts: [retests.retest(each.pair, genes(each.first), genes(each.second)) for each in pairs]
        for parts, pairs in lists.run.pair_jobs.items()
    }


def _mean(retests: list[Retest], figure: str) -> float:
    return float(np.mean([getattr(each, figure) for each in retests])) if retests else np.nan


def _measured(retests: list[Retest]) -> dict[str, Any]:
    """Give the figures of a measured row. Its range is that of nine in ten pairs."""
    low, high = np.quantile([each.confirmed for each in retests], [0.05, 0.95])
    value, strength = _mean(retests, "confirmed"), _mean(retests, "strength")
    return {"kind": "measured", "value": value, "low": low, "high": high, "strength": strength}
