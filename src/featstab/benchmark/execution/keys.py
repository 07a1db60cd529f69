"""The keys under which work is stored. A key covers everything that its result depends on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.jobs import Job
from featstab.stats.outcome import Outcome
from featstab.support.keys import code_digest, digest

#: The code between a dataset and a selector, and between a selector and the store.
FITTING_CODE = (
    "benchmark/execution/fitting.py",
    "benchmark/execution/split_data.py",
    "benchmark/storage/entry.py",
    "datasets/preprocessing/split.py",
    "stats/background.py",
    "stats/blocks.py",
    "stats/counts.py",
    "stats/covariates.py",
    "stats/risk_sets.py",
)
#: The code between a dataset and the network that a selector gets.
NETWORK_CODE = ("datasets/networks/graph.py", "datasets/networks/coexpression.py")
#: The code that plants a decoy.
DECOY_CODE = ("benchmark/planning/decoy.py", "stats/study.py", "stats/background.py")


@dataclass(frozen=True, eq=False)
class DataKeys:
    """Keys for the parts of one dataset."""

    data: DatasetPlan

    @cached_property
    def _row_keys(self) -> np.ndarray:
        dataset, parts = self.data.dataset, [self.data.X]
        if self.data.counts is not None:
            parts.append(self.data.counts)
        if dataset.adjusted_for is not None:
            parts.append(pd.util.hash_pandas_object(dataset.adjusted_for, index=False).to_numpy())
        return np.array([digest(*row) for row in zip(*parts, strict=True)], dtype="S32")

    def rows(self, rows: np.ndarray, outcome: Outcome) -> str:
        """Make a key of all that is known of these samples. An edit to another sample leaves it alone."""
        return digest(self._row_keys[rows], outcome.take(rows).digest())

    @cached_property
    def columns(self) -> str:
        """A key for the features' IDs, and for what the covariates are called and used as."""
        dataset = self.data.dataset
        return digest("\n".join(map(str, dataset.X.columns)), dataset.batch, dataset.covariates)

    @cached_property
    def network(self) -> str:
        network = self.data.dataset.network
        if network is None or isinstance(network, str):
            return str(network)
        edges = sparse.coo_array(network.sorted_indices())
        return digest(np.array([edges.row, edges.col, edges.data], dtype=np.float64))

    @cached_property
    def whole(self) -> str:
        """A key for the whole dataset."""
        data = self.data
        names = "\n".join(map(str, (*data.dataset.X.index, *data.outcome.classes)))
        rows = self.rows(np.arange(len(data.X)), data.outcome)
        return digest(rows, self.columns, data.groups, self.network, names)


def fit_key(job: Job, keys: DataKeys) -> str:
    """Make the key of a job's fit, from the keys of its dataset."""
    method, spec = job.method, job.split_spec
    parts = [code_digest(*FITTING_CODE), method.fingerprint, job.generation, job.seed, keys.columns]
    parts += [keys.rows(spec.train, spec.outcome), np.unique(spec.groups[spec.train], return_inverse=True)[1]]
    parts += [job.data.dataset.variance_filter, job.predicts, job.explains, job.keeps_model]
    if method.can.network:
        parts += ["network", keys.network, job.rewiring_seed, code_digest(*NETWORK_CODE)]
    if job.predicts or job.explains or method.can.held_out:
        parts += ["test", keys.rows(spec.test, spec.outcome)]
    if spec.residual_order is not None:
        parts += ["residuals", spec.residual_order, keys.whole]
    if spec.decoy is not None:
        parts += ["decoy", spec.decoy.source, spec.decoy.seed, code_digest(*DECOY_CODE)]
    return digest(*parts)
