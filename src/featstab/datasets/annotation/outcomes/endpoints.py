"""Which columns of a sample table belong to a survival outcome. Missing cells must be "" already."""

import re
from collections.abc import Collection

import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, find_column
from featstab.datasets.annotation.outcomes.survival import ONE_SIDED, read_events
from featstab.datasets.annotation.outcomes.times import FOLLOW_UP, START, imbalance, is_date
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names, plain, spelling, words

#: An event column may also code competing risks.
MOST_EVENT_CODES = 5

_ENDPOINT = "os|pfs|dfs|rfs|dss|dfi|pfi|efs|dmfs|drfs|mfs|surv|survival"
_UNIT = "times?|days?|months?|mos|years?|yrs|weeks?|duration|tte|t?stop|exit"
_HAPPENING = "events?|death|dead|died|deceased|relapse|recurrence|progression|cens|censor(ed|ing)?"
TIME = Names(
    rf"(?!(.*_)?(age|birth|point|year_of|smok\w+)(_|$))(.*_)?({_UNIT}|{_ENDPOINT}|futime|follow_?up)(_.*)?"
)
EVENT = Names(
    rf"(.*_)?({_HAPPENING}|{_ENDPOINT}|fustat|alive|survived|vital)(_.*)?|status|(?=.*({_ENDPOINT})).*_status"
)
# These values make a column one of events, whatever it is called.
_VITAL = Names(r"(\d_)?((dead|died|deceased|alive|living|censored)(_.+)?|dod|ned|awd)")
_END = Names(r"(.*_)?(follow_?up|last|death|exit)(_.*)?")
# The words that say nothing of which endpoint a column belongs to, and those that say the same.
_FILLER = re.compile(
    rf"{_UNIT}|events?|status|cens|censor(ed|ing)?|fu(time|stat)?|in|of|or|to|t|e|ind(icator)?|surv(ival)?|free"
    "|last|follow(up)?|up|at|outcome|state|patient|date|contact|seen|visit|end|demographic|diagnoses|label|class"
)
_SYNONYMS = {
    **dict.fromkeys(["overall", "death", "dead", "died", "deceased", "vital", "alive", "survived"], "os"),
    **dict.fromkeys(["relapse", "recurrence"], "rfs"),
    **dict.fromkeys(["progression", "progress"], "pfs"),
}


def find_endpoints(source: str, table: pd.DataFrame, options: DatasetOptions) -> list[tuple[str, ...]]:
    """List the survival outcomes that fit the options, each as its columns of times and then its event's."""
    if options.event_column:
        events = [find_column(source, table.columns, options.event_column)]
    else:
        events = [name for name in table if _is_event(table[name])]
    if options.time_column:
        whole = plain(options.time_column) in map(plain, table.columns)
        names = [options.time_column] if whole else options.time_column.split(",")
        times = [find_column(source, table.columns, name.strip()) for name in names]
        events = [name for name in events if name not in times]
        paired = events if len(events) == 1 else [event for _, event in pair_names(times, events, True)]
        return [(*times, event) for event in dict.fromkeys(paired)]

    times, start = [name for name in table if _is_time(table[name])], []
    pairs = pair_names(times, events, options.kind == "survival")
    if not pairs and options.kind == "survival" and len(times) == len(events) == 1 and times != events:
        return [(*times, *events)]
    if events and not pairs:
        dates = [name for name in table if is_date(table[name])]
        start, times = (
            [name for name in dates if name in START],
            [name for name in dates if name not in START],
        )
        pairs = pair_names(times, events) if len(start) == 1 else []
    if len({event for _, event in pairs}) == 1:
        pairs = _with_partner(source, table, pairs, times, options)
    return [(*start, *columns) for columns in pairs]


def pair_names(times: Collection[str], events: Collection[str], named: bool = False) -> list[tuple[str, ...]]:
    """Pair the times and events whose names tell of the same endpoint, as os_months and vital_status do.

    `named` says that the user asked for survival, so that any time goes with a plain `event` too.
    """

    def may_pair(time: set[str], event: set[str]) -> bool:
        return not time or (not event and (named or all(re.fullmatch(_ENDPOINT, word) for word in time)))

    pairs: list[tuple[str, ...]] = [(time, event) for time in times for event in events if time != event]
    alike = [pair for pair in pairs if _endpoint(pair[0]) == _endpoint(pair[1])]
    unnamed = [pair for pair in alike if not _endpoint(pair[0])]
    return unnamed or alike or [pair for pair in pairs if may_pair(*map(_endpoint, pair))]


def when_columns(table: pd.DataFrame, column: str) -> list[str]:
    """List the columns that say when follow-up ended, if `column` says how. Then it holds no classes."""
    if not _is_event(table[column]):
        return []
    others = [name for name in table if not _is_event(table[name])]
    if _is_vital(table[column]):
        return [name for name in others if name in TIME or name in _END or is_date(table[name])]
    return [name for name in others if name in _END or (name in TIME and pair_names([name], [column]))]


def endpoints_of(table: pd.DataFrame, column: str) -> list[tuple[str, ...]]:
    """List the pairs of a time and an event of which this column is one half."""
    if not _is_time(table[column]):
        return [(time, column) for time in when_columns(table, column)]
    return pair_names([column], [name for name in table if _is_event(table[name])])


def _endpoint(name: str) -> set[str]:
    return {_SYNONYMS.get(word, word) for word in words(name) if not _FILLER.fullmatch(word)}


def _with_partner(
    source: str, table: pd.DataFrame, pairs: list[tuple[str, ...]], times: list[str], options: DatasetOptions
) -> list[tuple[str, ...]]:
    """Join a time that only the events have, such as days_to_death, to the last follow-up of the others."""
    name = pairs[0][1]
    related = [time for time in times if _endpoint(time) <= (_endpoint(name) or {"os"})]
    if len(related) < 2:
        return pairs
    status = read_events(source, table[name], options)
    event, table = status.dropna() == 1, table[status.notna()]
    filled = {time: ~table[time].isin(["", "0", "0.0"]) for time in related}
    of_events = max(related, key=lambda time: imbalance(filled[time], event))
    of_others = max(related, key=lambda time: (filled[time][~event].sum(), time not in FOLLOW_UP))
    is_complete = of_others not in FOLLOW_UP and imbalance(filled[of_others], event) > -ONE_SIDED
    if imbalance(filled[of_events], event) <= ONE_SIDED:
        return pairs
    return [(of_others, name) if is_complete else (of_events, of_others, name)]


def _is_time(texts: pd.Series) -> bool:
    """Tell whether a column is named like a time, and mostly holds numbers of several sizes."""
    if texts.name not in TIME or is_date(texts):
        return False
    numbers = as_numbers(texts, ".")
    return numbers.nunique() > 2 and 2 * numbers.count() > (texts != "").sum()


def _is_event(texts: pd.Series) -> bool:
    """Tell whether a column holds few values, and is named like an event or says who is dead."""
    if texts.name not in EVENT:
        return _is_vital(texts)
    codes = {spelling(cell) for cell in texts.unique()} - {""}
    may_be_time = texts.name in TIME and not re.search("event|status|cens", plain(str(texts.name)))
    return 0 < len(codes) <= (2 if may_be_time else MOST_EVENT_CODES)


def _is_vital(texts: pd.Series) -> bool:
    cells = set(texts) - {""}
    return bool(cells) and all(cell in _VITAL for cell in cells)
