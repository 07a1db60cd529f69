"""The edges among listed genes, for the figures and the GraphML files."""

from collections import defaultdict

from featstab.benchmark.tables.results import Tables


def neighbours(tables: Tables, dataset: str) -> dict[str, set[str]]:
    """Map each gene to the genes that `edges` lists after it, so that each edge stands once."""
    edges = tables.edges[tables.edges["dataset"] == dataset]
    result = defaultdict(set)
    for first, second in zip(edges["feature_a"], edges["feature_b"], strict=True):
        result[first].add(second)
    return result


def edges_among(genes: list[str], network: dict[str, set[str]]) -> list[tuple[int, int]]:
    """Find the network's edges between these genes, as pairs of positions."""
    position = {gene: index for index, gene in enumerate(genes)}
    return sorted(
        (position[gene], position[other]) for gene in genes for other in network[gene] & position.keys()
    )
