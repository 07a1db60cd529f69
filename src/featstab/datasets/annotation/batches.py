"""Finding a study's batch, and refusing an adjustment that would leave nothing to explain."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.linalg import svds

from featstab.datasets.annotation.covariates import adjustable, read_covariates
from featstab.datasets.annotation.variation import codes_of, effect, labels_of
from featstab.datasets.dataset import Dataset
from featstab.datasets.vocabulary import Names, plain
from featstab.stats.background import Background
from featstab.stats.covariates import as_numbers
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import examples, listing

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
#: It may show only once this many principal components are taken out.
TRENDS = 3


def is_batch(column: pd.Series) -> bool:
    """Tell whether a column is plainly one of batches, by its name and by how many samples share a value."""
    levels, size = column.nunique(), column.count() / max(column.nunique(), 1)
    if levels < 2 or size < 2:
        return False
    return column.name in BATCH or (column.name in MAYBE_BATCH and size >= min(levels, SMALLEST_BATCH))


def with_adjustment(dataset: Dataset, values: np.ndarray) -> Dataset:
    """Give the dataset the covariates and the batch that its options ask for. `values` are its `profiles`."""
    table, asked, batch = dataset.sample_table, dataset.options.batch, None
    covariates, factors, adjusted = read_covariates(dataset, table)
    notices: list[str] = []
    if asked is None:
        batch, notices = _shown_batch(dataset, table, values, covariates)
    elif asked != "none":
        named = adjustable(dataset, table, asked, "batch")
        if (levels := table[named].nunique()) > 1:
            batch, notices = named, [f'Adjusted for the batch "{named}" ({levels:,} levels).']
        else:
            notices = [f'All samples have the same "{named}", so there is no batch to adjust for.']
    if batch and (lacking := table[batch].isna()).any():
        notices.append(
            f'The samples without a "{batch}" count as one more batch: {examples(table.index[lacking])}.'
        )
    # The numbers of batches are names, and no quantities.
    factors += [name for name in (*covariates, batch) if name and (name == batch or is_batch(table[name]))]
    dataset = replace(
        dataset,
        samples=table.assign(**{name: labels_of(table[name]).mask(table[name].isna()) for name in factors}),
        batch=batch,
        covariates=tuple(covariates),
        notices=(*dataset.notices, *about("covariates", adjusted), *about("batch", notices)),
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
        if _determines(dataset.outcome, table[names]):
            listed = listing(f'"{name}"' for name in names)
            raise InputError(
                f"{dataset.name}: the outcome follows from {listed}, so nothing is left for the genes to "
                "explain; leave that out of the option covariates"
            )


def _determines(outcome: Outcome, table: pd.DataFrame) -> bool:
    axes, parts = Background.of(as_numbers(table, len(table))).axes, [outcome.regressors]
    if outcome.kind == "survival":
        parts += [outcome.values[name][:, None].astype(float) for name in ("event", "time")]
    overlaps = (axes.T @ Background.of(part).axes for part in parts)
    # Rounding may have made a copy of the outcome differ from it a little.
    return any(overlap.size and np.linalg.norm(overlap, 2) ** 2 > 1 - 1e-4 for overlap in overlaps)


def _check_batch(dataset: Dataset, column: pd.Series) -> None:
    batches = labels_of(column)
    if not _determines(dataset.outcome, batches.to_frame()):
        return
    what = "outcome"
    if dataset.outcome.kind == "classes":
        held = dataset.y.groupby(batches.to_numpy()).unique()
        pure = [f"{level or 'missing'} holds only {of[0]}" for level, of in held.items() if len(of) == 1]
        what = f"classes ({examples(pure, 3)})" if pure else "classes"
    raise InputError(
        f'{dataset.name}: the batch "{column.name}" determines the {what}, so no method can tell the biology '
        'from the batch; to go on all the same, set the option batch to "none". If its values are subjects, '
        "name it with the option groups"
    )


def _shown_batch(
    dataset: Dataset, table: pd.DataFrame, values: np.ndarray, covariates: list[str]
) -> tuple[str | None, list[str]]:
    """Choose the column of batches that explains most of the data, if any shows in them."""
    taken = {plain(name) for name in (*dataset.outcome_columns, dataset.options.groups or "none")}
    known, shares = dataset.outcome.regressors, {}
    for name in table.columns:
        if plain(name) not in taken and is_batch(table[name]):
            _check_batch(dataset, table[name])
            if name in covariates or _shows(values, codes_of(table[name]), known):
                shares[name] = effect(values, codes_of(table[name]), known).share
    if not shares:
        return None, []
    batch = max(shares, key=shares.__getitem__)
    notices = [
        f'Adjusted for the batch "{batch}" ({table[batch].nunique():,} levels), which explains '
        f'{shares[batch]:.0%} of the variation in the data. Set the option batch to "none" to turn that off.'
    ]
    if others := [name for name in shares if name != batch and name not in covariates]:
        notices.append(
            f"Other batches show in the data too: {examples(others)}. The option covariates adjusts for them."
        )
    return batch, notices


def _shows(values: np.ndarray, batch: np.ndarray, known: np.ndarray) -> bool:
    """Tell whether a batch shows in the data, or under their largest trends, which may hide it."""
    if effect(values, batch, known).p_value < SHOWS:
        return True
    background = Background.of(known)
    if not (n_trends := min(TRENDS, background.df // 4, values.shape[1] // 4)):
        return False
    trends = svds(background.residuals(values), n_trends, v0=np.linspace(1, 2, min(values.shape)))[0]
    # The batch may itself be the second or third trend. The largest comes last.
    return any(
        effect(values, batch, np.c_[known, part]).p_value < SHOWS / 10 for part in (trends[:, -1], trends)
    )
