"""Gene lists made elsewhere: reading them, and their similarity."""

from featstab.benchmark.gene_lists.files import GeneLists, read_gene_lists
from featstab.benchmark.gene_lists.similarity import ListSimilarity, list_similarity

__all__ = ["GeneLists", "ListSimilarity", "list_similarity", "read_gene_lists"]
