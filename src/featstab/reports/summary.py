"""One row per selector, with the warnings that say which figures not to trust.

The terminal, the report's first screen, the notebook view and the exported tables all show these rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.within import EASY, HIGH_NULL
from featstab.reports import scope
from featstab.reports.text import decimal, printable
from featstab.wording import count, listing

TIED_LIMIT = 0.5
EXCESS_NOISE = 0.2  # without any signal, excess has an SD near 0.1

WARNINGS = {
    "failed": "a fit did not finish, so the figures that need it are missing.",
    "skipped": "the selector could not be used on this dataset.",
    "stable without the labels": "it picks much the same genes after the class labels are shuffled "
    f"(stability above {HIGH_NULL}), so its stability says little about your classes.",
    "mostly ties": "it could not tell most of the listed genes from unlisted ones, and they were drawn by "
    "lot. Use a shorter list.",
    "no better than random genes": "its genes do not predict held-out samples clearly better than as many "
    "genes drawn at random.",
    "model did not learn": "the model that the genes come from did not learn the classes.",
}
GLOSSARY = {
    "Stability": "how alike the gene lists from different subsets of the samples are (Nogueira's index: "
    "0 is chance, 1 is always the same list). Its interval covers resampling noise on this dataset, not "
    "what a new cohort would give.",
    "Shuffled": "the stability that remains when the class labels are shuffled.",
    "Excess": "the share of the way from Shuffled to 1 that the true labels earn. "
    f"Below {EXCESS_NOISE} it may be noise.",
    "Accuracy": "balanced accuracy on held-out samples, from the listed genes alone.",
    "Random": "the same from as many genes drawn at random.",
}
HEADINGS = ["Selector", "Stability", "95% interval", "Shuffled", "Excess", "Accuracy", "Random", "Warnings"]
_KEYS = ["dataset", "k", "selector"]
_STABILITY = ["size", "own_size", "stability", "ci_low", "ci_high", "null", "excess", "tied", "chance"]
_ACCURACY = ["balanced_accuracy", "se", "random", "random_sd", "random_margin"]


def summary_table(tables: Tables, sizes: dict[str, list[int]]) -> pd.DataFrame:
    """A row per dataset, size and selector, those that did not finish included; highest excess first."""
    labels, asked = (
        scope.selectors(tables),
        set(zip(tables.fits["dataset"], tables.fits["selector"], strict=True)),
    )
    grid = [
        (name, k, label)
        for name, ks in sizes.items()
        for k in ks
        for label in labels
        if (name, label) in asked
    ]
    rows = pd.DataFrame(grid, columns=_KEYS).astype({"k": int})
    for frame, name, columns in (
        (tables.stability[tables.stability["measure"] == "nogueira"], "stability", _STABILITY),
        (tables.performance[tables.performance["metric"] == "balanced_accuracy"], _ACCURACY[0], _ACCURACY),
    ):
        found = scope.at_sizes(frame, tables, sizes).rename(columns={"value": name})
        rows = rows.merge(found[_KEYS + columns], on=_KEYS, how="left")
    rows["size"] = rows["size"].fillna(rows["k"]).astype(int)
    rows["own_size"] = rows["own_size"].eq(True)
    rows["warnings"] = _warnings(rows, tables)
    position = rows["dataset"].map({name: index for index, name in enumerate(sizes)})
    order = np.lexsort((-rows["stability"], -rows["excess"], rows["k"], position))
    return rows.iloc[order].reset_index(drop=True)


def _luck(rows: pd.DataFrame) -> pd.Series:
    """The accuracy above which a list is clearly better than the mean of random ones."""
    return rows["random"] + rows["random_margin"].fillna(0)


def _too_easy(rows: pd.DataFrame) -> pd.Series:
    """Whether random genes do so well that not even a perfect accuracy would be clearly better."""
    return (rows["random"] >= EASY) & (_luck(rows) >= 1)


def _warnings(rows: pd.DataFrame, tables: Tables) -> list[str]:
    cells = pd.MultiIndex.from_frame(rows[["dataset", "selector"]])

    def among(frame: pd.DataFrame) -> np.ndarray:
        return cells.isin(set(zip(frame["dataset"], frame["selector"], strict=True)))

    selects = rows["size"] < rows["dataset"].map(scope.widths(tables)).astype(float)
    accuracy = rows["balanced_accuracy"]
    ordinary = np.where(_too_easy(rows), accuracy < rows["random"], accuracy <= _luck(rows))
    raised = {
        "failed": among(tables.fits[tables.fits["status"] == "failed"]),
        "skipped": among(tables.fits[tables.fits["status"] == "skipped"]),
        "stable without the labels": rows["null"] > HIGH_NULL,
        "mostly ties": rows["tied"] > TIED_LIMIT,
        "no better than random genes": selects & ordinary,
        "model did not learn": among(tables.models[~tables.models["learned"]]),
    }
    names = np.array(list(raised))
    return ["; ".join(names[row]) for row in np.column_stack(list(raised.values()))]


def headline_table(tables: Tables) -> pd.DataFrame:
    """The summary at each dataset's headline size."""
    return summary_table(tables, {name: [k] for name, k in scope.headline_sizes(tables).items()})


@dataclass(frozen=True)
class Overview:
    """The summary of one dataset at one size, as printable text.

    `cells` has the columns of HEADINGS, and `warnings` gives the selectors that raised each.
    """

    dataset: str
    k: int
    title: str
    facts: str
    findings: list[str]
    cells: list[list[str]]
    warnings: dict[str, list[str]]


def overviews(tables: Tables, rows: pd.DataFrame) -> list[Overview]:
    """One overview for each dataset and size in the rows of a summary table."""
    datasets = tables.datasets.set_index("dataset")
    result = []
    for (name, k), group in rows.groupby(["dataset", "k"], sort=False):
        about = datasets.loc[name]
        everything = k >= about["features"]
        size = f"all {k:,} genes" if everything else f"top {count(k, 'gene')}"
        facts = f"{about['samples']:,} samples ({about['class_counts']}), {about['features']:,} features"
        raised = {
            warning: [
                printable(label)
                for label, text in zip(group["selector"], group["warnings"], strict=True)
                if warning in text
            ]
            for warning in WARNINGS
        }
        result.append(
            Overview(
                dataset=name,
                k=int(k),
                title=printable(name if group["own_size"].all() else f"{name}: {size}"),
                facts=printable(f"{facts}; {about['design']}"),
                findings=[printable(sentence) for sentence in _findings(group, everything)],
                cells=[_cells(row) for row in group.to_dict("records")],
                warnings={warning: labels for warning, labels in raised.items() if labels},
            )
        )
    return result


def _cells(row: dict) -> list[str]:
    own = f" (own size, about {row['size']:,})" if row["own_size"] else ""
    low, high = decimal(row["ci_low"]), decimal(row["ci_high"])
    return [
        printable(row["selector"]) + own,
        decimal(row["stability"]),
        f"{low} to {high}" if low and high else "",
        *(decimal(row[column]) for column in ("null", "excess", "balanced_accuracy", "random")),
        row["warnings"],
    ]


def _passes(rows: pd.DataFrame) -> pd.Series:
    """Whether a selector beat both its controls, and has no warning."""
    return (
        (rows["excess"] > EXCESS_NOISE) & (rows["balanced_accuracy"] > _luck(rows)) & (rows["warnings"] == "")
    )


def across_datasets(rows: pd.DataFrame) -> str:
    """On how many datasets each selector beat both controls, from the rows of `headline_table`."""
    datasets = rows["dataset"].nunique()
    counts = (
        _passes(rows).groupby(rows["selector"], sort=False).sum().sort_values(ascending=False, kind="stable")
    )
    if datasets < 2 or not counts.any():
        return ""
    tally = "; ".join(
        f"{listing(group.index)} on {n or 'none'}" for n, group in counts.groupby(counts, sort=False)
    )
    return printable(
        f"More stable than with shuffled labels and more predictive than random genes, on how many of the "
        f"{datasets} datasets (at the headline size, without a warning): {tally}."
    )


def _ranked(rows: pd.DataFrame) -> str:
    return f"{', highest excess first' if len(rows) > 1 else ''}: {listing(rows['selector'])}."


def _findings(rows: pd.DataFrame, everything: bool) -> list[str]:
    """Which selectors are both stable and predictive, and about which the run cannot tell."""
    measured = rows[rows["stability"].notna()]
    if measured.empty:
        if everything and rows["tied"].notna().any():
            return ["At this size every gene is kept, so there is no choice whose stability could be told."]
        return ["No selector has a stability here."]
    tested = measured["balanced_accuracy"].notna() & measured["random"].notna()
    good = measured[_passes(measured)]
    findings = []
    if len(good):
        findings.append(
            f"More stable than with shuffled labels, and more predictive than random genes{_ranked(good)}"
        )
    elif _too_easy(measured[tested & (measured["warnings"] == "")]).any():
        findings.append(
            f"Random genes reach an accuracy of {decimal(measured['random'].mean())}, which leaves too "
            "little room to be clearly better. A shorter list or more samples may tell the selectors "
            "from chance."
        )
        if len(stable := measured[(measured["excess"] > EXCESS_NOISE) & (measured["warnings"] == "")]):
            findings.append(f"More stable than with shuffled labels{_ranked(stable)}")
    elif (tested & measured["excess"].notna()).any():
        findings.append(
            "No selector is both clearly more stable than with shuffled labels and clearly more "
            "predictive than random genes, without a warning."
        )
    for lacking, gap in (
        (measured["null"].isna(), "No shuffled-label control{}: stability may not come from the classes."),
        (~tested, "No held-out comparison with random genes{}: the genes may not predict anything."),
    ):
        if lacking.any():
            findings.append(
                gap.format("" if lacking.all() else f" for {listing(measured['selector'][lacking])}")
            )
    return findings


def problems(tables: Tables) -> list[str]:
    """A sentence for each selector that failed or was skipped on a dataset, with the first reason."""
    fits = tables.fits
    totals = fits.groupby(["dataset", "selector"]).size()
    sentences = []
    groups = fits[fits["status"] != "ok"].groupby(["dataset", "selector", "status"], sort=False)
    for (dataset, selector, status), rows in groups:
        what = "was skipped"
        if status == "failed":
            what = f"failed in {len(rows):,} of {count(totals[dataset, selector], 'fit')}"
        reason = " ".join(rows["reason"].iloc[0].split())
        sentences.append(printable(f"{selector} on {dataset} {what}: {reason}"))
    return sentences


def notices(tables: Tables) -> list[str]:
    """What was done to the data or the suite, each sentence after its dataset's name."""
    return [
        printable(f"{dataset}: {sentence}" if dataset else sentence)
        for dataset, sentences in tables.manifest.notices.items()
        for sentence in sentences
    ]
