"""A table as a reader sees it, in the terminal, the page or a paper."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from featstab.reports.text import decimal, printable


@dataclass(frozen=True, eq=False)
class TextTable:
    """Printable text in rows and columns, with a title above and a note below.

    `numeric` marks the columns that are set flush right. `frame` has the figures in full, for a CSV file.
    `best` has the row and column of each cell that is the best of its row.
    """

    title: str
    note: str
    headings: list[str]
    cells: list[list[str]]
    numeric: list[bool]
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    best: frozenset[tuple[int, int]] = frozenset()


def text_table(
    title: str,
    note: str,
    frame: pd.DataFrame,
    headings: dict[str, str],
    formats: Mapping[str, Callable[[float], str]] = {},
) -> TextTable:
    """Show some columns of a frame under their `headings`. Fractions get two decimals, or their `formats`."""
    frame = frame.reindex(columns=list(headings))

    def text(column: str, value: Any) -> str:
        return formats.get(column, decimal)(value) if isinstance(value, float) else printable(str(value))

    cells = [[*map(text, headings, row)] for row in frame.astype(object).to_numpy()]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    return TextTable(printable(title), printable(note), list(headings.values()), cells, numeric, frame)
