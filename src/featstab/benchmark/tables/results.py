"""All the tables of one run."""

# ruff: noqa: RUF009
from dataclasses import dataclass, field, fields
from typing import Any, Self

import pandas as pd

from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.schema import table


def _empty(name: str) -> Any:
    return field(default_factory=lambda: table(name))


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Everything that a run found. A table that does not apply is empty."""

    manifest: Manifest
    confirmation: pd.DataFrame = _empty("confirmation")
    replication: pd.DataFrame = _empty("replication")
    stability: pd.DataFrame = _empty("stability")
    similarity: pd.DataFrame = _empty("similarity")
    performance: pd.DataFrame = _empty("performance")
    signatures: pd.DataFrame = _empty("signatures")
    gene_samples: pd.DataFrame = _empty("gene_samples")
    sample_numbers: pd.DataFrame = _empty("sample_numbers")
    gene_values: pd.DataFrame = _empty("gene_values")
    enrichment: pd.DataFrame = _empty("enrichment")
    pathway_stability: pd.DataFrame = _empty("pathway_stability")
    pathway_similarity: pd.DataFrame = _empty("pathway_similarity")
    fits: pd.DataFrame = _empty("fits")
    datasets: pd.DataFrame = _empty("datasets")
    splits: pd.DataFrame = _empty("splits")
    replicates: pd.DataFrame = _empty("replicates")
    predictions: pd.DataFrame = _empty("predictions")
    selections: pd.DataFrame = _empty("selections")
    models: pd.DataFrame = _empty("models")
    bias: pd.DataFrame = _empty("bias")
    subnetworks: pd.DataFrame = _empty("subnetworks")
    edges: pd.DataFrame = _empty("edges")
    components: pd.DataFrame = _empty("components")
    importance: pd.DataFrame = _empty("importance")
    comparison: pd.DataFrame = _empty("comparison")

    @classmethod
    def of(cls, tables: "Tables") -> Self:
        """Hold the same tables in this class, without copying them."""
        return cls(**{each.name: getattr(tables, each.name) for each in fields(Tables)})

    @property
    def failed(self) -> bool:
        """Whether any fit failed."""
        return bool((self.fits["status"] == "failed").any())
