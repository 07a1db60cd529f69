"""The similarity matrix of named gene lists, with its chance level."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.measures import chance, pairwise
from featstab.datasets.annotation.features import date_notices
from featstab.datasets.annotation.gene_index import usual_names
from featstab.datasets.readers.gene_lists import GeneLists, gene_names, read_gene_lists
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


@dataclass(frozen=True, eq=False)
class ListSimilarity:
    """Square frames labelled by list: the measure, and its mean for random lists of the same two sizes."""

    matrix: pd.DataFrame
    chance: pd.DataFrame
    notices: tuple[str, ...]


def similarity(lists: Any, n_features: int, measure: str = "overlap") -> pd.DataFrame:
    """Give the similarity matrix of gene lists that were made elsewhere.

    Names match as in `apply_panel`: whatever their case or their Ensembl or RefSeq version, unless one list
    has both spellings. Whatever was matched, merged or left out is told in a warning.

    Args:
        lists: A dict from names to lists of genes, a DataFrame with a list in each column, several lists, or
            one or more files as `featstab similarity` reads them.
        n_features: The number of genes that the lists were chosen from.
        measure: "overlap", "jaccard" or another pairwise measure.

    Example:
        >>> import featstab
        >>> lists = {"ours": ["ESR1", "PGR", "GATA3", "XBP1"], "theirs": ["ESR1", "PGR", "TFF1", "BCL2"]}
        >>> featstab.similarity(lists, n_features=20_000)
                ours  theirs
        ours     1.0     0.5
        theirs   0.5     1.0
    """
    if not isinstance(n_features, int | np.integer):
        raise InputError(f"n_features is the whole number of genes that were measured, not {n_features!r}")
    found = list_similarity(_named(lists), n_features, measure)
    for notice in found.notices:
        warnings.warn(notice, stacklevel=2)
    return found.matrix


def _named(lists: Any) -> Mapping[str, Sequence[str]]:
    """Bring the lists that a caller gave into one form."""
    if isinstance(lists, str | Path):
        return read_gene_lists([lists])
    if not hasattr(lists, "items"):
        lists = {f"list {number}": genes for number, genes in enumerate(lists, 1)}
        if all(isinstance(each, str | Path) for each in lists.values()):
            return read_gene_lists(lists.values())
    named = {name: gene_names(genes) for name, genes in lists.items()}
    if len(named) < len(lists.keys()):
        raise InputError("two lists have the same name; give each its own")
    return named


def list_similarity(
    lists: Mapping[str, Sequence[str]], universe: int, measure: str = "overlap"
) -> ListSimilarity:
    """Compare gene lists that were made elsewhere.

    Args:
        lists: The genes of each list, by its name.
        universe: The number of genes that they were chosen from.
        measure: The name of a pairwise measure.
    """
    notices = list(lists.notices) if isinstance(lists, GeneLists) else []
    if empty := [name for name, genes in lists.items() if not len(genes)]:
        notices.append(f"Left out {count(len(empty), 'empty list')}: {examples(empty)}.")
    spelling = usual_names(lists.values())
    distinct = {
        name: list(dict.fromkeys(map(spelling.__getitem__, genes)))
        for name, genes in lists.items()
        if len(genes)
    }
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
    if matched := [f"{gene} = {first}" for gene, first in spelling.items() if gene != first]:
        notices.append(f"Matched {count(len(matched), 'name')} despite case or version: {examples(matched)}.")
    notices += _doubts(distinct, list(index))
    if np.isnan(matrix).any():
        notices.append(f"{measure} is undefined for some of these sizes; overlap and jaccard never are.")
    frames = (pd.DataFrame(values, names, names) for values in (matrix, by_size[np.ix_(size_of, size_of)]))
    return ListSimilarity(next(frames), next(frames), tuple(notices))


def _doubts(lists: dict[str, list[str]], union: list[str]) -> list[str]:
    """Look for signs that one gene goes by several names, which makes lists look less alike."""
    doubts = date_notices(pd.DataFrame(index=union))
    holders = Counter(gene for genes in lists.values() for gene in genes)
    if apart := [name for name, genes in lists.items() if all(holders[gene] == 1 for gene in genes)]:
        doubts.append(f"No gene of {examples(apart)} is in another list; check that all use one kind of ID.")
    return doubts
