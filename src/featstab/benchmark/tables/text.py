"""Tables as CSV in which a spreadsheet finds nothing to run."""

import csv

import pandas as pd


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: an apostrophe goes first where needed."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "'", "\t", "\r", "\n")) else text


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """A frame as CSV in which all text, headers included, is inert."""
    safe = frame.rename(columns=inert, index=inert if index else None)
    for column in safe.columns:
        if pd.api.types.is_string_dtype(safe[column]):
            risky = {text: inert(text) for text in safe[column].unique() if inert(text) != text}
            if risky:
                safe[column] = safe[column].map(risky).fillna(safe[column])
    return safe.to_csv(index=index, quoting=csv.QUOTE_MINIMAL, lineterminator="\r\n").encode()
