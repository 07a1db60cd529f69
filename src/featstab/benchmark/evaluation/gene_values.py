"""The values of the listed genes, so that a report can draw them without the data."""

import numpy as np

from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.tables.rows import Rows
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS

#: Of each dataset, at most so many samples and so many values are kept.
MOST_SAMPLES, MOST_VALUES = 300, 150_000
#: Many datasets share this many values, though each keeps the genes of a heatmap.
VALUES_OF_A_RUN, FEWEST_GENES = 900_000, 50


def add_gene_value_rows(
    data: DatasetPlan, all_lists: list[SelectorLists], headline: int, datasets: int, rows: Rows
) -> None:
    """Add `gene_samples`, in the order of the outcome, and `gene_values`, with a value for each of them.

    Pooled survival times are ordered within their cohorts.
    `measured_genes` names all features, so that a search can tell "not chosen" from "not measured".
    """
    rows.add("measured_genes", **data.feature_columns)
    genes = _by_priority(all_lists, headline, data.n_features)
    if not len(genes):
        return
    samples = data.whole.train[spread(data.outcome.take(data.whole.train), MOST_SAMPLES)]
    room = min(MOST_VALUES, max(VALUES_OF_A_RUN // datasets, FEWEST_GENES * len(samples)))
    cohorts = np.full(len(samples), "")
    if data.time_scales is not None:
        samples = samples[np.argsort(data.dataset.outcome.values[samples], kind="stable")]
        samples = samples[np.argsort(data.time_scales[samples], kind="stable")]
        cohorts = np.array([each.name for each in data.members])[data.time_scales[samples]]
    genes, outcome = genes[: room // len(samples)], data.dataset.outcome.take(samples)
    unscored = np.zeros((len(samples), len(outcome.classes) or 1))
    known = PREDICTIONS[outcome.kind].columns(outcome, unscored)
    rows.add(
        "gene_samples",
        sample=data.dataset.X.index.to_numpy()[samples],
        cohort=cohorts,
        **{column: values for column, values in known.items() if column in SCHEMAS["gene_samples"]},
    )
    line = " ".join(["%.4g"] * len(samples))
    lines = [line % tuple(values) for values in data.X[np.ix_(samples, genes)].T.tolist()]
    features = data.features[genes]
    rows.add("gene_values", feature=features, values=np.array(lines, dtype=object))


def _by_priority(all_lists: list[SelectorLists], headline: int, n_features: int) -> np.ndarray:
    """Order the listed genes: those of the headline size first, and then by their best rank."""
    best = np.full(n_features, np.inf)
    for lists in all_lists:
        for k, chosen in lists.whole.items():
            if k < n_features:
                first = 0 if k == headline else n_features
                np.minimum.at(best, chosen.features, first + np.arange(len(chosen.features)))
    return np.argsort(best, kind="stable")[: np.isfinite(best).sum()]


def spread(outcome: Outcome, most: int) -> np.ndarray:
    """Give rows in the order of the outcome, thinned evenly within each stratum to about `most`."""
    order, kept = np.argsort(outcome.values, kind="stable"), []
    for stratum in np.unique(outcome.strata):
        places = np.flatnonzero(outcome.strata[order] == stratum)
        share = min(len(places), max(len(places) * most // len(order), 3))
        kept.append(places[np.linspace(0, len(places) - 1, share).round().astype(int)])
    return order[np.sort(np.concatenate(kept))]
