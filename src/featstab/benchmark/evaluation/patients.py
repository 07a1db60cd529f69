"""Patient-level analyses after Chereda et al.: subnetworks, their components, and permutation importance."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.tally import Tally
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.held_out import Importance
from featstab.benchmark.execution.importance import CONDITIONS
from featstab.benchmark.execution.lists import patient_lists
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.networks.graph import misplace, rewire
from featstab.datasets.preprocessing.split import filled
from featstab.stats.prediction.metrics import Observed


def add_patient_rows(
    statistics: DatasetStatistics, runs: list[SelectorRun], size: int, fits: StoredFits, rows: Rows
) -> None:
    """Add the tables `subnetworks`, `edges` and `components` for one dataset, from lists of this size."""
    runs = [run for run in runs if fits.complete(run.resamples) and run.resamples[0].explains]
    if not runs:
        return
    data = statistics.data
    network, names, outcome = _network(data), data.features, data.outcome
    k = min(size, data.n_features)
    used = np.zeros(data.n_features, dtype=bool)
    for run in runs:
        own_rows = rows.at(selector=run.method.label, k=k)
        counts, seed = np.zeros(data.n_features), run.resamples[0].rewiring_seed
        # A rewired control shows how connected a list can be on a graph that means nothing.
        scramble = misplace if isinstance(data.dataset.network, str) else rewire
        own = network if network is None or seed is None else scramble(network, seed)
        for sample, genes, relevance in patient_lists(run, fits, k):
            counts[genes] += 1
            label = outcome.classes[outcome.values[sample]] if outcome.classes else ""
            patient = own_rows.at(sample=data.dataset.X.index[sample], label=label)
            ranks = np.arange(1, len(genes) + 1)
            patient.add("subnetworks", feature=names[genes], rank=ranks, relevance=relevance)
            if own is not None:
                count = connected_components(own[genes][:, genes], directed=False)[0]
                patient.add("components", components=count)
        used |= counts > 0
        add_bias_row(statistics, k, "patients", counts, own_rows)
    if network is not None:
        edges = sparse.triu(network[used][:, used], k=1)
        rows.add("edges", feature_a=names[used][edges.row], feature_b=names[used][edges.col])


def _network(data: DatasetPlan) -> Any:
    if not isinstance(data.dataset.network, str):
        return data.dataset.network
    from featstab.datasets.networks.coexpression import coexpression  # It loads numba.

    return coexpression(filled(data.X))


def add_importance_rows(importance: Importance, store: Store, rows: Rows) -> None:
    """Add a model's accuracy under each condition to `importance`, or its failure to `fits`."""
    data, k = importance.run.data, importance.k
    rows = rows.at(selector=importance.run.method.label)
    if importance.failure:
        rows.add_failure("importance", k, importance.failure)
        return
    rows = rows.at(k=k, genes=importance.n_genes)
    for condition in CONDITIONS:
        tally = Tally(Observed.of(data.outcome, data.batches), data.design)
        for job, key in importance.keys.items():
            tally.add_labels(job.split.unit, job.split.test, store[key].arrays[condition])
        for name in ("accuracy", "f1_weighted"):
            found = tally.metric(name)
            rows.add("importance", condition=condition, metric=name, value=found.value, se=found.se)
