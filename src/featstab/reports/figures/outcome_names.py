"""What an axis calls a dataset's outcome, from the columns that the manifest says it was read from.

Users' text in a title goes into the axis, and not into the field, from which Vega builds an expression.
"""

import re
from collections.abc import Callable
from typing import Any

from featstab.benchmark.tables.results import Tables
from featstab.reports.text import chart_text
from featstab.support.wording import examples

_UNIT = re.compile(r"(?<![a-z])(hour|day|week|month|year)s?(?![a-z])")


def amount(tables: Tables, dataset: str) -> str:
    """Name a continuous outcome, or a survival time with its unit."""
    (kind,) = tables.datasets["outcome"][tables.datasets["dataset"] == dataset]
    if kind == "survival":
        return _by_cohort(tables, dataset, _time) or "Time, in the unit of your data"
    column = _by_cohort(tables, dataset, lambda options: options["outcome_columns"][0])
    return f"Observed outcome ({column})" if column else "Observed outcome"


def event(tables: Tables, dataset: str) -> str:
    """Name the event of a survival outcome, as in "the event (status: dead)"."""
    found = _by_cohort(tables, dataset, _event)
    return f"the event ({found})" if found.lower() not in ("", "event") else "the event"


def _event(options: dict[str, Any]) -> str:
    column, values = options["outcome_columns"][-1], options.get("events", [])
    return column if values in ([], ["1"]) else f"{column}: {examples(values, 2)}"


def _time(options: dict[str, Any]) -> str:
    """Name the time by its column. The unit is known only from dates, or if the column's name has it."""
    column = options["outcome_columns"][0]
    if options.get("dated"):
        return "Time in days"
    if unit := _UNIT.search(column.lower()):
        return f"Time in {unit[1]}s ({column})"
    return f'Time, in the unit of the column "{column}"'


def _by_cohort(tables: Tables, dataset: str, words: Callable[[dict[str, Any]], str]) -> str:
    """Join the words for each cohort of a dataset."""
    names = {dataset, *tables.cohorts["cohort"][tables.cohorts["dataset"] == dataset]}
    cohorts = [options for options in tables.manifest.suite["datasets"] if options["name"] in names]
    found = dict.fromkeys(words(options) for options in cohorts if options.get("outcome_columns"))
    return chart_text(" or ".join(found))
