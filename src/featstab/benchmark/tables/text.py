"""Tables as CSV in which a spreadsheet finds nothing to run."""

import re
from itertools import chain

import numpy as np
import pandas as pd

NEEDS_QUOTES = re.compile('[,"\r\n]')


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: an apostrophe goes first where needed."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "'", "\t", "\r", "\n")) else text


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """Write a frame as CSV in which a spreadsheet takes no text, headers included, for a formula."""
    columns = [column for _, column in frame.items()]
    if index:
        columns.insert(0, frame.index.to_series(name=frame.index.name or ""))
    lines = chain([[_cell(column.name) for column in columns]], zip(*map(_cells, columns), strict=True))
    # A line of one empty cell would pass for a blank line.
    return "".join([(",".join(cells) or '""') + "\r\n" for cells in lines]).encode()


def _cell(value: object) -> str:
    text = inert(value) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> list[str]:
    """Spell out a column's cells. Each different value is spelled once, as long tables repeat theirs."""
    codes, values = pd.factorize(column)
    spell = str if column.dtype.kind in "biuf" else _cell
    return np.array([*map(spell, values.tolist()), ""], dtype=object)[codes].tolist()
