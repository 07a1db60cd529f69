"""The verdict in plain sentences."""

from collections import Counter

import numpy as np

from featstab.benchmark.verdict import within
from featstab.benchmark.verdict.across import BETTER, MIN_DATASETS, WORSE, Ranking
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.within import HIGH_NULL, Case, Row
from featstab.wording import listing

# From this share of tie-breaks on, a list's numbers owe much to chance.
MANY_TIES = 0.2
# An overlap that covers less of the way from chance to 1 is no likeness.
ALIKE = 0.05
NAMES = {"stability": "stability", "excess": "excess", "performance": "held-out balanced accuracy"}
RELATIONS = {
    within.HIGHER: "higher on these samples than",
    within.LOWER: "lower on these samples than",
    within.EQUAL: "equal to",
    within.UNCLEAR: "not clearly different from",
    within.UNTESTED: "not tested against",
    within.UNDEFINED: "not comparable with",
    BETTER: "better than",
    WORSE: "worse than",
}


def no_result(dataset: Evidence, selector: str) -> str:
    """Why there is no verdict on this dataset."""
    return f"{dataset.name}: No verdict, since {selector} {dataset.problems.get(selector, 'has no result')}."


def account(case: Case, k: int, in_full: bool) -> list[str]:
    """What one dataset shows. The short form counts the other selectors, where the full one names them."""
    conditions = [*_sizes(case, k), *_ties(case), *_absent(case)]
    quantities = [_quantity(case, quantity, in_full) for quantity in within.QUANTITIES]
    rest = [*_label_blind(case), *_random_genes(case), *_pareto(case), *_nearest_and_time(case)]
    if in_full:
        return [*conditions, *quantities, *rest]
    return [" ".join([*conditions, *quantities]), *([" ".join(rest)] if rest else [])]


def across(ranking: Ranking) -> str:
    """What the datasets show together about one quantity."""
    text = (
        f"Across {ranking.datasets} datasets, its mean rank in {NAMES[ranking.quantity]} is "
        f"{ranking.pairs[0].value:.1f} of {len(ranking.pairs) + 1} (1 is best)"
    )
    if np.isnan(ranking.friedman):
        text += ", untested"
    else:
        named = [(row.finding, f"{row.versus} ({row.other:.1f})") for row in ranking.pairs]
        text += f", with Friedman's p = {ranking.friedman:.2g}: {_relations(named)}"
    if ranking.left_out:
        text += f"; not ranked for lack of results: {listing(ranking.left_out)}"
    return text + "."


def limits(datasets: int, independent: bool) -> list[str]:
    """What the verdict cannot say."""
    if not independent:
        return ["A pair of cohorts is a single observation, so no difference is tested."]
    text = (
        "Intervals (95%) cover resampling noise on a dataset, not a new cohort, and a difference counts "
        "only after Holm's correction."
    )
    if datasets < MIN_DATASETS:
        text += f" A claim beyond these samples needs {MIN_DATASETS} or more datasets."
    return [text]


def _relations(named: list[tuple[str, str]]) -> str:
    groups = {words: [name for found, name in named if found == key] for key, words in RELATIONS.items()}
    return "; ".join(f"{words} {listing(names)}" for words, names in groups.items() if names)


def _gap(row: Row) -> str:
    margin = row.ci_high - row.difference
    digits = 3 if abs(row.difference) < 0.01 or margin < 0.01 else 2
    return f"{row.difference:+.{digits}f}" + ("" if np.isnan(margin) else f" ± {margin:.{digits}f}")


def _quantity(case: Case, quantity: str, in_full: bool) -> str:
    value, rows = getattr(case.own, quantity), case.headline(quantity)
    name = f"Stability at k = {case.own.k}" if quantity == "stability" else NAMES[quantity].capitalize()
    if np.isnan(value):
        if quantity == "excess" and np.isnan(case.own.null):
            return "Excess is not known, since there is no stability under shuffled labels."
        return f"{name} {'was not measured' if quantity == 'performance' else 'is undefined'}."
    if in_full:
        sized = (within.HIGHER, within.LOWER, within.UNTESTED)
        named = [(r.finding, f"{r.versus} ({_gap(r)})" if r.finding in sized else r.versus) for r in rows]
    else:
        counts = Counter(row.finding for row in rows)
        clear = [finding for finding in (within.HIGHER, within.LOWER) if finding in counts]
        named = [(finding, f"{counts[finding]} of {len(rows)}") for finding in clear or counts]
    return f"{name} is {value:.2f}: {_relations(named)}." if named else f"{name} is {value:.2f}."


def _sizes(case: Case, k: int) -> list[str]:
    own, told = case.own, []
    if own.own_size:
        told.append(f"{case.selector} chooses its own list size, {own.k} on average.")
    elif own.k != k:
        told.append(f"There is no result at k = {k}, so k = {own.k} is used.")
    if elsewhere := [f"{name} (k = {other.k})" for name, other in case.others.items() if other.k != own.k]:
        told.append(f"Compared at another size, which itself affects the numbers: {listing(elsewhere)}.")
    return told


def _ties(case: Case) -> list[str]:
    results = {case.selector: case.own} | case.others
    tied = [f"{name} ({result.tied:.0%})" for name, result in results.items() if result.tied > MANY_TIES]
    if not tied:
        return []
    return [f"Random tie-breaks fill much of the lists of {listing(tied)}; a smaller k would be fairer."]


def _absent(case: Case) -> list[str]:
    dataset = case.dataset
    absent = [f"{name} {why}" for name, why in dataset.problems.items() if name not in dataset.results]
    told = [f"Left out: {'; '.join(absent)}."] if absent else []
    return told if case.others else [*told, "No other selector has a result to compare with."]


def _label_blind(case: Case) -> list[str]:
    if not case.own.null > HIGH_NULL:
        return []
    return [
        f"With shuffled labels its stability is still {case.own.null:.2f}, so stability says little here."
    ]


def _random_genes(case: Case) -> list[str]:
    told = []
    for row in case.headline("random_genes"):
        if row.finding == within.TOO_EASY:
            told.append(
                f"The task is too easy to tell whether the genes matter: {row.k} random ones reach "
                f"{row.other:.2f} on average."
            )
        else:
            told.append(
                f"Its genes' accuracy is {RELATIONS[row.finding]} the mean of random sets, "
                f"{row.other:.2f} ({_gap(row)})."
            )
    return told


def _pareto(case: Case) -> list[str]:
    places = {row.versus: row.finding for row in case.headline("pareto")}
    own = places.pop(case.selector, None)
    if own is None or not places:
        return []
    front = [name for name, finding in places.items() if finding == within.FRONT]
    what = "the Pareto front of excess against performance"
    if own == within.DOMINATED:
        text, close = f"It is not on {what}, which holds {listing(front)}", front
    else:
        text = f"It is on {what}, with {listing(front)}" if front else f"It is alone on {what}"
        close = [name for name in places if name not in front]
    # The front is drawn from point values, so it can turn on differences that are noise.
    rows = [*case.headline("excess"), *case.headline("performance")]
    apart = {row.versus for row in rows if row.finding in (within.HIGHER, within.LOWER)}
    if close := [name for name in close if name not in apart]:
        text += f", but in neither does it clearly differ from {listing(close)}"
    return [text + "."]


def _nearest_and_time(case: Case) -> list[str]:
    told = []
    if nearest := [row for row in case.headline("overlap") if row.finding]:
        names, share, chance = listing(row.versus for row in nearest), nearest[0].value, nearest[0].other
        if share - chance < ALIKE * (1 - chance):
            told.append(
                f"Its list is like no other (overlap {share:.0%} at most, and {chance:.0%} by chance); "
                "`featstab check` tells whether its scores run the right way."
            )
        else:
            told.append(f"Its list is nearest to that of {names} (overlap {share:.0%}).")
    if times := sorted(case.headline("seconds"), key=lambda row: row.other):
        ends = dict.fromkeys(f"{_duration(row.other)} for {row.versus}" for row in (times[0], times[-1]))
        told.append(f"A fit takes {_duration(times[0].value)}, against {' to '.join(ends)}.")
    return [" ".join(told)] if told else []


def _duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
