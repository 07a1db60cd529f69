"""A matrix with its measurements told apart from its annotation."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.datasets.annotation.layout import Sides, other
from featstab.datasets.readers.grid import Grid
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import ABOUT_FEATURES, ABOUT_SAMPLES, plain
from featstab.errors import InputError
from featstab.wording import count, examples

BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Side:
    """The samples or the features: their places in the grid, and a table of text indexed by their names."""

    positions: np.ndarray
    table: pd.DataFrame

    def keep(self, chosen: np.ndarray) -> "Side":
        return Side(self.positions[chosen], self.table.iloc[chosen])


def divide(
    grid: Grid, sides: Sides, axis: Axis, options: DatasetOptions, labelled: Collection[str], asked: set[str]
) -> tuple[Side, Side, list[str]]:
    """The samples, the features, and notices of what is neither.

    `labelled` are names known to be samples, and `asked` the rows or columns that hold labels or groups.
    """
    names = sides.names(axis), sides.names(other(axis))
    ignored = set(options.ignore or ())
    if unknown := ignored - {*names[0], *names[1]}:
        raise InputError(f"{grid.source}: has no row or column {examples(sorted(unknown))} to ignore")
    declared, wanted = ignored | grid.annotation, {plain(name) for name in asked}
    # A name that is asked for exactly must not take the gene that differs from it only in case.
    wanted -= {plain(name) for name in asked.intersection(names[1])}
    is_sample = np.array([n not in declared and (n in labelled or n not in ABOUT_FEATURES) for n in names[0]])
    is_feature = np.array(
        [
            not (n in declared or n in asked or n in ABOUT_SAMPLES or (wanted and plain(n) in wanted))
            for n in names[1]
        ]
    )
    nameless = np.array([not name for name in names[1]])
    if axis == "rows":
        # X is what R calls a nameless column once it has read it and written it again.
        is_feature &= ~nameless & ~np.isin(names[1], ["X", "X.1", "X.2"])

    present = ~np.isnan(grid.values if axis == "rows" else grid.values.T)
    at_sample, at_feature = (grid.words[key].to_numpy() for key in _word_keys(axis))

    def words(at: np.ndarray, among: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(at[among], minlength=size)

    # A sample with a label stays one whatever it holds, so that its text is reported as a fault.
    sure = np.array([name in labelled for name in names[0]])
    numbers = (present & is_feature).sum(axis=1, dtype=np.int32)
    worded = words(at_sample, is_feature[at_feature], len(is_sample)) > 0
    empty = [name for name, mask in zip(names[0], is_sample & ~worded & (numbers == 0), strict=True) if mask]
    is_sample &= sure | (numbers > 0)
    textual = words(at_feature, is_sample[at_sample], len(is_feature)) > 0
    doubtful = np.flatnonzero(textual | nameless)
    is_feature[doubtful] &= present[:, doubtful][is_sample].any(axis=0)
    stray = words(at_sample, is_feature[at_feature], len(is_sample))
    is_sample &= (sure & (stray > 0)) | (numbers > stray)
    if not is_sample.any() or not is_feature.any():
        raise InputError(f"{grid.source}: holds no matrix of numbers; check its separator and decimal mark")

    kept = np.flatnonzero(is_sample), np.flatnonzero(is_feature)
    id_columns = (None, sides.id_column) if axis == "rows" else (sides.id_column, None)
    about_features = _annotation(grid, axis, names[0], ~is_sample, id_columns[0], kept[1])
    about_samples = _annotation(grid, other(axis), names[1], ~is_feature, id_columns[1], kept[0])
    samples = _side(names[0], kept[0], about_samples, grid.samples)
    features = _side(names[1], kept[1], about_features, grid.features)

    notices = [f"Left out, since they hold no values: {examples(empty)}."] if empty else []
    notices += [f"Left out, as asked: {examples(options.ignore, 12)}."] if options.ignore else []
    for table, role in ((about_features, "samples"), (about_samples, "features")):
        if listed := [name or "one without a name" for name in table if name not in {*declared, *empty}]:
            notices.append(f"Read as annotation, not as {role}: {examples(listed, 12)}.")
    return samples, features, notices


def _word_keys(axis: Axis) -> tuple[str, str]:
    return ("row", "column") if axis == "rows" else ("column", "row")


def _annotation(
    grid: Grid, axis: Axis, names: list[str], aside: np.ndarray, id_column: int | None, across: np.ndarray
) -> dict[str, np.ndarray]:
    """The rows or columns that were set aside, as text. Of several with one name, the first counts."""
    table: dict[str, np.ndarray] = {}
    for at in np.flatnonzero(aside).tolist():
        if at != id_column and names[at] not in table:
            texts = grid.texts(axis, at)[across]
            if names[at] or any(texts):
                table[names[at]] = texts
    return table


def _side(
    names: list[str], kept: np.ndarray, about: dict[str, np.ndarray], carried: pd.DataFrame | None
) -> Side:
    index = pd.Index([names[at] for at in kept], dtype=object)
    if carried is not None:
        carried = (
            carried.iloc[kept]
            if list(carried.index) == names
            else carried[~carried.index.duplicated()].reindex(index)
        )
        about = {name: texts.to_numpy(na_value="") for name, texts in carried.items()} | about
    return Side(kept, pd.DataFrame(about, index=index, dtype=object))


def measurements(
    grid: Grid,
    axis: Axis,
    samples: Side,
    features: Side,
    floor: float | None = None,
    ceiling: float | None = None,
) -> np.ndarray:
    """A new samples x features array within the bounds. Text and infinity are refused by their place."""
    keys = _word_keys(axis)
    words = grid.words[
        grid.words[keys[0]].isin(samples.positions) & grid.words[keys[1]].isin(features.positions)
    ]
    if len(words):
        row, column, text = words.sort_values(["row", "column"]).iloc[0]
        more = f" ({count(len(words), 'cell')} in all)" if len(words) > 1 else ""
        raise InputError(
            f'{grid.place(row, column)}: "{text[:60]}" is not a number{more}; correct it, '
            "empty it if the value "
            "is missing, or leave its row or column out with the option ignore"
        )
    X = np.empty((len(samples.positions), len(features.positions)))
    target, (rows, columns) = (X, (samples, features)) if axis == "rows" else (X.T, (features, samples))
    step = max(16, BLOCK_CELLS // grid.values.shape[1])
    for start in range(0, len(target), step):
        block = grid.values[rows.positions[start : start + step]].take(columns.positions, axis=1)
        if floor is not None or ceiling is not None:
            np.clip(block, floor, ceiling, out=block)
        if np.isinf(block).any():
            row, column = np.argwhere(np.isinf(block))[0]
            raise InputError(
                f"{grid.place(rows.positions[start + row], columns.positions[column])}: "
                "the value is infinite, "
                "as the log of 0 is; give the values before the log, or set the option floor or ceiling"
            )
        target[start : start + step] = block
    return X


def blank_missing_code(X: np.ndarray) -> list[str]:
    """Make a code such as -999 missing, in place, if no other value comes near it."""
    low = np.fmin.reduce(X, axis=None)
    if low not in (-99, -999, -9999, -99999) or any(((row > low) & (row < low / 4)).any() for row in X):
        return []
    X[low == X] = np.nan
    return [f"The value {low:g} lies far below all others, and is taken to mean missing."]
