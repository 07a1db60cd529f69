"""Tables for a reader, in the page and in a paper: the selectors, and how they do across cohorts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.records import Contrast
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import MIN_COHORTS, NEGLIGIBLE
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.across import mean_similarity, size_words
from featstab.reports.exports import matrices
from featstab.reports.material import Material, prediction_by
from featstab.reports.text import decimal, p_value, printable
from featstab.support.wording import listing

_TRAITS = ("binary_only", "needs_network", "stochastic")
_COUNTS = {"wins": "Wins", "ties": "Ties", "losses": "Losses"}


@dataclass(frozen=True, eq=False)
class Exhibit:
    """`cells` is what a reader sees, and `frame` has the same figures in full for a CSV file."""

    title: str
    note: str
    headings: list[str]
    cells: list[list[str]]
    frame: pd.DataFrame
    #: Which columns hold figures, and are set flush right.
    numeric: list[bool]


def exhibit(
    title: str,
    note: str,
    frame: pd.DataFrame,
    headings: dict[str, str],
    formats: dict[str, Callable[[float], str]] | None = None,
) -> Exhibit:
    """These columns of a frame under these headings. Fractions get two decimals, or their `formats`."""
    frame = frame.reindex(columns=list(headings))

    def text(column: str, value: Any) -> str:
        return (
            (formats or {}).get(column, decimal)(value) if isinstance(value, float) else printable(str(value))
        )

    cells = [[*map(text, headings, row)] for row in frame.astype(object).to_numpy()]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    return Exhibit(
        printable(title), printable(note), [*map(printable, headings.values())], cells, frame, numeric
    )


def _matrix(
    title: str,
    note: str,
    corner: str,
    values: pd.DataFrame,
    text: Callable[[float], str] = decimal,
    **last: pd.Series,
) -> Exhibit:
    """A labelled matrix of figures, with the rows `last` below it for the reader."""
    rows = [
        *values.iterrows(),
        *((name.replace("_", " "), row.reindex(values.columns)) for name, row in last.items()),
    ]
    cells = [[printable(name), *map(text, row)] for name, row in rows]
    first = corner.lower()
    while first in values:  # A selector may have that very name.
        first += "_"
    frame = values.rename_axis(index=first, columns=None).reset_index()
    numeric = [False, *[True] * values.shape[1]]
    return Exhibit(title, printable(note), [corner, *map(printable, values.columns)], cells, frame, numeric)


def settings(record: SelectorRecord) -> str:
    """A selector's parameters as a suite would give them, without those that are unset or say nothing new."""
    given = {key: value for key, value in record.parameters.items() if key not in _TRAITS}
    return ", ".join(f"{key} = {value}" for key, value in given.items() if value not in (None, record.name))


def selector_exhibit(tables: Tables) -> Exhibit:
    """Each selector in words, with its parameters."""
    rows = [(r.label, r.description or r.name, settings(r)) for r in tables.manifest.selectors]
    headings = {"selector": "Selector", "method": "Method", "parameters": "Parameters"}
    return exhibit("Selectors", "", pd.DataFrame(rows, columns=list(headings)), headings)


def cohort_exhibits(material: Material) -> dict[str, Exhibit]:
    """By the stem of their files. A run on one cohort has none."""
    if not material.comparison.standings:
        return {}
    found = dict(
        each
        for step in (_quantities, _wins, _ranks, _tests, _seconds, _similarity)
        for each in step(material)
    )
    return {name: each for name, each in found.items() if each.cells and len(each.headings) > 1}


def _at_headline(material: Material, title: str) -> str:
    return f"{title}, {size_words(material.headline_sizes)}"


def _by_dataset(material: Material, values: pd.Series) -> pd.DataFrame:
    """Datasets x selectors, from figures indexed by both."""
    table = values.unstack().reindex(index=list(material.sizes), columns=material.comparison.order)
    return table.dropna(how="all").dropna(axis=1, how="all")


def _quantities(material: Material) -> Iterator[tuple[str, Exhibit]]:
    tables = material.tables
    titles = dict.fromkeys(prediction_by(tables.manifest.metric(name)).title for name in material.sizes)
    copies = material.comparison.copies
    merged = f" Averaged into the cohort whose samples they share: {listing(copies)}." if copies else ""
    for name, standings in material.comparison.standings.items():
        values, words = pd.DataFrame(standings.values), QUANTITY_WORDS[name]
        ranks = pd.Series(standings.ranking.ranks if standings.ranking else {}, dtype=float)
        note = words.meaning.format(metric=" or ".join(titles)) + merged
        last = {"Mean": values.mean(skipna=False), "Mean_rank": ranks}
        yield name, _matrix(_at_headline(material, words.title), note, "Cohort", values, **last)
    rows = material.summary[material.summary["k"] == material.summary["dataset"].map(material.headline_sizes)]
    values = _by_dataset(material, rows.set_index(["dataset", "selector"])["replication"])
    note = "The overlap, beyond chance, of the lists of two studies of the dataset's size."
    yield "replication", _matrix(_at_headline(material, "Replication"), note, "Dataset", values)


def _pairs(material: Material) -> pd.DataFrame:
    """List the paired tests of all quantities, by `name` and in the order of the selectors."""
    comparison, rows = material.comparison, []
    for name, standings in comparison.standings.items():
        place = comparison.order.index
        for row in sorted(standings.pairs, key=lambda row: (place(row.selector), place(row.versus))):
            rows.append(vars(row) | {"name": name, "quantity": QUANTITY_WORDS[name].title})
    columns = ["name", *(field.name for field in fields(Contrast))]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_COUNTS, int))


def _wins(material: Material) -> Iterator[tuple[str, Exhibit]]:
    lead, pairs = material.comparison.order[0], _pairs(material)
    headings = {"quantity": "Quantity", "versus": "Against", **_COUNTS, "finding": "Finding"}
    note = (
        f"Counts of cohorts. A difference of at most {NEGLIGIBLE} is a tie. The finding is that of the "
        "paired test."
    )
    title = _at_headline(material, f"Wins, ties and losses of {lead}")
    yield "wins", exhibit(title, note, pairs[pairs["selector"] == lead], headings)


def _ranks(material: Material) -> Iterator[tuple[str, Exhibit]]:
    rows = [
        (QUANTITY_WORDS[name].title, ranking.cohorts, len(ranking.ranks), ranking.friedman_p)
        for name, standings in material.comparison.standings.items()
        if (ranking := standings.ranking)
    ]
    headings = {"quantity": "Quantity", "cohorts": "Cohorts", "selectors": "Selectors", "p_value": "p"}
    note = (
        "Whether the ranks of the selectors that ran on every cohort differ at all. The test needs "
        f"{MIN_COHORTS} independent cohorts."
    )
    frame, title = pd.DataFrame(rows, columns=list(headings)), _at_headline(material, "Friedman's test")
    yield "friedman", exhibit(title, note, frame, headings, {"p_value": p_value})


def _tests(material: Material) -> Iterator[tuple[str, Exhibit]]:
    headings = {"selector": "Selector", "versus": "Against", **_COUNTS}
    headings |= {"difference": "Difference", "ci_low": "From", "ci_high": "To", "p_value": "p"}
    headings |= {"p_holm": "p (Holm)", "finding": "Finding"}
    formats: dict[str, Callable[[float], str]] = dict.fromkeys(("p_value", "p_holm"), p_value)
    formats |= dict.fromkeys(("difference", "ci_low", "ci_high"), lambda value: decimal(value, 3))
    note = (
        "A paired t test over the cohorts, with the 95% interval of the mean difference. Holm's correction "
        f"is over the rivals of the first selector. A test needs {MIN_COHORTS} independent cohorts."
    )
    for name, rows in _pairs(material).groupby("name", sort=False):
        title = _at_headline(material, f"{QUANTITY_WORDS[name].title}: paired tests")
        yield f"tests_{name}", exhibit(title, note, rows, headings, formats)


def _seconds(material: Material) -> Iterator[tuple[str, Exhibit]]:
    fits = material.tables.fits.query("step == 'resample' and status == 'ok'")
    values = _by_dataset(material, fits.groupby(["dataset", "selector"])["seconds"].median())

    def text(seconds: float) -> str:
        return "" if np.isnan(seconds) else np.format_float_positional(seconds, 2, fractional=False, trim="-")

    note = "The median CPU seconds of one fit on a training set, on one thread."
    yield "seconds", _matrix("Run times", note, "Dataset", values, text, Median=values.median(skipna=False))


def _similarity(material: Material) -> Iterator[tuple[str, Exhibit]]:
    matrix = mean_similarity(material.tables, material.headline_sizes, "overlap")[0]
    if len(matrix) > 1:
        order = matrices.cluster_order(matrix.to_numpy())
        note = (
            "The share of their lists that two selectors have in common, averaged over the datasets and "
            "clustered."
        )
        title = _at_headline(material, "Mean agreement between selectors")
        yield "similarity", _matrix(title, note, "Selector", matrix.iloc[order, order])
