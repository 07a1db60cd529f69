"""Each sample's class."""

import re

import pandas as pd

from featstab.datasets.annotation.columns import find_values, known, one_spelling
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import plain, spelling
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


def by_pattern(source: str, table: pd.DataFrame, column: str | None, pattern: str) -> pd.Series:
    """Take the first group that the pattern captures for each sample, or all that it matches.

    It is tried on `column`, or else on the titles, the IDs and the other columns, until it fits.
    """
    search = re.compile(pattern).search
    titles = [table[name] for name in table.columns if plain(name) == "title"]
    others = [table[name] for name in table.columns]
    candidates = [table[column]] if column else [*titles, table.index.to_series(), *others]
    texts = next((texts for texts in candidates if any(map(search, texts))), None)
    if texts is None:
        raise InputError(
            f'{source}: the label pattern "{pattern}" fits none of {examples(candidates[0], 3)}; correct it'
        )
    return texts.map(
        lambda text: next(filter(None, found.groups()), found[0]).strip() if (found := search(text)) else ""
    )


def read_classes(place: str, texts: pd.Series, options: DatasetOptions) -> tuple[pd.Series, list[str]]:
    """Read the classes, with NaN for the samples that have none or one that is not wanted."""
    wanted = find_values(place, "class", texts, options.classes or ())
    positive = find_values(place, "class", texts, [] if options.positive is None else [options.positive])
    # A word such as Unknown is a class after all if the user names it.
    labels = known(texts, options).mask(texts.isin(wanted | positive), texts)
    if (labels == "").all():
        raise InputError(f"{place}: no sample of the matrix has a value here; check the option label_column")
    notices = unlabelled(texts[labels == ""], "a label")
    if wanted and len(others := labels[~labels.isin([*wanted, ""])]):
        notices.append(
            f"Left out {count(len(others), 'sample')} of other classes: {examples(sorted(set(others)), 10)}."
        )
        labels = labels.where(labels.isin(wanted), "")
    labels = one_spelling(labels, "labels", notices)
    if positive:
        [name] = find_values(place, "class", labels, [min(positive)])
        rest = "other" if spelling(name) == "rest" else "rest"
        notices.append(f'Set {name} against "{rest}": {examples(sorted(set(labels) - {name, ""}), 10)}.')
        labels = labels.where(labels.isin([name, ""]), rest)
    labels = labels.mask(labels == "").rename("label")
    _check(place, labels)
    return labels, notices


def unlabelled(texts: pd.Series, what: str) -> list[str]:
    """Name the samples that have no outcome, and the words that stood in its place."""
    if texts.empty:
        return []
    words = examples(f'"{text}"' for text in sorted(set(texts) - {""}))
    notice = f"Left out {count(len(texts), 'sample')} without {what}: {examples(texts.index, 10)}."
    return [notice + (f" Read as missing: {words}." if words else "")]


def _check(place: str, labels: pd.Series) -> None:
    sizes = labels.value_counts().sort_index()
    if len(sizes) < 2:
        raise InputError(f"{place}: has only one class ({examples(sizes.index)}); at least two are needed")
    if sizes.min() == 1:
        others = sizes.index[sizes > 1]
        remedy = (
            f"keep the others with the option classes: {examples(others, 30)}"
            if len(others) > 1
            else "two classes need two samples each; check the options label_column and classes, and write "
            "measurements as plain numbers"
        )
        single = examples(f'"{name}"' for name in sizes.index[sizes == 1])
        raise InputError(f"{place}: has only one sample of the class {single}; {remedy}")
