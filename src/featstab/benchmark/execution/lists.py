"""A selector's gene lists on one dataset, which is all that most of the evaluation needs of its fits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.plan import SelectorRun
from featstab.selectors.fit import Fit, Subset, consensus, subset


@dataclass(frozen=True, eq=False)
class SelectorLists:
    """Lists by size. A dict is empty if a fit behind it failed.

    `sizes` are the dataset's or, with `own_size`, the mean size of the sets that the selector chose. `whole`
    also has the dataset's sizes; it is the consensus of `seeds` if there are several.
    """

    run: SelectorRun
    sizes: list[int]
    own_size: bool
    resamples: dict[int, list[Subset]]
    seeds: dict[int, list[Subset]]
    whole: dict[int, Subset]

    def counts(self, k: int) -> np.ndarray:
        """Count, for each feature, the resamples that chose it."""
        chosen = np.concatenate([each.features for each in self.resamples[k]])
        return np.bincount(chosen, minlength=self.run.data.n_features)


def own_size(fits: list[Fit]) -> int | None:
    """Give the mean size of the sets of a selector that yields only a set, and None for any other."""
    sizes = [fit.own_size for fit in fits if fit.own_size is not None]
    return round(np.mean(sizes)) if sizes else None


def make_lists(run: SelectorRun, fits: StoredFits, sizes: list[int], equation: int) -> SelectorLists:
    """Form a selector's lists at the dataset's `sizes`. `equation` merges its repeated whole-data fits."""
    resamples, whole = fits.of(run.resamples), fits.of(run.whole)
    own = own_size(resamples or whole)
    mine = sizes if own is None else [own]
    merged = [consensus(whole, equation, run.consensus_seed)] if len(whole) > 1 else whole
    return SelectorLists(
        run,
        mine,
        own is not None,
        resamples={k: [subset(fit, k) for fit in resamples] for k in mine if resamples},
        seeds={k: [subset(fit, k) for fit in whole] for k in mine if whole},
        whole={k: subset(fit, k) for fit in merged for k in {*mine, *sizes}},
    )


def tied_share(chosen: Subset) -> float:
    """Give the share of a list that a random tie-break decided."""
    return float(chosen.tied.mean()) if len(chosen.tied) else 0.0


def patient_lists(run: SelectorRun, fits: StoredFits, k: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Give each sample's row, top genes and their relevances, from the first split that held it out."""
    seen = set()
    for job in run.resamples:
        relevances = fits.entry(job).arrays.get("relevance", ())
        for sample, relevance in zip(job.split.test, relevances, strict=True):
            if sample not in seen:
                seen.add(sample)
                genes = top_genes(relevance, k)
                yield sample, genes, relevance[genes]


def top_genes(relevance: np.ndarray, k: int) -> np.ndarray:
    """Pick a patient's k top genes, less those that are not positive or are there by a tie-break."""
    chosen = subset(Fit(relevance.astype(np.float64)), k)
    features = chosen.features[~chosen.tied]
    return features[relevance[features] > 0]
