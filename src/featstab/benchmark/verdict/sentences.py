"""Where `genes_back` used to be."""

from featstab.benchmark.measures.genes import genes_back

__all__ = ["genes_back"]
