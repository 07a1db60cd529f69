"""The table `similarity`: pairs of lists between selectors, between resamples and between seeds."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np

from featstab.benchmark import measures
from featstab.benchmark.evaluation.stability import chance
from featstab.benchmark.execution.lists import SelectorLists, tied_share
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.tables.rows import Rows
from featstab.selectors.fit import Subset

MATRIX_MEASURES = ("overlap", "jaccard")
#: Beyond the pairs of this many lists of one selector, only those among a random choice of them are kept.
MOST_LISTS = 50

MOST_PAIRS = comb(MOST_LISTS, 2)
#: A gene list after the selector and the run that it came from.
NamedList = tuple[str, str, Subset]


def add_own_similarity(lists: SelectorLists, rows: Rows) -> None:
    """Add the pairs among one selector's resamples, and among its seeds."""
    run, data = lists.run, lists.run.data
    for kind, jobs, found, pairs in (
        ("intra", run.resamples, lists.resamples, data.design.pairs),
        ("seed", run.whole, lists.seeds, tuple(combinations(range(len(run.whole)), 2))),
    ):
        kept = some_pairs(pairs, data.seed)
        for k, subsets in found.items():
            listed = [(run.method.label, run.name_of(j), s) for j, s in zip(jobs, subsets, strict=True)]
            _add(data, kind, k, listed, kept, rows)


def add_inter_similarity(
    data: DatasetPlan, all_lists: list[SelectorLists], sizes: list[int], rows: Rows
) -> None:
    """Add the pairs among the selectors' whole-data lists."""
    for k in sizes:
        listed = [
            (each.run.method.label, "consensus" if len(each.run.whole) > 1 else "whole", each.whole[k])
            for each in all_lists
            if each.whole
        ]
        _add(data, "inter", k, listed, some_pairs([*combinations(range(len(listed)), 2)]), rows)


def some_pairs(pairs: Sequence[tuple[int, int]], seed: int | None = None) -> np.ndarray:
    """Give the pairs as an array. With a seed, too many are cut to those among randomly drawn lists."""
    found = np.array(pairs, dtype=np.intp).reshape(-1, 2)
    if seed is None or len(found) <= MOST_PAIRS:
        return found
    drawn = np.random.default_rng([seed, 4]).permutation(found).ravel()
    chosen = drawn[np.sort(np.unique(drawn, return_index=True)[1])[:MOST_LISTS]]
    return found[np.isin(found, chosen).all(axis=1)]


def _add(data: DatasetPlan, kind: str, k: int, lists: list[NamedList], pairs: np.ndarray, rows: Rows) -> None:
    if not len(pairs):
        return
    used, places = np.unique(pairs, return_inverse=True)
    a, b = places.reshape(-1, 2).T
    selector, run, subsets = np.array([lists[index] for index in used], dtype=object).T
    sets = [chosen.features for chosen in subsets]
    tied = np.array([tied_share(chosen) for chosen in subsets])
    sizes = [len(features) for features in sets]
    for name in MATRIX_MEASURES:
        rows.add(
            "similarity",
            k=k,
            kind=kind,
            measure=name,
            selector_a=selector[a],
            selector_b=selector[b],
            run_a=run[a],
            run_b=run[b],
            value=measures.pairwise(name, sets, data.n_features)[a, b],
            tied=(tied[a] + tied[b]) / 2,
            chance=np.array([chance(data, name, sizes[i], sizes[j]) for i, j in zip(a, b, strict=True)]),
        )
