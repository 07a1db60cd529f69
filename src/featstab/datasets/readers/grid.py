"""A matrix as it lies in its file, before anyone knows which side holds the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featstab.datasets.readers.records import cell_text
from featstab.datasets.readers.sparse import StreamedMatrix
from featstab.datasets.spec import Axis
from featstab.support.errors import InputError


@dataclass
class Grid:
    """Every cell below the header: numbers in `values`, other text in `words`, and NaN for the rest.

    `words` has the columns row, column and text. `verbatim` keeps the exact text of the columns that could
    be IDs, where 001 is not 1. `rows` are IDs that the format itself gives, and `row_numbers` stand in if no
    column holds any. `lines` are the rows' places in the file. `annotation` names the rows and columns
    that the format declares to be no measurements. `samples` and `features` are tables of text that came
    with the matrix, indexed by ID. A sparse matrix that the option pseudobulk is to sum has only those
    tables, and `cells`, which is cells x features.
    """

    source: str
    format: str
    values: np.ndarray
    columns: list[str]
    words: pd.DataFrame
    verbatim: dict[int, list[str]] = field(default_factory=dict)
    rows: list[str] | None = None
    row_numbers: list[str] | None = None
    lines: list[int] | None = None
    samples_in: Axis | None = None
    annotation: frozenset[str] = frozenset()
    label_column: str | None = None
    samples: pd.DataFrame | None = None
    features: pd.DataFrame | None = None
    notices: tuple[str, ...] = ()
    cells: StreamedMatrix | None = None

    def texts(self, axis: Axis, position: int) -> np.ndarray:
        """Return one row or column as text."""
        if axis == "columns" and position in self.verbatim:
            return np.array(self.verbatim[position], dtype=object)
        own, across = ("row", "column") if axis == "rows" else ("column", "row")
        numbers = self.values[position] if axis == "rows" else self.values[:, position]
        texts = np.full(len(numbers), "", dtype=object)
        present = ~np.isnan(numbers)
        texts[present] = [cell_text(number) for number in numbers[present].tolist()]
        words = self.words[self.words[own] == position]
        texts[words[across].to_numpy()] = words["text"].to_numpy()
        return texts

    def check_numbers(self, columns: Iterable[int]) -> None:
        """Refuse the first text in these columns."""
        for row, column, text in self.words[self.words["column"].isin(columns)].head(1).to_numpy():
            raise InputError(f'{self.place(row, column)}: "{text}" is not a number; correct it')

    def place(self, row: int, column: int) -> str:
        """Say where a cell is, for a message."""
        line = f"line {self.lines[row]}" if self.lines else f"row {row + 1}"
        return f'{self.source}, {line}, column "{self.columns[column]}"'


def word_table(rows: object = (), columns: object = (), texts: object = ()) -> pd.DataFrame:
    """Make the `words` of a Grid."""
    table = pd.DataFrame({"row": rows, "column": columns, "text": texts})
    return table.astype({"row": np.intp, "column": np.intp, "text": object})
