"""Phrases that notices, errors, verdicts and reports share."""

from collections.abc import Iterable
from typing import SupportsInt

#: A longer name is cut short where a message lists it.
LONGEST_NAME = 80


def shortened(name: str) -> str:
    """Give a name as a message lists it."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def examples(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names, and say how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(map(shortened, texts[:limit]))
    return f"{shown} and {len(texts) - limit:,} more" if len(texts) > limit else shown


def count(number: SupportsInt, noun: str) -> str:
    """Give a number with its noun: "1 sample", "2 samples"."""
    return f"{int(number):,} {noun}{'' if int(number) == 1 else 's'}"


def listing(items: Iterable[str]) -> str:
    """List items as a sentence does: "a, b and c"."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last
