"""Whether a column of the sample tables means the same in every cohort."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from featstab.datasets.vocabulary import spelling
from featstab.stats.covariates import is_quantity
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.wording import examples, listing

#: A quantity is in another unit if it differs by this factor between cohorts, as months do from years.
OTHER_UNIT = 8


def other_unit(columns: Mapping[str, pd.Series]) -> str | None:
    """Describe the two cohorts whose values differ most in their SD, if they seem to be in other units."""
    narrow, *_, wide = sorted(columns, key=lambda name: columns[name].std())
    if not columns[wide].std() > OTHER_UNIT * columns[narrow].std():
        return None
    ends = {name: Outcome("continuous", columns[name].dropna().to_numpy()) for name in (wide, narrow)}
    return ", and ".join(f"{values.description} in {name}" for name, values in ends.items())


def written_alike(covariate: str, columns: Mapping[str, pd.Series]) -> list[pd.Series]:
    """Give each cohort's column of a covariate in one form. Other units and other words are refused.

    Args:
        covariate: Its name.
        columns: Its values, by the cohort's name.
    """
    if not any(map(is_quantity, columns.values())):
        return _one_spelling(covariate, columns)
    try:
        # A small cohort may have so few different ages that they passed for codes.
        numbers = {name: column.astype(float) for name, column in columns.items()}
    except ValueError:
        raise InputError(
            f'the covariate "{covariate}" is a number in only some of {listing(columns)}; '
            "write it alike in all"
        ) from None
    # A cohort of nearly one age, or mostly without positive nodes, has a small SD in the same unit.
    sizes = [column.abs().median() for column in numbers.values()]
    if 0 < OTHER_UNIT * min(sizes) < max(sizes) and (seen := other_unit(numbers)):
        raise InputError(f'the covariate "{covariate}" has {seen}; give it in the same unit in all')
    return [*numbers.values()]


def _one_spelling(covariate: str, columns: Mapping[str, pd.Series]) -> list[pd.Series]:
    first: dict[str, object] = {}
    spelt = {
        name: column.map(lambda level: first.setdefault(spelling(str(level)), level), na_action="ignore")
        for name, column in columns.items()
    }
    levels = {name: set(column.dropna()) for name, column in spelt.items()}
    for pair in combinations(levels, 2):
        if levels[pair[0]].isdisjoint(levels[pair[1]]):
            seen = ", and ".join(f"{examples(sorted(map(str, levels[name])), 3)} in {name}" for name in pair)
            raise InputError(
                f'the covariate "{covariate}" has {seen}; write it alike in all, or give it as the option '
                "batch if each cohort has values of its own"
            )
    return [*spelt.values()]
