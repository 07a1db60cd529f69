"""Independent cohorts: dividing a dataset into them, bringing two to the same genes, and stacking them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.batches import check_adjustment
from featstab.datasets.annotation.columns import find_column
from featstab.datasets.annotation.outcomes.classes import unlabelled
from featstab.datasets.annotation.variation import labels_of
from featstab.datasets.dataset import Dataset, with_notices
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.datasets.overlap import copies, namesakes, shared_columns
from featstab.stats.covariates import is_quantity
from featstab.support.errors import InputError
from featstab.support.notices import about, without
from featstab.support.wording import count, examples


def divide(dataset: Dataset, column: str) -> list[Dataset]:
    """Make a cohort for each value of a column of the sample table, in the order in which they appear."""
    table = dataset.sample_table
    column = find_column(dataset.name, list(table.columns), column)
    labels = labels_of(table[column])
    levels = [level for level in labels.unique() if level]
    if len(levels) < 2:
        raise InputError(f'{dataset.name}: all samples have the same "{column}"; name a column of cohorts')
    dataset = with_notices(dataset, "cohorts", unlabelled(labels[labels == ""], f'a "{column}"'))
    parts = []
    for level in levels:
        part = dataset.take(np.flatnonzero(labels == level))
        if fault := _too_few(part, dataset):
            raise InputError(
                f'{dataset.name}: the samples whose "{column}" is {level} have {fault}; leave them out '
                "with the option where, or name another column"
            )
        varies = part.sample_table.nunique() > 1
        batch = dataset.batch if dataset.batch and varies[dataset.batch] else None
        part = replace(
            part,
            subjects=part.subjects if dataset.groups is None else dataset.groups[part.X.index],
            name=f"{dataset.name} {level}",
            part_of=dataset.part_of or dataset.name,
            batch=batch,
            covariates=tuple(name for name in dataset.covariates if varies[name]),
            notices=without([] if batch else ["batch"], dataset.notices),
        )
        check_adjustment(part)
        parts.append(part)
    return parts


def shared_genes(a: Dataset, b: Dataset) -> tuple[Dataset, Dataset]:
    """Cut both datasets to the features that they share, by ID or else by symbol, in the order of `a`.

    If either has a network, both get its main component among those features. A sample of `b` is left out if
    it, or another of its patient's, is also in `a`.
    """
    b = _same_outcome(a, b)
    names, columns_a, columns_b, key = shared_columns(a, b)
    if len(names) < 2:
        raise InputError(
            f"{a.name} ({examples(a.X.columns, 3)}) and {b.name} ({examples(b.X.columns, 3)}) share "
            "fewer than two features; give each a table of symbols with the option features"
        )
    said = f"{a.name} and {b.name} share {count(len(names), 'feature')}, matched by {key}"
    network = a.network if a.network is not None else b.network
    if isinstance(network, sparse.csr_array):
        network = subgraph(network, columns_a if network is a.network else columns_b)
        kept = main_component(network)
        if len(kept) < 2:
            raise InputError(f"{said}, but the network joins none of them; leave the network out")
        names, columns_a, columns_b = names[kept], columns_a[kept], columns_b[kept]
        network = subgraph(network, kept)
        said += f"; the {len(kept):,} in the network's main component are used"

    a, b = (
        with_notices(replace(_cut(dataset, columns, names), network=network), "cohorts", [f"{said}."])
        for dataset, columns in ((a, columns_a), (b, columns_b))
    )
    return a, _independent(a, b)


def stack(a: Dataset, b: Dataset) -> tuple[Dataset, np.ndarray]:
    """Join two cohorts from `shared_genes` into one dataset, and give each sample's cohort, 0 or 1.

    The IDs of samples, groups and batches get their cohort's name in front. Counts stay if both have them.
    """
    for option in ("variance_filter", "covariates"):
        if {*np.ravel(getattr(a, option))} != {*np.ravel(getattr(b, option))}:
            raise InputError(f"{a.name} and {b.name} need the same {option} to be compared as cohorts")
    ids = pd.Index([f"{part.name}:{sample}" for part in (a, b) for sample in part.X.index], name="sample")
    groups = [f"{p.name}:{group}" for p in (a, b) for group in (p.X.index if p.groups is None else p.groups)]
    tables = [part.sample_table for part in (a, b)]
    for name in a.covariates:
        if is_quantity(tables[0][name]) != is_quantity(tables[1][name]):
            # A small cohort may have so few different ages that they passed for codes.
            try:
                tables = [table.astype({name: float}) for table in tables]
            except ValueError:
                raise InputError(
                    f'the covariate "{name}" is a number in only one of {a.name} and {b.name}; '
                    "write it alike in both"
                ) from None
    if batch := a.batch or b.batch:
        tables = [
            table.assign(
                **{batch: f"{part.name}:" + labels_of(table[part.batch]) if part.batch else part.name}
            )
            for part, table in zip((a, b), tables, strict=True)
        ]
    common = [notice for notice in a.notices if notice in b.notices]
    own = [f"{part.name}: {said}" for part in (a, b) for said in part.notices if said not in common]

    def joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(np.vstack([first.to_numpy(), second.to_numpy()]), ids, a.X.columns, copy=False)

    stacked = replace(
        a,
        name=f"{a.name} vs {b.name}",
        X=joined(a.X, b.X),
        y=pd.concat([a.y, b.y]).set_axis(ids),
        groups=pd.Series(groups, index=ids),
        subjects=None,
        samples=pd.concat(tables).set_axis(ids),
        counts=None if a.counts is None or b.counts is None else joined(a.counts, b.counts),
        batch=batch,
        seen_ids=a.seen_ids | b.seen_ids,
        transform=a.transform if a.transform == b.transform else f"{a.transform}, {b.transform}",
        notices=(*common, *about("cohorts", [*own, f"The whole-data lists come from {a.name} alone."])),
    )
    return stacked, np.repeat([0, 1], [len(a.X), len(b.X)])


def _cut(dataset: Dataset, columns: np.ndarray, names: pd.Index) -> Dataset:
    """Cut the dataset to these features, under these names."""

    def values(table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(table.to_numpy().take(columns, axis=1), table.index, names, copy=False)

    def texts(column: pd.Series | None) -> pd.Series | None:
        return None if column is None else column.iloc[columns].set_axis(names)

    return replace(
        dataset,
        X=values(dataset.X),
        counts=None if dataset.counts is None else values(dataset.counts),
        symbols=texts(dataset.symbols),
        descriptions=texts(dataset.descriptions),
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
    spelling = {str(label).casefold(): label for label in a.outcome.classes}
    if set(spelling) != {str(label).casefold() for label in b.outcome.classes}:
        raise InputError(
            f"{a.name} has the classes {examples(a.outcome.classes, 10)} and {b.name} has "
            f"{examples(b.outcome.classes, 10)}; keep the same ones in both with the option classes"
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
                "look like each cohort's own numbering. If those are the same patients, the cohorts are not "
                "independent."
            )
    if not reasons:
        return with_notices(b, "cohorts", notices)
    if b.groups is not None:
        repeated |= b.groups.isin(b.groups[repeated]).to_numpy()
    said, rest = "; ".join(reasons), b.take(np.flatnonzero(~repeated))
    if repeated.all() or _too_few(rest, b):
        raise InputError(
            f"{said}; a comparison across cohorts needs two independent ones. If IDs agree only by accident, "
            "give one cohort other IDs"
        )
    notices.append(f"{said}. Left out {count(repeated.sum(), 'sample')} of {b.name}.")
    return with_notices(rest, "cohorts", notices)


def _too_few(part: Dataset, whole: Dataset) -> str:
    """Say what a part lacks to be a cohort with the outcome of the whole; "" if nothing."""
    outcome = part.outcome
    if whole.outcome.kind == "classes":
        lacking = [label for label in whole.outcome.classes if (part.y == label).sum() < 2]
        return f"fewer than two of the class {examples(lacking)}" if lacking else ""
    if outcome.kind == "survival":
        return "fewer than two events" if outcome.values["event"].sum() < 2 else ""
    return "fewer than four different outcomes" if len(np.unique(outcome.values)) < 4 else ""
