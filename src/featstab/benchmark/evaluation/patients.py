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
from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.execution.fitting import prepared
from featstab.benchmark.execution.pool import Order
from featstab.benchmark.execution.sight import Sight
from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.options import PatientOptions
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.plan import Cell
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


def _explained(cell: Cell, fits: Fits) -> Iterator[tuple[int, np.ndarray]]:
    """Each sample's relevance, from the first split that held it out."""
    seen = set()
    for job in cell.resamples:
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
    sight: Sight
    fit_seed: int
    genes: np.ndarray
    seed: int
    rewiring_seed: int | None
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        selector, shown = prepared(
            self.selector, self.sight, payload, self.fit_seed, self.rewiring_seed, self.isolated
        )
        selector.restore(self.state)
        X_test, rng = shown.test.X, np.random.default_rng(self.seed)
        selected = np.flatnonzero(np.isin(shown.columns, self.genes))
        others = rng.choice(X_test.shape[1], len(selected), replace=False)
        versions = (X_test, permute(X_test, selected, rng), permute(X_test, others, rng))
        predicted = {name: selector.predict(X) for name, X in zip(CONDITIONS, versions, strict=True)}
        return Reply({self.key: Entry(predicted).to_bytes()})


def add_patient_rows(
    bench: Bench, cells: list[Cell], options: PatientOptions, executor: Executor, rows: Rows
) -> None:
    """Add the tables `subnetworks`, `edges`, `components` and `importance` for one dataset."""
    cells = [
        cell for cell in cells if executor.fits.complete(cell.resamples) and cell.resamples[0].request.explain
    ]
    if not cells:
        return
    network = _network(bench)
    names = bench.dataset.X.columns.to_numpy()
    labels = (
        np.array(bench.outcome.classes, dtype=object)[bench.outcome.values]
        if bench.outcome.classes
        else [""] * len(bench.X)
    )
    k = min(options.size, bench.width)
    used = np.zeros(bench.width, dtype=bool)
    for cell in cells:
        place = {"dataset": bench.name, "selector": cell.method.label, "k": k}
        counts, seed = np.zeros(bench.width), cell.resamples[0].rewiring_seed
        # A rewired control shows how connected a list can be on a graph that means nothing.
        scramble = misplace if isinstance(bench.dataset.network, str) else rewire
        own = network if network is None or seed is None else scramble(network, seed)
        for sample, relevance in _explained(cell, executor.fits):
            genes = top_genes(relevance, k)
            counts[genes] += 1
            who = place | {"sample": bench.dataset.X.index[sample], "label": labels[sample]}
            ranks = np.arange(1, len(genes) + 1)
            rows.add("subnetworks", **who, feature=names[genes], rank=ranks, relevance=relevance[genes])
            if own is not None:
                count = connected_components(own[genes][:, genes], directed=False)[0]
                rows.add("components", **who, components=count)
        used |= counts > 0
        add_bias_row(bench, cell.method.label, k, "patients", counts, rows)
        for size in options.importance_sizes if cell.method.keeps_model and bench.outcome.classes else ():
            _add_importance(cell, min(size, bench.width), executor, rows)
    if network is not None:
        edges = sparse.triu(network[used][:, used], k=1)
        rows.add(
            "edges", dataset=bench.name, feature_a=names[used][edges.row], feature_b=names[used][edges.col]
        )


def _network(bench: Bench) -> Any:
    if not isinstance(bench.dataset.network, str):
        return bench.dataset.network
    from featstab.datasets.networks.coexpression import coexpression  # It loads numba.

    return coexpression(bench.imputed())


def _add_importance(cell: Cell, k: int, executor: Executor, rows: Rows) -> None:
    bench, store = cell.bench, executor.store
    union = np.unique(
        np.concatenate([top_genes(relevance, k) for _, relevance in _explained(cell, executor.fits)])
    )
    code = code_digest("benchmark/evaluation/patients.py")
    keys = {job: digest(code, job.key, union) for job in cell.resamples if len(job.split.test)}

    def orders() -> Iterator[Order[None]]:
        for job, key in keys.items():
            if key not in store:
                state = store[store[job.key].facts["model"]].arrays
                seed = derive_seed("importance", job.seed, job.split.name)
                how = (job.sight, job.seed, union, seed, job.rewiring_seed, cell.method.is_plugin)
                task = ImportanceTask(key, cell.method.pickled, state, *how)
                yield Order(None, bench.payload, task)

    place = {"dataset": bench.name, "selector": cell.method.label}
    if lost := [reply.lost for _, reply in executor.run(orders()) if reply.lost]:
        rows.add_failure(bench.name, cell.method.label, "importance", k, lost[0])
        return
    for condition in CONDITIONS:
        tally = Tally(Observed.of(bench.outcome, bench.batches), bench.design)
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
