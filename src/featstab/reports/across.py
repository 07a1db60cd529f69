"""What the tables and figures across cohorts share."""

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.reports.exports import matrices


def mean_similarity(tables: Tables, sizes: dict[str, int], measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The inter-method matrix and its chance level, each averaged over the datasets at these sizes."""
    pairs = tables.similarity[
        (tables.similarity["kind"] == "inter") & (tables.similarity["measure"] == measure)
    ]
    pairs = pairs[pairs["k"] == pairs["dataset"].map(sizes).astype(float)]
    means = pairs.groupby(["selector_a", "selector_b"], sort=False)[["value", "chance"]].mean().reset_index()
    sides, order = (means["selector_a"].tolist(), means["selector_b"].tolist()), scope.selectors(tables)
    value, chance = (matrices.square(*sides, means[column].tolist(), order) for column in ("value", "chance"))
    return value, chance


def size_words(sizes: dict[str, int]) -> str:
    """Such as "k = 50", or "k = 20 to 50" where the datasets' headline sizes differ."""
    low, high = min(sizes.values()), max(sizes.values())
    return f"k = {low:,}" + (f" to {high:,}" if high > low else "")
