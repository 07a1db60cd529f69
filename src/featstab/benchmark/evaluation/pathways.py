"""The lists at the level of pathways: what each is enriched in, and how far they agree on that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations

import numpy as np

from featstab.benchmark.evaluation.similarity import MOST_LISTS, some_pairs
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.pathways import Pathways
from featstab.selectors.fit import subset
from featstab.support.keys import derive_seed

#: A list's leading pathways are so many of its most enriched, among those that hold so many of its genes.
LEADING, FEWEST_HITS = 10, 2
#: The chance level is the agreement among so many random lists.
RANDOM_LISTS = 100
#: The table `enrichment` has at most so many pathways of one list.
MOST_ROWS = 100


@dataclass(frozen=True)
class EnrichedList:
    """A list's leading pathways, and its measured genes."""

    pathways: frozenset[int]
    genes: frozenset[int]


Pairs = list[tuple[EnrichedList, EnrichedList]]


def shared(pairs: Iterable[tuple[frozenset[int], frozenset[int]]]) -> float:
    """Give what the pairs have in common, as a share of their mean size; NaN if all are empty."""
    common, size = np.sum([(0, 0), *((2 * len(a & b), len(a) + len(b)) for a, b in pairs)], axis=0)
    return float(common / size) if size else np.nan


def agreement(pairs: Pairs) -> float:
    """Give the share of their leading pathways that the two lists of a pair have in common."""
    return shared((a.pathways, b.pathways) for a, b in pairs)


def leading(hits: np.ndarray, log_p: np.ndarray) -> frozenset[int]:
    """Pick the most enriched pathways, with all that tie with the last, so that order decides nothing."""
    found = np.flatnonzero(hits >= FEWEST_HITS)
    if len(found) > LEADING:
        found = found[log_p[found] <= np.partition(log_p[found], LEADING - 1)[LEADING - 1]]
    return frozenset(found.tolist())


class PathwayRows:
    """Adds one dataset's rows of `enrichment`, `pathway_stability` and `pathway_similarity`."""

    def __init__(self, data: DatasetPlan, pathways: Pathways, fits: StoredFits, rows: Rows) -> None:
        self.data, self.pathways, self.fits, self.rows = data, pathways, fits, rows
        # Many rows ask for the same lists.
        self._test_fit = cache(lambda job, k: self._test(subset(fits.fit(job), k).features))
        self._random, self._chance = cache(self._draw_random), cache(self._measure_chance)

    def add(self, all_lists: list[SelectorLists], sizes: list[int]) -> None:
        for lists in all_lists:
            for k in (k for k in lists.sizes if k < self.data.n_features):
                if not lists.run.method.can.fixed:
                    self._add_stability(lists, k)
                if lists.whole:
                    self._add_enrichment(lists, k)
        for k in (k for k in sizes if k < self.data.n_features):
            whole = {each: self._test(each.whole[k].features) for each in all_lists if each.whole}
            for a, b in combinations(whole, 2):
                self._add_similarity(a, b, k, (whole[a], whole[b]))

    def _test(self, features: np.ndarray) -> EnrichedList:
        genes = self.pathways.genes_of(features)
        return EnrichedList(leading(*self.pathways.test(genes)), frozenset(genes.tolist()))

    def _of(self, jobs: Sequence[Job], k: int) -> list[EnrichedList]:
        """Test the lists of these fits, or none if any failed."""
        return [self._test_fit(job, k) for job in jobs] if self.fits.complete(jobs) else []

    def _paired(self, jobs: list[Job], k: int, pairs: Sequence[tuple[int, int]]) -> Pairs:
        """Test a design's pairs of lists; of very many, those that the table `similarity` has."""
        if not self.fits.complete(jobs):
            return []
        seen = self._of([jobs[at] for at in some_pairs(pairs, self.data.seed).ravel()], k)
        return _zipped(seen[::2], seen[1::2])

    def _halves(
        self, lists: SelectorLists, k: int
    ) -> tuple[list[EnrichedList], list[EnrichedList], list[EnrichedList]]:
        """Test the lists of the first halves, of the second, and of the first with a decoy."""
        seen = self._of([job for each in lists.run.pair_jobs.get(2, []) for job in each.jobs], k)
        return seen[::3], seen[1::3], seen[2::3]

    def _draw_random(self, size: int) -> list[EnrichedList]:
        rng = np.random.default_rng(derive_seed("pathways", self.data.seed, size))
        kept = np.flatnonzero(self.data.kept(self.data.whole))
        return [
            self._test(rng.choice(kept, min(size, len(kept)), replace=False)) for _ in range(RANDOM_LISTS)
        ]

    def _measure_chance(self, a: int, b: int) -> float:
        """Measure how random lists of two sizes agree. Large and overlapping pathways make that high."""
        return agreement([(x, y) for at, x in enumerate(self._random(a)) for y in self._random(b)[:at]])

    def _add_enrichment(self, lists: SelectorLists, k: int) -> None:
        from scipy.stats import false_discovery_control

        pathways = self.pathways
        genes = pathways.genes_of(lists.whole[k].features)
        hits, log_p = pathways.test(genes)
        order = np.argsort(log_p, kind="stable")
        best = order[hits[order] > 0][:MOST_ROWS]
        inside = pathways.members[genes][:, best].toarray().T > 0
        self.rows.add(
            "enrichment",
            selector=lists.run.method.label,
            k=k,
            pathway=pathways.names[best],
            rank=np.searchsorted(log_p[order], log_p[best]) + 1,
            hits=hits[best],
            listed=len(genes),
            size=pathways.sizes[best],
            measured=len(pathways.genes),
            expected=len(genes) * pathways.sizes[best] / len(pathways.genes),
            p_value=np.exp(log_p[best]),
            fdr=false_discovery_control(np.exp(log_p))[best],
            genes=np.array([" ".join(pathways.genes[genes[mask]]) for mask in inside], dtype=object),
        )

    def _add_stability(self, lists: SelectorLists, k: int) -> None:
        run, data = lists.run, self.data
        first, second, decoy = self._halves(lists, k)
        shuffled = [
            pair
            for number, jobs in enumerate(run.shufflings, 1)
            for pair in self._paired(jobs, k, data.shuffling(number).design.pairs)
        ]
        whole_control = all(map(self.fits.complete, run.shufflings))
        resampled = self._paired(run.resamples, k, data.design.pairs)
        for kind, real, control in (
            ("halves", _zipped(first, second), _zipped(decoy, second)),
            ("resamples", resampled, shuffled if whole_control else []),
        ):
            if real:
                value, null = agreement(real), agreement(control)
                self.rows.add(
                    "pathway_stability",
                    selector=run.method.label,
                    k=k,
                    kind=kind,
                    value=value,
                    chance=self._chance(k, k),
                    null=null,
                    earned=value - null,
                    genes=shared((a.genes, b.genes) for a, b in real),
                )

    def _add_similarity(
        self, a: SelectorLists, b: SelectorLists, k: int, whole: tuple[EnrichedList, EnrichedList]
    ) -> None:
        """Compare two selectors. Both had the same halves and shufflings, though one may have had fewer."""
        (a1, a2, a_decoy), (b1, b2, b_decoy) = self._halves(a, k), self._halves(b, k)
        shuffled = [self._of([*chain(*x.run.shufflings)][:MOST_LISTS], k) for x in (a, b)]
        chance = self._chance(*(len(each.whole[k].features) for each in (a, b)))
        for kind, real, control in (
            ("whole", [whole], _zipped(*shuffled)),
            ("halves", _zipped(a1, b2) + _zipped(b1, a2), _zipped(a_decoy, b2) + _zipped(b_decoy, a2)),
        ):
            if real:
                self.rows.add(
                    "pathway_similarity",
                    k=k,
                    kind=kind,
                    selector_a=a.run.method.label,
                    selector_b=b.run.method.label,
                    value=agreement(real),
                    chance=chance,
                    null=agreement(control),
                )


def _zipped(first: list[EnrichedList], second: list[EnrichedList]) -> Pairs:
    return list(zip(first, second, strict=False))
