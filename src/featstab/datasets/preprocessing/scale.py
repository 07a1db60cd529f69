"""Bringing values to a log scale. No step sees the outcome, and each applies to a single sample too."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from featstab.datasets.preprocessing.distribution import (
    FEW_READS,
    Distribution,
    Measurement,
    spaced,
    whole_share,
)
from featstab.datasets.preprocessing.upper_quantiles import SampleRange
from featstab.datasets.spec import DatasetOptions, Transform
from featstab.datasets.vocabulary import LENGTH
from featstab.stats.blocks import by_blocks
from featstab.stats.tmm import tmm_logs, tmm_reference
from featstab.support.errors import InputError
from featstab.support.wording import examples

PER_MILLION = ("log_cpm", "tmm", "getmm")
#: Totals that differ by more than this factor are uneven.
UNEVEN = 1.5
FOUND = {
    "counts": "The values look like read counts",
    "composition": "The values are shares of each sample's total",
    "linear": "The values are on a linear scale",
    "signed": "The values are on a linear scale, and some are negative",
}


class Scale(BaseModel):
    """How a dataset's raw values became its `X`, in plain numbers: `Scale(**scale.model_dump())` is the same.

    `offset` is what "log2" adds, or the c of "asinh". `features` are the IDs before any were merged or cut
    away, and `typical` the mean size of their raw values. `heights` tells a sample on another scale.
    TMM compares a sample with the `reference`, and `centre` is the mean log2 factor of the dataset's own
    samples. GeTMM first divides by `kilobases`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Transform = "none"
    offset: float = 0
    floor: float | None = None
    ceiling: float | None = None
    zeros_missing: bool = False
    heights: SampleRange | None = None
    centre: float = 0
    features: tuple[str, ...] = Field(default=(), repr=False)
    typical: tuple[float, ...] = Field(default=(), repr=False)
    reference: tuple[float, ...] = Field(default=(), repr=False)
    kilobases: tuple[float, ...] = Field(default=(), repr=False)

    @property
    def formula(self) -> str:
        """What is done to a value x."""
        return {
            "none": "x",
            "log2": f"log2(x + {self.offset:g})" if self.offset else "log2(x)",
            "asinh": f"asinh(x / 2c) / ln 2 with c = {self.offset:.4g}, a log2 that is linear near 0",
            "log_cpm": "log2(CPM + 1)",
            "tmm": "log2(CPM + 1) with TMM factors",
            "getmm": "log2(GeTMM + 1)",
        }[self.method]

    def apply(self, raw: pd.DataFrame, source: str = "data") -> pd.DataFrame:
        """Bring raw samples x features to this scale. No sample's result depends on another sample.

        Columns go by ID, and those that the dataset did not have are left out. If some are lacking, a
        sample's depth is scaled up by their usual share of the reads. A sample on another scale is refused.
        """
        known = pd.Index(self.features or raw.columns)
        at = np.flatnonzero(known.isin(raw.columns))
        if not len(at):
            raise InputError(f"{source}: has none of the dataset's features ({examples(known, 3)})")
        X = raw[known[at]].to_numpy(dtype=np.float64, copy=True)
        if self.floor is not None or self.ceiling is not None:
            np.clip(X, self.floor, self.ceiling, out=X)
        # Part of the features reaches another height than all of them, by as much as their typical values do.
        typical = np.array([self.typical])
        if self.heights and typical.any() and (part := self.heights.reach(typical[:, at])[0]):
            way_out = "give raw values of the same kind as the dataset's"
            self.heights.check(source, X, raw.index, way_out, part / self.heights.reach(typical)[0])
        _check_signs(source, X, self.method)
        self._transform(source, X, raw.index, at)
        return pd.DataFrame(X, index=raw.index, columns=known[at], copy=False)

    def _transform(
        self,
        source: str,
        X: np.ndarray,
        samples: pd.Index,
        at: np.ndarray | slice,
        factors: np.ndarray | None = None,
    ) -> None:
        """Transform X, which has the `features` at `at`, in place. `factors` are its log2 TMM factors."""
        if self.zeros_missing or (self.method == "log2" and not self.offset):
            X[X == 0] = np.nan
        if self.method == "asinh":
            np.arcsinh(np.divide(X, 2 * self.offset, out=X), out=X)
            X /= np.log(2)
        elif self.method == "log2":
            np.log2(np.add(X, self.offset, out=X), out=X)
        elif self.method in PER_MILLION:
            kilobases = np.array(self.kilobases) if self.kilobases else np.ones(len(self.features))
            if self.kilobases:
                X /= kilobases[at]
            sizes = _library_sizes(source, X, samples)
            usual = np.array(self.reference) if self.reference else np.array(self.typical)
            if self.reference:
                factors = tmm_logs(X, usual[at]) if factors is None else factors
                sizes *= 2 ** (factors - self.centre)
            if X.shape[1] < len(usual):
                sizes *= usual.sum() / usual[at].sum()
            X *= 1e6 / sizes[:, None]
            np.log2(np.add(X, 1, out=X), out=X)


def to_log_scale(
    source: str,
    X: np.ndarray,
    samples: pd.Index,
    ids: pd.Index,
    features: pd.DataFrame,
    options: DatasetOptions,
) -> tuple[Scale, np.ndarray | None, list[str]]:
    """Transform X, whose floor and ceiling are set already, in place.

    Args:
        source: The file's name. The word "counts" in it is a hint.
        X: Samples x features.
        samples: The samples' IDs.
        ids: The features' IDs.
        features: The feature table, for the lengths that GeTMM needs.
        options: `transform`, `floor` and `ceiling` count.

    Returns:
        How it was done, the raw values if they are counts, and notices.
    """
    values = Distribution(X, re.search("counts?(?![a-z])", Path(source).name.lower()) is not None)
    found, method, auto = values.measurement, options.transform, options.transform == "auto"
    if found == "counts" and options.floor and values.lowest == options.floor:
        found = "linear"
    sample_range = SampleRange.learn(values)
    if auto and sample_range:
        way_out = "correct them, leave them out with the option ignore, or name a transform to go on"
        sample_range.check(source, X, samples, way_out)
    if auto:
        method = _suited(source, found, values)
    _check_signs(source, X, method)

    zeros_missing, offset = auto and values.zeros_are_missing, 0.0
    if method == "log2" and not zeros_missing:
        offset = values.offset
    elif method == "asinh":
        negative = np.concatenate([row[row < 0] for row in X])
        offset = -float(np.median(negative, overwrite_input=True)) if len(negative) else 1.0
    kilobases = _kilobases(source, features) if method == "getmm" else np.empty(0)
    reference, factors = np.empty(0), np.zeros(len(X))
    if method in ("tmm", "getmm"):
        rates = X / kilobases if method == "getmm" else X
        _library_sizes(source, rates, samples)
        reference = np.nan_to_num(rates[tmm_reference(rates)])
        factors = tmm_logs(rates, reference)
    scale = Scale(
        method=method,
        offset=offset,
        floor=options.floor,
        ceiling=options.ceiling,
        zeros_missing=zeros_missing,
        heights=sample_range,
        centre=factors.mean(),
        features=tuple(ids),
        typical=tuple(by_blocks(_mean_size, X[spaced(len(X), 50)]).tolist()),
        reference=tuple(reference.tolist()),
        kilobases=tuple(kilobases.tolist()),
    )
    notices = _notices(scale, auto, found, values)
    is_counts = found == "counts" or (options.transform in PER_MILLION and whole_share(values.some) >= 0.25)
    counts = X.copy() if is_counts else None
    scale._transform(source, X, samples, slice(None), factors)
    return scale, counts, notices


def _mean_size(X: np.ndarray) -> np.ndarray:
    """Average each column's absolute values, with a gap as 0."""
    return np.fmax(np.abs(X), 0).mean(axis=0)


def _suited(source: str, found: Measurement, values: Distribution) -> Transform:
    """Choose the transform for this kind of measurement, or refuse if the values allow two."""
    if found == "counts":
        # TMM's ratios mean little between single reads.
        return "tmm" if values.quantile(0.5) >= FEW_READS else "log_cpm"
    if found != "linear":
        return "asinh" if found == "signed" else "log2" if found == "composition" else "none"
    if values.levels.in_step:
        return "tmm"
    if values.levels.doubtful:
        raise InputError(
            f"{source}: some samples are much higher overall than others, and the values cannot tell why. "
            'Set the option transform to "tmm" if that is depth or loading, or to "log2" if it is biology'
        )
    return "log2"


def _check_signs(source: str, X: np.ndarray, method: Transform) -> None:
    if method not in ("none", "asinh") and (low := np.fmin.reduce(X, axis=None)) < 0:
        raise InputError(
            f'{source}: has negative values (down to {low:g}), which the transform "{method}" '
            'cannot take; set a floor, or use "asinh" for linear values and "none" for logged ones'
        )


def _notices(scale: Scale, auto: bool, found: Measurement, values: Distribution) -> list[str]:
    """Say what is done to the values, and name any sign that it does not suit them."""
    notices = [
        f"Values {side} {bound:g} were set to {bound:g}."
        for side, bound in (("below", scale.floor), ("above", scale.ceiling))
        if bound is not None
    ]
    if scale.zeros_missing:
        notices.append(
            f"Zeros lie far below all other values (from {values.quantile(0):,.4g}), and are taken to mean "
            f'missing. To keep them, set the option transform to "{scale.method}".'
        )
    if scale.method == "none":
        return notices
    if not auto:
        notices.append(f"The values were transformed to {scale.formula}.")
        if found == "logs" and whole_share(values.some) < 0.98:
            notices.append('The values looked logged already; if so, set the option transform to "none".')
    elif found == "linear" and scale.method == "tmm":
        notices.append(
            "All features rise and fall together from sample to sample, as they do when depth or loading "
            f"differs. So they were transformed to {scale.formula}. If that is biology, set the "
            'option transform to "log2".'
        )
    else:
        notices.append(
            f"{FOUND[found]}, so they were transformed to {scale.formula}. "
            'To keep them, set the option transform to "none".'
        )
        if found == "linear" and values.totals.max() > UNEVEN * values.totals.min():
            notices.append(
                f"The samples' totals differ more than {UNEVEN}-fold, which log2 does not correct. If "
                'that is depth or loading and not biology, set the option transform to "tmm".'
            )
    return notices


def _library_sizes(source: str, X: np.ndarray, samples: pd.Index) -> np.ndarray:
    sizes = np.array([np.nansum(row) for row in X])
    if not sizes.all():
        raise InputError(
            f"{source}: no reads are counted for {examples(samples[sizes == 0])}; leave such samples out "
            'with the option ignore, or set the option transform to "log2"'
        )
    return sizes


def _kilobases(source: str, features: pd.DataFrame) -> np.ndarray:
    column = next((name for name in features.columns if name in LENGTH), None)
    if column is None:
        raise InputError(
            f"{source}: GeTMM needs gene lengths; give a table with a column length as the option features"
        )
    lengths = pd.to_numeric(features[column], errors="coerce").to_numpy(dtype=float)
    if not (lengths > 0).all():
        lacking = examples(features.index[~(lengths > 0)])
        raise InputError(
            f'{source}: GeTMM needs every gene\'s length, and "{column}" has none for {lacking}; add them'
        )
    return lengths / 1000
