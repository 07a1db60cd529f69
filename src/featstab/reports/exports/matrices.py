"""Square, labelled similarity matrices from the long table of pairs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featstab.benchmark.storage.folder import Folder, file_name
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports.outputs import refresh

# Each kind of matrix, and what a run must hold to have one.
KINDS = {
    "inter": "two selectors with a list from the whole data",
    "intra": "a selector whose fits on the resamples all finished",
    "seed": "a stochastic selector with two or more repeats",
}


def square(
    first: Sequence[str], second: Sequence[str], values: Sequence[float], order: list[str]
) -> pd.DataFrame:
    """The symmetric matrix of these pairs, with 1 on the diagonal and NaN for a pair that is not given."""
    present = {*first, *second}
    labels = [label for label in dict.fromkeys([*order, *first, *second]) if label in present]
    position = {label: index for index, label in enumerate(labels)}
    rows, columns = [position[label] for label in first], [position[label] for label in second]
    matrix = np.full((len(labels), len(labels)), np.nan)
    matrix[rows, columns] = matrix[columns, rows] = values
    np.fill_diagonal(matrix, 1)
    return pd.DataFrame(matrix, index=labels, columns=labels)


def cluster_order(similarity: np.ndarray) -> np.ndarray:
    """The rows in an order that puts similar ones side by side, by average linkage."""
    # These are slow to import, and a run without a report does not need them.
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    distances = squareform(np.nan_to_num(1 - similarity, nan=1).clip(0), checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=True))


def consensus_lists(pairs: pd.DataFrame) -> set[str]:
    """The selectors that enter these inter-method pairs with a consensus of repeated fits."""
    return {
        selector
        for side in "ab"
        for selector, run in zip(pairs[f"selector_{side}"], pairs[f"run_{side}"], strict=True)
        if run == "consensus"
    }


def run_order(pairs: pd.DataFrame, tables: Tables) -> list[str]:
    """The runs in one dataset's pairs: splits in the design's order, seeds as they appear."""
    runs = dict.fromkeys([*pairs["run_a"], *pairs["run_b"]])
    splits = tables.splits["run"][tables.splits["dataset"] == pairs["dataset"].iloc[0]]
    return [run for run in dict.fromkeys([*splits, *runs]) if run in runs]


def matrix_of(pairs: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """The matrix of rows of `similarity` that share a dataset, size, kind and measure (and one selector).

    The index's name, which is the corner cell of the CSV file, names the lists that are a consensus.
    """
    values = pairs["value"].tolist()
    if pairs["kind"].iloc[0] != "inter":
        runs = run_order(pairs, tables)
        return square(pairs["run_a"].tolist(), pairs["run_b"].tolist(), values, runs).rename_axis("run")
    matrix = square(
        pairs["selector_a"].tolist(), pairs["selector_b"].tolist(), values, scope.selectors(tables)
    )
    merged = consensus_lists(pairs)
    note = ", ".join(label for label in matrix.index if label in merged)
    return matrix.rename_axis(f"selector (consensus lists: {note})" if note else "selector")


def within_selector(tables: Tables, sizes: dict[str, list[int]]) -> pd.DataFrame:
    """The intra-method and seed pairs at these sizes, with a column `selector`."""
    pairs = tables.similarity[tables.similarity["kind"] != "inter"]
    return scope.at_sizes(pairs.assign(selector=pairs["selector_a"]), tables, sizes)


def matrix_file(dataset: str, kind: str, measure: str, k: int, selector: str | None = None) -> str:
    """Where a matrix lies in the results folder."""
    whose = "" if selector is None else f"{file_name(selector)}/"
    return f"matrices/{file_name(dataset)}/{whose}{kind}_{measure}_k{k}.csv"


def matrix_files(tables: Tables) -> dict[str, bytes]:
    """The inter-method matrices at every size, and each selector's own matrices at the headline size."""
    inter = tables.similarity[tables.similarity["kind"] == "inter"]
    within = within_selector(tables, {name: [k] for name, k in scope.headline_sizes(tables).items()})
    groups = [
        *inter.groupby(["dataset", "kind", "measure", "k"]),
        *within.groupby(["dataset", "kind", "measure", "size", "selector"]),
    ]
    return {matrix_file(*key): csv_bytes(matrix_of(pairs, tables), index=True) for key, pairs in groups}


def write_matrices(tables: Tables, folder: Folder) -> None:
    """Write `matrices/`."""
    refresh(tables, folder, ("matrices/",), matrix_files)
