"""Which datasets, selectors and sizes the tables cover, and which of them a summary opens at."""

import pandas as pd

from featstab.benchmark.tables.results import Tables
from featstab.support.errors import InputError, unknown
from featstab.support.sizes import headline_size


def selectors(tables: Tables) -> list[str]:
    """List the selectors' labels, in the suite's order."""
    return [record.label for record in tables.manifest.selectors]


def fixed_lists(tables: Tables) -> list[str]:
    """List the labels of the gene lists that were given, and not chosen."""
    return [record.label for record in tables.manifest.selectors if record.fixed]


def feature_counts(tables: Tables) -> dict[str, int]:
    """Give each dataset's number of features, in the suite's order."""
    return dict(zip(tables.datasets["dataset"], tables.datasets["features"].tolist(), strict=True))


def own_size(tables: Tables) -> set[tuple[str, str]]:
    """Find the (dataset, selector) pairs in which the selector chose how many genes to keep."""
    rows = tables.stability[tables.stability["own_size"]]
    return set(zip(rows["dataset"], rows["selector"], strict=True))


def sizes(tables: Tables) -> dict[str, list[int]]:
    """Give each dataset's list sizes, ascending; the headline size if no ranking selector finished."""
    ranked = tables.stability[~tables.stability["own_size"]]
    inter = tables.similarity[tables.similarity["kind"] == "inter"]
    found = pd.concat([ranked[["dataset", "k"]], inter[["dataset", "k"]]]).groupby("dataset")["k"].unique()
    return {
        dataset: sorted(found[dataset].tolist()) if dataset in found else [tables.manifest.headline_k]
        for dataset in feature_counts(tables)
    }


def headline_sizes(tables: Tables) -> dict[str, int]:
    """Give each dataset's size nearest to the headline size; all its genes only if there is no other."""
    n_features, wanted = feature_counts(tables), tables.manifest.headline_k
    return {dataset: headline_size(ks, wanted, n_features[dataset]) for dataset, ks in sizes(tables).items()}


def at_sizes(frame: pd.DataFrame, tables: Tables, wanted: dict[str, list[int]]) -> pd.DataFrame:
    """Keep the rows at the wanted sizes, of a table that has a row for each dataset, selector and k.

    A selector that chose its own size appears at each wanted size. `size` keeps the table's own k.
    """
    frame = frame.assign(size=frame["k"])
    own = pd.Series(False, index=frame.index)
    for dataset, selector in own_size(tables):
        own |= (frame["dataset"] == dataset) & (frame["selector"] == selector)
    grid = pd.DataFrame([(name, k) for name, ks in wanted.items() for k in ks], columns=["dataset", "k"])
    grid = grid.astype({"k": int})
    parts = [frame[~own].merge(grid), frame[own].drop(columns="k").merge(grid)]
    return pd.concat(parts, ignore_index=True)


def main_performance(tables: Tables) -> pd.DataFrame:
    """Keep the rows of `performance` that are by the first classifier, over all splits."""
    rows = tables.performance[tables.performance["trained_on"] == ""]
    return rows[rows["classifier"] == rows.groupby("dataset")["classifier"].transform("first")]


def headline_performance(tables: Tables) -> pd.DataFrame:
    """Keep the rows of `main_performance` in each dataset's headline metric."""
    rows = main_performance(tables)
    return rows[rows["metric"].to_numpy() == [tables.manifest.metric(name) for name in rows["dataset"]]]


def headline_replication(tables: Tables) -> pd.DataFrame:
    """Give the one row of `replication` that stands for each list. See `headline_confirmation`."""
    return _headline(tables.replication, tables)


def headline_confirmation(tables: Tables) -> pd.DataFrame:
    """Give the one row of `confirmation` that stands for each list.

    Where cohorts were left out, it has the mean of what they showed, with their range as `low` and `high`.
    Otherwise it is the forecast at the dataset's size, or what these samples show of a fixed list.
    """
    return _headline(tables.confirmation, tables)


def _headline(rows: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    own = rows[~rows["dataset"].isin(tables.cohorts["dataset"])]
    forecasts = own[own["kind"] == "forecast"]
    at_own_size = forecasts["samples"] == forecasts.groupby("dataset")["samples"].transform("min")
    found = [forecasts[at_own_size], own[own["selector"].isin(fixed_lists(tables))]]
    if (left_out := rows["cohort"] != "").any():
        lists = rows[left_out].groupby(["dataset", "selector", "k"], sort=False)
        means, values = lists.mean(numeric_only=True), lists["value"]
        ends = {"low": values.min().where(values.size() > 1), "high": values.max().where(values.size() > 1)}
        means = means.assign(**ends, samples=means["samples"].round(), kind="measured").reset_index()
        found.append(means.reindex(columns=rows.columns, fill_value="").astype(rows.dtypes))
    return pd.concat(found)


def _choose(kind: str, name: str | None, known: list[str]) -> str:
    if name is None and len(known) > 1:
        raise InputError(f"these results hold several {kind}s; pass {kind}= one of {', '.join(known)}")
    if name is not None and name not in known:
        raise unknown(kind, name, known)
    return known[0] if name is None else name


def choose_dataset(tables: Tables, dataset: str | None) -> str:
    """Give the dataset that a caller named, or else the only one."""
    return _choose("dataset", dataset, list(feature_counts(tables)))


def choose_selector(tables: Tables, selector: str | None) -> str:
    """Give the selector that a caller named, or else the only one."""
    return _choose("selector", selector, selectors(tables))


def choose_size(tables: Tables, dataset: str, k: int | str | None) -> int:
    """Give the size that a caller named ("all" included), or else the headline size."""
    if k is None:
        return headline_sizes(tables)[dataset]
    known = sizes(tables)[dataset]
    size = feature_counts(tables)[dataset] if k == "all" else k
    if size not in known:
        raise InputError(f"{dataset} was not run at k = {k}; it has {', '.join(map(str, known))}")
    return int(size)
