"""Each patient's survival time, from one column, from an event's and a follow-up's, or from dates."""

import re

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, quantity
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names
from featstab.support.errors import InputError

#: When a patient came under observation. The first names say so plainly.
ENTRY = Names(r"((time|days|months|years)_(to_|of_|at_)?)?(entry|enter|t?start)(_(time|days|months|years))?")
START = Names(
    r"(?!(.*_)?(from|since|after|post|death|last|follow_?up)(_|$))(.*_)?(entry|enter|entered|enrol\w*|recruit\w*"
    r"|randomi\w+|inclusion|trunc\w*|t?start|begin|baseline|diagnosis|dx|surgery|t_?0|time_?0)(_.*)?"
)
#: A column that is unrelated to the times would exceed this many of them, and seldom exceeds none.
BEYOND_CHANCE = 7
FOLLOW_UP = Names(r"(.*_)?(follow_?up|fu|last|censor\w*)(_.*)?")

_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,3}\1\d{1,4}([T ].*)?|(19|20)\d{6}")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y%m%d"),
    *(f"{day}-{year}" for day in ("%d-%m", "%m-%d", "%d-%b") for year in ("%Y", "%y")),
)


def is_date(texts: pd.Series) -> bool:
    """Tell whether most of a column's cells are written as dates."""
    cells = set(texts) - {""}
    return 2 * sum(_DATE.fullmatch(cell) is not None for cell in cells) > len(cells)


def read_times(source: str, table: pd.DataFrame, event: pd.Series, options: DatasetOptions) -> pd.Series:
    """Compute the times from the table's columns, given in any order. NaN stands for an unknown one.

    Of several columns, the earliest date, or one that is named like a start, is subtracted from the others.
    If two are left, patients with an `event` take the event's time and the others that of the last follow-up.
    """
    dated = any(is_date(cells) for _, cells in table.items())
    if dated:
        times = _days(source, table)
    else:
        times = table.apply(lambda texts: quantity(f'{source}, "{texts.name}"', texts, options))
    starts = [name for name in table if name in START] or ([times.median().idxmin()] if dated else [])
    if starts and times.shape[1] > 1:
        start = times[starts].median().idxmin()
        times = times.drop(columns=start).sub(times[start], axis=0)
    elif dated or times.shape[1] > 2:
        raise InputError(
            f"{source}: cannot tell when follow-up started; with the option time_column, name a column of "
            "times, or the date of the start and the date of the end"
        )
    names = sorted(times, key=lambda name: (name in FOLLOW_UP, -imbalance(times[name] > 0, event)))
    return times[names[0]].where(event, times[names[-1]])


def imbalance(has_time: pd.Series, event: pd.Series) -> float:
    """Compute the share of events that have a time, less that share among the censored."""
    return float(np.nan_to_num(has_time[event].mean() - has_time[~event].mean()))


def _days(source: str, table: pd.DataFrame) -> pd.DataFrame:
    """Count the days since 1970, by the one way of writing dates that fits all cells."""
    cells = pd.Series(table.to_numpy().ravel()).replace(r"[T ]\d+:.*", "", regex=True)
    dashed = cells.replace("[/. ]", "-", regex=True)
    readings = [pd.to_datetime(dashed, format=form, errors="coerce") for form in _DATE_FORMATS]
    best, second, *_ = sorted(readings, key=pd.Series.count, reverse=True)
    unread = cells[best.isna() & (cells != "")]
    if len(unread) or (second.count() == best.count() and not second.equals(best)):
        fault = "is no date like the others" if len(unread) else "could have its day or its month first"
        example = (unread if len(unread) else cells[best.notna() & (best != second)]).iloc[0]
        raise InputError(f'{source}: "{example}" {fault}; write all dates as year-month-day, like 2020-01-31')
    days = (best - pd.Timestamp(0)).dt.days.to_numpy(float)
    return pd.DataFrame(days.reshape(table.shape), table.index, table.columns)


def refuse_late_entry(source: str, others: pd.DataFrame, time: pd.Series, options: DatasetOptions) -> None:
    """Refuse times that run from before the patients entered the study, which would bias every risk set.

    A column is such an entry if it is named like a start and lies before each patient's own time, though not
    before the other patients' times. A year or an age beside times in days does not.
    """
    for name in filter(START.__contains__, others):
        entry = as_numbers(others[name], options.decimal)
        both = (entry.notna() & time.notna()).to_numpy()
        entry, end = entry.to_numpy()[both], time.to_numpy()[both]
        by_chance = np.searchsorted(np.sort(end), entry).sum() / max(len(end), 1)
        needed = 0 if name in ENTRY else max(BEYOND_CHANCE, len(end) / 50)
        if by_chance > needed and np.count_nonzero(entry > end) < by_chance / 10:
            raise InputError(
                f'{source}: subjects seem to enter the study late, at "{name}", and no selector here allows '
                f'for that. To count each time from the entry, add "{name}" to the option time_column, as in '
                f'"{name},{time.name}". If the column is something else, rename it'
            )
