"""The features' IDs and symbols, and the merging of probes into genes."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featstab.datasets.annotation.symbols import (
    descriptions_of,
    genes_of,
    other_ids,
    symbol_column,
    symbols_of,
    unversioned,
)
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.sheets import object_sheet, read_sheet
from featstab.datasets.spec import Collapse
from featstab.datasets.vocabulary import LENGTH, SYMBOL
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-./ ] ?{_MONTH}([-./ ]\d\d(\d\d)?)?|{_MONTH}[- ]\d\d"
    rf"|\d\d?[/.]\d\d?[/.]\d{{4}}|\d{{4}}-\d\d-\d\d",
    re.IGNORECASE,
)


def feature_ids(names: list[str]) -> tuple[pd.Index, list[str]]:
    """Make the IDs distinct, with notices of those that were empty or repeated."""
    notices = []
    if unnamed := names.count(""):
        notices.append(f"Named {count(unnamed, 'feature')} without an ID unnamed_N, after its place.")
    names = [name or f"unnamed_{at + 1}" for at, name in enumerate(names)]
    if repeats := len(names) - len(set(names)):
        repeated = examples(name for name, uses in Counter(names).items() if uses > 1)
        notices.append(
            f"Kept {count(repeats, 'feature')} with a repeated ID, told apart by #2, #3...: {repeated}."
        )
    return pd.Index(told_apart(names), dtype=object, name="feature"), notices


def date_notices(table: pd.DataFrame) -> list[str]:
    """Tell of IDs or symbols that look like dates. 1-Mar was MARCH1 or MARC1, so nothing is guessed."""
    symbols = symbols_of(table)
    names = dict.fromkeys([*table.index, *(() if symbols is None else symbols)])
    if not (dates := examples(name for name in names if _DATE.fullmatch(name))):
        return []
    return [
        f"A spreadsheet seems to have turned gene symbols into dates: {dates}. "
        "They are kept as they are; take the symbols from the original file."
    ]


def add_feature_table(
    table: pd.DataFrame, features: Any, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Add the columns of a file or a Python object to the features, with notices."""
    if isinstance(features, Path):
        known = {*table.index, *unversioned(table.index)}
        sheet = read_sheet(features, known, encoding=encoding)
    else:
        sheet = object_sheet("features", features)
    about, name = sheet.table.rename(columns={"label": "symbol"}), Path(sheet.source).name
    joined, absent = _lined_up(table.index, sheet.source, about)
    column = symbol_column(joined)
    has_lengths = any(name in LENGTH for name in joined.columns)
    if column is None and descriptions_of(joined) is None and not (has_lengths or other_ids(joined)):
        raise InputError(
            f"{sheet.source}: gives the features no symbols, descriptions or lengths; its columns are "
            f'{examples(about.columns, 12)}. Call the column of gene symbols "symbol"'
        )
    notices: list[str] = [*sheet.notices]
    if column is not None and column not in SYMBOL:
        notices.append(f'Took the gene symbols from the column "{column}" of {name}.')
    if len(absent):
        notices.append(f"{name} does not list {count(len(absent), 'feature')}: {examples(absent)}.")
    own = {name: table[name].to_numpy() for name in table.columns if name not in joined.columns}
    return joined.assign(**own), notices


def _lined_up(features: pd.Index, source: str, about: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """Join a feature table by the column that has most of the IDs. Return the rest, and the IDs it lacks."""
    ids = pd.Index(unversioned(features))
    listed = {column: ids.isin(unversioned(about[column])) for column in about.columns}
    key = max(listed, key=lambda column: (listed[column].sum(), column not in SYMBOL))
    if not listed[key].any():
        raise InputError(
            f"{source}: none of its IDs ({examples(about.iloc[:, 0], 3)}) is a feature of the matrix "
            f"({examples(features, 3)}); give the table that belongs to it"
        )
    if list(about[key]) != list(features):
        about = about.assign(**{key: unversioned(about[key])}).drop_duplicates()
        if about[key].duplicated().any():
            # Without its place to go by, an ID that has several rows keeps what they agree on.
            agreed = about.groupby(key)[list(about.columns)].transform("nunique") == 1
            about = about.where(agreed, "").drop_duplicates(key)
        about = about.set_index(key, drop=False).reindex(ids, fill_value="")
    return about.drop(columns=key).set_axis(features), features[~listed[key]]


def highest_mean(X: np.ndarray, genes: np.ndarray) -> pd.Series:
    """Return, for each gene but "", the column of X of its probe with the highest mean, in column order."""
    order = np.argsort(-pd.DataFrame(X, copy=False).mean().to_numpy(), kind="stable")
    best = pd.Series(order, index=genes[order])
    return best[~best.index.duplicated() & (best.index != "")].sort_values()


class Collapsed(NamedTuple):
    """One feature for each gene. `probes` has the IDs whose values each gene uses."""

    X: np.ndarray
    counts: np.ndarray | None
    table: pd.DataFrame
    probes: dict[str, tuple[str, ...]]
    notice: str


def collapse_probes(
    X: np.ndarray, counts: np.ndarray | None, table: pd.DataFrame, ids: pd.Index, how: Collapse
) -> Collapsed:
    """Merge the probes of each gene. A probe of several genes counts for the first.

    Args:
        X: The values, samples x probes.
        counts: The reads behind them, if any. A gene gets the sum of those of the probes that it uses.
        table: What is known of the probes, indexed by their IDs as the file has them.
        ids: The same IDs, made distinct.
        how: Take the probe of highest mean, or the mean or median of all.
    """
    genes = genes_of(table)
    best = highest_mean(X, genes)
    if best.empty or (symbols_of(table) is None and len(best) == len(genes)):
        raise InputError(
            "collapse needs each probe's gene; give a table with a column symbol as the option features"
        )
    every = pd.Series(genes).groupby(genes).indices
    used = {gene: [at] if how == "highest_mean" else every[gene] for gene, at in best.items()}

    def merged(values: np.ndarray, way: str, **arguments: int) -> np.ndarray:
        if how == "highest_mean":
            return values.take(best.to_numpy(), axis=1)
        by_gene = pd.DataFrame(values.T).groupby(genes).agg(way, **arguments)
        return by_gene.loc[best.index].to_numpy().T.copy()

    unnamed = np.count_nonzero(genes == "")
    way = how.replace("_", " ")
    notice = f"Collapsed {count(len(genes) - unnamed, 'probe')} to {count(len(best), 'gene')} by {way}"
    notice += f", and left out {unnamed:,} without a symbol." if unnamed else "."
    about = table.iloc[best.to_numpy()].set_axis(best.index)
    if column := symbol_column(table):
        about = about.assign(**{column: best.index})
    return Collapsed(
        merged(X, how),
        None if counts is None else merged(counts, "sum", min_count=1),
        about,
        {gene: tuple(ids.to_numpy()[at]) for gene, at in used.items()},
        notice,
    )
