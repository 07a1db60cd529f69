"""The comparisons of selectors in plain sentences."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.across import BETTER, MIN_DATASETS, WORSE, Scores
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.within import JUDGED, Contrast, Match
from featstab.support.wording import count, listing

# An overlap that covers less of the way from chance to 1 is no likeness.
ALIKE = 0.05
NAMES = {"earned": "the replication that the outcome earns", "performance": "held-out prediction"}
RELATIONS = {
    BETTER: "better than",
    WORSE: "worse than",
    rules.HIGHER: "higher on these samples than",
    rules.LOWER: "lower on these samples than",
    rules.EQUAL: "equal to",
    rules.UNCLEAR: "not shown to differ from",
    rules.UNTESTED: "not tested against",
    rules.UNDEFINED: "not comparable with",
}


def no_result(dataset: Evidence, selector: str) -> str:
    """Why there is no comparison on this dataset."""
    return f"{dataset.name}: No verdict, since {_trouble(dataset, selector)}."


def _trouble(dataset: Evidence, selector: str) -> str:
    if selector not in dataset.problems:
        return f"{selector} has no result"
    status, reason = dataset.problems[selector]
    return f"{selector} {'failed' if status == rules.FAILED else 'was skipped'} ({reason})"


def account(match: Match, k: int, in_full: bool) -> list[str]:
    """What one dataset shows. The short form counts the other selectors, where the full one names them."""
    conditions = [*_sizes(match, k), *_absent(match)]
    quantities = [_quantity(match, quantity, in_full) for quantity in JUDGED]
    if in_full:
        return [*conditions, *quantities, *_random_genes(match), *_nearest_and_time(match)]
    return [" ".join([*conditions, *quantities])]


def opening(selector: str, scores: list[Scores]) -> Iterator[str]:
    """One sentence that names who is better and who worse, if the datasets allow a test."""
    found = {each.quantity: _means(each, selector) for each in scores if each.quantity in JUDGED}
    told = [
        f"in {NAMES[quantity]} it is {_relations([(row.finding, row.versus) for row in rows])}"
        for quantity, rows in found.items()
        if any(row.finding != rules.UNTESTED for row in rows)
    ]
    if told:
        units = sorted(row.units for rows in found.values() for row in rows if row.finding != rules.UNTESTED)
        cohorts = units[0] if units[0] == units[-1] else f"{units[0]} to {units[-1]}"
        yield f"Across {cohorts} cohorts, {', and '.join(told).replace(' it is ', f' {selector} is ', 1)}."


def _means(scores: Scores, selector: str) -> list[Contrast]:
    return [row for row in scores.contrasts(selector) if row.quantity.startswith("mean_")]


def leader(scores: list[Scores]) -> Iterator[str]:
    """The selector that earns most over the datasets, and how it stands to the others."""
    values = scores[0].values.drop(columns=list(scores[0].controls), errors="ignore").dropna(axis=1)
    if len(values) >= 2 and values.shape[1] >= 2:
        best = values.mean().idxmax()
        yield (
            f"Over the {len(values)} cohorts, {best} earns the most replication on average "
            f"({values[best].mean():.2f})."
        )
        yield from opening(best, scores)


def limits(datasets: list[Evidence], independent: bool) -> Iterator[str]:
    """What the comparison cannot say."""
    if not independent:
        yield "A pair of cohorts is a single observation, so no difference between selectors is tested."
        return
    copies = [f"{each.name} with {each.about.same_as}" for each in datasets if each.about.same_as]
    if copies:
        yield f"Datasets that share samples count as one cohort: {listing(copies)}."
    if len(datasets) - len(copies) < MIN_DATASETS:
        yield (
            "A difference between selectors holds for these samples; a claim beyond them needs "
            f"{MIN_DATASETS} or more independent cohorts."
        )


def _relations(named: list[tuple[str, str]]) -> str:
    groups = {words: [name for found, name in named if found == key] for key, words in RELATIONS.items()}
    return "; ".join(f"{words} {listing(names)}" for words, names in groups.items() if names)


def _gap(row: Contrast) -> str:
    margin = row.ci_high - row.difference
    digits = 3 if abs(row.difference) < 0.01 or margin < 0.01 else 2
    return f"{row.difference:+.{digits}f}" + ("" if np.isnan(margin) else f" ± {margin:.{digits}f}")


def _quantity(match: Match, quantity: str, in_full: bool) -> str:
    value, rows = getattr(match.own, quantity), match.headline(quantity)
    earned = f"The replication that the outcome earns for {match.selector} at k = {match.own.k}"
    name = earned if quantity == "earned" else f"Held-out {match.dataset.prediction.title}"
    if np.isnan(value):
        return f"{name} was not measured."
    if in_full:
        sized = (rules.HIGHER, rules.LOWER, rules.UNTESTED)
        named = [(r.finding, f"{r.versus} ({_gap(r)})" if r.finding in sized else r.versus) for r in rows]
    else:
        counts = Counter(row.finding for row in rows)
        clear = [finding for finding in (rules.HIGHER, rules.LOWER) if finding in counts]
        named = [
            (finding, f"{counts[finding]} of {count(len(rows), 'rival')}") for finding in clear or counts
        ]
    return f"{name} is {value:z.2f}: {_relations(named)}." if named else f"{name} is {value:z.2f}."


def _sizes(match: Match, k: int) -> list[str]:
    own, told = match.own, []
    if own.own_size:
        told.append(f"{match.selector} chooses its own list size, {own.k} on average.")
    elif own.k != k:
        told.append(f"There is no result at k = {k}, so k = {own.k} is used.")
    if elsewhere := [f"{name} (k = {other.k})" for name, other in match.others.items() if other.k != own.k]:
        told.append(f"Compared at another size, which itself affects the numbers: {listing(elsewhere)}.")
    return told


def _absent(match: Match) -> list[str]:
    dataset = match.dataset
    absent = [_trouble(dataset, name) for name in dataset.problems if name not in dataset.results]
    told = [f"Left out: {'; '.join(absent)}."] if absent else []
    return told if match.others else [*told, "No other selector has a result to compare with."]


def _random_genes(match: Match) -> Iterator[str]:
    for row in match.headline("random_genes"):
        if row.finding == rules.TOO_EASY:
            yield f"Almost any genes solve this task: {row.k} random ones reach {row.other:.2f} on average."
        else:
            yield (
                f"That is {RELATIONS[row.finding]} the mean of random gene sets, {row.other:.2f} "
                f"({_gap(row)})."
            )


def _nearest_and_time(match: Match) -> list[str]:
    told = []
    if nearest := [row for row in match.headline("overlap") if row.finding]:
        names, share, chance = listing(row.versus for row in nearest), nearest[0].value, nearest[0].other
        if share - chance < ALIKE * (1 - chance):
            told.append(
                f"Its list is like no other (overlap {share:.0%} at most, and {chance:.0%} by chance); "
                "`featstab check` tells whether its scores run the right way."
            )
        else:
            told.append(f"Its list is nearest to that of {names} (overlap {share:.0%}).")
    if times := sorted(match.headline("seconds"), key=lambda row: row.other):
        ends = dict.fromkeys(f"{_duration(row.other)} for {row.versus}" for row in (times[0], times[-1]))
        told.append(f"A fit takes {_duration(times[0].value)}, against {listing(ends)}.")
    return [" ".join(told)] if told else []


def _duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
