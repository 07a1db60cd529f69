"""Moving the columns that are not expression, such as age, from the matrix to the sample table."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import as_numbers, known
from featstab.datasets.annotation.joined import Joined
from featstab.datasets.annotation.layout import other
from featstab.datasets.annotation.matrix import Side, glimpse, named
from featstab.datasets.annotation.non_features.copies import follow_outcome, is_no_accident
from featstab.datasets.annotation.non_features.unlike import find_unlike
from featstab.datasets.preprocessing.distribution import Distribution
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import CLINICAL, CONTROL_PROBE, ROW_NUMBER
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A large matrix is judged on about this many cells, of at least this many samples.
CELLS, FEWEST_SAMPLES = 200_000, 24


def separate_non_features(
    joined: Joined,
    samples: Side,
    y: pd.Series | pd.DataFrame,
    columns: Collection[str],
    options: DatasetOptions,
) -> tuple[Side, Side, list[str]]:
    """Move what is no measurement to the samples' table, and return the samples, features and notices.

    `y` is the outcome of the `samples`, and was read from these `columns` of their table.
    """
    grid, axis, features = joined.grid, joined.axis, joined.features
    names, lines = features.table.index, joined.sides.names(other(axis))
    free = ~names.isin(named(grid.source, lines, options.keep, "keep"))
    if not free.any():
        return samples, features, []

    def column(at: np.intp) -> np.ndarray:
        return glimpse(grid, axis, samples.positions, features.positions[[at]], options)[:, 0]

    rows = np.linspace(0, len(y) - 1, min(len(y), max(FEWEST_SAMPLES, CELLS // len(names))), dtype=int)
    X = glimpse(grid, axis, samples.positions[rows], features.positions, options)
    clinical = CLINICAL.among(names)
    repeats, copies, unlike = np.zeros((3, len(names)), dtype=bool)

    # A gene may have its own column in the label table, but seldom a clinical variable its own row.
    known_columns = samples.table.columns if axis == "rows" else [*columns, *options.sample_columns]
    folded = {name.casefold(): name for name in known_columns if name in samples.table}
    for at in np.flatnonzero(names.str.casefold().isin(folded)):
        repeats[at] = _repeats(column(at), known(samples.table[folded[names[at].casefold()]], options))

    # A copy may tell apart the classes that the option positive merged.
    unmerged = samples.table[list(columns) if options.positive else []]
    for _, part in (*pd.DataFrame(y).items(), *unmerged.items()):
        outcome = part.to_numpy() if part.dtype.kind == "f" else pd.factorize(part)[0]
        if len(suspects := np.flatnonzero(follow_outcome(X, outcome[rows]))):
            levels = 1 + np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0) > 0, axis=0)
        for at in suspects:
            copies[at] |= is_no_accident(column(at), outcome, levels[[at]] if clinical[at] else levels)
    if (doubtful := copies & free & ~clinical & ~repeats).any() and Distribution(X).measurement == "discrete":
        raise InputError(
            f"{grid.source}: the outcome determines {examples(names[doubtful])}, which could be a defining "
            "mutation or a copy of the labels; say which with the option keep or the option ignore"
        )

    # A format with a table for the samples has no need to put their annotation among the values.
    if grid.samples is None:
        measured = features.positions[~copies & ~repeats]
        ends = ~np.isin(features.positions - 1, measured) | ~np.isin(features.positions + 1, measured)
        counters = ends & (np.ptp(X - samples.positions[rows, None], axis=0) == 0)
        counters[counters] = [name in ROW_NUMBER for name in names[counters]]
        unlike = find_unlike(X, clinical | counters, ends)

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
    moved = {
        name: grid.texts(other(axis), position)[samples.positions]
        for name, position in zip(names[aside], features.positions[aside], strict=True)
        if name not in samples.table.columns
    }
    table = pd.concat([samples.table, pd.DataFrame(moved, index=samples.table.index, dtype=object)], axis=1)
    notices += _kept_notices(names[clinical & free & ~aside], names[free & ~aside])
    return Side(samples.positions, table), features.keep(~aside), notices


def _repeats(values: np.ndarray, texts: pd.Series) -> bool:
    """Tell whether a feature has the values of a column of the sample table, or codes for them."""
    both = ~np.isnan(values) & (texts != "").to_numpy()
    pairs = set(zip(values[both], texts[both], strict=True))
    codes = texts[both].nunique() == len(pairs) <= both.sum() / 2
    return bool(pairs) and (codes or np.allclose(values[both], as_numbers(texts[both])))


def _kept_notices(clinical: pd.Index, kept: pd.Index) -> list[str]:
    """Name the features that stay although their names are a clinical variable's or a control's."""
    notices = []
    if len(clinical):
        notices.append(
            f"Kept as features, as their values are like the others': {examples(clinical, 10)}. "
            "If they are no measurements, leave them out with the option ignore."
        )
    if controls := {name: found[0] for name in kept if (found := CONTROL_PROBE.match(name))}:
        patterns = ", ".join(f'"{prefix}*"' for prefix in dict.fromkeys(controls.values()))
        notices.append(
            f"Kept {count(len(controls), 'feature')} named like a control or spike-in: {examples(controls)}. "
            f"To leave them out, set the option ignore to {patterns}."
        )
    return notices
