"""Patient-level analyses after Chereda et al.: subnetworks, their components, and permutation importance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featstab.benchmark.evaluation.bias import add_bias_row
from featstab.benchmark.evaluation.tally import Tally
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.execution.fitting import prepared
from featstab.benchmark.execution.pool import Order
from featstab.benchmark.execution.split_data import SplitSpec
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.options import PatientOptions
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.networks.graph import misplace, rewire
from featstab.selectors.fit import Fit, subset
from featstab.stats.prediction.metrics import Observed
from featstab.support.keys import code_digest, derive_seed, digest

CONDITIONS = ("intact", "selected", "random")


def top_genes(relevance: np.ndarray, k: int) -> np.ndarray:
    """A patient's k most relevant genes, less those that are not positive or are there by a tie-break."""
    chosen = subset(Fit(relevance.astype(np.float64)), k)
    features = chosen.features[~chosen.tied]
    return features[relevance[features] > 0]


def _explained(run: SelectorRun, fits: StoredFits) -> Iterator[tuple[int, np.ndarray]]:
    """Each sample's relevance, from the first split that held it out."""
    seen = set()
    for job in run.resamples:
        for sample, relevance in zip(
            job.split.test, fits.entry(job).arrays.get("relevance", ()), strict=True
        ):
            if sample not in seen:
                seen.add(sample)
                yield sample, relevance


def permute(X: np.ndarray, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of X with each of these columns shuffled across the samples, independently."""
    shuffled = X.copy()
    shuffled[:, genes] = rng.permuted(X[:, genes], axis=0)
    return shuffled


@dataclass(frozen=True, eq=False)
class ImportanceTask:
    """Predict one test set as it is, with `genes` permuted, and with as many random genes permuted."""

    key: str
    selector: bytes
    state: dict[str, np.ndarray]
    split_spec: SplitSpec
    fit_seed: int
    genes: np.ndarray
    seed: int
    rewiring_seed: int | None
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        selector, shown = prepared(
            self.selector, self.split_spec, payload, self.fit_seed, self.rewiring_seed, self.isolated
        )
        selector.restore(self.state)
        X_test, rng = shown.test.X, np.random.default_rng(self.seed)
        selected = np.flatnonzero(np.isin(shown.columns, self.genes))
        others = rng.choice(X_test.shape[1], len(selected), replace=False)
        versions = (X_test, permute(X_test, selected, rng), permute(X_test, others, rng))
        predicted = {name: selector.predict(X) for name, X in zip(CONDITIONS, versions, strict=True)}
        return Reply({self.key: Entry(predicted).to_bytes()})


def add_patient_rows(
    data: DatasetPlan, runs: list[SelectorRun], options: PatientOptions, executor: Executor, rows: Rows
) -> None:
    """Add the tables `subnetworks`, `edges`, `components` and `importance` for one dataset."""
    runs = [run for run in runs if executor.fits.complete(run.resamples) and run.resamples[0].request.explain]
    if not runs:
        return
    network = _network(data)
    names = data.dataset.X.columns.to_numpy()
    labels = (
        np.array(data.outcome.classes, dtype=object)[data.outcome.values]
        if data.outcome.classes
        else [""] * len(data.X)
    )
    k = min(options.size, data.n_features)
    used = np.zeros(data.n_features, dtype=bool)
    for run in runs:
        place = {"dataset": data.name, "selector": run.method.label, "k": k}
        counts, seed = np.zeros(data.n_features), run.resamples[0].rewiring_seed
        # A rewired control shows how connected a list can be on a graph that means nothing.
        scramble = misplace if isinstance(data.dataset.network, str) else rewire
        own = network if network is None or seed is None else scramble(network, seed)
        for sample, relevance in _explained(run, executor.fits):
            genes = top_genes(relevance, k)
            counts[genes] += 1
            who = place | {"sample": data.dataset.X.index[sample], "label": labels[sample]}
            ranks = np.arange(1, len(genes) + 1)
            rows.add("subnetworks", **who, feature=names[genes], rank=ranks, relevance=relevance[genes])
            if own is not None:
                count = connected_components(own[genes][:, genes], directed=False)[0]
                rows.add("components", **who, components=count)
        used |= counts > 0
        add_bias_row(data, run.method.label, k, "patients", counts, rows)
        for size in options.importance_sizes if run.method.keeps_model and data.outcome.classes else ():
            _add_importance(run, min(size, data.n_features), executor, rows)
    if network is not None:
        edges = sparse.triu(network[used][:, used], k=1)
        rows.add(
            "edges", dataset=data.name, feature_a=names[used][edges.row], feature_b=names[used][edges.col]
        )


def _network(data: DatasetPlan) -> Any:
    if not isinstance(data.dataset.network, str):
        return data.dataset.network
    from featstab.datasets.networks.coexpression import coexpression  # It loads numba.

    return coexpression(data.imputed())


def _add_importance(run: SelectorRun, k: int, executor: Executor, rows: Rows) -> None:
    data, store = run.data, executor.store
    union = np.unique(
        np.concatenate([top_genes(relevance, k) for _, relevance in _explained(run, executor.fits)])
    )
    code = code_digest("benchmark/evaluation/patients.py")
    keys = {job: digest(code, job.key, union) for job in run.resamples if len(job.split.test)}

    def orders() -> Iterator[Order[None]]:
        for job, key in keys.items():
            if key not in store:
                state = store[store[job.key].facts["model"]].arrays
                seed = derive_seed("importance", job.seed, job.split.name)
                how = (job.split_spec, job.seed, union, seed, job.rewiring_seed, run.method.is_plugin)
                task = ImportanceTask(key, run.method.pickled, state, *how)
                yield Order(None, data.payload, task)

    place = {"dataset": data.name, "selector": run.method.label}
    if lost := [reply.lost for _, reply in executor.run(orders()) if reply.lost]:
        rows.add_failure(data.name, run.method.label, "importance", k, lost[0])
        return
    for condition in CONDITIONS:
        tally = Tally(Observed.of(data.outcome, data.batches), data.design)
        for job, key in keys.items():
            tally.add_labels(job.split.unit, job.split.test, store[key].arrays[condition])
        for name in ("accuracy", "f1_weighted"):
            found = tally.metric(name)
            rows.add(
                "importance",
                **place,
                k=k,
                genes=len(union),
                condition=condition,
                metric=name,
                value=found.value,
                se=found.se,
            )
