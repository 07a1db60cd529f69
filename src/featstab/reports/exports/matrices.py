"""Square, labelled similarity matrices from the long table of pairs."""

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
    pairs: pd.DataFrame, order: list[str], column: str = "value", of: str = "selector"
) -> pd.DataFrame:
    """Arrange one column of pairs as a symmetric matrix, with 1 on the diagonal and NaN for a missing pair.

    Args:
        pairs: A row for each pair.
        order: The order of the matrix's labels. Those that are in no pair are left out.
        column: The column with the values.
        of: What is paired. The columns of that name with _a and _b hold the labels.
    """
    first, second = pairs[f"{of}_a"].tolist(), pairs[f"{of}_b"].tolist()
    present = {*first, *second}
    labels = [label for label in dict.fromkeys([*order, *first, *second]) if label in present]
    rows, columns = [*map(labels.index, first)], [*map(labels.index, second)]
    matrix = np.full((len(labels), len(labels)), np.nan)
    matrix[rows, columns] = matrix[columns, rows] = pairs[column].to_numpy()
    np.fill_diagonal(matrix, 1)
    return pd.DataFrame(matrix, index=labels, columns=labels)


def mean_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """Average the `value` and `chance` of each pair of selectors over the datasets."""
    return pairs.groupby(["selector_a", "selector_b"], sort=False)[["value", "chance"]].mean().reset_index()


def cluster_order(similarity: np.ndarray) -> np.ndarray:
    """Order the rows so that similar ones lie side by side, by average linkage."""
    # These are slow to import, and a run without a report does not need them.
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    distances = squareform(np.nan_to_num(1 - similarity, nan=1).clip(0), checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=True))


def consensus_lists(pairs: pd.DataFrame) -> set[str]:
    """Name the selectors that enter these inter-method pairs with a consensus of repeated fits."""
    sides = [zip(pairs[f"selector_{side}"], pairs[f"run_{side}"], strict=True) for side in "ab"]
    return {selector for side in sides for selector, run in side if run == "consensus"}


def run_order(pairs: pd.DataFrame, tables: Tables) -> list[str]:
    """List the runs in one dataset's pairs: splits in the design's order, seeds as they appear."""
    runs = dict.fromkeys([*pairs["run_a"], *pairs["run_b"]])
    splits = tables.splits["run"][tables.splits["dataset"] == pairs["dataset"].iloc[0]]
    return [run for run in dict.fromkeys([*splits, *runs]) if run in runs]


def matrix_of(pairs: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Make the matrix of rows of `similarity` that share a dataset, size, kind, measure and any selector.

    The index's name, which is the corner cell of the CSV file, names the lists that are a consensus.
    """
    if pairs["kind"].iloc[0] != "inter":
        return square(pairs, run_order(pairs, tables), of="run").rename_axis("run")
    matrix = square(pairs, scope.selectors(tables))
    merged = consensus_lists(pairs)
    note = ", ".join(label for label in matrix.index if label in merged)
    return matrix.rename_axis(f"selector (consensus lists: {note})" if note else "selector")


def within_selector(tables: Tables, sizes: dict[str, list[int]]) -> pd.DataFrame:
    """Give the intra-method and seed pairs at these sizes, with a column `selector`."""
    pairs = tables.similarity[tables.similarity["kind"] != "inter"]
    return scope.at_sizes(pairs.assign(selector=pairs["selector_a"]), tables, sizes)


def matrix_file(dataset: str, kind: str, measure: str, k: int, selector: str | None = None) -> str:
    """Name a matrix's file in the results folder."""
    whose = "" if selector is None else f"{file_name(selector)}/"
    return f"matrices/{file_name(dataset)}/{whose}{kind}_{measure}_k{k}.csv"


def matrix_files(tables: Tables) -> dict[str, bytes]:
    """Make the files of the inter-method matrices at every size, and of the others at the headline size."""
    inter = tables.similarity[tables.similarity["kind"] == "inter"]
    within = within_selector(tables, {name: [k] for name, k in scope.headline_sizes(tables).items()})
    groups = [
        *inter.groupby(["dataset", "kind", "measure", "k"]),
        *within.groupby(["dataset", "kind", "measure", "size", "selector"]),
    ]
    return {matrix_file(*key): csv_bytes(matrix_of(pairs, tables), index=True) for key, pairs in groups}


def write_matrices(tables: Tables, folder: Folder) -> None:
    """Write `matrices/`, unless it is up to date.

    Args:
        tables: The results of a run.
        folder: Their folder, which the caller has locked.
    """
    refresh(tables, folder, ("matrices/",), matrix_files)
