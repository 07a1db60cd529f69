"""Reading the columns that the user asks to adjust for."""

import pandas as pd

from featstab.datasets.annotation.columns import find_column
from featstab.datasets.annotation.outcomes.times import START
from featstab.datasets.dataset import Dataset
from featstab.datasets.vocabulary import is_number
from featstab.stats.covariates import is_quantity
from featstab.stats.outcome import MOST_NUMBERED_CLASSES
from featstab.support.errors import InputError
from featstab.support.wording import count, examples, listing


def adjustable(dataset: Dataset, table: pd.DataFrame, name: str, option: str) -> str:
    """Find the column that an option names, and refuse it if it holds the outcome."""
    found = find_column(dataset.name, list(table.columns), name)
    # The age at entry is a usual covariate of the time since entry.
    if found in dataset.outcome_columns and not (found in START and len(dataset.outcome_columns) > 2):
        raise InputError(
            f'{dataset.name}: "{found}" is the outcome, and cannot be adjusted for; leave it out of the '
            f"option {option}"
        )
    return found


def read_covariates(dataset: Dataset, table: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """List the covariates that vary, those among them whose numbers are codes, and notices."""
    names, coded, notices = [], [], []
    asked = dataset.options.covariates or ()
    for name in dict.fromkeys(adjustable(dataset, table, name, "covariates") for name in asked):
        column = table[name]
        if column.nunique() < 2:
            notices.append(f'The covariate "{name}" does not vary among these samples, and is left out.')
            continue
        names.append(name)
        if not is_quantity(column):
            _check_factor(dataset.name, column.dropna().astype(str))
        elif _are_codes(column.dropna()):
            coded.append(name)
            notices.append(
                f'"{name}" has only {column.nunique()} different whole numbers, which may be codes, so each '
                "gets an effect of its own. For a straight line, give them in a unit that needs decimals."
            )
        if (lacking := column.isna()).any():
            is_line = is_quantity(column) and name not in coded
            notices.append(
                f'"{name}" is missing for {count(lacking.sum(), "sample")}, which '
                f"{'get its mean in each training split' if is_line else 'count as one more level'}: "
                f"{examples(table.index[lacking])}."
            )
    return names, coded, [f"Adjusted for {listing(names)}.", *notices] if names else notices


def _are_codes(numbers: pd.Series) -> bool:
    """Tell whether whole numbers are few and repeat. Two values give the same fit either way."""
    return bool(
        2 < numbers.nunique() <= min(MOST_NUMBERED_CLASSES, len(numbers) / 2) and (numbers % 1 == 0).all()
    )


def _check_factor(source: str, texts: pd.Series) -> None:
    """Refuse text that would give nearly every sample a level of its own."""
    words = texts[~texts.map(is_number).astype(bool)]
    if 0 < len(words) < len(texts) / 2 and texts.nunique() > MOST_NUMBERED_CLASSES:
        raise InputError(
            f'{source}: the covariate "{texts.name}" holds numbers, but {words.index[0]} has '
            f'"{words.iloc[0]}"; write a number there, or leave the cell empty'
        )
    if texts.nunique() > 0.75 * len(texts):
        raise InputError(
            f'{source}: the covariate "{texts.name}" is text that differs in nearly every sample '
            f"({examples(texts, 3)}); give it as plain numbers, or leave it out of the option covariates"
        )
