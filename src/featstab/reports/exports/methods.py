"""The methods paragraph. Each sentence stands only if the tables show that its step was run."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.results import Tables
from featstab.reports import scope
from featstab.reports.exports.citations import REFERENCES, SELECTORS, USED_BY
from featstab.reports.text import printable
from featstab.wording import count, listing

_TRAITS = ("binary_only", "needs_network", "stochastic")
_CLASSIFIERS = {
    "logistic": "L2-penalised logistic regression (C = 1, balanced class weights)",
    "svm": "a linear support vector machine (C = 1, balanced class weights)",
    "centroid": "a nearest-centroid classifier",
}
_TRANSFORMS = {
    "log2": "log2 (with 1 added if there were zeros)",
    "asinh": "asinh(x / 2c) / ln 2, with c the median size of the negative values",
    "log_cpm": "log2(CPM + 1)",
    "tmm": "log2(CPM + 1) with TMM factors",
    "getmm": "log2(GeTMM + 1)",
}


def describe(tables: Tables) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    ran = set(tables.fits["selector"][tables.fits["status"] == "ok"])
    records = [record for record in tables.manifest.selectors if record.label in ran]
    if not records:
        return "No fit finished, so there is no method to describe.", []
    steps = (_software, _data, _selectors, _stability, _performance, _whole_data, _patients, _missing)
    paragraph = printable(" ".join(sentence for step in steps for sentence in step(tables, records)))
    return paragraph, [reference for short, reference in REFERENCES.items() if short in paragraph]


def settings(record: SelectorRecord) -> str:
    """A selector's parameters as a suite would give them, without those that are unset or say nothing new."""
    given = {key: value for key, value in record.parameters.items() if key not in _TRAITS}
    return ", ".join(f"{key} = {value}" for key, value in given.items() if value not in (None, record.name))


def _per_selector(values: dict[str, int], noun: str) -> str:
    """A count such as "3 shufflings", or "3 shufflings (1 for glrp)" if the selectors differ."""
    labels = defaultdict(list)
    for label, value in values.items():
        labels[value].append(label)
    usual = max(labels, key=lambda value: (value > 0, len(labels[value])))
    others = [f"{value or 'none'} for {listing(names)}" for value, names in labels.items() if value != usual]
    return count(usual, noun) + (f" ({'; '.join(others)})" if others else "")


def _software(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    versions, names = dict(tables.manifest.versions), {record.name for record in records}
    own = versions.pop("featstab", "")
    libraries = [
        f"{name} {version}" for name, version in versions.items() if names & USED_BY.get(name, names)
    ]
    yield (
        f"Feature selection was benchmarked with featstab {own} ({', '.join(libraries)}; "
        f"seed {tables.manifest.suite['seed']})."
    )


def _data(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    described = [
        f"{row.dataset} ({row.samples:,} samples: {row.class_counts}; {row.features:,} features)"
        for row in tables.datasets.itertuples()
    ]
    yield f"The {'datasets were' if len(described) > 1 else 'dataset was'} {listing(described)}."
    given, rows = tables.manifest.suite["datasets"], list(tables.datasets.itertuples())
    prepared = defaultdict(list)
    if tables.manifest.suite["resampling"]["scheme"] == "cross_cohort":
        # The rows are pairs, beginning with the first cohort against each of the others.
        applied = [rows[0].transform.partition(", ")[0], *(row.transform.rpartition(", ")[2] for row in rows)]
        for number, (options, transform) in enumerate(zip(given, applied, strict=False), 1):
            steps = _preparation(options, transform)
            prepared["; ".join(steps)].append(options.get("name", f"cohort {number}"))
    else:
        for row, options in zip(rows, given, strict=True):
            prepared["; ".join(_preparation(options, row.transform))].append(row.dataset)
    yield from (f"For {listing(names)}, {steps}." for steps, names in prepared.items() if steps)
    yield "Any missing value was filled with its feature's median in the training set."
    designs = tables.datasets.groupby("design", sort=False)["dataset"]
    each = [design + (f" for {listing(names)}" if len(designs) > 1 else "") for design, names in designs]
    yield f"All selectors saw the same training sets ({'; '.join(each)})."


def _preparation(options: dict[str, Any], transform: str) -> Iterator[str]:
    """What was done to a dataset's values, in order, from its table in the suite."""
    for key, side in (("floor", "below"), ("ceiling", "above")):
        if key in options:
            yield f"values {side} {options[key]:g} were set to {options[key]:g}"
    if transform in _TRANSFORMS:
        yield f"values were transformed to {_TRANSFORMS[transform]}"
    if "collapse" in options:
        yield f"probes were collapsed to genes by their {options['collapse'].replace('_', ' ')}"
    if options.get("network") == "coexpression":
        yield "a co-expression network was built in each training set"
    elif "network" in options:
        cut = (
            f" (edge scores from {options['network_threshold']:g})" if "network_threshold" in options else ""
        )
        network = PurePath(options["network"]).name
        yield f"only genes in the main component of the network {network}{cut} were kept"
    if "variance_filter" in options:
        yield f"each training set was cut to its {options['variance_filter']:,} most variable features"


def _selectors(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    described = []
    for record in records:
        what, *papers = SELECTORS.get(record.name, ("" if record.name == record.label else record.name,))
        details = "; ".join(filter(None, [what, settings(record), *papers]))
        described.append(f"{record.label} ({details})" if details else record.label)
    yield f"The {'selectors were' if len(described) > 1 else 'selector was'} {listing(described)}."
    width, rows = scope.widths(tables), tables.stability
    ranked = rows[~rows["own_size"]].sort_values("k")
    sizes = {
        "all" if k >= width[name] else str(k): k >= width[name]
        for name, k in ranked[["dataset", "k"]].to_numpy()
    }
    if sizes:
        limit = (
            ", where a dataset had that many"
            if ranked.groupby("dataset")["k"].nunique().nunique() > 1
            else ""
        )
        top = listing(sorted(sizes, key=sizes.__getitem__))
        yield f"Lists held the top {top} genes{limit}; ties were broken at random."
    if own := rows["selector"][rows["own_size"]].unique().tolist():
        yield f"The size of the list was left to {listing(own)}."


def _stability(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    rows = tables.stability[tables.stability["value"].notna()]
    if not (rows["measure"] == "nogueira").any():
        return
    others = [measure for measure in rows["measure"].unique() if measure != "nogueira"]
    also = f" (further measures: {', '.join(others)})" if others else ""
    yield f"Stability across the training sets was measured by the index of Nogueira et al. 2018{also}."
    if rows["ci_low"].notna().any():
        yield "Its 95% intervals reflect resampling within a dataset, not the variation between cohorts."
    if rows["null"].notna().any():
        shufflings = _per_selector({record.label: record.permutations for record in records}, "shuffling")
        yield (
            f"As a control, the resampling was repeated under {shufflings} of the class labels, and excess "
            "stability was defined as (s - s0) / (1 - s0), with s0 the mean stability under shuffled labels."
        )


def _performance(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    rows, suite = tables.performance, tables.manifest.suite
    if rows.empty:
        return
    two_cohorts = suite["resampling"]["scheme"] == "cross_cohort"
    scaling = "within each cohort" if two_cohorts else "on the training set"
    baseline = ", beside random gene sets of the same size" if rows["random"].notna().any() else ""
    yield (
        f"For each training set, {_CLASSIFIERS[suite['classifier']]} was fitted on its selected genes, "
        f"standardised {scaling}, and scored on the held-out samples{baseline}."
    )


def _whole_data(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    if (tables.similarity["kind"] == "inter").any():
        yield "Selectors were compared by the overlap and Jaccard index of their lists from all samples."
    merged = set(tables.signatures["selector"][tables.signatures["consensus"]])
    if repeats := {record.label: record.repeats for record in records if record.label in merged}:
        yield (
            f"For {listing(repeats)}, the list from the whole dataset was a consensus of "
            f"{_per_selector(repeats, 'fit')} with different seeds "
            f"(equation {tables.manifest.suite['consensus_equation']} of Mungloo-Dilmohamud et al. 2019)."
        )


def _patients(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    if len(rows := tables.components):
        sizes = listing(map(str, sorted(rows["k"].unique())))
        yield (
            f"For {listing(rows['selector'].unique())}, each held-out patient's {sizes} most relevant genes "
            "were mapped to the network, and their connected components were counted."
        )
    if len(rows := tables.importance):
        yield (
            f"The models of {listing(rows['selector'].unique())} were tested again after permuting "
            "the values of the genes in any patient's list, and of as many random genes."
        )


def _missing(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    for status, what in (
        ("failed", "Fits failed, and the figures that need them are omitted, for"),
        ("skipped", "Not run:"),
    ):
        cells = (
            tables.fits[tables.fits["status"] == status].groupby("selector", sort=False)["dataset"].unique()
        )
        if len(cells):
            yield f"{what} {'; '.join(f'{label} on {listing(names)}' for label, names in cells.items())}."
