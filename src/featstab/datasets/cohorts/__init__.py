"""Independent cohorts: dividing a dataset into them, bringing them to the same genes, and joining them."""

from featstab.datasets.cohorts.division import divide
from featstab.datasets.cohorts.joining import pool, stack
from featstab.datasets.cohorts.shared import shared_genes

__all__ = ["divide", "pool", "shared_genes", "stack"]
