"""Finding the genes that a list, a panel or another dataset names among a dataset's features."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from featstab.datasets.annotation.symbols import first_genes, unversioned
from featstab.datasets.dataset import Dataset

#: What tells apart the features that a file gave one ID.
_REPEAT = re.compile(r"#\d+$")


def gene_keys(names: Iterable[str]) -> np.ndarray:
    """Spell names so that those of one gene are equal: its first symbol, in capitals, without a version."""
    return unversioned(name.upper() for name in first_genes(_REPEAT.sub("", name) for name in names))


def usual_names(lists: Iterable[Sequence[str]]) -> dict[str, str]:
    """Map each name to the first with the same key. Names that one list tells apart stay as they are."""
    keys: dict[str, str] = {}
    told_apart = set()
    for genes in lists:
        own = dict(zip(genes, gene_keys(genes), strict=True))
        told_apart |= {key for key, times in Counter(own.values()).items() if times > 1}
        keys |= own
    first: dict[str, str] = {}
    return {gene: gene if key in told_apart else first.setdefault(key, gene) for gene, key in keys.items()}


class GeneIndex:
    """The features of a dataset, by their IDs and symbols.

    A name means the features that have it as their ID, or else as their symbol. If there are none, the same
    is tried with `gene_keys`, so case matters only where it tells two genes apart.
    """

    def __init__(self, ids: Iterable[str], symbols: Iterable[str] | None = None) -> None:
        ids, symbols = list(ids), first_genes(() if symbols is None else symbols)
        as_in_file = [_REPEAT.sub("", id) for id in ids]
        self._exact = [_positions(names) for names in (as_in_file, ids, symbols)]
        self._loose = [_positions(gene_keys(names)) for names in (ids, symbols)]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Index a dataset. After a collapse, a probe's ID still means the gene that it went into."""
        index, merged = cls(dataset.X.columns, dataset.symbols), dataset.probes or {}
        probes = {probe: [at] for at, id in enumerate(dataset.X.columns) for probe in merged.get(id, ())}
        index._loose.append(dict(zip(gene_keys(probes), probes.values(), strict=True)))
        return index

    def find(self, name: str) -> list[int]:
        """Give the positions of the features that a name means: none, one, or several probes of a gene."""
        for positions in self._exact:
            if name in positions:
                return positions[name]
        [key] = gene_keys([name])
        return next((positions[key] for positions in self._loose if key in positions), [])


def _positions(names: Iterable[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name:
            found.setdefault(name, []).append(position)
    return found
