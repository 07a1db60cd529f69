"""The columns of the sample table that a benchmark adjusts for: the batch and the covariates."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featstab.datasets.annotation.columns import find_column
from featstab.datasets.annotation.variation import Variation, basis, design, labels_of, profiles
from featstab.datasets.dataset import Dataset
from featstab.datasets.vocabulary import Names, is_number, plain
from featstab.stats.covariates import is_quantity
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import count, examples, listing

_ID = r"(_?(id|name|code|number|num|no|nr|\d+))?"
_STEP = (
    "((characteristics|comment|rna|dna|seq|sequencing|library|lib|prep|scan|hyb|hybridi[sz]ation|processing"
    "|extraction|isolation|acquisition|tmt|ms)_?)+"
)
# A centre may be germinal and a site may be that of a tumour, so what stands before them counts.
_PLACE = rf"({_STEP}|(study|trial|clinical|medical|treating|recruit[a-z]*|enrol[a-z]*)_?)"
BATCH = Names(
    f"(.*batch(_.+)?|(.+_)?(plate|flow_?cell|plex)|{_PLACE}?(cent(er|re)|hospital|institution)"
    rf"|{_PLACE}site){_ID}(_ch\d)?"
)
#: These name a batch if each holds several samples. A run or a slide of two or three may be one subject.
MAYBE_BATCH = Names(
    f"(({_STEP})?(run|lane|chip|slide|lab|laboratory|kit|lot|instrument)|{_STEP}(set|pool)|sentrix|sequencer"
    rf"|scanner|technician|operator|study|dataset|({_STEP}|run_?)(date|day)){_ID}(_ch\d)?"
)
SMALLEST_BATCH = 4
#: A batch shows in the data if chance would explain as much of them less often than this.
SHOWS = 0.01


@dataclass(frozen=True)
class Association:
    """How a column of the sample table goes with the outcome, and with the data beyond the outcome.

    Both are shares of variance, less what chance gives. `levels` is None for a quantity.
    """

    column: str
    levels: int | None
    outcome: float
    data: float

    @property
    def text(self) -> str:
        """The figures in words."""
        kind = "numbers" if self.levels is None else count(self.levels, "value")
        return f"{kind}; explains {self.outcome:.0%} of the outcome and {self.data:.0%} of the data"


def associations(dataset: Dataset) -> list[Association]:
    """One for each column of the sample table that varies and is neither the outcome nor an ID."""
    if dataset.samples is None:
        return []
    outcome = Variation.of(basis(dataset.outcome.regressors))
    data = Variation.of(profiles(dataset.X.to_numpy())).beyond(dataset.outcome.regressors)
    found = []
    for name, column in dataset.samples.items():
        factor = not is_quantity(column) or is_batch(column)
        levels = column.nunique()
        if name in dataset.outcome_columns or levels < 2 or (factor and levels > 0.75 * column.count()):
            continue
        columns = design((labels_of(column) if factor else column).to_frame())
        shares = (part.effect(columns).share for part in (outcome, data))
        found.append(Association(str(name), levels if factor else None, *shares))
    return found


def is_batch(column: pd.Series) -> bool:
    """Whether a column is plainly one of batches, by its name and by how many samples share a value."""
    levels, size = column.nunique(), column.count() / max(column.nunique(), 1)
    if levels < 2 or size < 2:
        return False
    return column.name in BATCH or (column.name in MAYBE_BATCH and size >= min(levels, SMALLEST_BATCH))


def with_adjustment(dataset: Dataset, values: np.ndarray) -> Dataset:
    """The dataset with the covariates and the batch that its options ask for. `values` are its `profiles`."""
    if dataset.samples is None:
        return dataset
    table, asked = dataset.samples, dataset.options.batch
    covariates, notices = _covariates(dataset, table)
    if asked is None:
        batch, said = _shown_batch(dataset, table, values, covariates)
    elif asked == "none":
        batch, said = None, []
    else:
        batch = _column(dataset, table, asked, "batch")
        said = [f'Adjusted for the batch "{batch}" ({count(table[batch].nunique(), "level")}).']
        if table[batch].nunique() < 2:
            batch, said = None, [f'All samples have the same "{batch}", so there is no batch to adjust for.']
    if batch and (lacking := table[batch].isna()).any():
        said.append(
            f'The samples without a "{batch}" count as one more batch: {examples(table.index[lacking])}.'
        )
    # The numbers of batches are names, and no quantities.
    codes = [name for name in (*covariates, batch) if name and (name == batch or is_batch(table[name]))]
    table = table.assign(**{name: labels_of(table[name]).mask(table[name].isna()) for name in codes})
    dataset = replace(
        dataset,
        samples=table,
        batch=batch,
        covariates=tuple(covariates),
        notices=(*dataset.notices, *about("covariates", notices), *about("batch", said)),
    )
    check_adjustment(dataset)
    return dataset


def check_adjustment(dataset: Dataset) -> None:
    """Refuse a batch or covariates that leave nothing of the outcome, or of one class, to explain."""
    table = dataset.adjusted_for
    if table is None:
        return
    if dataset.batch:
        _check_batch(dataset, table[dataset.batch])
    for names in [*([name] for name in table.columns), list(table.columns)]:
        if _determines(dataset, table[names]):
            listed = listing(f'"{name}"' for name in names)
            raise InputError(
                f"{dataset.name}: the outcome follows from {listed}, so nothing is left for the genes to "
                "explain; leave that out of the option covariates"
            )


def _determines(dataset: Dataset, table: pd.DataFrame) -> bool:
    directions, outcome = basis(design(table)), dataset.outcome
    parts = [outcome.regressors]
    if outcome.kind == "survival":
        parts += [outcome.values[name][:, None] - outcome.values[name].mean() for name in ("event", "time")]
    for part in map(basis, parts):
        # Rounding may have made a copy of the outcome differ from it a little.
        if part.size and directions.size and np.linalg.norm(directions.T @ part, 2) ** 2 > 1 - 1e-4:
            return True
    return False


def _check_batch(dataset: Dataset, column: pd.Series) -> None:
    if not _determines(dataset, labels_of(column).to_frame()):
        return
    what, example = "outcome", ""
    if dataset.outcome.kind == "classes":
        held = dataset.y.groupby(labels_of(column).to_numpy()).unique()
        pure = [f"{level or 'missing'} holds only {of[0]}" for level, of in held.items() if len(of) == 1]
        what, example = "classes", f" ({examples(pure, 3)})" if pure else ""
    raise InputError(
        f'{dataset.name}: the batch "{column.name}" determines the {what}{example}, so no method can '
        'tell the biology from the batch; to go on all the same, set the option batch to "none"'
    )


def _shown_batch(
    dataset: Dataset, table: pd.DataFrame, values: np.ndarray, covariates: list[str]
) -> tuple[str | None, list[str]]:
    """The column of batches that explains most of the data, if any shows in them."""
    taken = {plain(name) for name in (*dataset.outcome_columns, dataset.options.groups or "none")}
    batches = {
        str(name): design(labels_of(column).to_frame())
        for name, column in table.items()
        if plain(str(name)) not in taken and is_batch(column)
    }
    if not batches:
        return None, []
    for name in batches:
        _check_batch(dataset, table[name])
    data = Variation.of(values).beyond(dataset.outcome.regressors)
    shares = {
        name: data.effect(columns).share
        for name, columns in batches.items()
        if name in covariates or _shows(data, columns)
    }
    if not shares:
        return None, []
    batch = max(shares, key=shares.__getitem__)
    notices = [
        f'Adjusted for the batch "{batch}" ({count(table[batch].nunique(), "level")}), which explains '
        f'{shares[batch]:.0%} of the variation in the data. Set the option batch to "none" to turn that off.'
    ]
    others = [name for name in shares if name != batch and name not in covariates]
    if others := [name for name in others if _shows(data.beyond(batches[batch]), batches[name])]:
        notices.append(
            f"Other batches show in the data too: {examples(others)}. The option covariates adjusts for them."
        )
    return batch, notices


def _shows(data: Variation, columns: np.ndarray) -> bool:
    """Whether a batch shows in the data, or under their largest trends, which may hide it."""
    if data.effect(columns).p_value < SHOWS:
        return True
    return any(
        data.beyond(data.main_directions[:, :trends]).effect(columns).p_value < SHOWS / 10
        for trends in (1, 3)
        if 4 * trends <= min(data.freedom, data.values.shape[1])
    )


def _column(dataset: Dataset, table: pd.DataFrame, name: str, option: str) -> str:
    found = find_column(dataset.name, list(table.columns), name)
    if found in dataset.outcome_columns:
        raise InputError(
            f'{dataset.name}: "{found}" is the outcome, and cannot be adjusted for; leave it out of the '
            f"option {option}"
        )
    return found


def _covariates(dataset: Dataset, table: pd.DataFrame) -> tuple[list[str], list[str]]:
    names, notices = [], []
    asked = dataset.options.covariates or ()
    for name in dict.fromkeys(_column(dataset, table, name, "covariates") for name in asked):
        column = table[name]
        if column.nunique() < 2:
            notices.append(f'The covariate "{name}" does not vary among these samples, and is left out.')
            continue
        names.append(name)
        if not is_quantity(column) and not is_batch(column):
            _check_factor(dataset.name, column.dropna().astype(str))
        if (lacking := column.isna()).any():
            treatment = (
                "get its mean in each training split" if is_quantity(column) else "count as one more level"
            )
            notices.append(
                f'"{name}" is missing for {count(lacking.sum(), "sample")}, which {treatment}: '
                f"{examples(table.index[lacking])}."
            )
    if names:
        notices.insert(0, f"Adjusted for {listing(names)}.")
    return names, notices


def _check_factor(source: str, texts: pd.Series) -> None:
    """Refuse text that would give nearly every sample a level of its own."""
    words = texts[~texts.map(is_number).astype(bool)]
    if 0 < len(words) < len(texts) / 2 and texts.nunique() > 10:
        raise InputError(
            f'{source}: the covariate "{texts.name}" holds numbers, but {words.index[0]} has '
            f'"{words.iloc[0]}"; write a number there, or leave the cell empty'
        )
    if texts.nunique() > 0.75 * len(texts):
        raise InputError(
            f'{source}: the covariate "{texts.name}" is text that differs in nearly every sample '
            f"({examples(texts, 3)}); give it as plain numbers, or leave it out of the option covariates"
        )
