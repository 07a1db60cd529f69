"""Phrases that notices, errors, verdicts and reports share."""

from collections.abc import Iterable
from typing import SupportsInt


def examples(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(text if len(text) <= 80 else f"{text[:77]}..." for text in texts[:limit])
    return f"{shown} and {len(texts) - limit:,} more" if len(texts) > limit else shown


def count(number: SupportsInt, noun: str) -> str:
    """A number with its noun: "1 sample", "2 samples"."""
    return f"{int(number):,} {noun}{'' if int(number) == 1 else 's'}"


def listing(items: Iterable[str]) -> str:
    """Items as they are listed in a sentence: "a, b and c"."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last
