"""Fixed gene lists in a run: reading them, and finding their genes in each dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from featstab.datasets.annotation.features import highest_mean
from featstab.datasets.annotation.gene_index import GeneIndex
from featstab.datasets.dataset import Dataset
from featstab.datasets.readers.gene_lists import GeneLists, gene_names, read_gene_lists
from featstab.support.wording import count, examples, listing

#: A notice names so many genes, which covers the usual signatures.
MOST_NAMED = 100


def read_genes(genes: Any) -> GeneLists:
    """Read the parameter `genes`: the lists in a file or in a mapping, or the one list that it is."""
    if isinstance(genes, str | Path):
        return read_gene_lists([Path(genes).expanduser()])
    lists = genes if isinstance(genes, Mapping) else {"": genes}
    return GeneLists({str(name): gene_names(each) for name, each in lists.items()})


@dataclass(frozen=True)
class MatchedList:
    """A list's genes in one dataset.

    Attributes:
        features: The ID of one feature for each gene that was found, in the list's order.
        absent: The names that mean no feature.
        ambiguous: The names that mean several. The one with the highest mean stands for the gene.
        repeated: The names whose feature an earlier name already stands for.
    """

    features: list[str]
    absent: list[str]
    ambiguous: list[str]
    repeated: list[str]

    @classmethod
    def of(cls, names: Iterable[str], dataset: Dataset) -> Self:
        """Find the named genes. The choice among probes never sees the outcome."""
        matched, X = cls([], [], [], []), dataset.X.to_numpy()
        index, taken = GeneIndex.of(dataset), set()
        for name in names:
            if not (columns := index.find(name)):
                matched.absent.append(name)
                continue
            if len(columns) > 1:
                matched.ambiguous.append(name)
                columns = [columns[highest_mean(X[:, columns], np.full(len(columns), name)).item()]]
            if columns[0] in taken:
                matched.repeated.append(name)
            else:
                taken.add(columns[0])
                matched.features.append(dataset.X.columns[columns[0]])
        return matched

    def notices(self, label: str, cohorts: Sequence[Dataset]) -> list[str]:
        """Say what became of the genes that are not simply one feature each in these cohorts together."""
        fates = _why_absent(self.absent, cohorts) | {
            "measured by several probes, of which the one with the highest mean is used": self.ambiguous,
            "already listed under this or another name": self.repeated,
        }
        listed = len(self.features) + len(self.absent) + len(self.repeated)
        return [
            f"{label}: {len(names):,} of its {count(listed, 'gene')} {'are' if len(names) > 1 else 'is'} "
            f"{fate}: {examples(names, MOST_NAMED)}."
            for fate, names in fates.items()
            if names
        ]


def _why_absent(names: list[str], cohorts: Sequence[Dataset]) -> dict[str, list[str]]:
    """Sort the names that mean no feature by the cause."""
    measured = {each.name: GeneIndex.of(each.with_all_features) for each in cohorts if names}
    causes: dict[str, list[str]] = {}
    for name in names:
        lacking = [cohort for cohort, index in measured.items() if not index.find(name)]
        if len(lacking) == len(cohorts):
            cause = "not in the data by this name"
        else:
            cause = f"not in {listing(lacking)}" if lacking else "not among the features that may be chosen"
        causes.setdefault(cause, []).append(name)
    return causes
