"""From a selector's fits on disjoint sets of samples to its rows of `replication`."""

import numpy as np

from featstab.benchmark import measures
from featstab.benchmark.evaluation.lists import Lists
from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.tables.rows import Rows
from featstab.selectors.fit import subset


def add_replication_rows(lists: Lists, fits: Fits, rows: Rows) -> dict[int, np.ndarray]:
    """Add to `replication` and `replicates`. Returns, by size, the chance that each listed gene comes back.

    The smallest forecast is at the size of the whole-data fit, and is the headline.
    """
    cell, bench = lists.cell, lists.cell.bench
    place = {"dataset": bench.name, "selector": cell.method.label}
    if not cell.pairs:
        return {}
    n, pairs = len(bench.whole.train), [each for each in cell.pair_jobs if each.pair.parts == 2]
    if not fits.complete(cell.half_jobs):
        for k in lists.sizes:
            reason = cell.halves.obstacle or "a fit on half of the samples failed"
            rows.add("replication", **place, k=k, samples=n, kind="forecast", pairs=0, reason=reason)
        return {}
    found = [[fits.fit(job) for job in (each.first, each.second, each.decoy)] for each in pairs]
    for k in lists.sizes:
        sets = [[subset(fit, k).features for fit in three] for three in found]
        same, null = (
            np.array(
                [measures.value("nogueira", measures.Selections([s[i], s[1]], bench.width)) for s in sets]
            )
            for i in (0, 2)
        )
        earned = np.maximum((same - null) / (1 - null.mean()), -0.5)
        earned = (1 - null.mean()) * 2 * earned / (1 + max(earned.mean(), 0))
        at = place | {"k": k, "null": null.mean(), "pairs": len(pairs)}
        rows.add(
            "replication",
            **at,
            samples=n // 2,
            kind="measured",
            value=same.mean(),
            earned=np.mean(same - null),
        )
        value = null.mean() + earned.mean()
        rows.add("replication", **at, samples=n, kind="forecast", value=value, earned=earned.mean())
        rows.add_replicates(bench.name, cell.method.label, k, "earned", earned)
    return {}
