"""The comparison of the selectors, in words."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from featstab.benchmark.tables.records import Caution, Comparison, Contrast, Judgement
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.rules import JUDGED, MIN_COHORTS
from featstab.benchmark.verdict.within import HeadToHead
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.support.wording import count, listing

#: With more datasets than this, each gets a short account, which counts the rivals and does not name them.
TOLD_IN_FULL = 2
#: A difference or margin below this gets a third decimal, since two would show one digit at most.
SMALL = 0.01
_RELATIONS = {
    Judgement.BETTER: "better than",
    Judgement.WORSE: "worse than",
    Judgement.HIGHER: "higher on these samples than",
    Judgement.LOWER: "lower on these samples than",
    Judgement.EQUAL: "equal to",
    Judgement.UNCLEAR: "not shown to differ from",
    Judgement.UNTESTED: "not tested against",
    Judgement.UNDEFINED: "not comparable with",
}
_CLEAR = (Judgement.HIGHER, Judgement.LOWER)


def word_comparison(
    comparison: Comparison, judged: str | None, datasets: list[Evidence], head_to_heads: list[HeadToHead]
) -> Comparison:
    """Fill in the comparison's sentences. The arguments are those that it was made from."""
    if judged:
        comparison.sentences += _across(comparison, judged)
        found = {each.dataset.name: each for each in head_to_heads}
        for dataset in datasets:
            if dataset.name in found:
                told = _account(found[dataset.name], comparison.k, len(datasets) <= TOLD_IN_FULL)
                comparison.by_dataset[dataset.name] = told
            elif judged not in dataset.results:
                comparison.by_dataset[dataset.name] = [f"No verdict, since {_problem(dataset, judged)}."]
    elif leader := comparison.leader:
        earned = comparison.standings["earned"].values[leader].values()
        others = listing(comparison.passed_over)
        apart = f", apart from {others}, whose genes are weaker" if others else ""
        comparison.sentences = [
            f"Over the {len(earned)} cohorts, {leader} earns the most replication on average "
            f"({fmean(earned):.2f}){apart}.",
            *_across(comparison, leader),
        ]
    if head_to_heads or comparison.sentences:
        comparison.caveats += _caveats(comparison)
    return comparison


def all_sentences(comparison: Comparison) -> list[str]:
    """List a comparison's sentences, those about one dataset after its name."""
    named = [f"{name}: {sentence}" for name, told in comparison.by_dataset.items() for sentence in told]
    return [*comparison.sentences, *named, *comparison.caveats]


def _across(comparison: Comparison, selector: str) -> Iterator[str]:
    """Say who is better than the selector and who worse, if the cohorts allowed a test."""
    clauses, units, subject = [], [], selector
    for quantity, standings in comparison.standings.items():
        rows = [row for row in standings.pairs if row.selector == selector]
        if tested := [row.units for row in rows if row.finding != Judgement.UNTESTED]:
            relations = _relations([(row.finding, row.versus) for row in rows])
            clauses.append(f"{QUANTITY_WORDS[quantity].title.lower()}, {subject} is {relations}")
            units += tested
            subject = "it"
    if clauses:
        cohorts = min(units) if min(units) == max(units) else f"{min(units)} to {max(units)}"
        yield f"Across {cohorts} cohorts, in {'. In '.join(clauses)}."


def _caveats(comparison: Comparison) -> Iterator[str]:
    if not comparison.independent:
        yield "A pair of cohorts is a single observation, so no difference between selectors is tested."
        return
    if comparison.copies:
        copies = listing(f"{name} with {first}" for name, first in comparison.copies.items())
        yield f"Datasets that share samples count as one cohort: {copies}."
    if not comparison.enough_cohorts:
        yield (
            "A difference between selectors holds for these samples; a claim beyond them needs "
            f"{MIN_COHORTS} or more independent cohorts."
        )


def _account(found: HeadToHead, k: int, in_full: bool) -> list[str]:
    """Say what one dataset shows of the judged selector."""
    told = [*_conditions(found, k), *(_quantity(found, quantity, in_full) for quantity in JUDGED)]
    if not in_full:
        return [" ".join(told)]
    told += _random_genes(found)
    if likeness := " ".join(_likeness_and_time(found)):
        told.append(likeness)
    return told


def _conditions(found: HeadToHead, k: int) -> Iterator[str]:
    """Say who was compared at another size, and who not at all."""
    own, dataset = found.own, found.dataset
    if own.own_size:
        yield f"{found.selector} chooses its own list size, {own.k} on average."
    elif own.k != k:
        yield f"There is no result at k = {k}, so k = {own.k} is used."
    if elsewhere := [f"{name} (k = {rival.k})" for name, rival in found.rivals.items() if rival.k != own.k]:
        yield f"Compared at another size, which itself affects the numbers: {listing(elsewhere)}."
    if absent := [_problem(dataset, name) for name in dataset.problems if name not in dataset.results]:
        yield f"Left out: {'; '.join(absent)}."
    if not found.rivals:
        yield "No other selector has a result to compare with."


def _problem(dataset: Evidence, selector: str) -> str:
    if selector not in dataset.problems:
        return f"{selector} has no result"
    status, reason = dataset.problems[selector]
    return f"{selector} {'failed' if status == Caution.FAILED else 'was skipped'} ({reason})"


def _quantity(found: HeadToHead, quantity: str, in_full: bool) -> str:
    value, rows = found.own.values[quantity], found.rows(quantity)
    if quantity == "performance":
        name = f"Held-out {found.dataset.prediction.title}"
    else:
        name = f"{QUANTITY_WORDS[quantity].title} for {found.selector} at k = {found.own.k}"
    if np.isnan(value):
        return f"{name} was not measured."
    if in_full:
        with_gap = (*_CLEAR, Judgement.UNTESTED)
        named = [(r.finding, f"{r.versus} ({_gap(r)})" if r.finding in with_gap else r.versus) for r in rows]
    else:
        counts = Counter(row.finding for row in rows)
        shown = counts.keys() & _CLEAR or counts
        named = [(finding, f"{counts[finding]} of {count(len(rows), 'rival')}") for finding in shown]
    return f"{name} is {value:z.2f}: {_relations(named)}." if named else f"{name} is {value:z.2f}."


def _relations(named: list[tuple[Judgement, str]]) -> str:
    """Join rivals by their finding, as in "better than a and b; worse than c"."""
    groups = {words: [name for found, name in named if found == key] for key, words in _RELATIONS.items()}
    return "; ".join(f"{words} {listing(names)}" for words, names in groups.items() if names)


def _gap(row: Contrast) -> str:
    margin = row.ci_high - row.difference
    digits = 3 if abs(row.difference) < SMALL or margin < SMALL else 2
    return f"{row.difference:+.{digits}f}" + ("" if np.isnan(margin) else f" ± {margin:.{digits}f}")


def _random_genes(found: HeadToHead) -> Iterator[str]:
    k = found.own.k
    for row in found.rows("random_genes"):
        if row.finding == Judgement.TOO_EASY:
            yield f"Almost any genes solve this task: {k} random ones reach {row.other:.2f} on average."
        else:
            relation = _RELATIONS[row.finding]
            yield f"That is {relation} the mean of random gene sets, {row.other:.2f} ({_gap(row)})."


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
        yield f"A fit takes {_duration(times[0].value)}, against {listing(ends)}."


def _duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
