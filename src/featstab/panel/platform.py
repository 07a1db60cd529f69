"""From new samples' raw values to the panel's genes: on its own platform, or adapted from another."""

import warnings
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from featstab.datasets.annotation.gene_index import GeneIndex
from featstab.datasets.annotation.symbols import symbols_of
from featstab.datasets.dataset import Dataset
from featstab.datasets.preprocessing.distribution import Distribution, spaced, whole_share
from featstab.datasets.preprocessing.scale import PER_MILLION, to_log_scale
from featstab.datasets.preprocessing.split import filled
from featstab.datasets.spec import DatasetOptions
from featstab.panel.samples import NewSamples
from featstab.panel.stored import Gene, Panel, Platform, RawValues
from featstab.stats.background import group_means
from featstab.stats.prediction.transfer import (
    Adapted,
    adapt_cohort,
    on_training_scale,
    spread_apart_from_classes,
    typical_ratio,
)
from featstab.support.errors import InputError
from featstab.support.wording import count, examples

#: A sample's level is judged on so many genes from all over the data, if it has enough of them.
LANDMARKS, FEWEST_LANDMARKS = 200, 50
#: A new sample may lie this many times as far out as any training sample, and always so many SDs.
REACH, SHIFT_SDS, DISTANCE_SDS = 2, 2, 4
#: A sample's depth is known from features that usually hold this share of its reads.
READS_NEEDED = 0.9
#: A gene that is empty in all of at least so many samples was not measured.
EMPTY_IN = 5
FEWEST_TO_ADAPT = 10
#: If more of a cohort than this share is out of reach, the whole of it is likely to be on another scale.
STRAY_SHARE = 0.03
#: The SD of the genes' offsets from training, in SDs between samples, is about 1 on another platform. Another
#: series or a subtype on the same platform has about this much, or as much as one class had in training.
USUAL_OFFSET = 0.5
#: It may exceed that by this margin, and by this number divided by that of the training samples.
OFFSET_MARGIN, SMALL_STUDY = 0.25, 5
#: The median size of normal values, in SDs.
NORMAL_MEDIAN = 0.6745
#: Values are in whole numbers if more than this share of those that are not 0 are.
MOSTLY = 0.5
#: Values per million sum to a million within this share, which rounding stays below.
PER_MILLION_SLACK = 0.002
#: Libraries of one study differ less than this from their mean. FPKM sum to well under a million.
DEPTHS = 10
OTHER_PLATFORM = "or set the option adapt if they come from another platform"
SHARED_GENES = "Build the panel again from the genes that both have, with these data as the option candidates"
SYMBOLS = (
    "The two name their genes differently. Give the symbols with the option features, here or when building "
    "the panel, wherever the IDs are not symbols"
)
_MERGES: dict[str, Callable[..., np.ndarray]] = {"mean": np.nanmean, "median": np.nanmedian, "sum": np.nansum}


class Values(NamedTuple):
    """Samples x the panel's genes, x its landmarks and x all features but its genes, on a log scale.

    `reads` has its genes' raw values, where those may be counts whose depth is unknown.
    """

    genes: np.ndarray
    landmarks: np.ndarray
    others: np.ndarray
    reads: np.ndarray | None = None


def gene_of(dataset: Dataset, id: str) -> Gene:
    """Describe one of a dataset's features as a panel finds it in other data."""
    symbol = "" if dataset.symbols is None else dataset.symbols[id]
    return Gene(id=id, symbol=symbol, probes=(dataset.probes or {}).get(id, (id,)))


def describe_platform(dataset: Dataset, Z: np.ndarray) -> Platform:
    """Describe the training samples, in which the panel's genes have the standardised values Z."""
    outcome, dataset = dataset.outcome, dataset.with_all_features
    X = filled(dataset.X.to_numpy())
    varying = np.flatnonzero((X[0] != X).any(axis=0))
    columns = varying[spaced(len(varying), LANDMARKS)]
    marks = X[:, columns]
    shifts = np.median(marks - marks.mean(axis=0), axis=1)
    sds = (marks - shifts[:, None]).std(axis=0)
    strata = (marks[outcome.strata == code] - marks.mean(axis=0) for code in np.unique(outcome.strata))
    usual_offset = max(USUAL_OFFSET, *(_offset(off, sds, len(X)) for off in strata))
    class_means = group_means(Z, outcome.values) if outcome.classes else Z[:0]
    return Platform(
        landmarks=tuple(gene_of(dataset, id) for id in dataset.X.columns[columns]),
        means=marks.mean(axis=0).tolist(),
        shift=max(REACH * np.abs(shifts).max(), SHIFT_SDS * np.median(marks.std(axis=0))),
        distance=max(REACH * _distances(Z).max(), DISTANCE_SDS),
        offset=usual_offset + OFFSET_MARGIN + SMALL_STUDY / len(X),
        sds=sds.tolist(),
        class_means=class_means.tolist(),
        gene_sds=spread_apart_from_classes(Z, class_means).tolist(),
        raw_values=_raw_values(dataset),
    )


def _raw_values(dataset: Dataset) -> RawValues:
    if dataset.counts is not None:
        return "whole counts" if whole_share(dataset.counts.to_numpy()) > MOSTLY else "estimated counts"
    if dataset.transform == "log2" and dataset.probes is None:
        raw = (2 ** dataset.X.to_numpy() - dataset.scale.offset).round(6)
        return "other" if whole_share(raw) > MOSTLY else "decimal intensities"
    return "other"


def same_platform(panel: Panel, samples: NewSamples) -> Values:
    """Bring the samples to the panel's log scale. No sample's values depend on another sample."""
    raw, source, scale, platform = samples.raw, samples.source, panel.scale, panel.platform
    probes = [probe for gene in panel.genes for probe in gene.probes]
    values = raw.reindex(columns=probes)
    absent = values.isna().all() if len(raw) >= EMPTY_IN else ~values.columns.isin(raw.columns)
    lacking = set(values.columns[absent])
    way_out = f"{SHARED_GENES}. Samples from another platform also need the option adapt"
    _require(panel, source, [gene for gene in panel.genes if lacking.intersection(gene.probes)], way_out)
    _require_same_units(panel, samples)
    typical = np.array(scale.typical)
    if scale.method in PER_MILLION and len(typical):
        share = typical[pd.Index(scale.features).isin(raw.columns)].sum() / typical.sum()
        if not share >= READS_NEEDED:
            raise InputError(
                f"{source}: its genes usually hold {share:.0%} of a sample's reads, too few to tell its "
                "depth; give the counts of all genes, not only the panel's"
            )
    try:
        logs = scale.apply(raw, source)
    except InputError as error:
        raise InputError(f"{error}, {OTHER_PLATFORM}") from None
    X = _merged(logs, [gene.probes for gene in panel.genes], panel.merge)
    _require_values(samples, X)
    marks = _merged(logs, [gene.probes for gene in platform.landmarks], panel.merge)
    off = marks - platform.means
    judged = np.count_nonzero(~np.isnan(off), axis=1) >= FEWEST_LANDMARKS
    shifts = np.zeros(len(X))
    shifts[judged] = np.nanmedian(off[judged], axis=1) if judged.any() else 0
    _require_near(samples, np.abs(shifts), platform.shift, "log values lie about {:.2g}", OTHER_PLATFORM)
    distances = _distances(np.where(np.isnan(X), np.nan, panel.model.standardised(X)))
    _require_near(samples, distances, platform.distance, "panel genes lie about {:.3g} SDs", OTHER_PLATFORM)
    offset = _offset(off, np.array(platform.sds), panel.samples) if len(X) >= FEWEST_TO_ADAPT else 0
    if offset > (platform.offset or np.inf):
        raise InputError(
            f"{source}: across its samples, each gene is shifted by an amount of its own, about {offset:.2g} "
            "SDs, from those that the panel was built on. Give values processed in the same way, "
            f"{OTHER_PLATFORM}"
        )
    return Values(X, marks, logs.drop(columns=probes).to_numpy())


def _offset(off: np.ndarray, sds: np.ndarray, n_training: int) -> float:
    """Estimate the SD of the genes' offsets from training, in training SDs, less what sampling explains.

    Args:
        off: Samples x landmarks, less their means in training.
        sds: The landmarks' SDs in training.
        n_training: The number of training samples.
    """
    usable = ~np.isnan(off).all(axis=0) & (sds > 0)
    if usable.sum() < FEWEST_LANDMARKS:
        return 0
    off = filled(off[:, usable])
    Z = (off - np.median(off, axis=1, keepdims=True)) / sds[usable]
    # Samples of one subtype or one subject lie as much off centre as they vary less.
    sampling = max(1 - np.median(Z.var(axis=0)), 1 / len(Z)) + 1 / n_training
    spread = np.median(np.abs(Z.mean(axis=0))) / NORMAL_MEDIAN
    return float(np.sqrt(max(spread**2 - sampling, 0)))


def _require_same_units(panel: Panel, samples: NewSamples) -> None:
    """Refuse TPM in place of counts, and the reverse, since they differ by each gene's length."""
    raw, built_on = samples.raw.to_numpy(), panel.platform.raw_values
    whole = np.array([whole_share(row) > MOSTLY for row in raw])
    if built_on == "decimal intensities":
        wrong = whole & (raw.shape[1] >= FEWEST_LANDMARKS and Distribution(raw).measurement == "counts")
        difference = "are read counts, and the panel was built on other values, such as TPM"
    elif built_on != "other":
        wrong = _sums_to_a_million(np.nansum(raw, axis=1)) & ~_sums_to_a_million(sum(panel.scale.typical))
        # One library among several may have a million reads by chance.
        wrong &= ~whole | wrong.all()
        if built_on == "whole counts":
            wrong |= ~whole & (np.nansum(raw, axis=1) > 0)
        else:
            wrong |= ~whole & _other_depth(panel, samples.raw)
            if len(raw) >= FEWEST_TO_ADAPT:
                wrong |= ~whole & (Distribution(raw, named_counts=True).measurement != "counts")
        difference = "are not the raw read counts that the panel was built on, but perhaps TPM or FPKM"
    else:
        return
    if wrong.any():
        raise InputError(
            f"{samples.source}: the values of {examples(samples.raw.index[wrong], 10)} {difference}. Give "
            "values of the same kind, or set the option adapt to move the whole cohort"
        )


def _other_depth(panel: Panel, raw: pd.DataFrame) -> np.ndarray:
    """Mark the samples whose total is far from the training libraries' in the same features."""
    usual = pd.Series(panel.scale.typical, panel.scale.features).reindex(raw.columns).sum()
    totals = raw.sum(axis=1).to_numpy()
    return np.asarray((totals > DEPTHS * usual) | (totals < usual / DEPTHS))


def _sums_to_a_million(totals: np.ndarray | float) -> np.ndarray:
    return np.isclose(totals, 1e6, rtol=PER_MILLION_SLACK)


def adapted(panel: Panel, samples: NewSamples, options: DatasetOptions) -> tuple[Values, Adapted, list[str]]:
    """Give the log values, the adapted genes, and notices."""
    raw, source = samples.raw, samples.source
    if len(raw) < FEWEST_TO_ADAPT:
        raise InputError(
            f"{source}: has {count(len(raw), 'sample')}, and adapting learns from the cohort; "
            f"give at least {FEWEST_TO_ADAPT}"
        )
    X = raw.to_numpy(copy=True)
    notices = to_log_scale(source, X, raw.index, raw.columns, samples.features, options)[2]
    measured, symbols = ~np.isnan(X).all(axis=0), symbols_of(samples.features)
    logs = pd.DataFrame(X, raw.index, raw.columns).loc[:, measured]
    index = GeneIndex(logs.columns, None if symbols is None else symbols[measured])
    probes, landmarks = (
        _matched(genes, logs.columns, index) for genes in (panel.genes, panel.platform.landmarks)
    )
    lacking = [gene for gene, found in zip(panel.genes, probes, strict=True) if not found]
    # If other genes are found, the two name their genes alike, and these were not measured.
    _require(panel, source, lacking, SHARED_GENES if any(probes + landmarks) else SYMBOLS)
    _require_values(samples, X := _merged(logs, probes, panel.merge))
    matches = zip(panel.genes, probes, strict=True)
    if by_symbol := [gene.symbol or gene.id for gene, found in matches if {*found}.isdisjoint(gene.probes)]:
        notices.append(f"Matched {count(len(by_symbol), 'gene')} by symbol: {examples(by_symbol, 10)}.")
    marks = _merged(logs, landmarks, panel.merge)
    Z = _rescaled(panel, filled(X), marks)
    distances, way_out = _distances(Z - Z.mean(axis=0)), "or more of the platform's genes"
    # Single genes vary more on one platform than on another, so only gross distances are refused.
    limit = REACH * panel.platform.distance
    _require_near(samples, distances, limit, "panel genes lie about {:.3g} SDs", way_out)
    cohort = adapt_cohort(Z, np.array(panel.platform.class_means))
    notices.append(
        "The cohort was adapted to the panel's platform, so each call depends on the other samples, and the "
        "expected performance and the probabilities may not hold."
    )
    if panel.classes:
        notices.append(
            "Adapting takes the cohort to hold all the classes. If it holds only one, it cannot be adapted, "
            "and these calls are not to be used."
        )
    others = logs.drop(columns=[*chain(*probes)]).to_numpy()
    return Values(X, marks, others, _merged(raw, probes, "sum")), cohort, notices


def _matched(genes: Sequence[Gene], ids: pd.Index, index: GeneIndex) -> list[list[str]]:
    """Give the IDs that stand for each gene on another platform: its own, or else all with its name."""
    found = []
    for gene in genes:
        by_name = filter(None, map(index.find, (*gene.probes, gene.symbol, gene.id)))
        found.append([probe for probe in gene.probes if probe in ids] or list(ids[next(by_name, [])]))
    return found


def values_in(cohort: Dataset, genes: Sequence[Gene], landmarks: Sequence[Gene], merge: str) -> Values:
    """Give a loaded cohort's values of these genes and landmarks, matched and merged as `adapted` does it."""
    X, index = cohort.X, GeneIndex.of(cohort)
    probes, marks = (_matched(each, X.columns, index) for each in (genes, landmarks))
    reads = None if cohort.counts is None else _merged(cohort.counts, probes, "sum")
    return Values(_merged(X, probes, merge), _merged(X, marks, merge), np.empty((len(X), 0)), reads)


def _rescaled(panel: Panel, X: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Standardise X at the level and spread of the training samples, as the landmarks tell them.

    The spread is that of a gene between samples. The spread between genes also holds each probe's own offset.
    """
    platform = panel.platform
    found, sds = ~np.isnan(marks).all(axis=0), np.array(platform.sds)
    marks = filled(marks[:, found])
    varying = (marks != marks[0]).any(axis=0) & (sds[found] > 0)
    if varying.sum() < FEWEST_LANDMARKS:
        return _rescaled_by_own_genes(panel.model.standardised(X), platform)
    marks, means, sds = marks[:, varying], np.array(platform.means)[found][varying], sds[found][varying]
    shifts = np.median(marks - marks.mean(axis=0), axis=1, keepdims=True)
    return panel.model.standardised(on_training_scale(X - shifts, marks - shifts, means, sds))


def _rescaled_by_own_genes(Z: np.ndarray, platform: Platform) -> np.ndarray:
    """Give the panel's genes their spread in training, where too few landmarks were measured to tell it."""
    if not platform.gene_sds:
        return Z
    spread, centre = spread_apart_from_classes(Z, np.array(platform.class_means)), Z.mean(axis=0)
    return centre + (Z - centre) / typical_ratio(spread, np.array(platform.gene_sds))


def _merged(logs: pd.DataFrame, probes: Sequence[Sequence[str]], how: str) -> np.ndarray:
    """Merge each gene's probes into samples x genes, with NaN where none has a value."""
    values, X = logs.to_numpy(), np.full((len(logs), len(probes)), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for column, names in enumerate(probes):
            at = logs.columns.get_indexer(names)
            if len(at) and (at >= 0).all():
                own = np.ascontiguousarray(values[:, at])
                X[:, column] = _MERGES[how](own, axis=1)
    return X


def _distances(Z: np.ndarray) -> np.ndarray:
    return np.nanmedian(np.abs(Z), axis=1)


def _require(panel: Panel, source: str, lacking: list[Gene], way_out: str) -> None:
    if lacking:
        named = [(" + ".join(gene.probes), gene.symbol) for gene in lacking]
        names = [f"{ids} ({symbol})" if symbol not in ("", ids) else ids for ids, symbol in named]
        raise InputError(
            f"{source}: lacks {len(lacking):,} of the panel's {count(len(panel.genes), 'gene')}: "
            f"{examples(names, 20)}. {way_out}"
        )


def _require_values(samples: NewSamples, X: np.ndarray) -> None:
    if (empty := np.isnan(X).mean(axis=1) > 0.5).any():
        raise InputError(
            f"{samples.source}: most of the panel's genes have no value in "
            f"{examples(samples.raw.index[empty], 10)}; leave such samples out with the option ignore"
        )


def _require_near(samples: NewSamples, found: np.ndarray, limit: float, how_far: str, way_out: str) -> None:
    if not (far := ~(found <= limit)).any():
        return
    advice = "Leave them out with the option ignore, give"
    if far.sum() > max(1, STRAY_SHARE * len(far)):
        advice = "So many are no strays, and the calls of the others would be wrong too. Give"
    raise InputError(
        f"{samples.source}: the values of {examples(samples.raw.index[far], 10)} are on another scale: "
        f"their {how_far.format(np.median(found[far]))} from those that the panel was built on. {advice} "
        f"values processed in the same way, {way_out}"
    )
