"""Trimmed mean of M-values (Robinson and Oshlack 2010), with edgeR's defaults."""

import math

import numpy as np

TRIM_RATIOS = 0.3
TRIM_ABUNDANCES = 0.05


def tmm_factors(counts: np.ndarray) -> np.ndarray:
    """Compute a factor for each library size, with geometric mean 1. `counts` is samples x genes."""
    logs = tmm_logs(counts, counts[tmm_reference(counts)])
    return 2 ** (logs - logs.mean())


def tmm_reference(counts: np.ndarray) -> int:
    """Pick the sample whose upper quartile is nearest to the average one."""
    expressed = np.fmax.reduce(counts, axis=0) > 0
    quartiles = np.array([np.nanquantile(sample[expressed], 0.75) / _size(sample) for sample in counts])
    if np.median(quartiles) > 0:
        return int(np.abs(quartiles - quartiles.mean()).argmin())
    return int(np.argmax([np.nansum(np.sqrt(sample)) for sample in counts]))


def tmm_logs(counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Compute the log2 of each sample's factor against the reference. None depends on another sample.

    Args:
        counts: Samples x genes.
        reference: The counts of the reference sample.
    """
    reference_size = _size(reference)
    return np.array([_trimmed_mean(sample, _size(sample), reference, reference_size) for sample in counts])


def _size(sample: np.ndarray) -> float:
    total = sample.sum()
    # Rounding decides which nearly equal ratios are trimmed, and R sums with extra precision.
    return (
        float(total)
        if total % 1 == 0 and (sample == np.rint(sample)).all()
        else math.fsum(sample[sample > 0])
    )


def _trimmed_mean(sample: np.ndarray, size: float, reference: np.ndarray, reference_size: float) -> float:
    """Average the log ratios of the genes with no extreme ratio or abundance, weighted by precision."""
    both = (sample > 0) & (reference > 0)
    p, q = sample[both] / size, reference[both] / reference_size
    ratios = np.log2(p / q)
    if np.abs(ratios).max(initial=0) < 1e-6:
        return 0.0
    kept = _central(ratios, TRIM_RATIOS) & _central(np.log2(p) + np.log2(q), TRIM_ABUNDANCES)
    variances = (1 - p) / sample[both] + (1 - q) / reference[both]
    return float(np.average(ratios[kept], weights=1 / variances[kept])) if kept.any() else 0.0


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    """Mask the values whose mid-ranks lie outside the share `trim` at either end."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    low, high = ends = ordered[[cut, -1 - cut]]
    ranks = (np.searchsorted(ordered, ends) + 1 + np.searchsorted(ordered, ends, side="right")) / 2
    above = values >= low if ranks[0] >= cut + 1 else values > low
    return above & (values <= high if ranks[1] <= len(values) - cut else values < high)
