"""The verdict on one dataset at one size: which case it is, and which selector to use."""

from collections.abc import Iterator

import numpy as np

from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.tables.records import Caution, Finding, Judgement
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, ListResult
from featstab.stats.comparisons import pareto_front
from featstab.stats.significance import t_test


def decide(dataset: Evidence, k: int) -> Finding:
    """Judge one dataset at one size, without words.

    Confirmation admits, and `earned` chooses: of the selectors whose genes are not clearly weaker than the
    best, the one is recommended whose list comes back most.
    """
    results = dict(sorted(dataset.at(k).items(), key=lambda item: _merit(dataset, *item)))
    raised = {name: _warnings(dataset, name, result) for name, result in results.items()}
    finding = Finding(
        dataset=dataset.name,
        k=k,
        case="not measured",
        measured_in=list(dict.fromkeys(name for result in results.values() for name in result.left_out)),
        disagreeing=[row.cohort for row in dataset.cohorts if row.disagrees],
        ranked=list(results),
        front=_front(results),
        few_samples=dataset.about.least_signal > rules.SIGNAL,
    )
    if finding.few_samples:
        # The real outcome must then beat every shuffled one, and the gene test must agree.
        finding.signal = dataset.about.signal <= dataset.about.least_signal and dataset.about.discoveries > 0
    else:
        finding.signal = dataset.about.signal <= rules.SIGNAL

    def eligible() -> list[str]:
        sound = (name for name in results if raised[name].isdisjoint(rules.DISQUALIFYING))
        return [name for name in sound if name not in dataset.controls]

    # Without a signal every list is as weak as chance, and a ratio of strengths is noise.
    has_signal = finding.signal or any(_proves_a_signal(results[name]) for name in eligible())
    for name in _weaker(dataset, results, eligible()) if has_signal else ():
        raised[name].add(Caution.WEAK)
    warnings = {each: [name for name in results if each in raised[name]] for each in Caution}
    finding.warnings = {warning: names for warning, names in warnings.items() if names}
    measured = {name: result for name, result in results.items() if not np.isnan(result.forecast.earned)}
    if measured:
        _choose(finding, dataset, measured, [name for name in eligible() if name in measured])
    else:
        shares = {name: results[name].confirmation.value for name in eligible()}
        finding.leader = max(
            (name for name in shares if shares[name] >= 0), key=shares.__getitem__, default=None
        )
    featured = results[finding.featured]
    if not np.isnan(featured.confirmation.value):
        finding.mostly_real = featured.confirmation.value >= rules.MOSTLY_REAL
        back = genes_back(featured.forecast.value, featured.k, dataset.about.features) / featured.k
        finding.crowded = featured.confirmation.value - back >= rules.CROWDED
        finding.hint = (
            finding.case == "no signal" and not featured.left_out and featured.confirmation.value > rules.HINT
        )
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
    if not (finding.signal or ((earners or lead.left_out) and _proves_a_signal(lead))):
        finding.case = "too few samples" if finding.few_samples else "no signal"
        return
    held = lead.confirmation
    is_in_doubt = finding.disagreeing or held.value <= max(rules.HINT, held.random)
    if lead.left_out and is_in_doubt and held.value < rules.MOSTLY_REAL:
        finding.case = "not confirmed"
        return
    back = genes_back(lead.forecast.value, lead.k, dataset.about.features) / lead.k
    if lead.left_out:  # A gene may come back with the opposite sign.
        back = min(back, lead.confirmation.value)
    if dataset.against_random(lead) == Judgement.TOO_EASY:
        finding.case = "easy"
    elif earners and back >= rules.LARGELY:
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


def _weaker(dataset: Evidence, results: dict[str, ListResult], eligible: list[str]) -> Iterator[str]:
    """Name the selectors whose genes are clearly weaker in unseen samples, and predict no better for it."""
    known = [results[name] for name in eligible if results[name].confirmation.strength > 0]
    # A short set has stronger genes than any longer list could, so it sets no standard for rankings.
    standards = [result for result in known if not result.own_size] or known
    if not standards:
        return
    strongest = max(standards, key=lambda result: result.confirmation.strength)
    surest = max(standards, key=lambda result: result.confirmation.value)
    for name, result in results.items():
        own = result.confirmation
        is_weaker = own.strength < rules.STRONG_ENOUGH * strongest.confirmation.strength
        is_less_sure = own.value < surest.confirmation.value - rules.TIE
        betters = [
            best
            for best, quantity, is_behind in (
                (strongest, "strength", is_weaker),
                (surest, "confirmed", is_less_sure),
            )
            if is_behind and _clearly_exceeds(best, result, quantity)
        ]
        if name not in dataset.controls and not all(
            _clearly_exceeds(result, best, "performance", dataset.retest_allowance) for best in betters
        ):
            yield name


def _clearly_exceeds(result: ListResult, other: ListResult, quantity: str, allowance: float = 1) -> bool:
    """Tell whether a paired t test finds the result higher. `allowance` widens its margin."""
    gaps = result.paired(other, quantity)
    return len(gaps) > 1 and gaps.mean() > allowance * np.nan_to_num(t_test(gaps.mean(), [gaps])[0])


def _earns(result: ListResult) -> bool:
    """Tell whether it earns enough to matter, and clearly so: by its interval, or by its pairs of halves."""
    row = result.forecast
    margin, _ = t_test(row.earned, [np.array([*result.replicates["earned"].values()])])
    if result.left_out:  # If every gene came back, the parts of the list have no spread.
        margin = np.nan_to_num(margin)
    return row.earned >= rules.LEAST_EARNED and (row.earned > margin or row.low > row.null)


def _proves_a_signal(result: ListResult) -> bool:
    """Tell whether it does so well that there is a signal, whatever the test of single genes finds."""
    if result.left_out:
        return result.confirmation.value >= rules.MOSTLY_REAL
    return result.forecast.low - result.forecast.null >= rules.PLAIN_EARNING


def _ties(lead: ListResult, other: ListResult) -> bool:
    gap = lead.forecast.earned - other.forecast.earned
    margin, _ = t_test(gap, [lead.paired(other, "earned")])
    return gap < rules.TIE or gap <= np.fmin(margin, rules.WIDEST_TIE)
