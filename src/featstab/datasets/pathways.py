"""Gene sets laid over a dataset's measured genes, and the test of a list for over-representation in them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.gene_index import gene_keys
from featstab.datasets.annotation.symbols import first_genes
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
        from sklearn.preprocessing import MultiLabelBinarizer

        keyed = [set(gene_keys(genes)) for genes in sets.values()]
        known = set().union(*keyed)
        symbols = [] if dataset.symbols is None else [first_genes(dataset.symbols)]
        ids = first_genes(re.sub(r"#\d+$", "", name) for name in dataset.X.columns)
        names = max([*symbols, ids], key=lambda names: len(known.intersection(gene_keys(names))))
        keys = gene_keys(names)
        gene_of, distinct = pd.factorize(pd.Series(keys).where(kept & (keys != "")))
        known.intersection_update(distinct)
        held = [genes & known for genes in keyed]
        tested = [SMALLEST <= len(genes) <= min(LARGEST, len(distinct) - 1) for genes in held]
        if not any(tested):
            theirs = max(sets.values(), key=len)[:3]
            raise InputError(
                f"{dataset.name}: the gene sets of {source} (such as {examples(theirs)}) know "
                f"{len(known):,} of its {count(len(distinct), 'gene')} "
                f"({examples(filter(None, names), 3)}), and no set holds {SMALLEST} to {LARGEST} of them. "
                "Give a table with a column symbol as the option features, or gene sets with the data's IDs"
            )
        members = MultiLabelBinarizer(classes=list(distinct), sparse_output=True).fit_transform(held)
        codes, first = np.unique(gene_of, return_index=True)
        pathways = np.array([*sets], dtype=object)[tested]
        return cls(pathways, names[first[codes >= 0]], sparse.csr_array(members[tested].T), gene_of)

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
        distinct, row = self._distinct_sizes
        return hits, log_tails(len(self.genes), distinct, len(genes))[row, hits]

    @cached_property
    def _distinct_sizes(self) -> tuple[tuple[int, ...], np.ndarray]:
        distinct, row = np.unique(self.sizes, return_inverse=True)
        return tuple(distinct.tolist()), row


@lru_cache(64)  # Thousands of lists are tested, and those of one length share a table.
def log_tails(total: int, sizes: tuple[int, ...], drawn: int) -> np.ndarray:
    """Return sizes x hits: the log of the chance that `drawn` of `total` genes hit a set so often or more."""
    from scipy.stats import hypergeom

    chances = hypergeom.logpmf(np.arange(min(drawn, max(sizes)) + 1), total, np.array(sizes)[:, None], drawn)
    tails = np.logaddexp.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
    return tails - tails[:, :1]
