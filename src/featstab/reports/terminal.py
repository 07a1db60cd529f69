"""The screen that a run prints. Users' text is wrapped in `Text`, which rich never reads as markup."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from featstab.benchmark.tables.records import Caution, Comparison, Finding
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import JUDGED
from featstab.benchmark.verdict.wording.comparisons import weakest_cohorts
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS, WARNING_MEANINGS, figure
from featstab.reports import summary
from featstab.reports.data import JUDGED_MARK, ReportData, top
from featstab.reports.overview import Overview, basis, overviews
from featstab.reports.text import printable
from featstab.support.options import with_flags
from featstab.support.wording import count, examples, listing

Screen = Iterator[RenderableType]

#: A run on more datasets than this gives each a line, in place of its verdict, table and genes.
SHOWN_IN_FULL = 2
#: That line has so many sentences: the answer, the genes confirmed and those that come back.
BRIEFLY = 3
LEADING_GENES = 10
#: The characters that are kept for a selector's name, and between two columns. A longer name may be folded.
NAME_WIDTH, GAP = 12, 2
#: What a positive effect means where there are no classes, and a negative one.
DIRECTIONS = {
    "survival": ("Higher with more risk", "Higher with less risk"),
    "continuous": ("Rising with the outcome", "Falling with the outcome"),
}


def print_summary(tables: Tables, console: Console) -> None:
    """Print the notices, and then the answer with one table, at the headline size.

    Args:
        tables: The results of a run.
        console: Where to print.
    """
    console.print(Group(*_screen(ReportData.of(tables), console.width)))


def _screen(data: ReportData, width: int) -> Screen:
    comparison, verdict, found = data.headline, data.manifest.verdict, overviews(data)
    # The reader did not prepare the standard cohorts, and can do nothing about their notices.
    standard = [each["name"] for each in data.manifest.suite["datasets"] if "collection" in each]
    yield from _section("Notices", summary.notices(data, without=standard if len(found) > 1 else ()))
    yield from _section("Failed or skipped", summary.problems(data))
    whose = f"Verdict on {data.judged}" if verdict else "All datasets together"
    title = f"{whose}, {top(comparison.k)}"
    if verdict and not comparison.standings:
        yield from _section(title, verdict.sentences)
        ran_on = set(data.stability["dataset"][data.stability["selector"] == data.judged])
        for overview in (each for each in found if each.finding.dataset in ran_on):
            yield from _dataset(data, overview, overview.finding.sentences[:1], width)
    elif not verdict and len(found) <= SHOWN_IN_FULL:
        for overview in found:
            yield from _dataset(data, overview, overview.finding.sentences, width)
        yield from _section(title, data.manifest.across)
    else:
        yield from _section(title, [*comparison.sentences, *comparison.caveats])
        yield from _cohorts(data, [each.finding for each in found], width)


def _dataset(data: ReportData, overview: Overview, sentences: list[str], width: int) -> Screen:
    """Show one dataset: these sentences of its verdict, its table, and the leading genes."""
    finding, table = overview.finding, overview.tables[0]
    yield Group("", Text(table.title, "dim"), _text(sentences[0], "bold"), *map(_text, sentences[1:]), "")
    rows = []
    for label, (name, *cells, warnings) in zip(finding.ranked, table.cells, strict=True):
        if any(cells):
            mark = f"{JUDGED_MARK} " if label == data.judged else ""
            rows.append([f"{mark}{name}{' !' if warnings else ''}", *cells])
    yield _table(table.headings[:-1], rows, width)
    if finding.mostly_real is not None:
        yield _text(f"Confirmed: same direction, p < 0.05. {basis(finding)}", "dim")
    for warning, selectors in finding.warnings.items():
        yield from _warning(listing(selectors), warning)
    yield from _leading_genes(data, finding)


def _leading_genes(data: ReportData, finding: Finding) -> Screen:
    """List genes by their symbols, with a line for each class that they are higher in, or each sign."""
    genes = summary.leading_list(data, finding).query("not tied").head(LEADING_GENES)
    outcome, classes = data.datasets.set_index("dataset").loc[finding.dataset, ["outcome", "classes"]]
    cohorts = sum(data.cohorts["dataset"] == finding.dataset)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for gene in genes.itertuples():
        direction = f"{'Highest' if classes > 2 else 'Higher'} in {gene.highest}: " if gene.highest else ""
        if outcome in DIRECTIONS and abs(gene.effect) > 0:
            direction = f"{DIRECTIONS[outcome][gene.effect < 0]}: "
        confirming = f" ({gene.cohorts_confirming:.0f}/{cohorts})" if gene.cohorts_confirming >= 0 else ""
        found[direction][(gene.symbol or gene.feature) + confirming] += 1
    if found:
        title = f"The first {count(len(genes), 'gene')} of {genes['selector'].iloc[0]}"
        lines = (
            direction + ", ".join(f"{name} ({n} times)" if n > 1 else name for name, n in names.items())
            for direction, names in found.items()
        )
        yield from _section(f"{title}, and how many cohorts confirm each" if cohorts else title, lines)


def _cohorts(data: ReportData, findings: list[Finding], width: int) -> Screen:
    """Show the means over the cohorts, and then the judged selector's weak spots or each one's verdict."""
    comparison, first = data.headline, data.headline.order[0]
    controls = [record.label for record in data.manifest.selectors if record.control]
    means = _means(comparison)
    if len(means) > 1:
        rows = [[data.names[label], *row] for label, row in means.iterrows()]
        yield from ("", _table(["Selector", *means.columns], rows, width))
        yield _text(f"Means over the cohorts. In brackets: in how many {first} is ahead.", "dim")
    for warning in Caution:
        if names := [each.dataset for each in findings if first in each.warnings.get(warning, ())]:
            yield from _warning(f"{first} on {examples(names)}", warning)
    if data.manifest.verdict:
        yield from _section(f"Where {first} is furthest behind", weakest_cohorts(comparison, controls))
    else:
        lines = (f"{each.dataset}: {' '.join(each.sentences[:BRIEFLY])}" for each in findings)
        yield from _section("Each dataset", lines)


def _means(comparison: Comparison) -> pd.DataFrame:
    """Write the selectors' means by quantity. A rival's is over the cohorts that it shares with the first."""
    first = comparison.order[0]
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for name in (name for name in JUDGED if name in comparison.standings):
        standings, column = comparison.standings[name], cells[QUANTITY_WORDS[name].title]
        column[first] = figure(name, pd.Series(standings.values.get(first), dtype=float).mean())
        for pair in (pair for pair in standings.pairs if pair.selector == first):
            column[pair.versus] = f"{figure(name, pair.other)} ({pair.wins:.0f} of {pair.units})"
    return pd.DataFrame(cells).reindex(comparison.order).dropna(how="all").fillna("")


def _warning(who: str, warning: Caution) -> Screen:
    # These two have a section of their own, which gives the reason.
    if warning not in (Caution.FAILED, Caution.SKIPPED):
        yield _text(f"! {who}: {warning}; {WARNING_MEANINGS[warning]}", "yellow")


def _table(headings: list[str], rows: list[list[str]], width: int) -> Table:
    """Lay out names and figures. If the `width` is too small, what stands in brackets goes below them."""
    if NAME_WIDTH + sum(each + GAP for each in _widths(headings, rows)[1:]) > width:
        rows = [[name, *(cell.replace(" (", "\n(") for cell in cells)] for name, *cells in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(headings[0], overflow="fold")
    for heading, needed in zip(headings[1:], _widths(headings, rows)[1:], strict=True):
        table.add_column(heading, justify="right", width=needed)
    for name, *cells in rows:
        table.add_row(Text(printable(name)), *cells)
    return table


def _widths(headings: list[str], rows: list[list[str]]) -> list[int]:
    """Give each column the width of its longest line, or of its heading's longest word."""
    columns = zip(headings, *rows, strict=True)
    return [max(map(len, heading.split() + "\n".join(cells).splitlines())) for heading, *cells in columns]


def _section(title: str, sentences: Iterable[str]) -> Screen:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for sentence in sentences:
        grid.add_row("-", _text(sentence))
    if grid.rows:
        yield from ("", _text(title, "bold"), grid)


def _text(sentence: str, style: str = "") -> Text:
    return Text(printable(with_flags(sentence)), style)
