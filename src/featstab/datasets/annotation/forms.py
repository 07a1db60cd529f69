"""Tables that are no plain matrix: those with two headers, long ones, and those with several measures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import combinations
from os.path import commonprefix

import numpy as np
import pandas as pd

from featstab.datasets.annotation.variation import standardised
from featstab.datasets.preprocessing.distribution import whole_share
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.vocabulary import IDENTIFIER, MEASURE, plain, words
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A long table has a few columns about each measurement, and no more than this.
WIDEST_LONG_TABLE = 40
MOST_HEADER_ROWS = 10
#: Fewer features than this say too little about the kind of a column.
FEWEST = 20
#: Tables with several measures of each sample are small.
MOST_COMPARED = 1000


def with_ids_as_header(grid: Grid) -> Grid:
    """If the first row repeats a few words and a row below it names each column, the two change places."""
    names = [name for name in grid.columns if name]
    if grid.lines is None or grid.samples_in or 2 * len(set(names)) > len(grid.columns) + 2:
        return grid
    measured = ~np.isnan(grid.values[MOST_HEADER_ROWS:] if len(grid.values) > 20 else grid.values).all(axis=0)
    if len({grid.columns[at] for at in np.flatnonzero(measured)}) == measured.sum():
        return grid
    for row in range(min(MOST_HEADER_ROWS, len(grid.values) - 1)):
        cells = grid.texts("rows", row)
        for column, texts in grid.verbatim.items():
            cells[column] = texts[row]
        is_text = np.isnan(grid.values[row]).all()
        if (is_text or cells[0] in IDENTIFIER) and len(set(cells[measured]) - {""}) == measured.sum():
            return _swap_header(grid, row, cells.tolist(), measured)
        if not is_text:
            break
    return grid


def _swap_header(grid: Grid, row: int, header: list[str], measured: np.ndarray) -> Grid:
    above = np.array([grid.columns[0] or "group", *grid.columns[1:]], dtype=object)
    values = grid.values if grid.values.flags.writeable else grid.values.copy()
    values[row] = np.nan
    filled = np.flatnonzero(above != "")
    moved = pd.concat([grid.words[grid.words["row"] != row], word_table(row, filled, above[filled])])
    verbatim = {at: [*texts[:row], above[at], *texts[row + 1 :]] for at, texts in grid.verbatim.items()}
    notice = f"The header is the row of {examples(np.array(header)[measured], 3)}, not the row above it."
    return replace(
        grid, values=values, columns=header, words=moved, verbatim=verbatim, notices=(*grid.notices, notice)
    )


def refuse_long_table(grid: Grid) -> None:
    """Refuse a table in which two columns, crossed, name the rows, and only a few hold numbers."""
    rows, width = grid.values.shape
    if grid.samples_in or width > WIDEST_LONG_TABLE:
        return
    texts = {at: cells["text"] for at, cells in grid.words.groupby("column") if len(cells) == rows}
    numeric = np.flatnonzero(~np.isnan(grid.values).all(axis=0))
    if not texts or len(numeric) > 10:
        return
    columns = {at: grid.values[:, at] for at in numeric}
    whole = {at: cells for at, cells in columns.items() if np.array_equal(cells, np.rint(cells))}
    codes = {at: pd.factorize(cells)[0] for at, cells in (texts | whole).items()}
    # A few subjects at a few times may have a handful of measurements each.
    fewest = 3 if len(numeric) <= 2 else 6
    keys = [at for at in sorted(codes) if fewest <= codes[at].max() + 1 <= rows / fewest * 2]
    for a, b in combinations(keys, 2):
        cells = (codes[a].max() + 1) * (codes[b].max() + 1)
        pairs = len(np.unique(codes[a] * rows + codes[b]))
        if (a in texts or b in texts) and pairs > 0.9 * rows and pairs > 0.7 * cells:
            raise InputError(
                f'{grid.source}: is a long table, with a row for each pair of "{grid.columns[a]}" and '
                f'"{grid.columns[b]}". Pivot it to one row for each feature and one column for each sample. '
                'If its rows are samples after all, set the option samples_in to "rows"'
            )


def refuse_several_measures(source: str, X: np.ndarray, names: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse samples (the rows of X) that are not all one kind of measurement.

    Kinds differ by a word such as "count" or "mean" in their names, by being whole numbers among decimals,
    by being the mean of their class, or by only rescaling other columns.
    """
    whole, averaged, rescaled = np.zeros((3, len(X)), dtype=bool)
    if X.shape[1] >= FEWEST:
        shares = np.array([whole_share(sample) for sample in X])
        whole = (shares == 1) & (shares.min(where=shares < 1, initial=1) < 0.5)
        values = pd.DataFrame(X)
        off = (values - values.groupby(list(labels)).transform("mean")).abs().median(axis=1)
        averaged = (off < off.groupby(list(labels)).transform("median") / 20).to_numpy()
        rescaled = _rescaled(values) if len(X) <= MOST_COMPARED else rescaled
    kinds = defaultdict(list)
    for name, label, *signs in zip(names, labels, whole, averaged, rescaled, strict=True):
        measures = frozenset(filter(MEASURE.__contains__, set(plain(name).split("_")) - set(words(label))))
        kinds[measures, *signs].append(name)
    if len(kinds) > 1:
        raise several_measures(source, list(kinds.values()))


def _rescaled(values: pd.DataFrame) -> np.ndarray:
    """Mark the rows that rank the features as an earlier row does, if they are many. A few are duplicates."""
    ranks = standardised(values.rank(axis=1).to_numpy().T)
    distances = np.where(np.tri(len(values), k=-1), 1 - ranks.T @ ranks / len(ranks), np.nan)
    repeats = (distances < min(np.nanmedian(distances) / 50, 1e-3)).any(axis=1)
    return np.asarray(repeats & (repeats.mean() > 0.3))


def several_measures(source: str, families: list[list[str]]) -> InputError:
    """Make the error for columns that hold the same samples in several forms, with the way to keep one."""
    *others, main = sorted(families, key=lambda names: (len(names), _wildcard(names) == "*"))
    patterns = []
    for names in others:
        pattern = _wildcard(names)
        fits = all(fnmatchcase(name, pattern) for name in names)
        patterns += [pattern] if fits and not any(fnmatchcase(name, pattern) for name in main) else names
    listed = "; ".join(examples(names, 2) for names in families[:8])
    quoted = examples((f'"{pattern}"' for pattern in patterns), 8)
    return InputError(
        f"{source}: its samples would come from {count(len(families), 'kind')} of measurement ({listed}). "
        f"Keep one kind and leave out the others with the option ignore, such as {quoted}"
    )


def _wildcard(names: list[str]) -> str:
    """Put a star between the letters with which all the names begin and end."""
    return f"{commonprefix(names)}*{commonprefix([name[::-1] for name in names])[::-1]}"  # noqa: RUF071
