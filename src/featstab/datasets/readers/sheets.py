"""Tables of text about samples or features, from files and from Python objects."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import told_apart
from featstab.datasets.readers.formats import PARQUET, first_line
from featstab.datasets.readers.frames import as_texts, is_numbering, read_parquet, text_table
from featstab.datasets.readers.genepattern import read_cls
from featstab.datasets.readers.geo import read_series_samples
from featstab.datasets.readers.records import Records, Row, is_text, open_records, text_records
from featstab.datasets.readers.text import kind, open_lines
from featstab.datasets.vocabulary import IDENTIFIER, LABEL, LIKELY_LABEL, PATIENT, SAMPLE_ID, Names, is_number
from featstab.errors import InputError
from featstab.wording import count, examples

LABEL_SHEETS = Names("labels?|samples?|classes|clinical|metadata|phenotypes?")
_CLINICAL_FILE = re.compile(r"(.*data_clinical_)(sample|patient)s?(\..+)")


@dataclass(frozen=True)
class Sheet:
    """A table of text. `in_order` says that its rows may follow the matrix instead of naming their IDs."""

    source: str
    table: pd.DataFrame
    in_order: bool = False
    notices: tuple[str, ...] = ()

    @property
    def is_object(self) -> bool:
        """Whether it came from Python, where the source is the argument's name."""
        return self.source in ("labels", "groups")


def read_labels(labels: Any, ids: Collection[str], column: str | None, sheet: str | None) -> Sheet:
    """The table that `labels` stands for. `ids` are the matrix's names, which tell a header from a row."""
    if not isinstance(labels, str | Path):
        return object_sheet("labels", labels)
    path = Path(labels).expanduser()
    if kind(path) == ".cls":
        classes, notices = read_cls(path)
        return Sheet(str(path), pd.DataFrame({"label": classes}, dtype=object), True, notices)
    read = read_sheet(path, ids, column, sheet or LABEL_SHEETS)
    if len(read.table) == 1 and read.table.shape[1] > 3:
        return _one_row(read, ids)
    return _with_clinical_partner(path, read)


def object_sheet(source: str, content: Any) -> Sheet:
    """A DataFrame, a Series or mapping from IDs, or a sequence in the order of the samples."""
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
    path: Path, ids: Collection[str], column: str | None = None, sheet: str | Names | None = None
) -> Sheet:
    """A table file below any titles and comments, with or without a header."""
    if path.suffix.lower() in PARQUET:
        return replace(object_sheet(str(path), read_parquet(path)), in_order=False)
    if not is_text(path):
        with open_records(path, sheet) as records:
            return _table(records, ids, column)
    with open_lines(path) as lines:
        start, lines = first_line(lines)
        if start.startswith(("!series_", "!sample_")):
            return Sheet(
                str(path), read_series_samples(text_records(path, lines, "\t")).reset_index(drop=True)
            )
        return _table(text_records(path, lines), ids, column)


def _table(records: Records, ids: Collection[str], column: str | None) -> Sheet:
    head = records.head()
    at, has_header = _start(records.path, head, ids, column)
    records.skip(at + has_header)
    rows = [(row.line, row.cells) for row in records.rows if not row.is_comment or row.cells[0] in ids]
    if not rows:
        raise InputError(f"{records.path}: has a header but no rows")
    width = max(len(cells) for _, cells in rows)
    header = head[at].cells if has_header else ["ID", *(f"column {n}" for n in range(2, width + 1))]
    header[0] = header[0].lstrip("# ")
    if header[0] and 2 * sum(len(cells) == len(header) + 1 for _, cells in rows) > len(rows):
        header.insert(0, "")  # R leaves out the name of the ID column.
    for line, cells in rows:
        if len(cells) > len(header):
            raise InputError(
                f"{records.path}, line {line}: has {count(len(cells), 'cell')} where the header has "
                f"{len(header)}; put quotes round any cell that holds the separator"
            )
    table = pd.DataFrame(
        [cells + [""] * (len(header) - len(cells)) for _, cells in rows], columns=header, dtype=object
    )
    table = table.loc[:, [bool(name) or any(table.iloc[:, n]) for n, name in enumerate(header)]]
    return Sheet(str(records.path), _distinct_names(table), notices=records.notices)


def _start(path: Path, head: list[Row], ids: Collection[str], column: str | None) -> tuple[int, bool]:
    """The row on which the table starts, and whether that is a header."""
    rows = [row.cells for row in head]
    body = [at for at, row in enumerate(head) if not row.is_comment]
    if not body:
        raise InputError(f"{path}: holds no table")

    def is_header(at: int) -> bool:
        names = [name for name in rows[at] if name]
        known = (n == column or n in IDENTIFIER or n in LABEL or n in LIKELY_LABEL for n in names)
        # A title such as "Sample, information" is narrower than the row below it.
        return any(known) and len(rows[at]) >= max(map(len, rows[at + 1 : at + 2]), default=0) - 1

    filled = [at for at in body if sum(map(bool, rows[at])) > 1] or body
    # The IDs may lie in any column. Numbers further right are no sign of them: they may be ages or classes.
    later = [{n for n, cell in enumerate(row) if cell in ids and not is_number(cell)} for row in rows]

    def has_id(at: int) -> bool:
        below = later[at + 1] if at + 1 < len(rows) else set()
        return next(filter(None, rows[at])) in ids or bool(later[at] & below)

    first_id = next((at for at in filled if has_id(at) and not is_header(at)), len(rows))
    above = [at for at in range(first_id) if at in filled or head[at].is_comment]
    # cBioPortal's comments look like headers too, so a comment serves only if no other row does.
    for candidates in ([at for at in above if at in filled], [at for at in above if at + 1 == body[0]]):
        for at in candidates[:10]:
            if len(rows[at]) > 1 and is_header(at):
                return at, True
    before = filled[0] - 1
    one_short = before in body and len(rows[before]) == 1 and len(rows[filled[0]]) == 2
    if one_short and (filled[0] == first_id or is_header(before)):
        return before, True  # R's header above a single column.
    return filled[0], filled[0] != first_id or (len(filled) == 2 and len(rows[first_id]) > 3)


def _distinct_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(told_apart(list(table.columns)), axis=1)


def _one_row(sheet: Sheet, ids: Collection[str]) -> Sheet:
    """Labels that lie in one row, below their samples' IDs or in the order of the matrix."""
    names, labels = list(sheet.table.columns), list(sheet.table.iloc[0])
    if (
        names[0] not in ids
        and (not names[0] or not is_number(labels[0]))
        and any(name in ids for name in names)
    ):
        names, labels = names[1:], labels[1:]
    table = pd.DataFrame({"ID": names, "label": labels}, dtype=object)
    if any(name in ids and not name.isdecimal() for name in names) or set(names) <= set(ids):
        return replace(sheet, table=table)
    notice = (
        f"{Path(sheet.source).name} names no sample of the matrix, so its row of labels was taken in order."
    )
    return Sheet(sheet.source, table[["label"]], True, (notice,))


def _with_clinical_partner(path: Path, sheet: Sheet) -> Sheet:
    """cBioPortal's sample file and patient file as one table, if both lie in the folder."""
    name = _CLINICAL_FILE.fullmatch(path.name)
    if name is None:
        return sheet
    other = "patient" if name[2] == "sample" else "sample"
    partners = [path.with_name(f"{name[1]}{other}{plural}{name[3]}") for plural in ("", "s")]
    partner = next((file for file in partners if file.is_file()), None)
    if partner is None:
        return sheet
    tables = {name[2]: sheet.table, other: read_sheet(partner, ()).table}
    keys = {level: next((n for n in table.columns if n in PATIENT), None) for level, table in tables.items()}
    if None in keys.values():
        return sheet
    patients = tables["patient"].drop_duplicates().set_index(keys["patient"])
    if not patients.index.is_unique:
        repeated = examples(patients.index[patients.index.duplicated()].unique())
        raise InputError(
            f"{path if other == 'sample' else partner}: has rows that differ for {repeated}; keep one"
        )
    suffixes = ("", "_patient") if other == "patient" else ("_sample", "")
    joined = tables["sample"].merge(
        patients, how="left", left_on=keys["sample"], right_index=True, suffixes=suffixes
    )
    notice = f"{path.name} was joined to {partner.name} by patient."
    return replace(sheet, table=joined.fillna(""), notices=(*sheet.notices, notice))
