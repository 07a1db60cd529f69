"""The comparison of the selectors, in words: the answer first, with one line for each quantity."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from featstab.benchmark.tables.records import Caution, Comparison, Contrast, Finding, Judgement
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.rules import JUDGED, MIN_COHORTS, NEGLIGIBLE
from featstab.benchmark.verdict.within import HeadToHead
from featstab.benchmark.verdict.wording.findings import NO_SIGNAL
from featstab.benchmark.verdict.wording.measured import disagreement
from featstab.benchmark.verdict.wording.predictions import against_random
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS, figure
from featstab.support.wording import count, examples, listing

#: So many of the cohorts where a selector does worst are named.
WEAKEST_NAMED = 3
_RELATIONS = {
    Judgement.BETTER: "better than",
    Judgement.WORSE: "worse than",
    Judgement.HIGHER: "higher than",
    Judgement.LOWER: "lower than",
    Judgement.EQUAL: "equal to",
    Judgement.UNCLEAR: "not shown to differ from",
    Judgement.UNTESTED: "not tested against",
    Judgement.UNDEFINED: "not comparable with",
}


def word_comparison(
    comparison: Comparison,
    judged: str | None,
    datasets: list[Evidence],
    head_to_heads: list[HeadToHead],
    findings: list[Finding],
) -> Comparison:
    """Fill in the comparison's sentences. The arguments are those that it was made from."""
    selector = judged or comparison.leader
    if selector is None:
        return comparison
    answer = [] if judged else [_leader(comparison)]
    no_signal = {(each.dataset, each.k) for each in findings if each.case in NO_SIGNAL}
    comparison.by_dataset = {
        each.dataset.name: list(_account(each, comparison.k, (each.dataset.name, each.own.k) in no_signal))
        for each in head_to_heads
    }
    if comparison.standings and (head_to_heads or not judged):
        answer += _across(comparison, selector)
    elif head_to_heads:  # There is one cohort, whose account is the answer.
        name = head_to_heads[0].dataset.name
        answer = comparison.by_dataset.pop(name)
        if len(datasets) > 1:
            answer.append(f"These figures are from {name} alone.")
    if answer:
        comparison.caveats = list(_caveats(comparison))
    comparison.sentences = [*answer, *_missing_cohorts(comparison, selector, datasets)]
    return comparison


def all_sentences(comparison: Comparison) -> list[str]:
    """List a comparison's sentences: the answer, the caveats, and those about one dataset after its name."""
    named = [f"{name}: {sentence}" for name, told in comparison.by_dataset.items() for sentence in told]
    return [*comparison.sentences, *comparison.caveats, *named]


def weakest_cohorts(comparison: Comparison, controls: Collection[str]) -> Iterator[str]:
    """Name, for each quantity, the cohorts where the first selector is furthest behind its best rival.

    Args:
        comparison: A comparison over several cohorts.
        controls: The selectors that are no rivals.
    """
    selector = comparison.order[0]
    for quantity in (name for name in JUDGED if name in comparison.standings):
        values = pd.DataFrame(comparison.standings[quantity].values)
        rivals = values.drop(columns=[selector, *controls], errors="ignore")
        gaps = (rivals.max(axis=1) - values.get(selector, np.nan)).astype(float)
        worst = [
            f"{cohort} ({figure(quantity, values.loc[cohort, selector])}, against "
            f"{figure(quantity, rivals.loc[cohort].max())} for {rivals.loc[cohort].idxmax()})"
            for cohort in gaps[gaps > NEGLIGIBLE].nlargest(WEAKEST_NAMED).index
        ]
        if worst:
            yield f"{QUANTITY_WORDS[quantity].title}: {listing(worst)}."


def _line(title: str, value: str, selector: str, rivals: dict[str, Judgement]) -> str:
    """Write one quantity's line, as in "Prediction: 0.81 for a, better than b and c; worse than d"."""
    if not value:
        return f"{title}: not measured."
    groups = {words: [name for name in rivals if rivals[name] == key] for key, words in _RELATIONS.items()}
    relations = "; ".join(f"{words} {listing(names)}" for words, names in groups.items() if names)
    return f"{title}: {value} for {selector}{relations and ', '}{relations}."


# Across cohorts.


def _leader(comparison: Comparison) -> str:
    others = listing(comparison.passed_over)
    apart = f", apart from {others}, whose genes are weaker" if others else ""
    return f"On average, {comparison.leader} has the most genes that come back due to the outcome{apart}."


def _across(comparison: Comparison, selector: str) -> Iterator[str]:
    for quantity in (name for name in JUDGED if name in comparison.standings):
        standings = comparison.standings[quantity]
        own = pd.Series(standings.values.get(selector), dtype=float)
        units = count(own.count(), "cohort" if comparison.independent else "pair")
        title = f"{QUANTITY_WORDS[quantity].title} (mean of {units})"
        rivals = {row.versus: _standing(row) for row in standings.pairs if row.selector == selector}
        yield _line(title, figure(quantity, own.mean()), selector, rivals)


def _standing(pair: Contrast) -> Judgement:
    """Give the test's finding. Too few cohorts for a test still show whose mean is higher."""
    if pair.finding != Judgement.UNTESTED:
        return pair.finding
    if abs(pair.difference) <= NEGLIGIBLE:
        return Judgement.UNCLEAR
    return Judgement.HIGHER if pair.difference > 0 else Judgement.LOWER


def _missing_cohorts(comparison: Comparison, selector: str, datasets: list[Evidence]) -> Iterator[str]:
    """Say which datasets lack a figure of the selector and why, with one sentence for each reason."""
    missing, k = defaultdict(list), comparison.k
    for dataset in datasets:
        forecasts = [each.forecast for each in dataset.results.get(selector, {}).values()]
        if not forecasts:
            missing["No verdict on {}", _problem(dataset, selector)].append(dataset.name)
        elif not comparison.headline and (k not in dataset.sizes or k >= dataset.about.features):
            missing["No verdict on {}", f"no list of {k:,} genes was chosen there"].append(dataset.name)
        elif all(np.isnan(row.earned) for row in forecasts):
            reason = forecasts[0].reason or "no halves of the samples were compared"
            missing["No count of the genes that come back on {}", reason].append(dataset.name)
    for (opening, reason), names in missing.items():
        yield f"{opening.format(examples(names))}: {reason}."


def _caveats(comparison: Comparison) -> Iterator[str]:
    if not comparison.independent:
        yield "Pairs of cohorts are no independent observations, so no difference is tested across them."
        return
    if comparison.copies:
        copies = listing(f"{name} with {first}" for name, first in comparison.copies.items())
        yield f"Datasets that share samples count as one cohort: {copies}."
    if not comparison.enough_cohorts:
        yield f"This holds for these samples. A claim beyond them needs {MIN_COHORTS} independent cohorts."


# On one dataset.


def _account(found: HeadToHead, k: int, no_signal: bool) -> Iterator[str]:
    """Say what one dataset shows of the judged selector."""
    own, dataset = found.own, found.dataset
    for quantity in JUDGED:
        title = QUANTITY_WORDS[quantity].title
        if quantity == "performance":
            title += f" ({dataset.prediction.title})"
        rivals = {row.versus: row.finding for row in found.rows(quantity)}
        yield _line(title, figure(quantity, own.values[quantity]), found.selector, rivals)
    if no_signal and not own.left_out:
        yield "These data show no signal, so all the lists may be chance, and equal figures mean little."
    if own.left_out:
        yield f"These figures were measured in {listing(own.left_out)}, left out when the genes were chosen."
    yield from disagreement(dataset)
    if own.own_size:
        yield f"{found.selector} chooses its own list size, {own.k} on average."
    elif own.k != k:
        yield f"There is no result for {k} genes, so the top {own.k} are compared."
    if elsewhere := [f"{name} ({rival.k})" for name, rival in found.rivals.items() if rival.k != own.k]:
        yield f"Compared at another list size, which itself affects the numbers: {listing(elsewhere)}."
    if absent := [_problem(dataset, name) for name in dataset.problems if name not in dataset.results]:
        yield f"Left out: {'; '.join(absent)}."
    if not found.rivals:
        yield "No other selector has a result to compare with."
    if own.k < dataset.about.features:
        yield from against_random("its genes", dataset, own)
    yield from _likeness_and_time(found)


def _problem(dataset: Evidence, selector: str) -> str:
    if selector not in dataset.problems:
        return f"{selector} was not run there"
    status, reason = dataset.problems[selector]
    return f"{selector} {'failed' if status == Caution.FAILED else 'was skipped'} ({reason})"


def _likeness_and_time(found: HeadToHead) -> Iterator[str]:
    if nearest := [row for row in found.rows("overlap") if row.finding == Judgement.NEAREST]:
        share, chance = nearest[0].value, nearest[0].other
        if found.is_like_no_other:
            yield (
                f"Its list is like no other (overlap {share:.0%} at most, and {chance:.0%} by chance); "
                "`featstab check` tells whether its scores run the right way."
            )
        else:
            names = listing(row.versus for row in nearest)
            yield f"Its list is nearest to that of {names} (overlap {share:.0%})."
    if times := sorted(found.rows("seconds"), key=lambda row: row.other):
        ends = dict.fromkeys(f"{_duration(row.other)} for {row.versus}" for row in (times[0], times[-1]))
        yield f"A fit takes {_duration(times[0].value)}, against {' to '.join(ends)}."


def _duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
