"""Which columns of a sample table hold the outcome, and of which kind it is."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, find_column, known, quantity
from featstab.datasets.annotation.outcomes.classes import by_pattern, read_classes, unlabelled
from featstab.datasets.annotation.outcomes.endpoints import endpoints_of, find_endpoints, when_columns
from featstab.datasets.annotation.outcomes.survival import read_survival
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import COUNTER, IDENTIFIER, LABEL, LIKELY_LABEL, VALUE, plain
from featstab.stats.outcome import MOST_NUMBERED_CLASSES, Kind
from featstab.support.errors import InputError
from featstab.support.wording import count, examples, listing

#: A column that is called label or class may number this many classes.
MOST_CODES = 20


def choose_columns(
    source: str, table: pd.DataFrame, candidates: list[str], usual: str | None, options: DatasetOptions
) -> tuple[tuple[str, ...], list[str]]:
    """Choose the outcome's column, or its columns of times and last its event's. A label pattern needs none.

    Args:
        source: The table's name, for messages.
        table: The sample table, as text. An option may name any of its columns.
        candidates: The columns among which the outcome is sought if no option names it.
        usual: The column that the file's format declares to be the outcome.
        options: The user's choices.

    Returns:
        The columns, and notices.
    """
    table = table.apply(known, options=options)
    if options.kind == "survival":
        searched = table if options.outcome_columns else table[candidates]
        return _only_endpoint(source, find_endpoints(source, searched, options), searched.columns), []
    if options.label_column is not None:
        column = find_column(source, table.columns, options.label_column)
        return (column,), _censoring_notices(table, column)
    if options.label_pattern is not None:
        return (), []
    if usual is not None:
        return (usual,), []

    taken = {plain(name) for name in options.sample_columns}
    free = [name for name in candidates if plain(name) not in taken or name in LABEL]
    free = [name for name in free if name not in IDENTIFIER and name not in COUNTER] or free
    if options.kind == "continuous":
        free = [name for name in free if _is_numeric(table[name])]
    certain = [name for name in free if name in LABEL and not when_columns(table[free], name)]
    likely = [name for name in free if name in LABEL or name in LIKELY_LABEL or name in VALUE]
    endpoints = [] if options.kind or certain else find_endpoints(source, table[free], options)
    if len(endpoints) == 1 or (endpoints and set(likely) <= {columns[-1] for columns in endpoints}):
        columns = _only_endpoint(source, endpoints, free)
        return columns, _guess_notices(
            "survival times", columns, [name for name in likely if name not in columns]
        )
    found = certain or likely or free
    if len(found) != 1:
        raise InputError(
            f"{source}: cannot tell where the outcome is; set the option label_column to one of "
            f"{examples(free, 40)}, or the option label_pattern, or the options time_column and event_column"
            if free
            else f"{source}: has no outcome; set the option labels or label_pattern"
        )
    [column] = found
    if not options.kind and (times := when_columns(table[free], column)):
        raise InputError(
            f'{source}: "{column}" says how follow-up ended, and {examples(times)} may say when. For '
            f"survival, set the options time_column and event_column; for classes, the option label_column "
            f'to "{column}"'
        )
    guessed = not certain and column not in VALUE
    rivals = [name for name in free if guessed and name != column and _has_classes(table[name])]
    return (column,), _guess_notices("outcome", found, rivals) + _censoring_notices(table, column)


def _only_endpoint(source: str, endpoints: list[tuple[str, ...]], names: Iterable[str]) -> tuple[str, ...]:
    if len(endpoints) == 1:
        return endpoints[0]
    seen = examples(map(" with ".join, endpoints), 8) or examples(names, 40)
    raise InputError(
        f"{source}: cannot tell which columns hold the survival time and its event; it has {seen}. Set the "
        "options time_column and event_column, or the option label_column for another outcome"
    )


def _guess_notices(what: str, columns: Iterable[str], rivals: list[str]) -> list[str]:
    taken = listing(f'"{name}"' for name in columns)
    notice = f"Took the {what} from {taken}. The option label_column names another: {examples(rivals, 10)}."
    return [notice] if rivals else []


def _censoring_notices(table: pd.DataFrame, column: str) -> list[str]:
    """Warn if the column is one half of a survival outcome."""
    return [
        f'"{column}" alone ignores that follow-up ended early for some samples. For survival, set '
        f'the options time_column and event_column to "{time}" and "{event}", and name no other outcome.'
        for time, event in endpoints_of(table, column)[:1]
    ]


def _has_classes(texts: pd.Series) -> bool:
    cells = texts[texts != ""]
    return 1 < cells.nunique() <= len(cells) / 2


def _is_numeric(texts: pd.Series) -> bool:
    """Tell whether nearly all cells are numbers. The rest are faults, such as "<0.5", and not classes."""
    return bool(as_numbers(texts, ".").count() > 0.8 * (texts != "").sum())


def read_outcome(
    source: str, table: pd.DataFrame, columns: tuple[str, ...], options: DatasetOptions
) -> tuple[pd.Series | pd.DataFrame, str, list[str]]:
    """Read the outcome, with NaN for the samples that have none. Also returns its origin and notices."""
    origin = listing(f'"{name}"' for name in columns)
    if len(columns) > 1:
        times, notices = read_survival(source, table, columns, options)
        return times, f"survival times from {origin}", notices
    place = f"{source}, {origin}" if columns else source
    if options.label_pattern is None:
        texts = table[columns[0]]
    else:
        texts = by_pattern(source, table, columns[0] if columns else None, options.label_pattern)
        origin = f'the pattern "{options.label_pattern}"'
    kind, notices = (options.kind, []) if options.kind else _kind(place, known(texts, options), options)
    if kind == "classes":
        y, said = read_classes(place, texts, options)
        return y, f"classes from {origin}", notices + said
    y = quantity(place, texts, options).rename("value")
    if y.nunique() < 2:
        raise InputError(f"{place}: does not vary between the samples; check the option label_column")
    return y, f"a continuous outcome from {origin}", unlabelled(texts[y.isna()], "a value")


def _kind(place: str, texts: pd.Series, options: DatasetOptions) -> tuple[Kind, list[str]]:
    """Numbers are classes if they are few and repeat, or if they count up from 0 or 1 as codes do."""
    numbers = as_numbers(texts, options.decimal or ".").dropna()
    levels = np.unique(numbers)
    if len(levels) <= 2 or not _is_numeric(texts):
        return "classes", []
    codes = levels[0] in (0, 1) and (np.diff(levels) == 1).all() and len(levels) < len(numbers)
    few = len(levels) <= MOST_NUMBERED_CLASSES
    repeated = 2 * len(levels) <= len(numbers) and (codes or (numbers.value_counts() == 1).sum() < 2)
    if not (codes and few) and not (repeated and (codes or few)):
        return "continuous", []
    if len(levels) > (MOST_CODES if texts.name in LABEL else MOST_NUMBERED_CLASSES):
        raise InputError(
            f"{place}: its whole numbers from {levels[0]:g} to {levels[-1]:g} could be classes or a score; "
            'set the option outcome to "classes" or "continuous"'
        )
    return "classes", [
        f"Read the numbers from {levels[0]:g} to {levels[-1]:g} as {count(len(levels), 'label')} without an "
        'order. If they measure something, set the option outcome to "continuous".'
    ]
