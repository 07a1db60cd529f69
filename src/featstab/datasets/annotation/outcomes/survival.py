"""Each patient's survival time, and whether it ended in an event."""

import re
from collections.abc import Sequence

import pandas as pd

from featstab.datasets.annotation.columns import find_values, known
from featstab.datasets.annotation.outcomes.classes import unlabelled
from featstab.datasets.annotation.outcomes.times import imbalance, read_times, refuse_late_entry
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names, spelling
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: With fewer events than this, most test sets would hold none.
FEWEST_EVENTS = 5
#: If the shares of events and of censored patients with a time differ by more, the rest is a biased cohort.
ONE_SIDED = 0.2

# Here 1 may mean either: R's data sets write cens = 1 for an event.
_EITHER_WAY = Names(r"(.*_)?(cens|censor(ed|ing|ship)?|alive|survived|living)(_.*)?")
_HAPPENED = Names(
    "true|t|yes|y|event|dead|death|died|deceased|dod|relapsed?|recurred|recurrence|progressed|progression"
    "|recurred_progressed|metastasis|(dead|died)_(of|with|from)_(disease|tumou?r|cancer)"
)
_CENSORED = Names("false|f|no|n|none|alive(_.+)?|living|censor(ed)?|ned|awd|(no|non|not|without)_.+|.+free")


def read_survival(
    source: str, table: pd.DataFrame, columns: Sequence[str], options: DatasetOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Read `event` and `time`, with NaN as the time of the samples that lack either.

    Args:
        source: The table's name, for messages.
        table: The sample table, as text.
        columns: The columns of the time, as `read_times` takes them, and last that of the event.
        options: They say which values are events, and which are missing.
    """
    *names, event_name = columns
    table = table.apply(known, options=options)
    cells, status = table[event_name], read_events(source, table[event_name], options)
    event, has_status = status == 1, status.notna()
    time = read_times(source, table[names], event, options).where(has_status).rename(",".join(names))
    place = f'{source}, "{time.name}"'
    if len(negative := time.index[time < 0]):
        raise InputError(
            f"{place}: has a negative time for {examples(negative)}; correct it, or name a code for a "
            "missing time with the option missing"
        )
    _refuse_one_sided(place, time[has_status], event[has_status])
    refuse_late_entry(source, table.drop(columns=list(columns)), time, options)
    if (observed := (event & time.notna()).sum()) < FEWEST_EVENTS:
        raise InputError(
            f'{source}, "{event_name}": has too few events, {observed} in {count(time.count(), "sample")}; '
            f"survival needs at least {FEWEST_EVENTS}. Check the options event_column and event_value"
        )
    notices = unlabelled(pd.Series("", time.index[time.isna()]), "a time or an event")
    if len(names) > 1:
        notices.append(f"Each time runs to the event or to the last follow-up, by {examples(names)}.")
    if options.event_value is None and not set(map(spelling, cells[has_status])) <= {
        "0",
        "1",
        "true",
        "false",
    }:
        censored = examples(sorted(set(cells[status == 0]))) or "nothing"
        notices.append(
            f'In "{event_name}", {examples(sorted(set(cells[event])))} is an event and {censored} is '
            "censored. The option event_value changes that."
        )
    return pd.DataFrame({"event": event.to_numpy(), "time": time.to_numpy()}, index=time.index), notices


def _refuse_one_sided(place: str, time: pd.Series, event: pd.Series) -> None:
    """Refuse a time that is missing mostly for the events, or mostly for the others. Some tables write 0."""
    has_time = time > 0
    difference = imbalance(has_time, event)
    side = event == (difference < 0)
    if abs(difference) > ONE_SIDED and (lacking := (side & ~has_time).sum()) > 2:
        raise InputError(
            f"{place}: is empty or 0 for {lacking} of the {side.sum()} samples "
            f"{'with' if difference < 0 else 'without'} an event, so leaving them out would bias the result. "
            "With the option time_column, name the event's time and the last follow-up together, as in "
            '"days_to_death,days_to_last_follow_up", or fill in the times'
        )


def read_events(source: str, cells: pd.Series, options: DatasetOptions) -> pd.Series:
    """Read a column as 1 for an event, 0 for a censored time and NaN for a missing cell."""
    place = f'{source}, "{cells.name}"'
    meanings = {cell: _meaning(cell, cells.name in _EITHER_WAY) for cell in sorted(set(cells) - {""})}
    if options.event_value is not None:
        happened = find_values(place, "value", cells, options.event_value)
        meanings = {cell: cell in happened for cell in meanings}
    if None in meanings.values():
        raise InputError(
            f"{place}: its values ({examples(meanings)}) do not say which is the event; name that one with "
            "the option event_value. If this column holds classes, name it with the option label_column"
        )
    return cells.map(meanings).astype(float)


def _meaning(cell: str, either_way: bool) -> bool | None:
    """Return True for an event, False for a censored time, and None if the cell could be either."""
    code, word = spelling(cell), ""
    # A code may come with its word, as in "1:DECEASED", "1 = dead" and "Dead (1)".
    if both := re.fullmatch(r"(?P<code>\d) ?[:=-] ?(?P<word>\D+)", code) or re.fullmatch(
        r"(?P<word>\D+?) ?\((?P<code>\d)\)", code
    ):
        code, word = both["code"], both["word"]
    if either_way and not word and code in ("0", "1", "true", "false", "t", "f", "yes", "no", "y", "n"):
        return None
    if (word or code) in _CENSORED:
        return False
    return True if (word or code) in _HAPPENED else {"0": False, "1": True}.get(code)
