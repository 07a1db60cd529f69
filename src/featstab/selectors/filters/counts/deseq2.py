"""DESeq2's Wald test (Love et al. 2014), through PyDESeq2."""

from importlib.util import find_spec
from itertools import combinations

import numpy as np
import pandas as pd

from featstab.selectors.filters.counts.reads import CountSelector
from featstab.stats.linear_model import LinearModel


class DESeq2(CountSelector):
    """Scores are the absolute Wald statistic; for more than two classes, the largest between any two.

    Counts are rounded, every gene with a read is tested, and genes flagged for an outlying count rank last.
    The median gene is within 0.002 of DESeq2 1.38. A fit takes seconds, and far longer with many pairs.
    """

    filtered = False
    optional = True
    cost = 35.0

    def unavailable(self) -> str | None:
        return None if find_spec("pydeseq2") else "needs PyDESeq2: pip install pydeseq2"

    def test(self, counts: np.ndarray, model: LinearModel) -> np.ndarray:
        from pydeseq2.dds import DeseqDataSet
        from pydeseq2.ds import DeseqStats

        def named(values: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame(values).rename(index=str, columns=str)

        matrix = named(model.matrix)
        # The median of ratios takes genes without a zero, and PyDESeq2's own way round that is very slow.
        ratios = "ratio" if np.rint(counts).all(axis=0).any() else "poscounts"
        dataset = DeseqDataSet(
            counts=named(np.rint(counts).astype(np.int64)),
            metadata=matrix[[]],
            design=matrix,
            size_factors_fit_type=ratios,
            n_cpus=1,
            quiet=True,
        )
        dataset.deseq2()
        # Each class as weights on the coefficients. The first class is the baseline, and has none.
        levels = [np.zeros(matrix.shape[1]), *np.eye(matrix.shape[1])[-model.tested.shape[1] :]]
        largest = np.full(counts.shape[1], np.nan)
        for a, b in combinations(levels, 2):
            wald = DeseqStats(dataset, contrast=b - a, n_cpus=1, quiet=True)
            wald.run_wald_test()
            largest = np.fmax(largest, wald.statistics.abs().to_numpy())
        # DESeq2 gives no p-value to a gene with an outlying count that it could not replace.
        return np.where(dataset.cooks_outlier(), np.nan, largest)
