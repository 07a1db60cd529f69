"""The samples that must stay on one side of a split: those of one subject, and copies of one sample."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from statistics import mode

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from featstab.datasets.annotation.batches import SMALLEST_BATCH, is_batch
from featstab.datasets.annotation.columns import find_column, one_spelling
from featstab.datasets.annotation.variation import FEWEST_FEATURES, Variation, design, labels_of, nearest
from featstab.datasets.dataset import Dataset
from featstab.datasets.readers.records import told_apart
from featstab.datasets.vocabulary import PATIENT, Names, barcode
from featstab.stats.covariates import is_quantity
from featstab.support.notices import about
from featstab.support.wording import count, examples

#: A column with such a name needs less evidence from the values. One with a name of the second kind is never
#: taken for the subject.
MAYBE_SUBJECT = Names(
    "(.*_)?(patient|subject|subj|donor|individual|indiv|participant|person|volunteer|case|pid|pair|animal|mouse|"
    r"rat|pig|fish|plant|twin)(_?(id|code|name|number|no|nr))?(_ch\d)?"
)
NO_SUBJECT = Names(
    "(.*_)?(.*batch|plate|cent(er|re)|site|hospital|.*type|class|cluster|stage|grade|tissue|diagnosis|disease|histology|organ|label|condition|treatment|dose|age|time|time_?point|day|week|visit)s?(_.*)?"
)
#: Subjects with a few samples each explain this share of the variation, and those with more the second.
SUBJECT_SHARE, LARGE_SUBJECT_SHARE = 0.05, 0.3
#: Copies are sets of at most this many samples, sought among at most that many.
MOST_COPIES, MOST_SAMPLES = 6, 20_000
#: A gap is the squared distance among copies over that to the next sample. Each row is a gap, the share of
#: samples that must have it, the gap up to which sets then count, and the smallest set: a study measured
#: twice shows through much noise, and one measured more often through more.
GAPS = ((0.75, 0.5, 0.95, 2), (0.95, 0.7, 0.95, 3), (0.3, 0.15, 0.5, 2))
#: So many tight sets, or twice as many as their size, are no subtypes or replicates of a few conditions.
MANY_SETS = 8
#: A set with this gap counts even if it is the only one.
PLAIN_GAP = 0.05


def with_groups(dataset: Dataset, values: np.ndarray, given: pd.Series | None) -> Dataset:
    """The dataset with its subjects and groups. `values` are its `profiles`; `given` is from Python."""
    asked, index, notices = dataset.options.groups, dataset.X.index, list[str]()
    variation = Variation.of(values)
    if dataset.batch and dataset.samples is not None:
        # A batch of one or two would be left with nothing of its own, and so look like any other such.
        batches = dataset.samples[dataset.batch]
        large = batches.map(batches.value_counts()) >= SMALLEST_BATCH
        variation = variation.beyond(design(batches.where(large).to_frame()))
    subjects = _subjects(dataset, variation, notices) if given is None else given.rename("group")

    groups = pd.Series("", index=index, dtype=object, name="group")
    if subjects is not None:
        subjects = one_spelling(subjects, "groups", notices).set_axis(index)
        lone = None if asked or given is not None else _class_of_one_group(dataset, subjects)
        if lone is not None:
            notices.append(
                f'All of {lone} has one "{subjects.name}", so its samples lie on both sides of a split.'
            )
        else:
            groups[:] = subjects.to_numpy()
            if shared := int(groups[groups != ""].duplicated(keep=False).sum()):
                notices.append(
                    f'{count(shared, "sample")} share their "{subjects.name}" with another, and stay '
                    "with it in every split."
                )
    alone = groups == ""
    names = told_apart([*groups[~alone].unique(), *index[alone]])
    groups[alone] = names[len(names) - alone.sum() :]

    if same := _identical_rows(dataset.X.to_numpy()):
        groups = _joined(groups, same)
        notices.append(
            f"Samples with identical values stay together in every split: {_listed(dataset, same)}."
        )
    if asked != "none":
        copies = [rows for rows in _near_copies(dataset, variation.values) if groups.iloc[rows].nunique() > 1]
        if copies and _class_of_one_group(dataset, joined := _joined(groups, copies)) is None:
            groups = joined
            notices.append(
                "Samples that are far more alike than any others, as repeats of one subject are, stay "
                f"together in every split: {_listed(dataset, copies)}. "
                'Set the option groups to "none" to turn that off.'
            )
    return replace(
        dataset,
        groups=None if groups.is_unique else groups,
        subjects=subjects,
        notices=(*dataset.notices, *about("subjects", notices)),
    )


def _subjects(dataset: Dataset, variation: Variation, notices: list[str]) -> pd.Series | None:
    """The column that was asked for, or one of patients, TCGA's patients, or one that the values show."""
    asked, index = dataset.options.groups, dataset.X.index
    table = pd.DataFrame(index=index) if dataset.samples is None else dataset.samples
    if asked is not None:
        return (
            None
            if asked == "none"
            else labels_of(table[find_column(dataset.name, list(table.columns), asked)])
        )
    named = [labels_of(column) for name, column in table.items() if name in PATIENT]
    if any(parts := [barcode(sample) for sample in index]):
        named.append(pd.Series([part.patient if part else "" for part in parts], index, object, "patient"))
    for column in named:
        if not column[column != ""].is_unique:
            return column
    found = _alike_column(dataset, table, variation)
    if found is None:
        return named[0] if named else None
    notices.append(
        f'Samples with the same "{found}" are far more alike than others, so it is taken for the subject. '
        'The option groups names another column, or "none".'
    )
    return labels_of(table[found])


def _alike_column(dataset: Dataset, table: pd.DataFrame, variation: Variation) -> str | None:
    """The column whose many small levels hold alike samples. A centre or a subtype has few large ones."""
    taken = {*dataset.outcome_columns, dataset.batch, *dataset.covariates}
    candidates = {
        str(name): column
        for name, column in table.items()
        if name not in taken and _could_be_subjects(column)
    }
    if not candidates:
        return None
    variation = variation.beyond(dataset.outcome.regressors)
    neighbour = nearest(variation.values, 1)[0][:, 0] if len(table) <= MOST_SAMPLES else None
    evidence = {}
    for name, column in candidates.items():
        labels = labels_of(column)
        repeated = (labels.duplicated(keep=False) & (labels != "")).to_numpy()
        codes = np.where(repeated, pd.factorize(labels)[0], -1 - np.arange(len(labels)))
        # Samples of equal age or dose are alike along a trend, which subjects are not.
        rest = variation.beyond(design(column.to_frame())) if is_quantity(column) else variation
        share, p_value = rest.effect_of_groups(codes)
        if name in MAYBE_SUBJECT and p_value < 1e-3:
            evidence[name] = 1 + share
        elif _size(column) <= min(MOST_COPIES, column.nunique()):
            if (share > SUBJECT_SHARE and p_value < 1e-4) or _are_neighbours(codes, neighbour):
                evidence[name] = share
        elif share > LARGE_SUBJECT_SHARE and p_value < 1e-4:
            evidence[name] = share
    usable = [name for name in evidence if _class_of_one_group(dataset, labels_of(table[name])) is None]
    return max(usable, key=evidence.__getitem__, default=None)


def _are_neighbours(codes: np.ndarray, neighbour: np.ndarray | None) -> bool:
    """Whether most samples that share a code, from 0, are nearest to one that has it, far beyond chance."""
    repeated = codes >= 0
    if neighbour is None or not repeated.any():
        return False
    hits, tries = np.count_nonzero((codes[neighbour] == codes)[repeated]), np.count_nonzero(repeated)
    chance = np.mean(np.bincount(codes[repeated])[codes[repeated]] - 1) / (len(codes) - 1)
    # Two samples that are each other's nearest are one piece of evidence.
    return bool(hits > tries / 2 and bdtrc(hits // 2 - 1, tries // 2, chance) < 1e-4)


def _could_be_subjects(column: pd.Series) -> bool:
    levels, samples = column.nunique(), column.count()
    if levels < 4 or levels == samples or (is_quantity(column) and (column.dropna() % 1 > 0).any()):
        return False
    if column.name in MAYBE_SUBJECT:
        return True
    # Subtypes are few, or differ much in size. Subjects are many, or were each sampled about as often.
    many = _size(column) <= max(levels, MOST_COPIES) or (
        levels >= 8 and _size(column) < 1.1 * samples / levels
    )
    return many and column.name not in NO_SUBJECT and not is_batch(column)


def _size(column: pd.Series) -> float:
    """How many samples have a sample's value, on average."""
    return float(np.square(column.value_counts()).sum() / column.count())


def _class_of_one_group(dataset: Dataset, groups: pd.Series) -> str | None:
    """A class that these groups would keep out of either the training or the test samples."""
    outcome = dataset.outcome
    named = np.where(groups == "", dataset.X.index, groups)
    sizes = pd.Series(named).groupby(outcome.required).nunique()
    if sizes.min() > 1:
        return None
    return str(outcome.classes[sizes.idxmin()]) if outcome.classes else "the dataset"


def _joined(groups: pd.Series, sets: list[list[int]]) -> pd.Series:
    names = groups.to_numpy(copy=True)
    for rows in sets:
        for row in rows[1:]:
            names[names == names[row]] = names[rows[0]]
    return pd.Series(names, index=groups.index, dtype=object, name=groups.name)


def _listed(dataset: Dataset, sets: list[list[int]]) -> str:
    def differ(rows: list[int]) -> str:
        return " (labelled differently)" if len(np.unique(dataset.outcome.values[rows])) > 1 else ""

    return examples((" = ".join(dataset.X.index[rows]) + differ(rows) for rows in sets), 10)


def _near_copies(dataset: Dataset, values: np.ndarray) -> list[list[int]]:
    """The small sets of samples that are much nearer to one another than to any other, and no whole class."""
    samples = len(values)
    if values.shape[1] < FEWEST_FEATURES or not 5 <= samples <= MOST_SAMPLES:
        return []
    largest = min(MOST_COPIES, max(2, samples // 4))
    # A sample's overall level is left out, since unrelated samples may have the same.
    rows, distances = nearest(values - values.mean(axis=1, keepdims=True), largest)
    gaps = distances[:, :-1] / np.maximum(distances[:, 1:], np.finfo(np.float32).tiny)
    required = dataset.outcome.required
    class_sizes = np.bincount(required)
    ratios: dict[tuple[int, ...], list[float]] = defaultdict(list)
    for row, last in np.argwhere((gaps < GAPS[0][2]) & (distances[:, 1:] > 0)).tolist():
        ratios[tuple(sorted([row, *rows[row, : last + 1].tolist()]))].append(gaps[row, last])
    closed = {
        members: max(found)
        for members, found in ratios.items()
        if len(found) == len(members)
        and (np.bincount(required[list(members)], minlength=len(class_sizes)) < class_sizes).all()
    }

    def sets_within(gap: float, size: int = 0, smallest: int = 2) -> list[tuple[int, ...]]:
        """Of nested sets, one of the usual size counts or else that with the wider gap; plain ones all do."""
        sets, seen = [], set[int]()
        for members in sorted(closed, key=lambda members: (len(members) != size, closed[members])):
            counts = closed[members] < gap and len(members) >= smallest and seen.isdisjoint(members)
            if closed[members] < PLAIN_GAP or counts:
                sets.append(members)
                seen.update(members)
        return sets

    for gap, share, widest, smallest in GAPS:
        sets = sets_within(gap, smallest=smallest)
        covered = len(set(chain.from_iterable(sets)))
        if covered >= share * samples and len(sets) >= np.clip(2 * covered / len(sets), 4, MANY_SETS):
            return sorted(map(list, sets_within(widest, mode(map(len, sets)))))
    return sorted(map(list, sets_within(PLAIN_GAP)))


def _identical_rows(X: np.ndarray) -> list[list[int]]:
    """The sets of rows with equal values. Only rows that agree in a few columns are compared in full."""
    sets = [list(range(len(X)))]
    for step in (max(1, X.shape[1] // 200), 1):
        alike = defaultdict(list)
        for row in chain.from_iterable(sets):
            # Adding 0 makes -0 equal to 0, and NaN has several bit patterns too.
            values = np.nan_to_num(X[row, ::step] + 0.0, nan=np.inf)
            alike[hashlib.sha256(values).digest()].append(row)
        sets = [rows for rows in alike.values() if len(rows) > 1]
    return sets
