"""Fit the forecast's constants to observed lists, and apply them to others."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from featstab.benchmark.confirmation import forecast
from featstab.benchmark.confirmation.forecast import Constants, ListClues

#: Every fit starts here, and not from the product's constants, which have seen all the cohorts.
START = Constants(*[0.5] * len(fields(Constants)))
#: The share of the truths that an interval is fitted to miss.
MISSES = 0.13


def stacked(rows: pd.DataFrame) -> ListClues:
    """Join the clues of equally long lists, as lists x genes."""
    parts = (np.array([getattr(clues, field.name) for clues in rows["clues"]]) for field in fields(ListClues))
    return ListClues(*(part.reshape(len(rows), -1) for part in parts))


class _Lists:
    """Equally long lists with their truths."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.clues, self.truth = stacked(rows), rows["truth"].to_numpy()
        self.chances = np.stack(rows["true_chances"])
        self.curves = pd.DataFrame(rows["curve"].tolist()).drop(columns=1)

    def error(self, constants: Constants) -> float:
        """Add the squared error of the lists to a quarter of that of their genes."""
        chances = forecast.gene_chances(self.clues, 1, constants)
        return np.mean((chances.mean(axis=1) - self.truth) ** 2) + np.mean((chances - self.chances) ** 2) / 4

    def winkler(self, constants: Constants) -> float:
        """Score the intervals by their width and their misses."""
        _, low, high = forecast.confirmed_share(self.clues, 1, constants)
        outside = np.maximum(low - self.truth, 0) + np.maximum(self.truth - high, 0)
        return np.mean(high - low + 2 / MISSES * outside)

    def growth_error(self, constants: Constants) -> float:
        """Give the squared error at other sizes, for the lists that could be given a number of samples."""
        shown = self.clues.signal[:, 0] <= forecast.SHOWN_SIGNAL
        errors = []
        for factor, truth in self.curves.items():
            rows = shown & truth.notna().to_numpy()
            clues = ListClues(*(getattr(self.clues, field.name)[rows] for field in fields(ListClues)))
            errors.append(forecast.gene_chances(clues, factor, constants).mean(axis=1) - truth[rows])
        return np.mean(np.concatenate(errors) ** 2)


def fit(rows: pd.DataFrame) -> Constants:
    """Fit the constants, a few at a time, to the lists of real outcomes."""
    groups = [_Lists(part) for _, part in rows[~rows["null"]].groupby("k")]

    def best(constants: Constants, names: list[str], loss: Callable[[_Lists, Constants], float]) -> Constants:
        def changed(values: np.ndarray) -> Constants:
            return replace(constants, **dict(zip(names, values.tolist(), strict=True)))

        start = [getattr(constants, name) for name in names]
        bounds = [(-1, 1) if name.startswith("offset") else (0, 4) for name in names]
        found = minimize(
            lambda x: sum(loss(each, changed(x)) for each in groups), start, bounds=bounds, tol=1e-6
        )
        return changed(found.x)

    found = best(
        START,
        ["restored", "surprise", "offset", "offset_unhalved", "variable", "variable_unhalved", "spread"],
        _Lists.error,
    )
    found = best(found, ["cohort", "cohort_unhalved", "short"], _Lists.winkler)
    return best(found, ["growth"], _Lists.growth_error)


def applied(rows: pd.DataFrame, constants: Constants) -> pd.DataFrame:
    """Give the rows with their forecasts, and with the share that a study of `samples_needed` confirms."""
    found = []
    for row in rows.itertuples():
        value, low, high = map(float, forecast.confirmed_share(row.clues, 1, constants))
        factor = forecast.observations_needed(row.clues, 6, constants) / row.n
        planned = np.interp(np.log(factor), np.log([*row.curve]), [*row.curve.values()], np.nan, np.nan)
        chances = forecast.gene_chances(row.clues, 1, constants)
        expected = (row.effects * forecast.effect_shares(row.clues, constants)).sum()
        _, later_low, later_high = forecast.confirmed_share(row.clues, 2, constants)
        doubled = later_low <= row.curve[2] <= later_high if 2 in row.curve else np.nan
        found.append((value, low, high, planned, chances, expected, float(doubled)))
    columns = ["value", "low", "high", "planned", "chances", "expected_effects", "covered_if_doubled"]
    return rows.join(pd.DataFrame(found, rows.index, columns))


def held_out(rows: pd.DataFrame) -> pd.DataFrame:
    """Apply to each cohort the constants that were fitted to the others."""
    return pd.concat(applied(own, fit(rows[rows["cohort"] != name])) for name, own in rows.groupby("cohort"))
