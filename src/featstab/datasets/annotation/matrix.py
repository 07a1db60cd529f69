"""A matrix with its measurements told apart from its annotation."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import translate

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, missing_codes
from featstab.datasets.annotation.layout import Sides, other
from featstab.datasets.preprocessing.distribution import HIGHEST_LOG
from featstab.datasets.readers.grid import Grid
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import (
    ABOUT_FEATURES,
    CLINICAL,
    HIGH_MISSING_CODES,
    TALLY,
    plain,
)
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

BLOCK_ROWS = 128
#: -1 is a code if no other value lies below this.
FAR_FROM_MINUS_ONE = 5


@dataclass(frozen=True)
class Side:
    """The samples or the features: their places in the grid, and a table of text indexed by their names."""

    positions: np.ndarray
    table: pd.DataFrame

    def keep(self, chosen: np.ndarray) -> "Side":
        """Keep those that a mask or a list of places chooses."""
        return Side(self.positions[chosen], self.table.iloc[chosen])


def divide(
    grid: Grid, sides: Sides, axis: Axis, options: DatasetOptions, labelled: Collection[str], asked: set[str]
) -> tuple[Side, Side, list[str]]:
    """Divide a matrix into samples, features and the annotation of each, and name that in notices.

    `labelled` are names known to be samples, and `asked` the rows or columns that the sample table needs.
    """
    along, across = (pd.Index(sides.names(side), dtype=object) for side in (axis, other(axis)))
    kept = named(grid.source, across, options.keep, "keep")
    ignored = named(grid.source, [*along, *across], options.ignore, "ignore") - kept
    declared = ignored | grid.annotation
    # A name that is asked for exactly must not take the gene that differs from it only in case.
    loosely = {plain(name) for name in asked.difference(across)}
    asked = asked | {name for name in across if loosely and plain(name) in loosely}
    sure = along.isin(labelled)
    is_sample = ~along.isin(declared) & (sure | ~ABOUT_FEATURES.among(along))
    is_feature = ~across.isin(declared | asked) & (~TALLY.among(across) | across.isin(kept))
    nameless = across == ""
    is_feature &= ~nameless | (axis == "columns")

    present = ~np.isnan(grid.values if axis == "rows" else grid.values.T)
    at_sample, at_feature = (grid.words[key].to_numpy() for key in _word_keys(axis))
    numbers = (present & is_feature).sum(axis=1, dtype=np.int32)
    worded = np.isin(np.arange(len(sure)), at_sample[is_feature[at_feature]])
    empty = list(along[is_sample & ~worded & (numbers == 0)])
    # A sample with a label stays one whatever it holds, so that its text is reported as a fault.
    is_sample &= sure | (numbers > 0)
    words = np.bincount(at_feature[is_sample[at_sample]], minlength=len(is_feature))
    for at in np.flatnonzero(is_feature & (nameless | (words > 0))):
        is_feature[at] = present[is_sample, at].any() and across[at] not in CLINICAL
    stray = np.bincount(at_sample[is_feature[at_feature]], minlength=len(sure))
    is_sample &= (sure & (stray > 0)) | (numbers > stray)
    if not is_sample.any() or not is_feature.any():
        remedy = "the option ignore" if ignored else "its separator and decimal mark"
        raise InputError(f"{grid.source}: holds no matrix of numbers; check {remedy}")

    unwanted = ignored - asked - set(options.ignore or ())
    about_features = _annotation(grid, sides, axis, ~is_sample, is_feature, unwanted)
    about_samples = _annotation(grid, sides, other(axis), ~is_feature, is_sample, unwanted)
    samples = _side(along, is_sample, about_samples, grid.samples)
    features = _side(across, is_feature, about_features, grid.features)

    notices = [f"Left out, since they hold no values: {examples(empty)}."] if empty else []
    if ignored:
        left_out = across.append(along).intersection(list(ignored))
        notices.append(f"Left out, as asked: {examples(left_out, 12)}.")
    for table, role in ((about_features, "samples"), (about_samples, "features")):
        if listed := [name or "one without a name" for name in table if name not in {*declared, *empty}]:
            notices.append(f"Read as annotation, not as {role}: {examples(listed, 12)}.")
    return samples, features, notices


def named(source: str, names: Collection[str], patterns: list[str] | None, option: str) -> set[str]:
    """Find the names that an option means. In a value that is no name, * and ? are wildcards."""
    found = set(patterns or ()).intersection(names)
    for pattern in sorted(set(patterns or ()) - found):
        fits = re.compile(translate(pattern.replace("[", "[[]"))).match
        if not (meant := set(filter(fits, names)) - {""}):
            raise InputError(f"{source}: has no row or column {pattern} to {option}")
        found |= meant
    return found


def _word_keys(axis: Axis) -> tuple[str, str]:
    return ("row", "column") if axis == "rows" else ("column", "row")


def _annotation(
    grid: Grid, sides: Sides, axis: Axis, aside: np.ndarray, across: np.ndarray, unwanted: Collection[str]
) -> dict[str, np.ndarray]:
    """Read the rows or columns that were set aside, as text. Of several with one name, the first counts."""
    names = sides.names(axis)
    table: dict[str, np.ndarray] = {}
    for at in np.flatnonzero(aside).tolist():
        if (axis == "rows" or at != sides.id_column) and names[at] not in table and names[at] not in unwanted:
            texts = grid.texts(axis, at)[across]
            if names[at] or any(texts):
                table[names[at]] = texts
    return table


def _side(
    names: pd.Index, kept: np.ndarray, about: dict[str, np.ndarray], carried: pd.DataFrame | None
) -> Side:
    """Make a side of the `kept` names, with what the matrix and the format's own table say about them."""
    if carried is not None:
        if not carried.index.equals(names):
            carried = carried[~carried.index.duplicated()].reindex(names)
        about = {name: texts.to_numpy(na_value="") for name, texts in carried[kept].items()} | about
    return Side(np.flatnonzero(kept), pd.DataFrame(about, index=names[kept], dtype=object))


def without_words(grid: Grid, missing: list[str] | None) -> Grid:
    """Take out the words that the user says mean missing. Their values are NaN already."""
    if not missing:
        return grid
    meant = grid.words["text"].str.casefold().isin([word.strip().casefold() for word in missing])
    return replace(grid, words=grid.words[~meant])


def _copy_values(
    grid: Grid, axis: Axis, samples: np.ndarray, features: np.ndarray, options: DatasetOptions
) -> tuple[np.ndarray, list[float]]:
    """Copy samples x features with NaN for missing values, and list the codes that were found unasked."""
    X = np.empty((len(samples), len(features)))
    target, rows, columns = (X, samples, features) if axis == "rows" else (X.T, features, samples)
    # Turning a large matrix is much faster block by block.
    for start in range(0, len(rows), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        target[block] = grid.values[rows[block]].take(columns, axis=1)
    for code in as_numbers(pd.Series(options.missing, dtype=object), ".").dropna():
        X[code == X] = np.nan
    found, highest = missing_codes(X), np.fmax.reduce(X, axis=None)
    # These codes are ordinary numbers too, so all the others must keep far away.
    if np.fmin.reduce(X, axis=None) == -1 and X.max(where=X < FAR_FROM_MINUS_ONE, initial=-1) == -1:
        found.append(-1)
    if highest in HIGH_MISSING_CODES and X.min(where=X > HIGHEST_LOG, initial=highest) == highest:
        found.append(highest)
    for code in found:
        X[code == X] = np.nan
    return X, found


def glimpse(
    grid: Grid, axis: Axis, samples: np.ndarray, features: np.ndarray, options: DatasetOptions
) -> np.ndarray:
    """Copy the values at these positions, as samples x features, with NaN for whatever is no measurement."""
    X = _copy_values(grid, axis, samples, features, options)[0]
    return np.where(np.isinf(X), np.nan, X)


def measurements(
    grid: Grid, axis: Axis, samples: Side, features: Side, options: DatasetOptions
) -> tuple[np.ndarray, list[str]]:
    """Copy out samples x features, within the bounds. Text and infinity are refused by their place."""
    keys = _word_keys(axis)
    words = grid.words[
        grid.words[keys[0]].isin(samples.positions) & grid.words[keys[1]].isin(features.positions)
    ]
    if len(words):
        row, column, text = words.sort_values(["row", "column"]).iloc[0]
        more = f" ({count(len(words), 'cell')} in all)" if len(words) > 1 else ""
        raise InputError(
            f'{grid.place(row, column)}: "{text[:60]}" is not a number{more}. If it means that there is no '
            "value, name it with the option missing; else correct it, or leave out its row or column with "
            "the option ignore"
        )
    X, found = _copy_values(grid, axis, samples.positions, features.positions, options)
    if options.floor is not None or options.ceiling is not None:
        np.clip(X, options.floor, options.ceiling, out=X)
    if (infinite := np.isinf(X)).any():
        sample, feature = np.unravel_index(infinite.argmax(), X.shape)
        place = samples.positions[sample], features.positions[feature]
        raise InputError(
            f"{grid.place(*(place if axis == 'rows' else place[::-1]))}: the value is infinite, as the "
            "log of 0 is; give the values before the log, or set the option floor or ceiling"
        )
    return X, [
        f"The value {code:g} lies far from all others, and is taken to mean missing." for code in found
    ]
