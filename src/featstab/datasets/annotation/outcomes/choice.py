"""Which columns of a sample table hold the outcome, and of which kind it is."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, find_column, known, quantity
from featstab.datasets.annotation.outcomes.classes import by_pattern, read_classes, unlabelled
from featstab.datasets.annotation.outcomes.survival import endpoints, is_event, is_time, read_survival
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import COUNTER, IDENTIFIER, LABEL, LIKELY_LABEL, VALUE, plain
from featstab.stats.outcome import MOST_NUMBERED_CLASSES, Kind
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A column that is called label or class may number this many classes.
MOST_CODES = 20


@dataclass(frozen=True)
class Choice:
    """The outcome's column, or those of its time and event. A label pattern needs none."""

    columns: tuple[str, ...]
    notices: tuple[str, ...] = ()


def choose_columns(
    source: str, table: pd.DataFrame, others: Collection[str], usual: str | None, options: DatasetOptions
) -> Choice:
    """The columns that the options name, or else the only ones of `table` that could be meant.

    `others` are further columns that an option may name, and `usual` is the one that the format declares.
    """
    names = list(dict.fromkeys([*others, *table.columns]))
    taken = {plain(name) for name in options.sample_columns}
    times = [name for name in table.columns if is_time(table[name], options)]
    events = [name for name in table.columns if is_event(table[name], options)]
    if options.kind == "survival":
        times = [find_column(source, names, options.time_column)] if options.time_column else times
        events = [find_column(source, names, options.event_column)] if options.event_column else events
        only = len(times) == len(events) == 1 and times != events
        return _endpoint(source, [(times[0], events[0])] if only else endpoints(times, events, True), names)
    if options.label_column is not None:
        column = find_column(source, names, options.label_column)
        return Choice((column,), _censoring_notices(column, times, events))
    if options.label_pattern is not None:
        return Choice(())
    if usual is not None:
        return Choice((usual,))

    free = [name for name in table.columns if plain(name) not in taken or name in LABEL]
    free = [name for name in free if name not in IDENTIFIER and name not in COUNTER] or free
    if options.kind == "continuous":
        free = [name for name in free if _is_numeric(table[name], options)]
    certain = [name for name in free if name in LABEL]
    likely = [name for name in free if name in LIKELY_LABEL or name in VALUE]
    pairs = [] if options.kind else endpoints([name for name in times if name in free], events)
    if pairs and not certain and (len(pairs) == 1 or not set(likely) - set(events)):
        choice = _endpoint(source, pairs, names)
        rivals = [name for name in likely if name not in choice.columns]
        return Choice(choice.columns, _guess_notices("survival times", choice.columns, rivals))
    found = certain or likely or free
    if len(found) != 1:
        raise InputError(
            f"{source}: cannot tell where the outcome is; set the option label_column to one of "
            f"{examples(free, 40)}, or set label_pattern, or time_column and event_column"
            if free
            else f"{source}: has no outcome; give a label file with the option labels, or set label_pattern"
        )
    [column] = found
    guessed = not certain and column not in VALUE
    rivals = [name for name in free if guessed and name != column and _has_classes(table[name], options)]
    notices = _guess_notices("outcome", found, rivals) + _censoring_notices(column, times, events)
    return Choice((column,), notices)


def _endpoint(source: str, pairs: list[tuple[str, str]], names: list[str]) -> Choice:
    if len(pairs) == 1:
        return Choice(pairs[0])
    seen = examples((f"{time} with {event}" for time, event in pairs), 8) or examples(names, 40)
    raise InputError(
        f"{source}: cannot tell which columns hold the survival time and its event; it has {seen}. Set the "
        "options time_column and event_column, or label_column for another outcome"
    )


def _guess_notices(what: str, columns: Collection[str], rivals: list[str]) -> tuple[str, ...]:
    if not rivals:
        return ()
    taken = " and ".join(f'"{name}"' for name in columns)
    return (f"Took the {what} from {taken}. The option label_column names another: {examples(rivals, 10)}.",)


def _censoring_notices(column: str, times: list[str], events: list[str]) -> tuple[str, ...]:
    """A notice if the column is one half of a survival outcome."""
    pairs = endpoints(times, [column]) if column in events else []
    pairs = pairs or (endpoints([column], events) if column in times else [])
    if not pairs:
        return ()
    time, event = pairs[0]
    return (
        f'"{column}" alone ignores that follow-up ended early for some samples. For survival, set '
        f'time_column to "{time}" and event_column to "{event}" in place of label_column.',
    )


def _has_classes(texts: pd.Series, options: DatasetOptions) -> bool:
    cells = [cell for cell in known(texts, options) if cell]
    return 1 < len(set(cells)) <= len(cells) / 2


def _is_numeric(texts: pd.Series, options: DatasetOptions) -> bool:
    """Whether nearly all cells are numbers. The rest are faults, such as "<0.5", and not classes."""
    cells = known(texts, options)
    return as_numbers(cells, options.decimal or ".").count() > 0.8 * (cells != "").sum()


def read_outcome(
    source: str, table: pd.DataFrame, columns: tuple[str, ...], options: DatasetOptions
) -> tuple[pd.Series | pd.DataFrame, np.ndarray, str, list[str]]:
    """The outcome of the samples that have one, their rows, a phrase for its origin, and notices."""
    y: pd.Series | pd.DataFrame
    if len(columns) == 2:
        y, notices = read_survival(source, table[columns[0]], table[columns[1]], options)
        rows = np.flatnonzero(y["time"].notna())
        return y.iloc[rows], rows, f'survival times from "{columns[0]}" and "{columns[1]}"', notices
    column = columns[0] if columns else None
    place = f'{source}, "{column}"' if column else source
    if options.label_pattern is None:
        texts, origin = table[columns[0]], f'"{column}"'
    else:
        texts = by_pattern(source, table, column, options.label_pattern)
        origin = f'the pattern "{options.label_pattern}"'
    kind, notices = (options.kind, []) if options.kind else _kind(place, texts, options)
    if kind == "classes":
        y, said = read_classes(place, texts, options)
    else:
        y = quantity(place, texts, options).rename("value")
        said = unlabelled(texts[y.isna().to_numpy()], "a value")
        if y.nunique() < 2:
            raise InputError(f"{place}: does not vary between the samples; name another label_column")
    rows = np.flatnonzero(y.notna())
    what = "classes" if kind == "classes" else "a continuous outcome"
    return y.iloc[rows], rows, f"{what} from {origin}", notices + said


def _kind(place: str, texts: pd.Series, options: DatasetOptions) -> tuple[Kind, list[str]]:
    """Numbers are classes if they are few and repeat, or if they count up from 0 or 1 as codes do."""
    numbers = as_numbers(known(texts, options), options.decimal or ".").dropna()
    levels = np.unique(numbers)
    if len(levels) <= 2 or not _is_numeric(texts, options):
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
