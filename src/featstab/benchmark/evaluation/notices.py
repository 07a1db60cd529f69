"""What a reader must know of how one dataset was run."""

from collections import Counter
from collections.abc import Iterator

from featstab.benchmark.evaluation.similarity import MOST_LISTS
from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.plan import Cell
from featstab.benchmark.suite import Suite
from featstab.stats.background import Background
from featstab.support.wording import count, examples, listing

NOTICES_PER_SELECTOR = 5
#: A batch that explains more than this share of the outcome costs the genes noticeably.
OVERLAP = 0.2


def dataset_notices(bench: Bench, cells: list[Cell], suite: Suite) -> list[str]:
    """The dataset's notices, then those of the run."""
    cells = [cell for cell in cells if not cell.skipped]
    shufflings = range(1, max((cell.method.permutations for cell in cells), default=0) + 1)
    found = [
        *bench.notices,
        *_filters(bench),
        *(n for s in shufflings for n in bench.shuffling(s).design.notices),
    ]
    found += [*_study(bench), *_fewer_pairs(cells, suite), *_left_out(cells)]
    if len(bench.design.pairs) > MOST_LISTS * (MOST_LISTS - 1) // 2:
        found.append(
            f"similarity.csv holds the pairs among {MOST_LISTS} random resamples; stability uses all."
        )
    if isinstance(bench.dataset.network, str) and any(cell.resamples[0].request.explain for cell in cells):
        found.append("Patients' subnetworks are shown on the co-expression graph of all samples.")
    return found


def _study(bench: Bench) -> Iterator[str]:
    rows = bench.whole.train
    if bench.study.take(rows).pairs is not None:
        if bench.outcome.classes:
            yield "The study is paired, so the selectors compare the classes within each subject."
        else:
            yield "The outcome varies mostly within subjects, so each gene is tested within subjects."
    if bench.dataset.batch is not None:
        own = bench.outcome.take(rows).regressors
        batches = Background.of(own[:, :0], bench.batches[rows])
        left = (batches.residuals(own) ** 2).sum() / max(batches.df, 1)
        if (share := 1 - left / own.var(axis=0, ddof=1).sum()) > OVERLAP:
            yield (
                f'The batch "{bench.dataset.batch}" goes with the outcome, and explains {share:.0%} of it. '
                "The genes get no credit for that part, so their held-out performance is a lower bound."
            )
    if all(len(split.test) < 2 for split in bench.design.splits):
        yield "AUC and C compare samples within a test set, so they are undefined here; use fewer folds."


def _filters(bench: Bench) -> Iterator[str]:
    if not bench.filtered:
        return
    rules = {
        "have too few reads": bench.dataset.counts is not None,
        "have one value in nearly all samples": not bench.outcome.classes,
        "fail the variance filter": bench.dataset.variance_filter is not None,
    }
    yield (
        "Each training set leaves out the features that "
        f"{' or '.join(r for r, used in rules.items() if used)}: about "
        f"{count((~bench.kept(bench.whole)).sum(), 'feature')}. That makes lists agree by itself, so no "
        "formula gives the chance level; the selector `random` measures it."
    )


def _fewer_pairs(cells: list[Cell], suite: Suite) -> Iterator[str]:
    costly = [cell for cell in cells if cell.method.halves is None and cell.pairs < suite.halves]
    if costly and not costly[0].halves.obstacle:
        named = listing(f"{cell.method.label} ({cell.pairs})" for cell in costly)
        yield (
            f"Slow selectors got fewer than {suite.halves} pairs of halves, which makes their forecasts less "
            f"certain: {named}. The option halves sets the number."
        )


def _left_out(cells: list[Cell]) -> Iterator[str]:
    if seeing := [cell.method.label for cell in cells if cell.method.can.held_out]:
        yield (
            "A list that explains the held-out samples with their true labels gets no held-out performance: "
            f"{examples(seeing, 10)}."
        )
    if unlisted := [cell.method.label for cell in cells if not cell.whole]:
        yield (
            "With repeats = 0 there is no whole-data list to compare with the others: "
            f"{examples(unlisted, 10)}."
        )


def selector_notices(cell: Cell, fits: Fits) -> Iterator[str]:
    """What the run found out about a selector, and what its fits had to say."""
    label = cell.method.label
    if cell.unmasked:
        yield (
            f"{label} gave two different rankings of the same data without declaring that it is random. It "
            "draws random numbers, or depends on the order of its columns, which is new in every fit; "
            "match anything that runs along them through the argument `features`. It was repeated "
            f"{len(cell.whole)} times, and its list is their consensus."
        )
    said = Counter(n for job in cell.jobs if fits.complete([job]) for n in fits.entry(job).facts["notices"])
    for notice, times in said.most_common(NOTICES_PER_SELECTOR):
        yield f"{label}, in {times} of {len(cell.jobs)} fits: {notice}"
