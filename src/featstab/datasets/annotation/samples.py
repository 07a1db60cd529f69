"""Each sample's class."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import told_apart
from featstab.datasets.annotation.matching import Match, plainer
from featstab.datasets.annotation.matrix import Side
from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import (
    COUNTER,
    IDENTIFIER,
    LABEL,
    LIKELY_LABEL,
    PATIENT,
    is_missing,
    is_number,
    plain,
)
from featstab.errors import InputError
from featstab.wording import count, examples

MOST_NUMERIC_CLASSES = 20


def find_column(source: str, columns: list[str], name: str) -> str:
    """The column of that name, or the only one that differs from it just in case and punctuation."""
    found = [name] if name in columns else [column for column in columns if plain(column) == plain(name)]
    if len(found) != 1:
        raise InputError(f'{source}: no column "{name}"; it has {examples(columns, 40) or "none"}')
    return found[0]


def label_column(source: str, table: pd.DataFrame, id_column: str | None = None) -> str:
    """The column that holds the classes, if only one could."""
    names = [
        name for name in table.columns if name != id_column and name not in IDENTIFIER and name not in COUNTER
    ]
    names = names or [name for name in table.columns if name != id_column]
    for found in ([n for n in names if n in LABEL], [n for n in names if n in LIKELY_LABEL], names):
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise InputError(
        f"{source}: cannot tell where the classes are; set the option label_column to one of "
        f"{examples(names, 40)}, or set label_pattern"
        if names
        else f"{source}: has no classes; give a label file with the option labels, or set label_pattern"
    )


def guess_notices(table: pd.DataFrame, column: str) -> list[str]:
    """A notice if a column was taken for its name, such as "status", while others hold classes too."""

    def holds_classes(name: str) -> bool:
        values = [text for text in table[name] if not is_missing(text)]
        return 1 < len(set(values)) <= len(values) / 2

    others = [
        name for name in table.columns if name != column and name not in IDENTIFIER and holds_classes(name)
    ]
    if column in LABEL or not others:
        return []
    return [
        f'Took the classes from "{column}". The option label_column names another: {examples(others, 10)}.'
    ]


def join(samples: Side, sheet: Sheet, match: Match | None, used: list[str | None]) -> tuple[Side, list[str]]:
    """Add the label table's columns to the samples. Rows that repeat an ID must agree in the `used` ones."""
    names, notices = list(samples.table.index), []
    if match is None:
        if len(sheet.table) != len(names):
            raise InputError(
                f"{sheet.source}: has {count(len(sheet.table), 'label')} for {count(len(names), 'sample')} "
                f"({examples(names, 3)}); give one for each, or a table with sample IDs"
            )
        rows = sheet.table
    else:
        wanted = [match.pairs.get(name) for name in names]
        table = sheet.table[sheet.table[match.column].isin(wanted)]
        if table[match.column].duplicated().any():
            table = _one_row_each(sheet.source, table, match.column, used)
        rows = table.set_index(match.column, drop=False).reindex(wanted).fillna("")
        if absent := sorted(set(sheet.table[match.column]) - {*wanted, *match.pairs.values(), ""}):
            file = Path(sheet.source).name
            notices.append(
                f"{file} lists {count(len(absent), 'sample')} that the matrix lacks: {examples(absent, 10)}."
            )
        if pairs := [
            f"{name} as {id}" for name, id in zip(names, wanted, strict=True) if id not in (None, name)
        ]:
            how = "to their patients" if match.by_patient else "by their rewritten IDs"
            notices.append(f"Matched {count(len(pairs), 'sample')} {how}: {examples(pairs, 3)}.")
            if not match.by_patient:
                names = [plainer(name, id or name) for name, id in zip(names, wanted, strict=True)]
        if match.by_patient and not any(name in PATIENT for name in rows.columns):
            rows = rows.assign(patient=rows[match.column])
    own = samples.table.drop(columns=rows.columns, errors="ignore")
    table = pd.concat([rows.reset_index(drop=True), own.reset_index(drop=True)], axis=1)
    return Side(samples.positions, table.set_axis(pd.Index(names, dtype=object))), notices


def _one_row_each(source: str, table: pd.DataFrame, ids: str, used: list[str | None]) -> pd.DataFrame:
    table = table.sort_values(list(table.columns))
    for column in table.columns.intersection(used):
        values = table[column].map(_key).groupby(table[ids]).nunique()
        if (values > 1).any():
            raise InputError(
                f'{source}: has rows that differ in "{column}" for {examples(values.index[values > 1])}; '
                "keep one row for each sample"
            )
    return table.drop_duplicates(ids)


def _key(label: str) -> str:
    """What labels have in common that differ only in case or spacing, or as 1 and 1.0 do."""
    return re.sub(
        r"^(-?\d+)[.,]0*$", r"\1", " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    )


def one_spelling(values: pd.Series, what: str, notices: list[str]) -> pd.Series:
    """Each value in its commonest spelling, and a missing one as ""."""
    spellings: dict[str, list[str]] = {}
    for text, _ in sorted(Counter(values).items(), key=lambda item: (-item[1], item[0])):
        if not is_missing(text):
            spellings.setdefault(_key(text), []).append(text)
    if merged := [" = ".join(texts) for texts in spellings.values() if len(texts) > 1]:
        notices.append(f"Merged {what} that differ only in case or spacing: {examples(merged)}.")
    chosen = {text: texts[0] for texts in spellings.values() for text in texts}
    return values.map(lambda text: chosen.get(text, ""))


def classify(
    source: str, samples: Side, column: str | None, options: DatasetOptions
) -> tuple[Side, pd.Series, list[str]]:
    """The samples that have one of the wanted classes, and those classes."""
    table = samples.table
    notices: list[str] = []
    if options.label_pattern is None:
        labels = table[column]
    else:
        column = column or next((name for name in table.columns if plain(name) == "title"), None)
        labels = _by_pattern(
            source, table[column] if column else table.index.to_series(), options.label_pattern
        )
    labels = one_spelling(labels, "labels", notices)
    kept = (labels != "").to_numpy()
    if not kept.any():
        raise InputError(
            f'{source}: no sample of the matrix has a value in "{column}"; name another label_column'
        )
    if not kept.all():
        notices.append(
            f"Left out {count((~kept).sum(), 'sample')} without a label: {examples(table.index[~kept], 10)}."
        )
    if options.classes is not None:
        wanted = labels.isin([_find_class(source, labels, name) for name in options.classes]).to_numpy()
        if (dropped := kept & ~wanted).any():
            others = examples(sorted(set(labels[dropped])), 10)
            notices.append(f"Left out {count(dropped.sum(), 'sample')} of other classes: {others}.")
        kept = wanted
    labels = labels[kept]
    if options.positive is not None:
        positive = _find_class(source, labels, options.positive)
        rest = "other" if _key(positive) == "rest" else "rest"
        notices.append(f'Set {positive} against "{rest}": {examples(sorted(set(labels) - {positive}), 10)}.')
        labels = labels.where(labels == positive, rest)
    _check_classes(source, labels, column)

    samples = samples.keep(np.flatnonzero(kept))
    return samples, labels, notices


def _by_pattern(source: str, texts: pd.Series, pattern: str) -> pd.Series:
    """The first group that the pattern captures in each text, or all that it matches."""
    search = re.compile(pattern).search
    labels = texts.map(
        lambda text: next(filter(None, found.groups()), found[0]).strip() if (found := search(text)) else ""
    )
    if not any(labels):
        raise InputError(
            f'{source}: the label pattern "{pattern}" fits none of {examples(texts, 3)}; correct it'
        )
    return labels


def _find_class(source: str, labels: pd.Series, name: str) -> str:
    classes = {_key(label): label for label in sorted(set(labels) - {""})}
    if _key(name) not in classes:
        raise InputError(f'{source}: no class "{name}"; it has {examples(classes.values(), 20)}')
    return classes[_key(name)]


def _check_classes(source: str, labels: pd.Series, column: str | None) -> None:
    sizes = labels.value_counts().sort_index()
    place = f'{source}, "{column}"' if column else source
    many = len(sizes) > max(2, min(len(labels) / 2, MOST_NUMERIC_CLASSES))
    if many and sizes.min() == 1 and all(map(is_number, sizes.index)):
        raise InputError(
            f"{place}: looks continuous ({len(sizes):,} numbers in {count(len(labels), 'sample')}); "
            "name a column of classes with the option label_column, or bin the values"
        )
    if len(sizes) < 2:
        raise InputError(f"{place}: has only one class ({examples(sizes.index)}); at least two are needed")
    if sizes.min() == 1:
        others = sizes.index[sizes > 1]
        remedy = (
            f"keep the others with the option classes: {examples(others, 30)}"
            if len(others) > 1
            else "two classes need two samples each; check the options label_column and classes"
        )
        single = examples(f'"{name}"' for name in sizes.index[sizes == 1])
        raise InputError(f"{place}: has only one sample of the class {single}; {remedy}")


def sample_ids(source: str, names: list[str], by_order: bool) -> tuple[pd.Index, list[str]]:
    """Distinct IDs. A repeated one is refused if labels were matched by it."""
    repeated = [name for name, uses in Counter(names).items() if uses > 1]
    if repeated and not by_order:
        raise InputError(f"{source}: names more than one sample {examples(repeated)}; give each its own ID")
    notices = [f"Repeated sample IDs were told apart by #2, #3...: {examples(repeated)}."] if repeated else []
    return pd.Index(told_apart(names), dtype=object, name="sample"), notices
