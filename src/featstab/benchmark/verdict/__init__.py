"""The verdict, made once from the result tables alone. Reports only show it."""

from dataclasses import replace

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import Finding, Verdict
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import wording
from featstab.benchmark.verdict.across import Scores, score_across
from featstab.benchmark.verdict.evidence import Evidence, gather
from featstab.benchmark.verdict.recommend import decide
from featstab.benchmark.verdict.sentences import say
from featstab.benchmark.verdict.within import Match, compare_within
from featstab.support.errors import unknown
from featstab.support.keys import digest

# With more datasets than this, each gets a short account.
TOLD_IN_FULL = 2


def decided(tables: Tables, challenger: str | None = None) -> Tables:
    """The tables with their findings and their `comparison`, which is of `challenger` if there is one."""
    labels, k = scope.selectors(tables), tables.manifest.headline_k
    if challenger is not None and challenger not in labels:
        raise unknown("selector", challenger, labels)
    datasets = gather(tables)
    matches = _matches(datasets, challenger, k)
    scores = _scores(tables, datasets, matches)
    rows = [vars(row) | {"selector": challenger} for match in matches.values() for row in match.contrasts]
    for label in labels if challenger is None else [challenger]:
        across = (row for each in scores for row in each.contrasts(label))
        rows += [vars(row) | {"selector": label, "k": k, "headline": True} for row in across]
    limits = [*wording.limits(datasets, _independent(tables))]
    update: dict = {"findings": findings(tables, datasets)}
    if challenger is not None:
        sentences = [*wording.opening(challenger, scores)]
        for each in datasets:
            if each.name not in matches:
                sentences.append(wording.no_result(each, challenger))
                continue
            told = wording.account(matches[each.name], k, in_full=len(datasets) <= TOLD_IN_FULL)
            sentences += [f"{each.name}: {sentence}" for sentence in told]
        update["verdict"] = Verdict(selector=challenger, k=k, sentences=sentences + limits * bool(matches))
    elif leader := [*wording.leader(scores)]:
        update["across"] = leader + limits
    # The comparison's sentences quote run times, which are no part of the results.
    update["results_id"] = digest(tables.manifest.results_id, challenger, update["findings"])
    return replace(
        tables, comparison=table("comparison", rows), manifest=tables.manifest.model_copy(update=update)
    )


def scores_across(tables: Tables, datasets: list[Evidence]) -> list[Scores]:
    """The scores that the verdict on these tables compared across cohorts."""
    verdict = tables.manifest.verdict
    return _scores(tables, datasets, _matches(datasets, verdict.selector, verdict.k) if verdict else {})


def _matches(datasets: list[Evidence], challenger: str | None, k: int) -> dict[str, Match]:
    if challenger is None:
        return {}
    return {each.name: compare_within(each, challenger, k) for each in datasets if challenger in each.results}


def _scores(tables: Tables, datasets: list[Evidence], matches: dict[str, Match]) -> list[Scores]:
    headline = scope.headline_sizes(tables)
    found = [(match.dataset, {match.selector: match.own} | match.others) for match in matches.values()]
    found = found or [(each, each.at(headline[each.name])) for each in datasets]
    return score_across(found, _independent(tables))


def _independent(tables: Tables) -> bool:
    """Pairs of cohorts have cohorts in common, so they are no independent datasets."""
    return tables.manifest.suite.get("resampling", {}).get("scheme") != "cross_cohort"


def findings(tables: Tables, datasets: list[Evidence] | None = None) -> list[Finding]:
    """The verdict on each dataset at each size."""
    sizes = scope.sizes(tables)
    decisions = [decide(each, k) for each in datasets or gather(tables) for k in sizes[each.name]]
    return [
        Finding(
            dataset=decision.dataset.name,
            k=decision.k,
            case=decision.case,
            recommended=decision.recommended,
            tied=list(decision.tied),
            ranked=list(decision.results),
            sentences=say(decision),
            warnings=decision.warnings,
        )
        for decision in decisions
    ]
