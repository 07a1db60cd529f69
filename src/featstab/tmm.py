"""Trimmed mean of M-values (Robinson and Oshlack 2010), with edgeR's defaults."""

import math

import numpy as np
import pandas as pd

TRIM_RATIOS = 0.3
TRIM_ABUNDANCES = 0.05


def tmm_factors(counts: np.ndarray) -> np.ndarray:
    """A factor for each sample's library size, with geometric mean 1. `counts` is samples x genes."""
    expressed = np.fmax.reduce(counts, axis=0) > 0
    # Rounding decides which nearly equal ratios are trimmed, and R sums with extra precision.
    sizes = np.array([math.fsum(np.nan_to_num(sample).tolist()) for sample in counts])
    quartiles = np.array([np.nanquantile(sample[expressed], 0.75) for sample in counts]) / sizes
    if np.median(quartiles) > 0:
        reference = np.abs(quartiles - quartiles.mean()).argmin()
    else:
        reference = np.argmax([np.nansum(np.sqrt(sample)) for sample in counts])
    logs = np.array(
        [
            _trimmed_mean(sample, size, counts[reference], sizes[reference])
            for sample, size in zip(counts, sizes, strict=True)
        ]
    )
    return 2 ** (logs - logs.mean())


def _trimmed_mean(sample: np.ndarray, size: float, reference: np.ndarray, reference_size: float) -> float:
    """The precision-weighted mean log ratio of the genes with no extreme ratio or abundance."""
    both = (sample > 0) & (reference > 0)
    p, q = sample[both] / size, reference[both] / reference_size
    ratios = np.log2(p / q)
    if np.abs(ratios).max(initial=0) < 1e-6:
        return 0.0
    kept = _central(ratios, TRIM_RATIOS) & _central(np.log2(p) + np.log2(q), TRIM_ABUNDANCES)
    variances = (1 - p) / sample[both] + (1 - q) / reference[both]
    return float(np.average(ratios[kept], weights=1 / variances[kept])) if kept.any() else 0.0


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    ranks, cut = pd.Series(values).rank().to_numpy(), int(len(values) * trim)
    return (ranks >= cut + 1) & (ranks <= len(values) - cut)
