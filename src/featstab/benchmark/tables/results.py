"""All the tables of one run."""

from dataclasses import dataclass, fields
from typing import Self

import pandas as pd

from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.schema import SCHEMAS, table


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Everything that a run found. A table that does not apply is empty."""

    manifest: Manifest
    confirmation: pd.DataFrame
    replication: pd.DataFrame
    stability: pd.DataFrame
    similarity: pd.DataFrame
    performance: pd.DataFrame
    signatures: pd.DataFrame
    cohorts: pd.DataFrame
    cohort_effects: pd.DataFrame
    gene_samples: pd.DataFrame
    sample_numbers: pd.DataFrame
    gene_values: pd.DataFrame
    measured_genes: pd.DataFrame
    enrichment: pd.DataFrame
    pathway_stability: pd.DataFrame
    pathway_similarity: pd.DataFrame
    fits: pd.DataFrame
    datasets: pd.DataFrame
    splits: pd.DataFrame
    replicates: pd.DataFrame
    predictions: pd.DataFrame
    other_predictions: pd.DataFrame
    selections: pd.DataFrame
    models: pd.DataFrame
    bias: pd.DataFrame
    subnetworks: pd.DataFrame
    edges: pd.DataFrame
    components: pd.DataFrame
    importance: pd.DataFrame
    comparison: pd.DataFrame

    @classmethod
    def with_frames(cls, manifest: Manifest, **frames: pd.DataFrame) -> Self:
        """Gather these tables, and an empty one for each of the others."""
        return cls(manifest, **{name: table(name) for name in SCHEMAS} | frames)

    @classmethod
    def of(cls, tables: "Tables") -> Self:
        """Hold the same tables in this class, without copying them."""
        return cls(**{each.name: getattr(tables, each.name) for each in fields(Tables)})

    @property
    def failed(self) -> bool:
        """Whether any fit failed."""
        return bool((self.fits["status"] == "failed").any())
