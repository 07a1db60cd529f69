"""Tables that are no plain matrix: those with two headers, long ones, and those with several measures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import combinations, takewhile

import numpy as np
import pandas as pd

from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.vocabulary import IDENTIFIER, MEASURE, plain
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A long table has a few columns about each measurement, and no more than this.
WIDEST_LONG_TABLE = 40
MOST_HEADER_ROWS = 10
#: Fewer features than this say too little about the kind of a column.
FEWEST = 20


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
    words = pd.concat([grid.words[grid.words["row"] != row], word_table(row, filled, above[filled])])
    verbatim = {at: [*texts[:row], above[at], *texts[row + 1 :]] for at, texts in grid.verbatim.items()}
    notice = f"The header is the row of {examples(np.array(header)[measured], 3)}, not the row above it."
    return replace(
        grid, values=values, columns=header, words=words, verbatim=verbatim, notices=(*grid.notices, notice)
    )


def refuse_long_table(grid: Grid) -> None:
    """Refuse a table in which two columns, crossed, name the rows, and only a few hold numbers."""
    rows, width = grid.values.shape
    if grid.samples_in or width > WIDEST_LONG_TABLE:
        return
    words = {at: cells["text"] for at, cells in grid.words.groupby("column") if len(cells) == rows}
    numeric = np.flatnonzero(~np.isnan(grid.values).all(axis=0))
    if not words or len(numeric) > 10:
        return
    columns = {at: grid.values[:, at] for at in numeric}
    whole = {at: cells for at, cells in columns.items() if np.array_equal(cells, np.rint(cells))}
    codes = {at: pd.factorize(cells)[0] for at, cells in (words | whole).items()}
    # A few subjects at a few times may have a handful of measurements each.
    fewest = 3 if len(numeric) <= 2 else 6
    keys = [at for at in sorted(codes) if fewest <= codes[at].max() + 1 <= rows / fewest * 2]
    for a, b in combinations(keys, 2):
        cells = (codes[a].max() + 1) * (codes[b].max() + 1)
        pairs = len(np.unique(codes[a] * rows + codes[b]))
        if (a in words or b in words) and pairs > 0.9 * rows and pairs > 0.7 * cells:
            raise InputError(
                f'{grid.source}: is a long table, with a row for each pair of "{grid.columns[a]}" and '
                f'"{grid.columns[b]}". Pivot it to one row for each feature and one column for each sample. '
                'If its rows are samples after all, set the option samples_in to "rows"'
            )


def refuse_several_measures(source: str, X: np.ndarray, names: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse samples (rows of X) that fall into families by their names, if those differ in kind."""
    shapes = defaultdict(list)
    for at, (name, label) in enumerate(zip(names, labels, strict=True)):
        rest = re.sub(re.escape(label), " ", name, flags=re.IGNORECASE) if label.strip("0123456789") else name
        shapes[re.sub(r"\d+", "0", plain(rest))].append(at)
    if not 1 < len(shapes) <= 24:
        return
    kinds = defaultdict(list)
    # Values that differ in one class alone are no second measurement of the same samples.
    judged = [
        rows for rows in shapes.values() if X.shape[1] >= FEWEST and len({labels[at] for at in rows}) > 1
    ]
    largest = max((_size(X[rows]) for rows in judged), default=0)
    some_decimal = any((X[rows] % 1 > 0).any() for rows in judged)
    for shape, rows in shapes.items():
        words = frozenset(word for word in shape.split("_") if word in MEASURE)
        whole = rows in judged and some_decimal and not (X[rows] % 1 > 0).any()
        kinds[words, whole, rows in judged and _size(X[rows]) < largest / 10].extend(rows)
    families = list(kinds.values()) if len(kinds) > 1 else _derived(X, list(shapes.values()), labels)
    if len(families) > 1:
        raise several_measures(source, [[names[at] for at in sorted(rows)] for rows in families])


def _size(X: np.ndarray) -> float:
    sizes = np.abs(X[np.abs(X) > 0])
    return float(np.median(sizes)) if len(sizes) else 0.0


def _derived(X: np.ndarray, shapes: list[list[int]], labels: Sequence[str]) -> list[list[int]]:
    """The largest family, and those that only rescale its samples, average them or compare their means."""
    X = X[:, np.isfinite(X).all(axis=0)]
    main, *others = sorted(shapes, key=len, reverse=True)
    if X.shape[1] < FEWEST or len(main) < 4:
        return []
    classes = np.array(labels)[main]
    means = [X[main][classes == name].mean(axis=0) for name in dict.fromkeys(classes)]
    made = np.vstack([X[main], *means, *(a - b for a, b in combinations(means[:5], 2))])
    ranks = pd.DataFrame(np.vstack([made, X])).rank(axis=1).to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = 1 - np.abs(np.corrcoef(ranks))
    among = distance[: len(main), : len(main)][np.triu_indices(len(main), 1)]
    copied = distance[len(made) :, : len(made)].min(axis=1) < min(np.median(among) / 50, 1e-3)
    return [main, *(rows for rows in others if copied[rows].all())]


def several_measures(source: str, families: list[list[str]]) -> InputError:
    """The error for columns that hold the same samples in several forms, with the option that keeps one."""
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
    """The letters with which all the names begin and end, round a star."""

    def start(texts: list[str]) -> str:
        return "".join(same[0] for same in takewhile(lambda at: len(set(at)) == 1, zip(*texts, strict=False)))

    return f"{start(names)}*{start([name[::-1] for name in names])[::-1]}"
