"""Survival times: which columns hold them, and what their events mean."""

import re
from collections.abc import Collection

import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, find_values, known, quantity, spelling
from featstab.datasets.annotation.outcomes.classes import unlabelled
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names, plain, words
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: With fewer events than this, most test sets would hold none.
FEWEST_EVENTS = 5
#: An event column may also code competing risks.
MOST_EVENT_CODES = 5

_ENDPOINT = "os|pfs|dfs|rfs|dss|dfi|pfi|efs|dmfs|drfs|mfs|surv|survival"
_UNIT = "times?|days?|months?|mos|years?|yrs|weeks?|duration"
_HAPPENING = "events?|death|dead|died|deceased|relapse|recurrence|progression|cens|censor(ed|ing)?"
TIME = Names(rf"(?!(.*_)?(age|birth|point|smok\w+)(_|$))(.*_)?({_UNIT}|{_ENDPOINT}|futime|follow_?up)(_.*)?")
EVENT = Names(
    rf"(.*_)?({_HAPPENING}|{_ENDPOINT}|fustat|alive|survived|vital)(_.*)?|status|(?=.*({_ENDPOINT})).*_status"
)
# Here 1 may mean either: R's data sets write cens = 1 for an event.
_EITHER_WAY = Names(r"(.*_)?(cens|censor(ed|ing|ship)?|alive|survived|living)(_.*)?")
# The words that say nothing of which endpoint a column belongs to, and those that say the same.
_FILLER = re.compile(
    rf"{_UNIT}|events?|status|cens|censor(ed|ing)?|fu(time|stat)?|in|of|to|t|e|ind(icator)?|surv(ival)?|free"
    "|last|follow(up)?|up|at|outcome|state|patient"
)
_SYNONYMS = {
    **dict.fromkeys(["overall", "death", "dead", "died", "deceased", "vital", "alive", "survived"], "os"),
    **dict.fromkeys(["relapse", "recurrence"], "rfs"),
    **dict.fromkeys(["progression", "progress"], "pfs"),
}
_HAPPENED = Names(
    "true|t|yes|y|event|dead|death|died|deceased|dod|relapsed?|recurred|recurrence|progressed|progression"
    "|recurred_progressed|metastasis|(dead|died)_(of|with|from)_(disease|tumou?r|cancer)"
)
# These values make a column one of events, whatever it is called.
_VITAL = Names("(dead|died|deceased|alive|living|censored)(_.+)?|dod|ned|awd")
_CENSORED = Names("false|f|no|n|none|alive(_.+)?|living|censor(ed)?|ned|awd|(no|non|not|without)_.+|.+free")


def is_time(texts: pd.Series, options: DatasetOptions) -> bool:
    """Whether a column is named like a time, and mostly holds numbers of several sizes."""
    if texts.name not in TIME:
        return False
    cells = known(texts, options)
    numbers = as_numbers(cells, options.decimal or ".")
    return numbers.nunique() > 2 and 2 * numbers.count() > (cells != "").sum()


def is_event(texts: pd.Series, options: DatasetOptions) -> bool:
    """Whether a column holds few values, and is named like an event or says who is dead and who alive."""
    if texts.name not in EVENT and not any(cell in _VITAL for cell in texts.iloc[:20].unique()):
        return False
    codes = {spelling(cell) for cell in known(texts, options).unique()} - {""}
    if texts.name not in EVENT and not all(code in _VITAL for code in codes):
        return False
    return 0 < len(codes) <= (2 if texts.name in TIME and not _names_event(texts.name) else MOST_EVENT_CODES)


def _names_event(name: object) -> bool:
    return re.search("event|status|cens", plain(str(name))) is not None


def endpoints(times: Collection[str], events: Collection[str], named: bool = False) -> list[tuple[str, str]]:
    """The time and event columns that belong together, as os_months and vital_status do.

    `named` says that the user chose the times or the events, which then go with a plain partner too.
    """

    def endpoint(name: str) -> set[str]:
        return {_SYNONYMS.get(word, word) for word in words(name) if not _FILLER.fullmatch(word)}

    def may_pair(time: set[str], event: set[str]) -> bool:
        return not time or (not event and (named or all(re.fullmatch(_ENDPOINT, word) for word in time)))

    pairs = [(time, event) for time in times for event in events if time != event]
    alike = [(time, event) for time, event in pairs if endpoint(time) == endpoint(event)]
    unnamed = [(time, event) for time, event in alike if not endpoint(time)]
    return unnamed or alike or [pair for pair in pairs if may_pair(*map(endpoint, pair))]


def read_survival(
    source: str, times: pd.Series, events: pd.Series, options: DatasetOptions
) -> tuple[pd.DataFrame, list[str]]:
    """`event` and `time`, with NaN as the time of the samples that lack either."""
    place = f'{source}, "{times.name}"'
    time = quantity(place, times, options)
    if len(negative := time.index[time < 0]):
        raise InputError(
            f"{place}: has a negative time for {examples(negative)}; correct it, or name a code for a "
            "missing time with the option missing"
        )
    cells = known(events, options)
    happened = _event_values(f'{source}, "{events.name}"', cells, options)
    event = cells.isin(happened)
    for side, name in ((event, "with an event"), (~event & (cells != ""), "without an event")):
        if side.sum() > 2 and time[side].isna().all():
            raise InputError(
                f"{place}: is empty for every sample {name}; give one column with the time to the event or "
                "to the last follow-up, and name it with the option time_column"
            )
    time = time.mask(cells == "")
    if (observed := (event & time.notna()).sum()) < FEWEST_EVENTS:
        raise InputError(
            f'{source}, "{events.name}": has too few events, {observed} in {count(time.count(), "sample")}; '
            f"survival needs at least {FEWEST_EVENTS}. Check the options event_column and event_value"
        )
    notices = unlabelled(times.where(cells != "", events)[time.isna()], "a time or an event")
    if options.event_value is None and not set(map(spelling, cells)) <= {"", "0", "1", "true", "false"}:
        censored = examples(sorted(set(cells) - happened - {""})) or "nothing"
        notices.append(
            f'In "{events.name}", {examples(sorted(happened))} is an event and {censored} is censored. '
            "The option event_value changes that."
        )
    return pd.DataFrame({"event": event.to_numpy(), "time": time.to_numpy()}, index=time.index), notices


def _event_values(place: str, cells: pd.Series, options: DatasetOptions) -> set[str]:
    """The cells that mean an event."""
    if options.event_value is not None:
        return find_values(place, "value", cells, options.event_value)
    meanings = {cell: _meaning(cell, cells.name in _EITHER_WAY) for cell in sorted(set(cells) - {""})}
    if None in meanings.values():
        raise InputError(
            f"{place}: its values ({examples(meanings)}) do not say which is the event; name that one with "
            "the option event_value. If this column holds classes, name it with the option label_column"
        )
    return {cell for cell, happened in meanings.items() if happened}


def _meaning(cell: str, either_way: bool) -> bool | None:
    """True for an event, False for a censored time, and None if the cell could be either."""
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
