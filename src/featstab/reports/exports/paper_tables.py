"""Tables for a reader, in the page and in a paper: the selectors, and how they do across cohorts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import partial

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.records import Contrast
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import MIN_COHORTS, NEGLIGIBLE
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData
from featstab.reports.exports import matrices
from featstab.reports.table import TextTable, text_table
from featstab.reports.text import decimal, p_value, printable
from featstab.support.wording import listing

_TRAITS = ("binary_only", "needs_network", "stochastic")
_COUNTS = {"wins": "Wins", "ties": "Ties", "losses": "Losses"}


def _matrix(
    title: str,
    note: str,
    corner: str,
    values: pd.DataFrame,
    text: Callable[[float], str] = decimal,
    last: Mapping[str, pd.Series] = {},
) -> TextTable:
    """Show a labelled matrix of figures. The rows in `last` stand below it, but not in its CSV file."""
    rows = [*values.iterrows(), *((name, row.reindex(values.columns)) for name, row in last.items())]
    cells = [[printable(name), *map(text, row)] for name, row in rows]
    first = corner.lower()
    while first in values:  # A selector may have that very name.
        first += "_"
    frame = values.rename_axis(index=first, columns=None).reset_index()
    numeric = [False, *[True] * values.shape[1]]
    return TextTable(title, printable(note), [corner, *map(printable, values.columns)], cells, numeric, frame)


def settings(record: SelectorRecord) -> str:
    """List a selector's parameters as a suite gives them, without those that are unset or say nothing."""
    given = {key: value for key, value in record.parameters.items() if key not in _TRAITS}
    return ", ".join(f"{key} = {value}" for key, value in given.items() if value not in (None, record.name))


def selector_table(tables: Tables) -> TextTable:
    """Describe each selector in words, with its parameters."""
    rows = [(r.label, r.description or r.name, settings(r)) for r in tables.manifest.selectors]
    headings = {"selector": "Selector", "method": "Method", "parameters": "Parameters"}
    return text_table("Selectors", "", pd.DataFrame(rows, columns=list(headings)), headings)


def cohort_tables(data: ReportData) -> dict[str, TextTable]:
    """Make the tables across cohorts, by the stem of their files. A run on one cohort has none."""
    if not data.headline.standings:
        return {}
    found = [
        *_quantities(data),
        _wins(data),
        _friedman(data),
        *_tests(data),
        _seconds(data),
        *_similarity(data),
    ]
    return {name: each for name, each in found if each.cells and len(each.headings) > 1}


def _at_headline(data: ReportData, title: str) -> str:
    return f"{title}, {data.size_words()}"


def _by_dataset(data: ReportData, values: pd.Series) -> pd.DataFrame:
    """Arrange figures that are indexed by dataset and selector as datasets x selectors."""
    table = values.unstack().reindex(index=list(data.sizes), columns=data.headline.order)
    return table.dropna(how="all").dropna(axis=1, how="all")


def _quantities(data: ReportData) -> Iterator[tuple[str, TextTable]]:
    titles = dict.fromkeys(PREDICTION_BY_METRIC[data.manifest.metric(name)].title for name in data.sizes)
    copies = data.headline.copies
    merged = f" Averaged into the cohort whose samples they share: {listing(copies)}." if copies else ""
    for name, standings in data.headline.standings.items():
        values, words = pd.DataFrame(standings.values), QUANTITY_WORDS[name]
        ranks = pd.Series(standings.ranking.ranks if standings.ranking else {}, dtype=float)
        note = words.meaning.format(metric=" or ".join(titles)) + merged
        last = {"Mean": values.mean(skipna=False), "Mean rank": ranks}
        yield name, _matrix(_at_headline(data, words.title), note, "Cohort", values, last=last)
    values = _by_dataset(
        data, data.at_headline(data.summary).set_index(["dataset", "selector"])["replication"]
    )
    note = "The overlap, beyond chance, of the lists of two studies of the dataset's size."
    yield "replication", _matrix(_at_headline(data, "Replication"), note, "Dataset", values)


def _pairs(data: ReportData) -> pd.DataFrame:
    """List the paired tests of all quantities, by `name` and in the order of the selectors."""
    comparison, rows = data.headline, []
    for name, standings in comparison.standings.items():
        place = comparison.order.index
        for row in sorted(standings.pairs, key=lambda row: (place(row.selector), place(row.versus))):
            rows.append(vars(row) | {"name": name, "quantity": QUANTITY_WORDS[name].title})
    columns = ["name", *(field.name for field in fields(Contrast))]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_COUNTS, int))


def _wins(data: ReportData) -> tuple[str, TextTable]:
    lead, pairs = data.headline.order[0], _pairs(data)
    headings = {"quantity": "Quantity", "versus": "Against", **_COUNTS, "finding": "Finding"}
    note = (
        f"Counts of cohorts. A difference of at most {NEGLIGIBLE} is a tie. The finding is that of the "
        "paired test."
    )
    title = _at_headline(data, f"Wins, ties and losses of {lead}")
    return "wins", text_table(title, note, pairs[pairs["selector"] == lead], headings)


def _friedman(data: ReportData) -> tuple[str, TextTable]:
    rows = [
        (QUANTITY_WORDS[name].title, ranking.cohorts, len(ranking.ranks), ranking.friedman_p)
        for name, standings in data.headline.standings.items()
        if (ranking := standings.ranking)
    ]
    headings = {"quantity": "Quantity", "cohorts": "Cohorts", "selectors": "Selectors", "p_value": "p"}
    note = (
        "Whether the ranks of the selectors that ran on every cohort differ at all. The test needs "
        f"{MIN_COHORTS} independent cohorts."
    )
    frame, title = pd.DataFrame(rows, columns=list(headings)), _at_headline(data, "Friedman's test")
    return "friedman", text_table(title, note, frame, headings, {"p_value": p_value})


def _tests(data: ReportData) -> Iterator[tuple[str, TextTable]]:
    headings = {
        "selector": "Selector",
        "versus": "Against",
        **_COUNTS,
        "difference": "Difference",
        "ci_low": "From",
        "ci_high": "To",
        "p_value": "p",
        "p_holm": "p (Holm)",
        "finding": "Finding",
    }
    fine = partial(decimal, digits=3)
    formats: dict = {
        "difference": fine,
        "ci_low": fine,
        "ci_high": fine,
        "p_value": p_value,
        "p_holm": p_value,
    }
    note = (
        "A paired t test over the cohorts, with the 95% interval of the mean difference. Holm's correction "
        f"is over the rivals of the first selector. A test needs {MIN_COHORTS} independent cohorts."
    )
    for name, rows in _pairs(data).groupby("name", sort=False):
        title = _at_headline(data, f"{QUANTITY_WORDS[name].title}: paired tests")
        yield f"tests_{name}", text_table(title, note, rows, headings, formats)


def _seconds(data: ReportData) -> tuple[str, TextTable]:
    fits = data.fits.query("step == 'resample' and status == 'ok'")
    values = _by_dataset(data, fits.groupby(["dataset", "selector"])["seconds"].median())

    def text(seconds: float) -> str:
        return "" if np.isnan(seconds) else np.format_float_positional(seconds, 2, fractional=False, trim="-")

    note = "The median CPU seconds of one fit on a training set, on one thread."
    return "seconds", _matrix(
        "Run times", note, "Dataset", values, text, {"Median": values.median(skipna=False)}
    )


def _similarity(data: ReportData) -> Iterator[tuple[str, TextTable]]:
    pairs = matrices.mean_pairs(data.at_headline(data.inter).query("measure == 'overlap'"))
    matrix = matrices.square(pairs, scope.selectors(data))
    if len(matrix) > 1:
        order = matrices.cluster_order(matrix.to_numpy())
        note = (
            "The share of their lists that two selectors have in common, averaged over the datasets and "
            "clustered."
        )
        title = _at_headline(data, "Mean agreement between selectors")
        yield "similarity", _matrix(title, note, "Selector", matrix.iloc[order, order])
