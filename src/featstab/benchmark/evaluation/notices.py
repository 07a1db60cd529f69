"""What a reader must know of how one dataset was run."""

from collections import Counter
from collections.abc import Iterator

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.evaluation.similarity import MOST_LISTS, MOST_PAIRS
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.suite import Suite
from featstab.stats.background import Background
from featstab.support.wording import count, examples, listing

NOTICES_PER_SELECTOR = 5
#: A batch that explains more than this share of the outcome costs the genes noticeably.
OVERLAP = 0.2


def dataset_notices(statistics: DatasetStatistics, runs: list[SelectorRun], suite: Suite) -> list[str]:
    """List the dataset's notices, and then those of the run."""
    data = statistics.data
    runs = [run for run in runs if not run.skipped]
    shufflings = range(1, max((run.method.permutations for run in runs), default=0) + 1)
    found = [
        *data.notices,
        *_filters(data),
        *(n for s in shufflings for n in data.shuffling(s).design.notices),
    ]
    found += [*_study(statistics), *_fewer_pairs(runs, suite), *_left_out(runs)]
    if len(data.design.pairs) > MOST_PAIRS:
        found.append(
            f"similarity.csv holds the pairs among {MOST_LISTS} random resamples; stability uses all."
        )
    if isinstance(data.dataset.network, str) and any(run.resamples[0].explains for run in runs):
        found.append("The samples' subnetworks are shown on the co-expression graph of all samples.")
    return found


def _study(statistics: DatasetStatistics) -> Iterator[str]:
    data, rows = statistics.data, statistics.data.whole.train
    if statistics.study.take(rows).pairs is not None:
        if data.outcome.classes:
            study = "The study" if data.cohorts is None or data.pooled else data.members[0].name
            yield f"{study} is paired, so the selectors compare the classes within each subject."
        else:
            yield "The outcome varies mostly within subjects, so each gene is tested within subjects."
    if data.dataset.batch is not None:
        own = data.outcome.take(rows).regressors
        batches = Background.of(own[:, :0], data.batches[rows])
        left = (batches.residuals(own) ** 2).sum() / max(batches.df, 1)
        if (share := 1 - left / own.var(axis=0, ddof=1).sum()) > OVERLAP:
            yield (
                f'The batch "{data.dataset.batch}" goes with the outcome, and explains {share:.0%} of it. '
                "The genes get no credit for that part, so their held-out performance is a lower bound."
            )
    if all(len(split.test) < 2 for split in data.design.splits):
        yield "AUC and C compare samples within a test set, so they are undefined here; use fewer folds."


def _filters(data: DatasetPlan) -> Iterator[str]:
    if not data.filtered:
        return
    rules = {
        "have too few reads": data.dataset.counts is not None,
        "have one value in nearly all samples": not data.outcome.classes,
        "fail the variance filter": data.dataset.variance_filter is not None,
    }
    yield (
        "Each training set leaves out the features that "
        f"{' or '.join(r for r, used in rules.items() if used)}: about "
        f"{count((~data.kept(data.whole)).sum(), 'feature')}. That makes lists agree by itself, so no "
        "formula gives the chance level; the selector `random` measures it."
    )


def _fewer_pairs(runs: list[SelectorRun], suite: Suite) -> Iterator[str]:
    costly = [run for run in runs if run.method.halves is None and run.pairs < suite.halves]
    if costly and not costly[0].halves.obstacle:
        named = listing(f"{run.method.label} ({run.pairs})" for run in costly)
        yield (
            f"Slow selectors got fewer than {suite.halves} pairs of halves, which makes their forecasts less "
            f"certain: {named}. The option halves sets the number."
        )


def _left_out(runs: list[SelectorRun]) -> Iterator[str]:
    if seeing := [run.method.label for run in runs if run.method.can.held_out]:
        yield (
            "A list that explains the held-out samples with their true labels gets no held-out performance: "
            f"{examples(seeing, 10)}."
        )
    if unlisted := [run.method.label for run in runs if not run.whole]:
        yield (
            "With the option repeats at 0, there is no whole-data list to compare with the others: "
            f"{examples(unlisted, 10)}."
        )


def selector_notices(run: SelectorRun, fits: StoredFits) -> Iterator[str]:
    """Say what the run found out about a selector, and what its fits had to say."""
    label = run.method.label
    if run.undeclared_random:
        yield (
            f"{label} gave two different rankings of the same data without declaring that it is random. It "
            "draws random numbers, or depends on the order of its columns, which is new in every fit; "
            "match anything that runs along them through the argument `features`. It was repeated "
            f"{len(run.whole)} times, and its list is their consensus."
        )
    said = Counter(n for job in run.jobs if fits.complete([job]) for n in fits.entry(job).facts["notices"])
    for notice, times in said.most_common(NOTICES_PER_SELECTOR):
        yield f"{label}, in {times} of {len(run.jobs)} fits: {notice}"
