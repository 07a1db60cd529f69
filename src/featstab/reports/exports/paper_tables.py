"""Tables for a reader, in the page and in a paper: the selectors, and how they do across cohorts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.records import Comparison, Contrast
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import MIN_COHORTS, NEGLIGIBLE
from featstab.benchmark.verdict.wording.terms import MEASURED_MEANINGS, QUANTITY_WORDS
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData, top
from featstab.reports.exports import matrices
from featstab.reports.table import TextTable, text_table
from featstab.reports.text import decimal, p_value, printable
from featstab.support.wording import count, listing

_TRAITS = ("binary_only", "needs_network", "stochastic")
_COUNTS = {"wins": "Wins", "ties": "Ties", "losses": "Losses"}
_OF_SELECTORS = ("Selector", "Against")
_UNITS = {
    "confirmed": "Shares of the list",
    "replication": "Shares of the list, beyond chance",
    "earned": "Shares of the list, beyond chance",
    "stability": "By Nogueira's index",
    "excess": "By Nogueira's index",
}


def _matrix(
    data: ReportData,
    title: str,
    note: str,
    corner: str,
    values: pd.DataFrame,
    last: Mapping[str, pd.Series] = {},
    text: Callable[[float], str] = decimal,
    lowest: Collection[str] | None = (),
) -> TextTable:
    """Show figures with a column for each selector, and mark the best of each row, controls aside.

    Args:
        data: The results.
        title: What stands above the table.
        note: What stands below it.
        corner: The heading of the first column.
        values: The figures.
        last: Rows that stand below them, but not in the CSV file.
        text: Writes a figure. Those that it writes alike are all the best, or none.
        lowest: The rows in which the lowest figure is best. With None, no figure is better than another.
    """
    rows = [*values.iterrows(), *((name, row.reindex(values.columns)) for name, row in last.items())]
    cells = [[printable(name), *map(text, row)] for name, row in rows]
    competes = ~values.columns.isin([record.label for record in data.manifest.selectors if record.control])
    best = set()
    if lowest is not None and competes.sum() > 1:
        note += f" Bold: the best of each row{'' if competes.all() else ', controls aside'}."
        for place, (name, row) in enumerate(rows):
            winning = text(row[competes].min() if name in lowest else row[competes].max())
            columns = np.flatnonzero(competes & (np.array(cells[place][1:]) == winning)) + 1
            best |= {(place, column) for column in columns.tolist() if winning}
    first = corner.lower()
    while first in values:  # A selector may have that very name.
        first += "_"
    frame = values.rename_axis(index=first, columns=None).reset_index()
    headings = [corner, *(printable(data.names[label]) for label in values)]
    numeric = [False, *[True] * values.shape[1]]
    return TextTable(title, printable(note), headings, cells, numeric, frame, frozenset(best))


def with_names(data: ReportData, table: TextTable) -> TextTable:
    """Give the selectors in a table's rows their marks. Its CSV file keeps their labels."""
    names = {printable(label): printable(name) for label, name in data.names.items()}
    columns = [n for n, name in enumerate(table.headings) if name in _OF_SELECTORS and not table.numeric[n]]
    cells = [[names[cell] if n in columns else cell for n, cell in enumerate(row)] for row in table.cells]
    return replace(table, cells=cells)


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
    """Make the tables across cohorts at the headline size, by the stem of their files, if there are any."""
    if not data.headline.standings:
        return {}
    compared = comparison_tables(data, data.headline) | dict(_similarity(data))
    found = {name: at_size(table, data.headline.k) for name, table in compared.items()}
    return {name: table for name, table in (found | {"seconds": time_table(data)}).items() if table.cells}


def at_size(table: TextTable, k: int) -> TextTable:
    """Add the list size to a table's title."""
    return replace(table, title=f"{table.title}, {top(k)}")


def comparison_tables(data: ReportData, comparison: Comparison) -> dict[str, TextTable]:
    """Make the tables of the comparison at one size, by name. A run on one cohort has none."""
    if not comparison.standings:
        return {}
    pairs = _pairs(comparison)
    found = {
        **dict(_quantities(data, comparison)),
        "wins": with_names(data, _wins(pairs, comparison.order[0])),
        "friedman": _friedman(comparison),
        **{name: with_names(data, table) for name, table in _tests(pairs)},
    }
    return {name: table for name, table in found.items() if table.cells}


def _by_dataset(data: ReportData, values: pd.Series, order: list[str]) -> pd.DataFrame:
    """Arrange figures that are indexed by dataset and selector as datasets x selectors."""
    table = values.unstack().reindex(index=list(data.sizes), columns=order)
    return table.dropna(how="all").dropna(axis=1, how="all")


def _quantities(data: ReportData, comparison: Comparison) -> Iterator[tuple[str, TextTable]]:
    metrics = dict.fromkeys(PREDICTION_BY_METRIC[data.manifest.metric(name)].title for name in data.sizes)
    units = _UNITS | {"performance": f"The {' or '.join(metrics)}"}

    def table(name: str, corner: str, values: pd.DataFrame, last: dict[str, pd.Series]) -> TextTable:
        words, exceptions = QUANTITY_WORDS[name], cohort_exceptions(data, comparison, values.index)
        meaning = words.meaning if data.cohorts.empty else MEASURED_MEANINGS.get(name, words.meaning)
        note = " ".join([meaning, f"{units[name]} ({name} in summary.csv).", *exceptions])
        return _matrix(data, words.title, note, corner, values, last, lowest=["Mean rank"])

    for name, standings in comparison.standings.items():
        values = pd.DataFrame(standings.values)
        ranks = pd.Series(standings.ranking.ranks if standings.ranking else {}, dtype=float)
        yield name, table(name, "Cohort", values, {"Mean": values.mean(skipna=False), "Mean rank": ranks})
    rows = data.compared(data.summary, comparison).set_index(["dataset", "selector"])
    values = _by_dataset(data, rows["replication"], comparison.order)
    yield "replication", table("replication", "Dataset", values, {})


def cohort_exceptions(data: ReportData, comparison: Comparison, cohorts: Collection[str]) -> list[str]:
    """Say why each dataset that is not among a comparison's `cohorts` is missing, or has another size."""
    k, reasons = comparison.k, defaultdict(list)
    stopped = data.fits[(data.fits["selector"] == data.judged) & (data.fits["status"] != "ok")]
    unmeasured = data.replication[data.replication["reason"] != ""].groupby("dataset")["reason"].first()
    for dataset, n_features in scope.feature_counts(data).items():
        if dataset in cohorts and k in data.sizes[dataset]:
            continue
        if dataset in cohorts:
            reason = f"compared by the {top(data.headline_sizes[dataset])}"
        elif comparison.copies.get(dataset) in cohorts:
            reason = f"averaged into {comparison.copies[dataset]}, for sharing samples with it"
        elif n_features <= k:
            reason = f"left out, for having no more than {count(k, 'gene')}"
        elif dataset in set(stopped["dataset"]):
            reason = f"left out, since {data.judged} failed or was skipped there"
        elif k not in data.sizes[dataset] and not comparison.headline:
            reason = "left out, since this size was not run there"
        else:
            reason = f"left out, since {unmeasured.get(dataset, 'no selector has this figure there')}"
        reasons[reason].append(dataset)
    return [
        f"{listing(names)} {'were' if len(names) > 1 else 'was'} {why}." for why, names in reasons.items()
    ]


def _pairs(comparison: Comparison) -> pd.DataFrame:
    """List the paired tests of all quantities, by `name` and in the order of the selectors."""
    rows, place = [], comparison.order.index
    for name, standings in comparison.standings.items():
        for row in sorted(standings.pairs, key=lambda row: (place(row.selector), place(row.versus))):
            rows.append(vars(row) | {"name": name, "quantity": QUANTITY_WORDS[name].title})
    columns = ["name", *(field.name for field in fields(Contrast))]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_COUNTS, int))


def _wins(pairs: pd.DataFrame, lead: str) -> TextTable:
    headings = {"quantity": "Quantity", "versus": "Against", **_COUNTS, "finding": "Finding"}
    note = (
        f"Counts of cohorts. A difference of at most {NEGLIGIBLE} is a tie. The finding is that of the "
        "paired test."
    )
    return text_table(f"Wins, ties and losses of {lead}", note, pairs[pairs["selector"] == lead], headings)


def _friedman(comparison: Comparison) -> TextTable:
    rows = [
        (QUANTITY_WORDS[name].title, ranking.cohorts, len(ranking.ranks), ranking.friedman_p)
        for name, standings in comparison.standings.items()
        if (ranking := standings.ranking)
    ]
    headings = {"quantity": "Quantity", "cohorts": "Cohorts", "selectors": "Selectors", "p_value": "p"}
    note = (
        "Whether the ranks of the selectors that ran on every cohort differ at all. The test needs "
        f"{MIN_COHORTS} independent cohorts."
    )
    frame = pd.DataFrame(rows, columns=list(headings))
    return text_table("Friedman's test", note, frame, headings, {"p_value": p_value})


def _tests(pairs: pd.DataFrame) -> Iterator[tuple[str, TextTable]]:
    gaps = {"difference": "Difference", "ci_low": "From", "ci_high": "To"}
    tests = {"p_value": "p", "p_holm": "p (Holm)"}
    headings = {"selector": "Selector", "versus": "Against", **_COUNTS, **gaps, **tests, "finding": "Finding"}
    formats: dict = dict.fromkeys(gaps, partial(decimal, digits=3)) | dict.fromkeys(tests, p_value)
    note = (
        "A paired t test over the cohorts, with the 95% interval of the mean difference. Holm's correction "
        f"is over the rivals of the first selector. A test needs {MIN_COHORTS} independent cohorts."
    )
    for name, rows in pairs.groupby("name", sort=False):
        title = f"{QUANTITY_WORDS[name].title}: paired tests"
        yield f"tests_{name}", text_table(title, note, rows, headings, formats)


def time_table(data: ReportData) -> TextTable:
    """Give the time of each selector's fits on each dataset."""
    fits = data.fits.query("step == 'resample' and status == 'ok'")
    values = _by_dataset(data, fits.groupby(["dataset", "selector"])["seconds"].median(), data.headline.order)

    def text(seconds: float) -> str:
        return "" if np.isnan(seconds) else np.format_float_positional(seconds, 2, fractional=False, trim="-")

    note = (
        "The median CPU seconds of one fit on a training set, on one thread. Where two selectors explain the "
        "same trained model, both are charged for the training."
    )
    last = {"Median": values.median(skipna=False)} if len(values) > 1 else {}
    return _matrix(data, "Run times", note, "Dataset", values, last, text, lowest=[*values.index, *last])


def _similarity(data: ReportData) -> Iterator[tuple[str, TextTable]]:
    pairs = matrices.mean_pairs(data.at_headline(data.inter).query("measure == 'overlap'"))
    matrix = matrices.square(pairs, scope.selectors(data))
    if len(matrix) > 1:
        order = matrices.cluster_order(matrix.to_numpy())
        note = (
            "The share of their lists that two selectors have in common, averaged over the datasets and "
            "clustered."
        )
        title = "Mean agreement between selectors"
        table = _matrix(data, title, note, "Selector", matrix.iloc[order, order], lowest=None)
        yield "similarity", with_names(data, table)
