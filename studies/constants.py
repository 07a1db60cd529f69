"""Fit the constants of the forecast to observed draws, and apply them to others."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from featstab.benchmark.replication import evaluate, genes
from featstab.benchmark.replication.agreement import Agreement
from featstab.benchmark.replication.forecast import Calibration, Estimate, enlarged, forecast

#: Every fit starts here, and not from the product's constants, which have seen all the cohorts.
START = Calibration(*[0.5] * len(fields(Calibration)))
#: The share of the truths that an interval is fitted to miss. It is under 0.1, as new cohorts miss more.
MISSES = 0.08


def seen(rows: pd.DataFrame) -> Agreement:
    """The rows' agreements as one, with arrays for numbers."""
    return Agreement(**{field.name: rows[field.name].to_numpy() for field in fields(Agreement)})


def larger(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that a run would extend to larger cohorts, with the mean truth of draws of that size."""
    keys = ["task", "selector", "size", "n"]
    truths = rows.groupby(keys)["truth"].mean()
    earning = rows["halves"] - rows["decoy_halves"] >= evaluate.GROWING_EARNED
    rows = rows[earning & (rows["signal"] <= evaluate.GROWING_SIGNAL)].drop(columns="truth")
    grown = pd.concat(rows.assign(factor=factor, n=rows["n"] * factor) for factor in evaluate.FACTORS)
    return grown.join(truths, on=keys, how="inner")


def fit(rows: pd.DataFrame) -> Calibration:
    """The constants, a few at a time: by squared error, and those of intervals by Winkler's score."""
    grown = larger(rows)
    now, then, factor = seen(rows), seen(grown), grown["factor"].to_numpy()
    truth, later = rows["truth"].to_numpy(), grown["truth"].to_numpy()
    found = _best(START, ["step", "lift"], lambda c: np.mean((forecast(now, c).value - truth) ** 2))
    found = _best(found, ["cohort", "short", "few"], lambda c: _winkler(forecast(now, c), truth))
    found = _best(found, ["growth"], lambda c: np.mean((enlarged(then, factor, c).value - later) ** 2))
    found = _best(found, ["doubt"], lambda c: _winkler(enlarged(then, factor, c), later))
    return _best(found, ["frequency", "strength"], _gene_loss(rows, forecast(now, found).value))


def _best(constants: Calibration, names: list[str], loss: Callable[[Calibration], float]) -> Calibration:
    def changed(values: np.ndarray) -> Calibration:
        return replace(constants, **dict(zip(names, np.abs(values).tolist(), strict=True)))

    start, options = [getattr(constants, name) for name in names], {"xatol": 0.005, "fatol": 1e-5}
    return changed(minimize(lambda x: loss(changed(x)), start, method="Nelder-Mead", options=options).x)


def _winkler(estimate: Estimate, truth: np.ndarray) -> float:
    outside = np.maximum(estimate.low - truth, 0) + np.maximum(truth - estimate.high, 0)
    return np.mean(estimate.high - np.maximum(estimate.low, 0) + 2 / MISSES * outside)


def _gene_loss(rows: pd.DataFrame, values: np.ndarray) -> Callable[[Calibration], float]:
    """The squared error of the chances in the short lists. Newton's method shifts all lists at once."""
    short = (rows["size"] == 20).to_numpy()
    clues, back = (np.stack(rows[name][short]) for name in ("clues", "came_back"))
    mean = genes.mean_chance(values[short], 20, rows["n_features"][short].to_numpy())[:, None]

    def loss(constants: Calibration) -> float:
        odds = clues @ [constants.frequency, constants.strength]
        odds += logit(mean) - odds.mean(axis=1, keepdims=True)
        for _ in range(5):
            chance = expit(odds)
            slope = (chance * (1 - chance)).mean(axis=1, keepdims=True)
            odds += np.clip((mean - chance.mean(axis=1, keepdims=True)) / slope, -1, 1)
        return np.mean((expit(odds) - back) ** 2)

    return loss


def applied(rows: pd.DataFrame, constants: Calibration) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with their forecasts and their genes' chances, and the same for larger cohorts."""
    now, grown = forecast(seen(rows), constants), larger(rows)
    lists = zip(rows["clues"], now.value, rows["n_features"], strict=True)
    chances = [genes.chances(*each, constants) for each in lists]
    then = enlarged(seen(grown), grown["factor"].to_numpy(), constants)
    return rows.assign(**vars(now), chances=chances), grown.assign(**vars(then))


def held_out(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `applied`, for each cohort with constants that were fitted to the others."""
    parts = [applied(own, fit(rows[rows["cohort"] != name])) for name, own in rows.groupby("cohort")]
    now, grown = zip(*parts, strict=True)
    return pd.concat(now), pd.concat(each for each in grown if len(each))
