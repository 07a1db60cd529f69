"""Tables of text about samples or features, from files and from Python objects."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.readers.formats import geo
from featstab.datasets.readers.formats.genepattern import read_cls
from featstab.datasets.readers.formats.workspaces import WORKSPACES, read_workspace_table
from featstab.datasets.readers.frames import PARQUET, as_texts, is_numbering, read_parquet, text_table
from featstab.datasets.readers.headers import find_header
from featstab.datasets.readers.records import Cells, Records, open_records, padded, text_records, told_apart
from featstab.datasets.readers.text import kind, open_text
from featstab.datasets.readers.workbook import is_workbook
from featstab.datasets.vocabulary import IDENTIFIER, LABEL, LIKELY_LABEL, SAMPLE_ID, Names, is_number
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import count, examples

LABEL_SHEETS = Names("labels?|samples?|classes|clinical|metadata|phenotypes?")
USUAL_NAMES = Names(f"{IDENTIFIER.pattern}|{LABEL.pattern}|{LIKELY_LABEL.pattern}")
CLINICAL_KEY = "PATIENT_ID"
_CLINICAL_FILE = re.compile(r"(.*data_clinical_)(sample|patient)s?(\..+)")


@dataclass(frozen=True)
class Sheet:
    """A table of text. `in_order` says that its rows may follow the matrix instead of naming their IDs."""

    source: str
    table: pd.DataFrame
    in_order: bool = False
    notices: tuple[Notice, ...] = ()

    @property
    def is_object(self) -> bool:
        """Whether it came from Python, where the source is the argument's name."""
        return self.source in ("labels", "groups")


def read_labels(
    labels: Any, ids: Collection[str], column: str | None, sheet: str | None, encoding: str | None = None
) -> Sheet:
    """Read the table that `labels` stands for. `ids`, the matrix's names, tell a header from a row."""
    if not isinstance(labels, str | Path):
        return object_sheet("labels", labels)
    path = Path(labels).expanduser()
    if kind(path) == ".cls":
        classes, notices = read_cls(path, encoding)
        return Sheet(str(path), pd.DataFrame({"label": classes}, dtype=object), True, notices)
    read = read_sheet(path, ids, column, sheet or LABEL_SHEETS, encoding)
    if _lies_across(read.table, ids):
        return replace(read, table=_turned(read.table, ids))
    if len(read.table) == 1 and read.table.shape[1] > 3:
        return _one_row(read)
    return _with_clinical_partner(path, read, encoding)


def object_sheet(source: str, content: Any) -> Sheet:
    """Make a Sheet of a DataFrame, a Series or mapping from IDs, or a sequence in sample order."""
    if isinstance(content, Mapping):
        content = pd.Series(dict(content), dtype=object)
    if isinstance(content, pd.Series):
        content = content.to_frame("label")
    if not isinstance(content, pd.DataFrame):
        values = np.asarray(content, dtype=object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"{source}: expected a path, a table, or one value for each sample")
        return Sheet(source, pd.DataFrame({"label": as_texts(values.ravel())}, dtype=object), in_order=True)
    table = text_table(content)
    numbered = is_numbering(content.index)
    names_ids = any(name in SAMPLE_ID for name in table.columns)
    if not (numbered and names_ids):
        table.insert(0, "ID", table.index, allow_duplicates=True)
    return Sheet(source, _distinct_names(table.reset_index(drop=True)), in_order=numbered and not names_ids)


def read_sheet(
    path: Path,
    ids: Collection[str],
    column: str | None = None,
    sheet: str | Names | None = None,
    encoding: str | None = None,
) -> Sheet:
    """Read a table file below any titles and comments, with or without a header."""
    if path.suffix.lower() in PARQUET:
        return replace(object_sheet(str(path), read_parquet(path)), in_order=False)
    if kind(path) in WORKSPACES:
        table, notices = read_workspace_table(path, sheet if isinstance(sheet, str) else None)
        return replace(object_sheet(str(path), table), in_order=False, notices=notices)
    if is_workbook(path):
        with open_records(path, sheet) as records:
            return _table(records, ids, column)
    with open_text(path, encoding) as text:
        start = text.start()
        if start.startswith(geo.SERIES_START):
            return Sheet(str(path), geo.read_series_samples(text).reset_index(drop=True), False, text.notices)
        text.read_ahead()
        records = geo.read_platform(text) if start.startswith(geo.SOFT_START) else text_records(text)
        return _table(records, ids, column)


def _table(records: Records, ids: Collection[str], column: str | None) -> Sheet:
    def is_named(cells: Cells, _: object) -> bool:
        usual = any(name == column or name in USUAL_NAMES for name in cells)
        return usual or (len(cells) > 3 and 2 * len({name for name in cells if name in ids}) > len(cells))

    def is_entry(cells: Cells, below: list[Cells]) -> bool:
        """Whether a row shares a value with one below it, or starts with an ID."""
        if len(below) == 1 and len(cells) > 3:  # It numbers a single row of labels.
            return False
        named = is_named(cells, below)
        # Files that were joined end to end repeat their header.
        later = {pair for row in below if not named or row != cells for pair in enumerate(row) if pair[1]}
        return (next(filter(None, cells)) in ids and not named) or not later.isdisjoint(enumerate(cells))

    header, start = find_header(records, is_entry, is_named)
    records.skip(start)
    rows = {row.line: row.cells for row in records.rows if not row.is_comment or row.cells[0] in ids}
    if not rows:
        raise InputError(f"{records.path}: has a header but no rows")
    line = max(rows, key=lambda line: len(rows[line]))
    header = header or ["ID", *(f"column {n + 2}" for n in range(len(rows[line]) - 1))]
    if len(rows[line]) > len(header):
        raise InputError(
            f"{records.path}, line {line}: has {count(len(rows[line]), 'cell')} where the header has "
            f"{len(header)}; put quotes round any cell that holds the separator"
        )
    table = padded([header, *rows.values()], records.budget)
    table = table.loc[1:, table.any()].reset_index(drop=True).rename(columns=dict(enumerate(header)))
    return Sheet(str(records.path), _distinct_names(table), notices=records.notices)


def _distinct_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(told_apart(list(table.columns)), axis=1)


def _lies_across(table: pd.DataFrame, ids: Collection[str]) -> bool:
    """Whether the samples' IDs are the header, and each row is a variable."""
    named = sum(name in ids for name in table.columns)
    if len(table) == 1 and all(name.isdecimal() for name in table.columns):
        return named == table.shape[1] > 3  # Otherwise the header only numbers a row of labels.
    return named > max(len(table), 2) or (
        2 * named > table.shape[1] > 3 and not table.isin(ids).any(axis=None)
    )


def _turned(table: pd.DataFrame, ids: Collection[str]) -> pd.DataFrame:
    """Turn the table to have a row for each sample. Its first column names the variables, or is a sample."""
    first = table.iloc[:, 0]
    if table.columns[0] in ids or (table.columns[0] and len(table) == 1 and is_number(first[0])):
        names = ["label"] if len(table) == 1 else [f"row {n + 2}" for n in range(len(table))]
    else:
        names, table = list(first), table.iloc[:, 1:]
    rows = np.column_stack([table.columns, table.to_numpy().T])
    return _distinct_names(pd.DataFrame(rows, columns=["ID", *names], dtype=object))


def _one_row(sheet: Sheet) -> Sheet:
    """Take labels that lie in one row, in the order of the matrix."""
    notice = (
        f"{Path(sheet.source).name} names no sample of the matrix, so its row of labels was taken in order."
    )
    table = pd.DataFrame({"label": list(sheet.table.iloc[0])}, dtype=object)
    return Sheet(sheet.source, table, True, (*sheet.notices, Notice(notice)))


def _with_clinical_partner(path: Path, sheet: Sheet, encoding: str | None) -> Sheet:
    """Join cBioPortal's sample file and patient file, if both lie in the folder."""
    name = _CLINICAL_FILE.fullmatch(path.name)
    if name is None:
        return sheet
    other = "patient" if name[2] == "sample" else "sample"
    partners = (path.with_name(f"{name[1]}{other}{plural}{name[3]}") for plural in ("", "s"))
    partner = next(filter(Path.is_file, partners), None)
    if partner is None:
        return sheet
    tables = {name[2]: sheet.table, other: read_sheet(partner, (), encoding=encoding).table}
    if not all(CLINICAL_KEY in table for table in tables.values()):
        return sheet
    patients = tables["patient"].drop_duplicates()
    if len(repeated := patients[CLINICAL_KEY][patients[CLINICAL_KEY].duplicated()]):
        file = path if other == "sample" else partner
        raise InputError(f"{file}: has rows that differ for {examples(repeated)}; keep one")
    suffixes = ("", "_patient") if other == "patient" else ("_sample", "")
    joined = tables["sample"].merge(patients, how="left", on=CLINICAL_KEY, suffixes=suffixes)
    notice = Notice(f"{path.name} was joined to {partner.name} by patient.")
    return replace(sheet, table=joined.fillna(""), notices=(*sheet.notices, notice))
