"""Bringing cohorts to the same genes and the same outcome, with no patient in two of them."""

from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.cohorts.division import too_few
from featstab.datasets.dataset import Dataset, with_notices
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.datasets.overlap import copies, namesakes, shared_columns
from featstab.support.errors import InputError
from featstab.support.wording import count, examples, listing

#: A cohort is named if leaving it out would give this many times as many shared features.
NARROWING = 2


def shared_genes(*cohorts: Dataset) -> list[Dataset]:
    """Cut the cohorts to the features that all have, by ID or else by symbol, in the order of the first.

    If one has a network, all get it among those features. A sample is left out if it, or another of
    its patient's, is also in an earlier cohort.
    """
    cohorts = (cohorts[0], *(_same_outcome(cohorts[0], each) for each in cohorts[1:]))
    names, columns, said = _matched(cohorts)
    network, place = next(
        ((each.network, at) for each, at in zip(cohorts, columns, strict=True) if each.network is not None),
        (None, columns[0]),
    )
    if isinstance(network, sparse.csr_array):
        network = subgraph(network, place)
        kept = main_component(network)
        if len(kept) < 2:
            raise InputError(f"{said} The network joins none of them; leave the network out")
        said += f" The {len(kept):,} in the network's main component are used."
    cut = [
        with_notices(replace(_cut(each, at, names), network=network), "cohorts", [said])
        for each, at in zip(cohorts, columns, strict=True)
    ]
    for earlier, later in combinations(range(len(cut)), 2):
        cut[later] = _independent(cut[earlier], cut[later])
    return cut


def _matched(cohorts: tuple[Dataset, ...]) -> tuple[pd.Index, list[np.ndarray], str]:
    """Match each cohort with the first. Give the shared names, each cohort's columns, and a sentence."""
    first, matches, keys = cohorts[0], [], []
    for other in cohorts[1:]:
        names, ours, theirs, key = shared_columns(first, other)
        if len(names) < 2:
            raise InputError(
                f"{first.name} ({examples(first.X.columns, 3)}) and {other.name} "
                f"({examples(other.X.columns, 3)}) share fewer than two features; give each a table of "
                "symbols with the option features"
            )
        matches.append(pd.DataFrame({"name": names, "column": theirs}, index=ours))
        keys.append(key)

    def common(matches: list[pd.DataFrame]) -> pd.Index:
        return reduce(lambda found, match: found[found.isin(match.index)], matches, matches[0].index)

    ours, everyone = common(matches), listing(each.name for each in cohorts)
    if len(ours) < 2:
        raise InputError(f"{everyone} share fewer than two features; leave out the one that has the fewest")
    said = f"{everyone} share {count(len(ours), 'feature')}, matched by {listing(dict.fromkeys(keys))}."
    for place, other in enumerate(cohorts[1:] if len(matches) > 1 else ()):
        if (without := len(common(matches[:place] + matches[place + 1 :]))) >= NARROWING * len(ours):
            said += f" Without {other.name} they would share {without:,}."
    # One cohort that is matched by symbol makes the symbols the features' names.
    names = max(zip(keys, matches, strict=True), key=lambda pair: "symbol" in pair[0])[1].loc[ours, "name"]
    columns = [ours.to_numpy(), *(match.loc[ours, "column"].to_numpy() for match in matches)]
    return pd.Index(names, name="feature"), columns, said


def _cut(dataset: Dataset, columns: np.ndarray, names: pd.Index) -> Dataset:
    """Cut the dataset to these features, under these names. `probes` keeps their own IDs."""

    def values(table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(table.to_numpy().take(columns, axis=1), table.index, names, copy=False)

    def texts(column: pd.Series | None) -> pd.Series | None:
        return None if column is None else column.iloc[columns].set_axis(names)

    probes = [(dataset.probes or {}).get(id, (id,)) for id in dataset.X.columns[columns]]
    return replace(
        dataset,
        X=values(dataset.X),
        counts=None if dataset.counts is None else values(dataset.counts),
        symbols=texts(dataset.symbols),
        descriptions=texts(dataset.descriptions),
        probes=dict(zip(names, probes, strict=True)),
        uncut=dataset.with_all_features,
        truth=dataset.truth and frozenset(names[dataset.X.columns[columns].isin(dataset.truth)]),
    )


def _same_outcome(a: Dataset, b: Dataset) -> Dataset:
    """Spell the classes of `b` as in `a`, and refuse outcomes that differ."""
    if a.outcome.kind != b.outcome.kind:
        raise InputError(
            f'the outcome of {a.name} is "{a.outcome.kind}" and that of {b.name} is "{b.outcome.kind}"; '
            "choose the same kind in both with the options outcome and label_column"
        )
    if a.outcome.kind != "classes":
        return b
    if a.positive_class and b.positive_class and len(a.outcome.classes) == len(b.outcome.classes) == 2:
        [other] = set(a.outcome.classes) - {a.positive_class}
        return replace(b, y=b.y.map(lambda label: a.positive_class if label == b.positive_class else other))
    spelling = {str(label).casefold(): label for label in a.outcome.classes}
    if set(spelling) != {str(label).casefold() for label in b.outcome.classes}:
        raise InputError(
            f"{a.name} has the classes {examples(a.outcome.classes, 10)} and {b.name} has "
            f"{examples(b.outcome.classes, 10)}; give them the same names in the labels, keep the same "
            "ones with the option classes, or set each dataset's option positive to the class that they share"
        )
    return replace(b, y=b.y.map(lambda label: spelling[str(label).casefold()]))


def _independent(a: Dataset, b: Dataset) -> Dataset:
    """Leave the samples and the patients of `a` out of `b`."""
    repeated = copies(a.X.to_numpy(), b.X.to_numpy())
    reasons, notices = [], []
    if repeated.any():
        listed = examples(b.X.index[repeated])
        reasons.append(f"{b.name} repeats {count(repeated.sum(), 'sample')} of {a.name} ({listed})")
    for noun, shared, same in namesakes(a, b):
        shared = shared[~shared.index.isin(b.X.index[repeated])]
        if len(shared) and same:
            repeated |= b.X.index.isin(shared.index)
            listed = examples(shared.unique())
            reasons.append(f"{b.name} shares {count(shared.nunique(), noun)} with {a.name} ({listed})")
        elif len(shared):
            notices.append(
                f"{a.name} and {b.name} both have the {noun} IDs {examples(shared.unique(), 3)}, which "
                "look like each cohort's own numbering. If those are the same subjects, the cohorts are not "
                "independent."
            )
    if not reasons:
        return with_notices(b, "cohorts", notices)
    if b.groups is not None:
        repeated |= b.groups.isin(b.groups[repeated]).to_numpy()
    said, rest = "; ".join(reasons), b.take(np.flatnonzero(~repeated))
    if repeated.all() or too_few(rest, b):
        raise InputError(
            f"{said}; cohorts must be independent. If IDs agree only by accident, give one cohort other IDs"
        )
    notices.append(f"{said}. Left out {count(repeated.sum(), 'sample')} of {b.name}.")
    return with_notices(rest, "cohorts", notices)
