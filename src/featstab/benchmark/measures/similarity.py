"""The similarity matrix of named gene lists, with its chance level."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.benchmark.measures import chance, pairwise
from featstab.datasets.annotation.features import date_notices
from featstab.datasets.readers.gene_lists import GeneLists
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


@dataclass(frozen=True, eq=False)
class ListSimilarity:
    """Square frames labelled by list: the measure, and its mean for random lists of the same two sizes."""

    matrix: pd.DataFrame
    chance: pd.DataFrame
    notices: tuple[str, ...]


def list_similarity(
    lists: Mapping[str, Sequence[str]], universe: int, measure: str = "overlap"
) -> ListSimilarity:
    """Compare gene lists that were made elsewhere.

    Args:
        lists: The genes of each list, by its name. Genes must match exactly.
        universe: The number of genes that they were chosen from.
        measure: The name of a pairwise measure.
    """
    notices = list(lists.notices) if isinstance(lists, GeneLists) else []
    if empty := [name for name, genes in lists.items() if not len(genes)]:
        notices.append(f"Left out {count(len(empty), 'empty list')}: {examples(empty)}.")
    distinct = {name: list(dict.fromkeys(genes)) for name, genes in lists.items() if len(genes)}
    if len(distinct) < 2:
        raise InputError(
            f"similarity needs two or more lists with genes, and found {examples(distinct) or 'none'}; "
            "give more files, or a table with one list in each column"
        )
    index = {
        gene: at for at, gene in enumerate(dict.fromkeys(g for genes in distinct.values() for g in genes))
    }
    if universe < len(index):
        raise InputError(
            f"the lists hold {len(index):,} different genes, more than the universe of {universe:,}; give "
            "the number of genes that they were chosen from, and check that all lists use one kind of ID"
        )
    for name, genes in distinct.items():
        if len(genes) < len(lists[name]):
            repeated = examples(gene for gene, times in Counter(lists[name]).items() if times > 1)
            notices.append(f"{name} repeats genes, which count once and leave {len(genes):,}: {repeated}.")

    sets = [np.array([index[gene] for gene in genes]) for genes in distinct.values()]
    matrix = pairwise(measure, sets, universe)
    sizes, size_of = np.unique([len(genes) for genes in sets], return_inverse=True)
    by_size = np.array([[chance(measure, a, universe, b) for b in sizes.tolist()] for a in sizes.tolist()])
    names = list(distinct)
    notices += _doubts(distinct, list(index))
    if np.isnan(matrix).any():
        notices.append(f"{measure} is undefined for some of these sizes; overlap and jaccard never are.")
    frames = (pd.DataFrame(values, names, names) for values in (matrix, by_size[np.ix_(size_of, size_of)]))
    return ListSimilarity(next(frames), next(frames), tuple(notices))


def _doubts(lists: dict[str, list[str]], union: list[str]) -> list[str]:
    """Look for signs that one gene goes by several names, which makes lists look less alike."""
    doubts = date_notices(pd.DataFrame(index=union))
    spellings = defaultdict(list)
    for gene in union:
        spellings[gene.casefold()].append(gene)
    if cases := ["/".join(names) for names in spellings.values() if len(names) > 1]:
        doubts.append(f"Names that differ only in case count as different genes: {examples(cases)}.")
    holders = Counter(gene for genes in lists.values() for gene in genes)
    if apart := [name for name, genes in lists.items() if all(holders[gene] == 1 for gene in genes)]:
        doubts.append(f"No gene of {examples(apart)} is in another list; check that all use one kind of ID.")
    return doubts
