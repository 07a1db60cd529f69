"""The columns of a sample table: finding one by name, and reading its cells."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from featstab.datasets.vocabulary import IDENTIFIER, is_missing, is_number

# A leading zero, or more digits than a float holds, marks a code whose spelling matters.
_CODE = re.compile(r"0\d+|\d{16,}")


def as_numbers(texts: pd.Series) -> pd.Series | None:
    """The column as floats, or None unless all its cells are numbers or empty."""
    present = texts[texts != ""]
    if not all(map(is_number, present)):
        return None
    return texts.map(lambda text: float(text.replace(",", ".")) if text else np.nan).astype(float)


def typed(table: pd.DataFrame, ids: Collection[str]) -> pd.DataFrame:
    """The table with floats in its columns of numbers, and NaN for missing cells. `ids` stay text."""
    columns = {}
    for name, texts in table.items():
        texts = texts.mask(texts.map(is_missing), "")
        is_code = name in ids or name in IDENTIFIER or any(map(_CODE.fullmatch, texts))
        numbers = None if is_code else as_numbers(texts)
        columns[name] = texts.mask(texts == "") if numbers is None else numbers
    return pd.DataFrame(columns, index=table.index)
