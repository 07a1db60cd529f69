"""Moving the strangers from the features to the sample table, with a notice for each cause."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, known
from featstab.datasets.annotation.layout import Sides, other
from featstab.datasets.annotation.matrix import Side, glimpse, named
from featstab.datasets.annotation.strangers.copies import find_copies, is_no_accident
from featstab.datasets.annotation.strangers.unlike import Features, find_unlike
from featstab.datasets.readers.grid import Grid
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.datasets.vocabulary import ABOUT_SAMPLES, CLINICAL, CONTROL_PROBE
from featstab.support.wording import count, examples

#: A large matrix is judged on about this many cells, of at least this many samples.
CELLS, FEWEST_SAMPLES = 400_000, 24


def sift(
    grid: Grid,
    sides: Sides,
    axis: Axis,
    samples: Side,
    features: Side,
    y: pd.Series | pd.DataFrame,
    outcome_columns: Collection[str],
    options: DatasetOptions,
) -> tuple[Side, Side, list[str]]:
    """The samples with the strangers in their table, the other features, and notices."""
    names, lines = features.table.index, sides.names(other(axis))
    free = ~names.isin(named(grid.source, lines, options.keep, "keep"))
    if not free.any():
        return samples, features, []

    def whole(at: int) -> np.ndarray:
        return glimpse(grid, axis, samples.positions, features.positions[[at]], options)[:, 0]

    wanted = min(len(y), max(FEWEST_SAMPLES, CELLS // len(names)))
    rows = np.linspace(0, len(y) - 1, wanted).astype(np.intp)
    X = glimpse(grid, axis, samples.positions[rows], features.positions, options)
    summary = Features.of(X)
    hinted = np.array([name in ABOUT_SAMPLES for name in names])
    clinical = hinted.copy()
    clinical[hinted] = [name in CLINICAL for name in names[hinted]]

    copies, unlike = np.zeros((2, len(names)), dtype=bool)
    for outcome, ordered in _outcomes(y, samples.table, outcome_columns, options):
        for at in find_copies(X, outcome[rows], ordered):
            rivals = summary.levels[[at]] if clinical[at] else summary.levels
            copies[at] |= is_no_accident(whole(at), outcome, ordered, rivals)
    # A gene may have its own column in the label table, but seldom a clinical variable its own row.
    columns = samples.table.columns if axis == "rows" else [*outcome_columns, *options.sample_columns]
    repeats = _repeats(names, whole, samples.table.filter(items=columns), options)
    # A format with a table for the samples has no need to put their annotation among the values.
    if grid.samples is None:
        text = [at for at, name in enumerate(lines) if name and name in samples.table.columns]
        notes = np.union1d(np.setdiff1d(text, features.positions), features.positions[copies | repeats])
        beside = np.isin(features.positions, np.r_[notes - 1, notes + 1])
        with np.errstate(over="ignore", invalid="ignore"):
            unlike = find_unlike(X, summary, hinted, clinical, beside)

    notices, aside = [], np.zeros(len(names), dtype=bool)
    for found, cause in (
        (repeats, "the label table has them"),
        (copies, "they copy the outcome"),
        (unlike, "they are unlike the measurements"),
    ):
        if (found := found & free & ~aside).any():
            notices.append(
                f"Left out of the features, as {cause}: {examples(names[found], 30)}. "
                "The option keep restores them."
            )
            aside |= found
    if (doubtful := clinical & free & ~aside).any():
        notices.append(
            f"Kept as features, as their values are like the others': {examples(names[doubtful], 10)}. "
            "If they are no measurements, leave them out with the option ignore."
        )
    new = {
        name: grid.texts(other(axis), position)[samples.positions]
        for name, position in zip(names[aside], features.positions[aside], strict=True)
        if name not in samples.table.columns
    }
    table = pd.concat([samples.table, pd.DataFrame(new, index=samples.table.index, dtype=object)], axis=1)
    kept = features.keep(np.flatnonzero(~aside))
    return Side(samples.positions, table), kept, notices + _control_notices(names[free & ~aside])


def _outcomes(
    y: pd.Series | pd.DataFrame, table: pd.DataFrame, columns: Collection[str], options: DatasetOptions
) -> list[tuple[np.ndarray, bool]]:
    """Each part of the outcome as numbers, and whether their order means anything."""
    parts = [y] if isinstance(y, pd.Series) else [y["event"], y["time"]]
    # A copy may tell apart the classes that the option positive merged.
    parts += [table[name] for name in columns if options.positive is not None]
    return [
        (part.to_numpy(), True) if part.dtype.kind == "f" else (pd.factorize(part)[0], False)
        for part in parts
    ]


def _repeats(
    names: pd.Index, whole: Callable[[int], np.ndarray], table: pd.DataFrame, options: DatasetOptions
) -> np.ndarray:
    """The features that have the name of a column of the table, and its values or codes for them."""
    columns = {name.casefold(): name for name in table.columns}
    repeats = np.zeros(len(names), dtype=bool)
    for at, name in enumerate(names):
        if name.casefold() in columns:
            ours, texts = whole(at), known(table[columns[name.casefold()]], options)
            both = ~np.isnan(ours) & (texts != "").to_numpy()
            pairs = set(zip(ours[both], texts[both], strict=True))
            codes = texts[both].nunique() == len(pairs) <= both.sum() / 2
            repeats[at] = bool(pairs) and (codes or np.allclose(ours[both], as_numbers(texts[both])))
    return repeats


def _control_notices(names: pd.Index) -> list[str]:
    controls = {name: found[0] for name in names if (found := CONTROL_PROBE.match(name))}
    if not controls:
        return []
    patterns = ", ".join(f'"{prefix}*"' for prefix in dict.fromkeys(controls.values()))
    return [
        f"Kept {count(len(controls), 'feature')} named like a control or spike-in: {examples(controls)}. "
        f"To leave them out, set the option ignore to {patterns}."
    ]
