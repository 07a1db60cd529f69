"""Whether a selector favours genes for their abundance or their connections."""

import numpy as np

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.tables.rows import Rows
from featstab.stats.ranking import midranks


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Correlate the ranks of two arrays; NaN if one is constant."""
    a, b = midranks(a), midranks(b)
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        return np.nan
    return float(np.corrcoef(a, b)[0, 1])


def add_bias_row(statistics: DatasetStatistics, k: int, kind: str, counts: np.ndarray, rows: Rows) -> None:
    """Correlate how many lists hold each gene with its traits. `kind` says whose lists they are."""
    data, traits = statistics.data, {"expression": statistics.mean_expression}
    network = data.dataset.network
    if network is not None and not isinstance(network, str):
        traits["degree"] = (network != 0).sum(axis=1).astype(float)
    found = {name: spearman(counts.astype(float), trait) for name, trait in traits.items()}
    rows.add("bias", k=k, kind=kind, **found)
