"""A list of genes that was fixed beforehand, as a reference for the selectors."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.selectors.base import Selector, parameters
from featstab.selectors.fit import Fit
from featstab.stats.outcome import KINDS
from featstab.support.errors import InputError
from featstab.support.wording import examples


@parameters
class GeneList(Selector):
    """Your own list of genes, or a published one. It is the same in every split and at every list size.

    It is a reference, and is never recommended. A run says how many of its genes the data confirm, how it
    predicts beside as many random genes, and how far it overlaps the selectors' lists. Those figures are
    honest only if the list was not chosen on the same samples.

    Args:
        genes: A file of genes, or a list of IDs or symbols. Outside a run, a list of the columns' names.
    """

    genes: Any = None

    outcomes = KINDS
    control = True
    fixed = True
    # It looks at no values, so nothing needs to be taken out of them.
    takes_covariates = True
    takes_pairs = True
    cost = 0.001

    def check_parameters(self) -> None:
        if not isinstance(self.genes, Path | Iterable) or (isinstance(self.genes, str) and not self.genes):
            raise InputError(
                'say which genes: gene_list:FILE, or { name = "gene_list", genes = ["ESR1", "PGR"] }'
            )

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Score the listed genes from their number down to 1, in the list's order, and all others 0."""
        if isinstance(self.genes, str | Path):
            raise InputError(f"{self.genes}: only a run reads a file of genes; give fit a list of columns")
        names = pd.Index(list(self.genes)).unique()
        place = names.get_indexer(self.features_)
        if len(absent := names.difference(self.features_, sort=False)) == len(names):
            raise InputError(f"none of the genes ({examples(names, 3)}) is a column of X")
        if len(absent):
            self.notices_.append(f"These genes are no columns of X: {examples(absent, 20)}.")
        return np.where(place < 0, 0, len(names) - place)

    def _record(self, scores: np.ndarray) -> Fit:
        # A gene stays on the list even where it does not vary.
        return Fit(self.scores_, "set")
