"""The sample table: joining the labels to the matrix's samples, and keeping some of them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column, find_values, one_spelling
from featstab.datasets.annotation.forms import several_measures
from featstab.datasets.annotation.matching import Match, families, plainer
from featstab.datasets.annotation.matrix import Side
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.vocabulary import plain
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


def join(
    source: str, samples: Side, sheet: Sheet, match: Match | None, used: Collection[str]
) -> tuple[Side, list[str]]:
    """Add the label table's columns to the samples. Rows that repeat an ID must agree in the `used` ones."""
    names, notices = list(samples.table.index), []
    if match is None:
        if len(sheet.table) != len(names):
            raise InputError(
                f"{sheet.source}: has {count(len(sheet.table), 'label')} for {count(len(names), 'sample')} "
                f"({examples(names, 3)}); give one for each, or a table with sample IDs"
            )
        rows = sheet.table
    else:
        wanted = [match.pairs.get(name) for name in names]
        found = {name: match.pairs[name] for name in names if name in match.pairs}
        if not match.by_patient and len(set(found.values())) < len(found):
            error = several_measures(source, families(found))
            raise InputError(
                f"{error}. If they are samples of one subject, rename the labels' column "
                f'"{match.column}" to patient'
            )
        table = sheet.table[sheet.table[match.column].isin(wanted)]
        if table[match.column].duplicated().any():
            table = _one_row_each(sheet.source, table, match.column, used)
        rows = table.set_index(match.column, drop=False).reindex(wanted).fillna("")
        if absent := sorted(set(sheet.table[match.column]) - {*wanted, *match.pairs.values(), ""}):
            file = Path(sheet.source).name
            notices.append(
                f"{file} lists {count(len(absent), 'sample')} that the matrix lacks: {examples(absent, 10)}."
            )
        if pairs := [
            f"{name} as {id}" for name, id in zip(names, wanted, strict=True) if id not in (None, name)
        ]:
            how = "to their patients" if match.by_patient else "by their rewritten IDs"
            notices.append(f"Matched {count(len(pairs), 'sample')} {how}: {examples(pairs, 3)}.")
            if not match.by_patient:
                names = [plainer(name, id or name) for name, id in zip(names, wanted, strict=True)]
    own = samples.table.drop(columns=rows.columns, errors="ignore")
    table = pd.concat([rows.reset_index(drop=True), own.reset_index(drop=True)], axis=1)
    return Side(samples.positions, table.set_axis(pd.Index(names, dtype=object))), notices


def _one_row_each(source: str, table: pd.DataFrame, ids: str, used: Collection[str]) -> pd.DataFrame:
    """What each ID's rows agree on."""
    agreed = {}
    for column in table.columns.drop(ids):
        cells = one_spelling(table[column], column, []).groupby(table[ids])
        differ = cells.nunique() > 1
        if differ.any() and plain(column) in map(plain, used):
            raise InputError(
                f'{source}: has rows that differ in "{column}" for {examples(differ.index[differ])}; '
                "keep one row for each sample"
            )
        agreed[column] = cells.first().mask(differ, "")
    return pd.DataFrame(agreed, index=sorted(set(table[ids]))).reset_index(names=ids)[table.columns]


def subset(source: str, samples: Side, where: dict[str, list[str]]) -> tuple[Side, list[str]]:
    """The samples that have one of the given values in each given column."""
    kept = np.ones(len(samples.positions), dtype=bool)
    conditions = []
    for name, values in where.items():
        column = find_column(source, samples.table.columns, name)
        cells = samples.table[column]
        kept &= cells.isin(find_values(f'{source}, "{column}"', "value", cells, values)).to_numpy()
        conditions.append(f'"{column}" is {" or ".join(values)}')
    if not kept.any():
        raise InputError(f"{source}: has no sample where {' and '.join(conditions)}; change the option where")
    notice = f"Kept the {kept.sum():,} of {count(len(kept), 'sample')} where {' and '.join(conditions)}."
    return samples.keep(np.flatnonzero(kept)), [notice] if where else []


def sample_ids(source: str, names: list[str], by_order: bool) -> tuple[pd.Index, list[str]]:
    """Distinct IDs. A repeated one is refused if labels were matched by it."""
    repeated = [name for name, uses in Counter(names).items() if uses > 1]
    if repeated and not by_order:
        raise InputError(f"{source}: names more than one sample {examples(repeated)}; give each its own ID")
    notices = [f"Repeated sample IDs were told apart by #2, #3...: {examples(repeated)}."] if repeated else []
    return pd.Index(told_apart(names), dtype=object, name="sample"), notices
