"""The verdict on one dataset at one size: which case it is, and which selector to use."""

import numpy as np

from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.tables.records import Caution, Finding, Judgement
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, ListResult
from featstab.stats.comparisons import pareto_front
from featstab.stats.significance import t_test


def decide(dataset: Evidence, k: int) -> Finding:
    """Judge one dataset at one size, without words.

    The choice rests on replication alone, so no single prediction can turn it.
    """
    results = dict(sorted(dataset.at(k).items(), key=lambda item: _merit(dataset, *item)))
    raised = {name: _warnings(dataset, name, result) for name, result in results.items()}
    warnings = {each: [name for name in results if each in raised[name]] for each in Caution}
    finding = Finding(
        dataset=dataset.name,
        k=k,
        case="not measured",
        ranked=list(results),
        warnings={warning: names for warning, names in warnings.items() if names},
        front=_front(results),
        few_samples=dataset.about.least_signal > rules.SIGNAL,
    )
    if finding.few_samples:
        # The real outcome must then beat every shuffled one, and the gene test must agree.
        finding.signal = dataset.about.signal <= dataset.about.least_signal and dataset.about.discoveries > 0
    else:
        finding.signal = dataset.about.signal <= rules.SIGNAL
    measured = {name: result for name, result in results.items() if not np.isnan(result.forecast.earned)}
    if measured:
        eligible = [
            name
            for name in measured
            if name not in dataset.controls and raised[name].isdisjoint(rules.DISQUALIFYING)
        ]
        _choose(finding, dataset, measured, eligible)
    featured = results[finding.featured]
    finding.against_random = dataset.against_random(featured)
    if not np.isnan(featured.ranking.with_covariates):
        finding.adds_to_covariates = featured.ranking.added_p < rules.ALPHA and finding.case != "no signal"
    if finding.leader and not featured.own_size and featured.forecast.advised_k < k:
        finding.advised_k = int(featured.forecast.advised_k)
    return finding


def _choose(finding: Finding, dataset: Evidence, results: dict[str, ListResult], eligible: list[str]) -> None:
    """Fill in the case, the leader and the selectors to use. `results` is in the order of merit."""
    earners = [name for name in eligible if _earns(results[name])]
    finding.leader = next(iter(earners or eligible), None)
    lead = results[finding.leader or next(iter(results))]
    earns_plainly = earners and lead.forecast.low - lead.forecast.null >= rules.PLAIN_EARNING
    if not (finding.signal or earns_plainly):
        finding.case = "too few samples" if finding.few_samples else "no signal"
        return
    if dataset.against_random(lead) == Judgement.TOO_EASY:
        finding.case = "easy"
    elif (
        earners and genes_back(lead.forecast.value, lead.k, dataset.about.features) / lead.k >= rules.LARGELY
    ):
        finding.case = "comes back"
    else:
        finding.case = "one of many"
    if earners:
        finding.recommended = finding.leader
        # Whoever earns more than a selector that ties must tie too.
        least = min(results[name].forecast.earned for name in earners if _ties(lead, results[name]))
        finding.tied = [n for n in eligible if n != finding.leader and results[n].forecast.earned >= least]


def _merit(dataset: Evidence, name: str, result: ListResult) -> tuple[float, ...]:
    """Give the key to sort by. The resamples stand in for a missing forecast; ties keep the suite's order."""
    figures = [result.forecast.earned, result.resampled.excess, result.resampled.value]
    return (name in dataset.controls, *-np.nan_to_num(figures, nan=-np.inf))


def _front(results: dict[str, ListResult]) -> list[str]:
    """Find the Pareto front of `earned` and performance. Without any forecast, `excess` stands in."""
    merit = "excess" if all(np.isnan(each.forecast.value) for each in results.values()) else "earned"
    front = pareto_front({name: (each.values[merit], each.held_out.value) for name, each in results.items()})
    return [name for name, is_on in front.items() if is_on]


def _warnings(dataset: Evidence, name: str, result: ListResult) -> set[Caution]:
    value, null = result.forecast.value, result.forecast.null
    if np.isnan(value):
        is_blind = result.resampled.null > rules.BLIND_SHUFFLED
    else:
        is_blind = min(null, value) > rules.BLIND_FLOOR and null > rules.BLIND_SHARE * value
    raised = {
        Caution.BLIND: is_blind,
        Caution.TIES: result.resampled.tied > rules.MOSTLY_TIES,
        Caution.WORSE_THAN_RANDOM: dataset.against_random(result) == Judgement.LOWER,
        Caution.UNLEARNED: name in dataset.unlearned,
    }
    if name in dataset.problems:
        raised[dataset.problems[name][0]] = True
    return {warning for warning, holds in raised.items() if holds}


def _earns(result: ListResult) -> bool:
    """Tell whether it earns enough to matter, and clearly so: by its interval, or by its pairs of halves."""
    row = result.forecast
    margin, _ = t_test(row.earned, [np.array([*result.replicates["earned"].values()])])
    return row.earned >= rules.LEAST_EARNED and (row.earned > margin or row.low > row.null)


def _ties(lead: ListResult, other: ListResult) -> bool:
    gap = lead.forecast.earned - other.forecast.earned
    margin, _ = t_test(gap, [lead.paired(other, "earned")])
    return gap < rules.TIE or gap <= np.fmin(margin, rules.WIDEST_TIE)
