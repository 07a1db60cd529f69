"""Tables as CSV in which a spreadsheet finds nothing to run."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NEEDS_QUOTES = re.compile('[,"\r\n]')


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: an apostrophe goes first where needed."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "'", "\t", "\r", "\n")) else text


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """Write a frame as CSV in which a spreadsheet takes no text, headers included, for a formula."""
    columns = [column for _, column in frame.items()]
    if index:
        columns.insert(0, frame.index.to_series(name=frame.index.name or ""))
    if not columns:
        return b'""\r\n'
    lines = pc.binary_join_element_wise(*map(_cells, columns), _large(","))
    # A line of one empty cell would pass for a blank line.
    lines = pc.if_else(pc.equal(lines, ""), _large('""'), lines)
    return b"\r\n".join([*lines.cast(pa.large_binary()).to_pylist(), b""])


def _cell(value: object) -> str:
    text = inert(value) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> pa.Array:
    """Spell out a column's header and cells. Each different value is spelled only once."""
    codes, values = pd.factorize(column)
    spell = str if column.dtype.kind in "biuf" else _cell
    # A missing value has the code -1.
    spelled = pa.array([_cell(column.name), "", *map(spell, values.tolist())], pa.large_string())
    return spelled.take(np.r_[0, codes + 2])


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
