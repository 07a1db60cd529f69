"""Gene sets laid over a dataset's measured genes, and the test of a list for over-representation in them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln

from featstab.datasets.annotation.symbols import first_genes, unversioned
from featstab.datasets.dataset import Dataset
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A gene set is tested if it holds from so many to so many of the measured genes.
SMALLEST, LARGEST = 5, 500


@dataclass(frozen=True, eq=False)
class Pathways:
    """`members` is measured genes x pathways. `gene_of` gives each feature's gene, or -1 if it has none."""

    names: np.ndarray
    genes: np.ndarray
    members: sparse.csr_array
    gene_of: np.ndarray

    @classmethod
    def match(cls, sets: dict[str, list[str]], dataset: Dataset, kept: np.ndarray, source: str) -> Self:
        """Lay the sets over the `kept` features, by symbols or by IDs, whichever they know more of."""
        keyed = {name: set(_keys(genes)) for name, genes in sets.items()}
        known = set().union(*keyed.values())
        symbols = [] if dataset.symbols is None else [first_genes(dataset.symbols)]
        ids = first_genes(re.sub(r"#\d+$", "", name) for name in dataset.X.columns)
        names = max([*symbols, ids], key=lambda names: len(known.intersection(_keys(names))))
        keys = _keys(names)
        gene_of, distinct = pd.factorize(pd.Series(keys).where(kept & (keys != "")))
        place = {key: at for at, key in enumerate(distinct)}
        held = {name: [place[key] for key in genes if key in place] for name, genes in keyed.items()}
        tested = {
            name: at for name, at in held.items() if SMALLEST <= len(at) <= min(LARGEST, len(place) - 1)
        }
        if not tested:
            theirs = max(sets.values(), key=len)[:3]
            raise InputError(
                f"{dataset.name}: the gene sets of {source} (such as {examples(theirs)}) know "
                f"{len(known.intersection(place)):,} of its {count(len(place), 'gene')} "
                f"({examples(filter(None, names), 3)}), and no set holds {SMALLEST} to {LARGEST} of them. "
                "Give a table with a column symbol as the option features, or gene sets with the data's IDs"
            )
        rows, sizes = np.concatenate([*tested.values()]), [len(at) for at in tested.values()]
        cells = np.ones(len(rows), dtype=np.int32), (rows, np.repeat(np.arange(len(tested)), sizes))
        codes, first = np.unique(gene_of, return_index=True)
        return cls(
            np.array([*tested], dtype=object),
            names[first[codes >= 0]],
            sparse.csr_array(cells, shape=(len(place), len(tested))),
            gene_of,
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many measured genes each pathway holds."""
        return self.members.sum(axis=0)

    def genes_of(self, features: np.ndarray) -> np.ndarray:
        """Return the distinct measured genes of a list, in its order."""
        genes = self.gene_of[features]
        return pd.unique(genes[genes >= 0])

    def test(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count these genes in each pathway, and give the log of the chance of at least so many."""
        hits = np.bincount(self.members[genes].indices, minlength=len(self.names))
        return hits, self._tails(len(genes))(hits)

    @cached_property
    def _tails(self) -> Callable[[int], Callable[[np.ndarray], np.ndarray]]:
        """Thousands of lists are tested, and those of one length share a table of tails."""
        sizes, row = np.unique(self.sizes, return_inverse=True)

        @lru_cache(64)
        def of_length(drawn: int) -> Callable[[np.ndarray], np.ndarray]:
            table = log_tails(len(self.genes), sizes, drawn)
            return lambda hits: table[row, hits]

        return of_length


def log_tails(total: int, sizes: np.ndarray, drawn: int) -> np.ndarray:
    """Return sizes x hits: the log of the chance that `drawn` of `total` genes hit a set so often or more."""
    log_factorial = gammaln(np.arange(total + 1) + 1)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        some = np.clip(k, 0, n)
        return np.where(some == k, log_factorial[n] - log_factorial[some] - log_factorial[n - some], -np.inf)

    size, hits = sizes[:, None], np.arange(min(drawn, sizes.max()) + 1)
    ways = log_choose(size, hits) + log_choose(total - size, drawn - hits)
    tails = np.logaddexp.accumulate(ways[:, ::-1], axis=1)[:, ::-1]
    return tails - tails[:, :1]


def _keys(names: Iterable[str]) -> np.ndarray:
    return unversioned(name.strip().upper() for name in names)
