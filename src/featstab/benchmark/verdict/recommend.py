"""The verdict on one dataset at one size: which case it is, and which selector to use."""

from dataclasses import dataclass

import numpy as np

from featstab.benchmark.replication.genes import mean_chance
from featstab.benchmark.tables.manifest import Case
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, Result
from featstab.benchmark.verdict.inference import t_test


@dataclass(frozen=True)
class Decision:
    """`results` is in the order of merit, controls last. `best` is the first that may be recommended."""

    dataset: Evidence
    k: int
    results: dict[str, Result]
    warnings: dict[str, list[str]]
    case: Case
    best: str | None = None
    recommended: str | None = None
    tied: tuple[str, ...] = ()


def decide(dataset: Evidence, k: int) -> Decision:
    """The choice rests on replication alone, so no single prediction can turn it."""
    results = dict(sorted(dataset.at(k).items(), key=lambda item: _merit(dataset, *item)))
    raised = {name: _warnings(dataset, name, result) for name, result in results.items()}
    warnings = {
        w: names for w in rules.WARNINGS if (names := [name for name in results if w in raised[name]])
    }
    measured = [name for name, result in results.items() if not np.isnan(result.earned)]
    if not measured:
        return Decision(dataset, k, results, warnings, "not measured")
    entitled = [
        n for n in measured if n not in dataset.controls and raised[n].isdisjoint(rules.DISQUALIFYING)
    ]
    earners = [name for name in entitled if _earns(results[name])]
    best, earns = next(iter(earners or entitled), None), bool(earners)
    if not (shows_signal(dataset) or (best and earns and _earns_plainly(results[best]))):
        return Decision(
            dataset, k, results, warnings, "too few samples" if too_few(dataset) else "no signal", best
        )
    lead = results[best or measured[0]]
    share = mean_chance(lead.forecast.value, lead.k, dataset.about.features)
    case: Case = "comes back" if earns and share >= rules.LARGELY else "one of many"
    if dataset.against_random(lead) == rules.TOO_EASY:
        case = "easy"
    if not earns:
        return Decision(dataset, k, results, warnings, case, best)
    # Whoever earns more than a selector that ties must tie too.
    least = min(results[name].earned for name in earners if _ties(lead, results[name]))
    tied = tuple(name for name in entitled if name != best and results[name].earned >= least)
    return Decision(dataset, k, results, warnings, case, best, best, tied)


def too_few(dataset: Evidence) -> bool:
    """Tell whether the samples allow too few shufflings for the test of a signal ever to pass."""
    return dataset.about.least_signal > rules.SIGNAL


def shows_signal(dataset: Evidence) -> bool:
    """Tell whether the genes follow the outcome.

    With too few samples, the real outcome must beat every shuffled one, and the gene test must agree.
    """
    about = dataset.about
    if too_few(dataset):
        return about.signal <= about.least_signal and about.discoveries > 0
    return about.signal <= rules.SIGNAL


def _merit(dataset: Evidence, name: str, result: Result) -> tuple[float, ...]:
    """Without a forecast, what the resamples show stands in. Equal figures leave the suite's order."""
    figures = np.nan_to_num([result.earned, result.excess, result.stability], nan=-np.inf)
    return (name in dataset.controls, *-figures)


def _warnings(dataset: Evidence, name: str, result: Result) -> set[str]:
    value, null = result.forecast.value, result.forecast.null
    blind = min(null, value) > rules.BLIND_FLOOR and null > rules.BLIND_SHARE * value
    raised = {
        rules.BLIND: result.resampled.null > rules.BLIND_SHUFFLED if np.isnan(value) else blind,
        rules.TIES: result.resampled.tied > rules.MOSTLY_TIES,
        rules.WORSE_THAN_RANDOM: dataset.against_random(result) == rules.LOWER,
        rules.UNLEARNED: name in dataset.unlearned,
    }
    return {warning for warning, holds in raised.items() if holds} | set(dataset.problems.get(name, ())[:1])


def _earns(result: Result) -> bool:
    """Whether it earns enough to matter, and clearly so: by its interval, or by its pairs of halves."""
    margin = t_test(result.earned, [np.array([*result.replicates["earned"].values()])])[0]
    clearly = result.earned > margin or result.forecast.low > result.forecast.null
    return result.earned >= rules.LEAST_EARNED and clearly


def _earns_plainly(result: Result) -> bool:
    return result.forecast.low - result.forecast.null >= rules.PLAIN_EARNING


def _ties(lead: Result, other: Result) -> bool:
    gap = lead.earned - other.earned
    margin = t_test(gap, [lead.paired(other, "earned")])[0]
    return gap < rules.TIE or gap <= np.fmin(margin, rules.WIDEST_TIE)
