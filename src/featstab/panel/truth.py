"""The known outcomes of new samples, in the panel's terms. Unlike a study, they may all be of one class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column, find_values, known, quantity, typed
from featstab.datasets.annotation.outcomes.choice import choose_columns
from featstab.datasets.annotation.outcomes.classes import by_pattern
from featstab.datasets.annotation.outcomes.survival import read_survival
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import spelling
from featstab.panel.samples import NewSamples
from featstab.panel.stored import Panel
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.wording import examples


@dataclass(frozen=True, eq=False)
class KnownOutcomes:
    """The outcome of the samples at `rows`, with a code for each one's subject and batch.

    `adjusted_for` has those of the panel's batch and covariates that the labels hold.
    """

    rows: np.ndarray
    outcome: Outcome
    groups: np.ndarray
    batches: np.ndarray
    adjusted_for: pd.DataFrame | None

    def take(self, kept: np.ndarray) -> "KnownOutcomes":
        """Keep the samples that a mask chooses."""
        table = None if self.adjusted_for is None else self.adjusted_for[kept]
        return KnownOutcomes(
            self.rows[kept], self.outcome.take(kept), self.groups[kept], self.batches[kept], table
        )


def read_truth(panel: Panel, samples: NewSamples, options: DatasetOptions) -> KnownOutcomes | None:
    """Read the outcome from the named columns, those of training, or the likely ones. None without labels."""
    table, source = samples.table, samples.labels or samples.source
    if options.kind not in (None, panel.outcome) or (panel.outcome == "survival" and options.label_column):
        raise InputError(f'the panel is for the outcome "{panel.outcome}", and the options name another')
    named = options.outcome_columns or options.label_pattern is not None
    columns = panel.labels.columns
    if named or not columns or not set(columns) <= set(table.columns):
        if not named and samples.labels is None:
            return None
        asked = options.model_copy(update={"outcome": panel.outcome})
        columns = choose_columns(source, table, samples.label_columns, None, asked)[0]
    if panel.outcome == "survival":
        events = table[columns[-1]]
        if options.event_value is None:
            used = [
                value
                for value in panel.labels.event_value or ()
                if spelling(value) in {*map(spelling, events)}
            ]
            options = options.model_copy(update={"event_value": used or None})
        y = read_survival(source, table, columns, options)[0]
        rows = np.flatnonzero(y["time"].notna())
        outcome = Outcome.of(y.iloc[rows])
    else:
        column, pattern = columns[0] if columns else None, options.label_pattern
        texts = table[column] if pattern is None else by_pattern(source, table, column, pattern)
        place = f'{source}, "{column or pattern}"'
        values = _codes(panel, place, texts, options) if panel.classes else quantity(place, texts, options)
        rows = np.flatnonzero(values.notna())
        outcome = Outcome(
            panel.outcome, values.iloc[rows].to_numpy(int if panel.classes else float), panel.classes
        )
    if not len(rows):
        return None
    batch = panel.labels.batch
    batches = (
        pd.factorize(known(table[batch], options))[0] if batch in table.columns else np.zeros(len(table), int)
    )
    adjusted_for = typed(table.filter(panel.labels.covariates), options)
    if batch in table.columns:
        adjusted_for[batch] = batches.astype(str)
    subjects = _subjects(panel, source, table, options)
    return KnownOutcomes(
        rows, outcome, subjects[rows], batches[rows], None if adjusted_for.empty else adjusted_for.iloc[rows]
    )


def _codes(panel: Panel, place: str, texts: pd.Series, options: DatasetOptions) -> pd.Series:
    """Give each sample's place among the panel's classes, or NaN."""
    codes = {spelling(name): code for code, name in enumerate(panel.classes)}
    found = texts.map(spelling).map(codes).astype(float)
    strange = found.isna() & (known(texts, options) != "")
    if options.classes is not None:
        wanted = texts.isin(find_values(place, "class", texts, options.classes))
        found, strange = found.where(wanted), strange & wanted
    positive = codes.get(spelling(panel.labels.positive or ""))
    if positive is not None:
        return found.mask(strange, 1 - positive)
    if strange.any() and not (panel.labels.chosen_classes and found.notna().any()):
        raise InputError(
            f"{place}: has the classes {examples(sorted(set(texts[strange])))}, but the panel knows "
            f"{examples(panel.classes, 30)}; rename them, or name those to judge it on with the option "
            "classes"
        )
    return found


def _subjects(panel: Panel, source: str, table: pd.DataFrame, options: DatasetOptions) -> np.ndarray:
    name = options.groups or (panel.labels.groups if panel.labels.groups in table.columns else None)
    # The codes follow the names, so that the order of the rows does not move an interval.
    alone = pd.factorize(table.index, sort=True)[0]
    if name is None or name == "none":
        return alone
    subjects = known(table[find_column(source, table.columns, name)], options)
    return np.where(subjects == "", alone, len(table) + pd.factorize(subjects, sort=True)[0])
