"""The columns of a sample table: finding one by name, and reading its cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from featstab.datasets.readers.numerals import Notation, find_notation, parse
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import IDENTIFIER, MISSING_CODES, is_missing, is_number, plain, spelling
from featstab.support.errors import InputError
from featstab.support.wording import examples

# A leading zero, or more digits than a float holds, marks a code whose spelling matters.
_CODE = re.compile(r"0\d+|\d{16,}")


def find_column(source: str, columns: Iterable[str], name: str) -> str:
    """Find the column of that name, or the only one that differs from it just in case and punctuation."""
    columns = list(columns)
    found = [name] if name in columns else [column for column in columns if plain(column) == plain(name)]
    if len(found) != 1:
        raise InputError(f'{source}: no column "{name}"; it has {examples(columns, 40) or "none"}')
    return found[0]


def one_spelling(values: pd.Series, what: str, notices: list[str]) -> pd.Series:
    """Write each value in its commonest spelling."""
    spellings = defaultdict(list)
    for text, _ in Counter(sorted(values)).most_common():
        spellings[spelling(text)].append(text)
    if merged := [" = ".join(texts) for texts in spellings.values() if len(texts) > 1]:
        notices.append(f"Merged {what} that differ only in case or spacing: {examples(merged)}.")
    return values.map({text: texts[0] for texts in spellings.values() for text in texts})


def find_values(place: str, what: str, texts: Iterable[str], names: Iterable[str]) -> set[str]:
    """Find the cells that the user means by `names`, in any of their spellings. Each name must fit one."""
    cells = sorted(set(texts) - {""})
    found: set[str] = set()
    for name in names:
        same = [cell for cell in cells if spelling(cell) == spelling(name)]
        if not same:
            raise InputError(f'{place}: no {what} "{name}"; it has {examples(cells, 20) or "none"}')
        found.update(same)
    return found


def missing_codes(values: np.ndarray) -> list[float]:
    """List the usual codes for a missing value, such as -999, that occur with no other value near them."""
    low = values[values < max(MISSING_CODES) / 4]
    is_code = np.isin(low, MISSING_CODES)
    lowest = low[~is_code].min(initial=0)
    return [code for code in np.unique(low[is_code]).tolist() if code / 4 < lowest]


def known(texts: pd.Series, options: DatasetOptions) -> pd.Series:
    """Put "" for each word or code that means missing."""
    # A matrix may have 0 for missing, but in a sample table 0 and 1 are answers.
    named = {spelling(text) for text in options.missing or ()} - {"0", "1"}
    cells = texts.unique()
    unknown = {cell for cell in cells if is_missing(cell) or (named and spelling(cell) in named)} - {""}
    if negative := [cell for cell in cells if cell.startswith("-")]:
        numbers = as_numbers(pd.Series(negative, negative), options.decimal)
        unknown.update(numbers.index[numbers.isin(missing_codes(numbers.to_numpy()))])
    return texts.mask(texts.isin(unknown), "") if unknown else texts


def as_numbers(texts: pd.Series, decimal: str | None = None) -> pd.Series:
    """Read the column as a matrix is read, with NaN for other text. `decimal` settles what 1,234 is."""
    try:
        notation = find_notation(str(texts.name), [["", cell] for cell in texts.unique()], "\t", None)
    except InputError:
        notation = Notation(decimal or ".", grouped=True)
        texts = texts if decimal else texts.mask(texts.str.contains("[.,]"), "")
    numbers = parse(pa.array(texts, pa.string()), notation)[0]
    return pd.Series(numbers, texts.index, name=texts.name).where(np.isfinite(numbers))


def quantity(place: str, texts: pd.Series, options: DatasetOptions) -> pd.Series:
    """Read a column that must hold numbers, with NaN for its missing cells."""
    texts = known(texts, options)
    numbers = as_numbers(texts, options.decimal)
    if len(faults := texts[numbers.isna() & (texts != "")]):
        text, sample = faults.iloc[0], faults.index[0]
        remedy = (
            'write one decimal mark throughout, or set the option decimal to "," or "."'
            if is_number(text)
            else "correct it, or name it with the option missing"
        )
        raise InputError(f'{place}: "{text[:60]}" of sample {sample} is not plainly a number; {remedy}')
    return numbers


def typed(table: pd.DataFrame, options: DatasetOptions) -> pd.DataFrame:
    """Make floats of the columns of numbers, with NaN for missing cells. IDs and codes stay text."""
    ids = {plain(name) for name in (options.groups, options.batch) if name}
    columns = {}
    for name in table.columns:
        texts = known(table[name], options)
        numbers = as_numbers(texts, options.decimal)
        is_text = plain(name) in ids or name in IDENTIFIER or (numbers.isna() & (texts != "")).any()
        columns[name] = (
            texts.mask(texts == "") if is_text or any(map(_CODE.fullmatch, texts.unique())) else numbers
        )
    return pd.DataFrame(columns, index=table.index)
