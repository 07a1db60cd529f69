"""The values of the listed genes, so that a report can draw them without the data."""

import numpy as np

from featstab.benchmark.evaluation.lists import Lists
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.tables.rows import Rows
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS

#: Of each dataset, at most so many samples and so many values are kept.
MOST_SAMPLES, MOST_VALUES = 300, 150_000
#: Many datasets share this many values, though each keeps the genes of a heatmap.
VALUES_OF_A_RUN, FEWEST_GENES = 900_000, 50


def add_gene_value_rows(
    bench: Bench, everyone: list[Lists], headline: int, datasets: int, rows: Rows
) -> None:
    """Add `gene_samples`, in the order of the outcome, and `gene_values`, with a value for each of them."""
    genes = _by_priority(everyone, headline, bench.width)
    if not len(genes):
        return
    samples = bench.whole.train[spread(bench.outcome.take(bench.whole.train), MOST_SAMPLES)]
    room = min(MOST_VALUES, max(VALUES_OF_A_RUN // datasets, FEWEST_GENES * len(samples)))
    genes, outcome = genes[: room // len(samples)], bench.outcome.take(samples)
    unscored = np.zeros((len(samples), len(outcome.classes) or 1))
    known = PREDICTIONS[outcome.kind].columns(outcome, unscored)
    rows.add(
        "gene_samples",
        dataset=bench.name,
        sample=bench.dataset.X.index.to_numpy()[samples],
        **{column: values for column, values in known.items() if column in SCHEMAS["gene_samples"]},
    )
    line = " ".join(["%.4g"] * len(samples))
    lines = [line % tuple(values) for values in bench.X[np.ix_(samples, genes)].T.tolist()]
    features = bench.payload.features[genes]
    rows.add("gene_values", dataset=bench.name, feature=features, values=np.array(lines, dtype=object))


def _by_priority(everyone: list[Lists], headline: int, width: int) -> np.ndarray:
    """The listed genes: those of the headline size first, and then by their best rank."""
    best = np.full(width, np.inf)
    for lists in everyone:
        for k, chosen in lists.whole.items():
            if k < width:
                np.minimum.at(
                    best, chosen.features, np.arange(len(chosen.features)) + width * (k != headline)
                )
    return np.argsort(best, kind="stable")[: np.isfinite(best).sum()]


def spread(outcome: Outcome, most: int) -> np.ndarray:
    """Rows in the order of the outcome, thinned evenly within each stratum to about `most`."""
    order, kept = np.argsort(outcome.values, kind="stable"), []
    for stratum in np.unique(outcome.strata):
        places = np.flatnonzero(outcome.strata[order] == stratum)
        share = min(len(places), max(len(places) * most // len(order), 3))
        kept.append(places[np.linspace(0, len(places) - 1, share).round().astype(int)])
    return order[np.sort(np.concatenate(kept))]
