"""Which genes have enough reads to be judged: `filterByExpr` of edgeR (Chen, Lun and Smyth 2016)."""

import numpy as np

MIN_COUNT = 10
MIN_TOTAL = 15
# In a group of more than LARGE samples, a gene need be expressed in only this share of the further ones.
LARGE, SHARE = 10, 0.7
SLACK = 1e-14


def expressed(counts: np.ndarray, smallest_group: float) -> np.ndarray:
    """Mask the genes that are expressed in about as many samples as the smallest group has.

    The bar is `MIN_COUNT` reads in a library of the median size.

    Args:
        counts: Samples x genes.
        smallest_group: The number of samples in that group.
    """
    depths = np.nansum(counts, axis=1)
    needed = LARGE + (smallest_group - LARGE) * SHARE if smallest_group > LARGE else smallest_group
    above = np.count_nonzero(counts * np.median(depths) >= MIN_COUNT * depths[:, None], axis=0)
    return (above >= needed - SLACK) & (np.nansum(counts, axis=0) >= MIN_TOTAL - SLACK)
