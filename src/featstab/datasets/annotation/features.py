"""The features' IDs and symbols, and the merging of probes into genes."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation.symbols import (
    descriptions_of,
    other_ids,
    symbol_column,
    symbols_of,
    unversioned,
)
from featstab.datasets.catalogue.names import locate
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
    """Distinct IDs, with notices of those that were empty or repeated."""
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
    """A notice if IDs or symbols look like dates. 1-Mar was MARCH1 or MARC1, so nothing is guessed."""
    symbols = symbols_of(table)
    dates = [
        name
        for name in dict.fromkeys([*table.index, *(() if symbols is None else symbols)])
        if _DATE.fullmatch(name)
    ]
    if not dates:
        return []
    return [
        f"A spreadsheet seems to have turned gene symbols into dates: {examples(dates)}. "
        "They are kept as they "
        "are; take the symbols from the original file."
    ]


def add_feature_table(
    table: pd.DataFrame, features: Any, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The features with the columns of a file, a GEO platform or a Python object, and notices of the join."""
    if isinstance(features, str | Path):
        known = {*table.index, *unversioned(table.index)}
        sheet = read_sheet(locate(features, "features"), known, encoding=encoding)
    else:
        sheet = object_sheet("features", features)
    about, name = sheet.table.rename(columns={"label": "symbol"}), Path(sheet.source).name
    joined = _lined_up(table.index, sheet.source, about)
    column = symbol_column(joined)
    has_lengths = any(name in LENGTH for name in joined.columns)
    if column is None and descriptions_of(joined) is None and not (has_lengths or other_ids(joined)):
        raise InputError(
            f"{sheet.source}: gives the features no symbols, descriptions or lengths; its columns are "
            f'{examples(about.columns, 12)}. Call the column of gene symbols "symbol"'
        )
    notices = list(sheet.notices)
    if column is not None and column not in SYMBOL:
        notices.append(f'Took the gene symbols from the column "{column}" of {name}.')
    if len(absent := table.index[~_listed(table.index, about)[1]]):
        notices.append(f"{name} does not list {count(len(absent), 'feature')}: {examples(absent)}.")
    own = {name: table[name].to_numpy() for name in table.columns if name not in joined.columns}
    return joined.assign(**own), notices


def _listed(features: pd.Index, about: pd.DataFrame) -> tuple[str, np.ndarray]:
    """The column of a feature table that lists most features, whatever their versions, and which it lists."""
    if list(about.iloc[:, 0]) == list(features):
        return about.columns[0], np.ones(len(features), dtype=bool)
    ids = pd.Index(unversioned(features))
    listed = {column: ids.isin(unversioned(about[column])) for column in about.columns}
    return max(listed.items(), key=lambda item: (item[1].sum(), item[0] not in SYMBOL))


def _lined_up(features: pd.Index, source: str, about: pd.DataFrame) -> pd.DataFrame:
    """The other columns of a feature table, joined by the one that holds most of the IDs."""
    ids, listed = _listed(features, about)
    if not listed.any():
        raise InputError(
            f"{source}: none of its IDs ({examples(about.iloc[:, 0], 3)}) is a feature of the matrix "
            f"({examples(features, 3)}); give the table that belongs to it"
        )
    if list(about[ids]) != list(features):
        about = about.assign(**{ids: unversioned(about[ids])}).drop_duplicates()
        if about[ids].duplicated().any():
            # Without its place to go by, an ID that has several rows keeps what they agree on.
            agreed = about.groupby(ids)[list(about.columns)].transform("nunique") == 1
            about = about.where(agreed, "").drop_duplicates(ids)
        about = about.set_index(ids, drop=False).reindex(unversioned(features)).fillna("")
    return about.drop(columns=ids).set_axis(features)


def highest_mean(X: np.ndarray, genes: np.ndarray) -> pd.Series:
    """For each gene but "", the column of X with the highest mean among its probes, in column order."""
    means = X.mean(axis=0)
    for column in np.flatnonzero(np.isnan(means)):
        present = X[:, column][~np.isnan(X[:, column])]
        means[column] = present.mean() if len(present) else -np.inf
    order = np.argsort(-means, kind="stable")
    best = pd.Series(order, index=genes[order])
    return best[~best.index.duplicated() & (best.index != "")].sort_values()


def collapse(X: np.ndarray, table: pd.DataFrame, how: Collapse) -> tuple[np.ndarray, pd.DataFrame, str]:
    """One feature for each symbol, or for each ID if there are no symbols."""
    symbols = symbols_of(table)
    genes = table.index.to_numpy() if symbols is None else symbols
    best = highest_mean(X, genes)
    if best.empty or (symbols is None and len(best) == len(genes)):
        raise InputError(
            "collapse needs each probe's gene; give a table with a column symbol as the option features"
        )
    merged = X.take(best.to_numpy(), axis=1)
    if how != "highest_mean":
        probes = pd.Series(genes).groupby(genes).indices
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # A gene stays missing where all its probes are.
            for at, gene in enumerate(best.index):
                if len(probes[gene]) > 1:
                    merged[:, at] = (np.nanmean if how == "mean" else np.nanmedian)(
                        X[:, probes[gene]], axis=1
                    )
    unnamed = int((genes == "").sum())
    way = how.replace("_", " ")
    notice = f"Collapsed {count(len(genes) - unnamed, 'probe')} to {count(len(best), 'gene')} by {way}"
    notice += f", and left out {unnamed:,} without a symbol." if unnamed else "."
    return merged, table.iloc[best.to_numpy()].set_axis(best.index), notice
