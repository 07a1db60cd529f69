"""The sample table: joining the labels to the matrix's samples, and keeping some of them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column, find_values
from featstab.datasets.annotation.forms import several_measures
from featstab.datasets.annotation.matching import Match, families, plainer
from featstab.datasets.annotation.matrix import Side
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.vocabulary import spelling
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


def join(
    source: str, samples: Side, sheet: Sheet, match: Match | None
) -> tuple[Side, dict[str, list[str]], list[str]]:
    """Add the label table's columns to the samples, by ID or, without a `match`, in order.

    Returns the samples, the IDs whose repeated rows disagree in each column, and notices.
    """
    names, notices = list(samples.table.index), []
    conflicts: dict[str, list[str]] = {}
    if match is None:
        if len(sheet.table) != len(names):
            raise InputError(
                f"{sheet.source}: has {count(len(sheet.table), 'label')} for {count(len(names), 'sample')} "
                f"({examples(names, 3)}); give one for each, or a table with sample IDs"
            )
        rows = sheet.table
    else:
        found = {name: match.pairs[name] for name in names if name in match.pairs}
        if not match.by_patient and len(set(found.values())) < len(found):
            raise InputError(
                f"{several_measures(source, families(found))}. If they are samples of one subject, rename "
                f'the labels\' column "{match.column}" to subject'
            )
        ids = sheet.table[match.column]
        rows, conflicts = _one_row_each(sheet.table.set_index(ids).loc[sorted(set(found.values()))])
        rows = rows.reindex([found.get(name) for name in names]).fillna("")
        if absent := sorted(set(ids) - {*match.pairs.values(), ""}):
            notices.append(
                f"{Path(sheet.source).name} lists {count(len(absent), 'sample')} that the matrix lacks: "
                f"{examples(absent, 10)}."
            )
        if pairs := [f"{name} as {id}" for name, id in found.items() if id != name]:
            how = "to their subjects" if match.by_patient else "by their rewritten IDs"
            notices.append(f"Matched {count(len(pairs), 'sample')} {how}: {examples(pairs, 3)}.")
        if pairs and not match.by_patient:
            names = [plainer(name, found.get(name, name)) for name in names]
    index = pd.Index(names, dtype=object)
    own = samples.table.drop(columns=rows.columns, errors="ignore").set_axis(index)
    return Side(samples.positions, pd.concat([rows.set_axis(index), own], axis=1)), conflicts, notices


def _one_row_each(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Merge the rows that share an ID. Cells that disagree become empty, and their IDs are returned."""
    if table.index.is_unique:
        return table, {}
    differ = table.map(spelling).groupby(level=0).nunique() > 1
    conflicts = {str(name): list(differ.index[cells]) for name, cells in differ.items() if cells.any()}
    return table.groupby(level=0).first().mask(differ, ""), conflicts


def subset(
    source: str, samples: Side, where: dict[str, list[str]], noun: str = "sample"
) -> tuple[Side, list[str]]:
    """Keep the samples that have one of the given values in each given column."""
    kept = np.ones(len(samples.positions), dtype=bool)
    conditions = []
    for name, values in where.items():
        column = find_column(source, samples.table.columns, name)
        cells = samples.table[column]
        kept &= cells.isin(find_values(f'{source}, "{column}"', "value", cells, values)).to_numpy()
        conditions.append(f'"{column}" is {" or ".join(values)}')
    if not kept.any():
        raise InputError(f"{source}: has no {noun} where {' and '.join(conditions)}; change the option where")
    notice = f"Kept the {kept.sum():,} of {count(len(kept), noun)} where {' and '.join(conditions)}."
    return samples.keep(kept), [notice] if where else []


def sample_ids(source: str, names: list[str], by_order: bool) -> tuple[pd.Index, list[str]]:
    """Make the IDs distinct. A repeated one is refused if labels were matched by it."""
    repeated = [name for name, uses in Counter(names).items() if uses > 1]
    if repeated and not by_order:
        raise InputError(f"{source}: names more than one sample {examples(repeated)}; give each its own ID")
    notices = [f"Repeated sample IDs were told apart by #2, #3...: {examples(repeated)}."] if repeated else []
    return pd.Index(told_apart(names), dtype=object, name="sample"), notices
