"""Joining cohorts that have the same genes into one dataset: side by side, or pooled as one study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featstab.datasets.annotation.batches import check_adjustment
from featstab.datasets.annotation.variation import labels_of
from featstab.datasets.cohorts.units import other_unit, written_alike
from featstab.datasets.dataset import Dataset, with_notices
from featstab.datasets.preprocessing.split import filled
from featstab.stats.prediction.transfer import typical_ratio
from featstab.stats.study import find_pairs
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import listing

#: A pooled study is named after at most this many cohorts.
MOST_NAMED = 3


def stack(*cohorts: Dataset) -> Dataset:
    """Put cohorts from `shared_genes` below one another, with their values as they are."""
    batch = next((each.batch for each in cohorts if each.batch), None)
    stacked = _joined(" vs ".join(each.name for each in cohorts), cohorts, batch)
    said = [f"The whole-data lists come from {cohorts[0].name} alone."]
    if seen := _outcome_in_other_units(cohorts):
        said.append(f"The outcome has {seen}. Of the metrics, only R squared needs it in the same unit.")
    return with_notices(stacked, "cohorts", said)


def pool(*cohorts: Dataset) -> Dataset:
    """Make cohorts from `shared_genes` one study on the scale of the first, in which each is a batch."""
    first, names = cohorts[0], [each.name for each in cohorts]
    if first.part_of and all(each.part_of == first.part_of for each in cohorts):
        names = [first.part_of]
    elif len(names) > MOST_NAMED:
        names = [first.name, f"{len(names) - 1} others"]
    batch = " and ".join(dict.fromkeys(["cohort", *(each.batch for each in cohorts if each.batch)]))
    pooled = _joined(" + ".join(names), [first, *(_on_scale_of(first, each) for each in cohorts[1:])], batch)
    _require_one_design(pooled, cohorts)
    check_adjustment(pooled)
    said = (
        f"Pooled {listing(f'{each.name} ({len(each.X):,} samples)' for each in cohorts)}. Each cohort is a "
        f"batch, and was given the gene means and the typical spread of {first.name}, in whose units the "
        "effects are."
    )
    return with_notices(pooled, "cohorts", [said])


def _on_scale_of(reference: Dataset, cohort: Dataset) -> Dataset:
    """Give a cohort each gene's mean in the reference, and one factor that makes the typical SD the same.

    A factor for each gene would erase how much the genes vary, or tell it from a cohort that is left out.
    """
    theirs, ours = filled(reference.X.to_numpy()), filled(cohort.X.to_numpy())
    # Less its first value, a constant gene has an SD of exactly 0.
    factor = typical_ratio((theirs - theirs[0]).std(axis=0), (ours - ours[0]).std(axis=0))
    return replace(cohort, X=(cohort.X - ours.mean(axis=0)) * factor + theirs.mean(axis=0))


def _require_one_design(pooled: Dataset, cohorts: Sequence[Dataset]) -> None:
    """Refuse cohorts of which one would count for nothing, or for everything, in a test on all samples."""

    def is_paired(dataset: Dataset) -> bool:
        return (
            dataset.groups is not None and find_pairs(dataset.outcome, dataset.groups.to_numpy()) is not None
        )

    if is_paired(pooled) and (unpaired := [each.name for each in cohorts if not is_paired(each)]):
        raise InputError(
            f"most samples are paired, and those of {listing(unpaired)} are not, so they would count for "
            "nothing; name their subjects with the option groups, or use the scheme cross_cohort"
        )
    if seen := _outcome_in_other_units(cohorts):
        raise InputError(f"the outcome has {seen}; give it in the same unit to pool them")


def _outcome_in_other_units(cohorts: Sequence[Dataset]) -> str | None:
    is_continuous = cohorts[0].outcome.kind == "continuous"
    return other_unit({each.name: each.y for each in cohorts}) if is_continuous else None


def _joined(name: str, cohorts: Sequence[Dataset], batch: str | None) -> Dataset:
    """Join the samples. Their IDs, subjects and batches get their cohort's name in front."""
    first = cohorts[0]
    for option in ("variance_filter", "covariates"):
        for other in cohorts[1:]:
            if {*np.ravel(getattr(first, option))} != {*np.ravel(getattr(other, option))}:
                raise InputError(f"{first.name} and {other.name} need the same {option} to be cohorts")
    ids = pd.Index([f"{each.name}:{sample}" for each in cohorts for sample in each.X.index], name="sample")
    groups = [f"{c.name}:{group}" for c in cohorts for group in (c.X.index if c.groups is None else c.groups)]
    common = [notice for notice in first.notices if all(notice in each.notices for each in cohorts)]
    own = [f"{each.name}: {said}" for each in cohorts for said in each.notices if said not in common]

    def values(tables: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.DataFrame(np.vstack(tables), ids, first.X.columns, copy=False)

    counts = [each.counts for each in cohorts if each.counts is not None]
    return replace(
        first,
        name=name,
        X=values([each.X for each in cohorts]),
        y=pd.concat([each.y for each in cohorts]).set_axis(ids),
        groups=pd.Series(groups, index=ids),
        subjects=None,
        uncut=None,
        samples=_sample_table(cohorts, batch).set_axis(ids),
        counts=values(counts) if len(counts) == len(cohorts) else None,
        batch=batch,
        seen_ids=frozenset().union(*(each.seen_ids for each in cohorts)),
        transform=", ".join(dict.fromkeys(each.transform for each in cohorts)),
        notices=(*common, *about("cohorts", own)),
    )


def _sample_table(cohorts: Sequence[Dataset], batch: str | None) -> pd.DataFrame:
    tables = [each.sample_table for each in cohorts]
    for name in cohorts[0].covariates:
        columns = written_alike(name, {each.name: each.sample_table[name] for each in cohorts})
        tables = [table.assign(**{name: own}) for table, own in zip(tables, columns, strict=True)]
    if batch:
        levels = [
            f"{each.name}:" + labels_of(each.sample_table[each.batch]) if each.batch else each.name
            for each in cohorts
        ]
        tables = [table.assign(**{batch: own}) for table, own in zip(tables, levels, strict=True)]
    return pd.concat(tables)
