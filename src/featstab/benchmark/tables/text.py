"""Tables as CSV in which a spreadsheet finds nothing to run."""

import csv
import io

import numpy as np
import pandas as pd


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: an apostrophe goes first where needed."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "'", "\t", "\r", "\n")) else text


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """A frame as CSV in which all text, headers included, is inert."""
    columns = [frame.index.to_series(name=frame.index.name or "")] * index + [
        each for _, each in frame.items()
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_cell(column.name) for column in columns)
    writer.writerows(zip(*map(_cells, columns), strict=True))
    return text.getvalue().encode()


def _cell(value: object) -> str:
    return inert(value) if isinstance(value, str) else str(value)


def _cells(column: pd.Series) -> list[str]:
    """Each different value is spelled out once, as long tables repeat theirs."""
    codes, values = pd.factorize(column)
    return np.array([*map(_cell, values.tolist()), ""], dtype=object)[codes].tolist()
