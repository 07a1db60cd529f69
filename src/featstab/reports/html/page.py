"""The HTML page. Text goes through Jinja, which escapes it."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import WARNING_MEANINGS
from featstab.reports import figures, overview, summary
from featstab.reports.data import JUDGED_MARK, ReportData, top
from featstab.reports.exports import methods
from featstab.reports.figures.drawing import vega_script
from featstab.reports.figures.style import measure_name
from featstab.reports.html.payload import payload
from featstab.reports.html.tables import comparison_views, detail_views
from featstab.reports.text import chart_text, printable

_TEMPLATES = Environment(
    loader=PackageLoader("featstab.reports.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(printable=printable, chart_text=chart_text, top=top)


def _summary_context(data: ReportData) -> dict[str, Any]:
    return {
        "meanings": WARNING_MEANINGS,
        "methods": {
            r.label: printable(r.description or ("" if r.name == r.label else r.name))
            for r in data.manifest.selectors
        },
        "problems": summary.problems(data),
        "notices": summary.notices(data),
        "judged": data.judged,
        # Results of an earlier format keep the answer of a comparison under their only dataset's name.
        "only_dataset": next(iter(data.sizes)) if len(data.sizes) == 1 else None,
        "mark": JUDGED_MARK,
        "headline": data.headline,
    }


def summary_html(tables: Tables) -> str:
    """Render the first screen without scripts or controls, for a notebook."""
    data = ReportData.of(tables)
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(overviews=overview.overviews(data), **_summary_context(data))


def report_html(data: ReportData, rows: dict[str, pd.DataFrame]) -> str:
    """Render the whole page, from the rows of each figure by name."""
    paragraph, references = methods.describe(data)
    measures = ["nogueira", *data.stability["measure"].unique(), *data.similarity["measure"].unique()]
    tables = {"cohorts": comparison_views(data), "details": detail_views(data)}
    # The page opens at the headline comparison, so at a dataset that has its size.
    opening = min(data.headline_sizes.items(), key=lambda item: item[1] != data.headline.k)
    return _TEMPLATES.get_template("report.html").render(
        manifest=data.manifest,
        overviews=overview.overviews(data, every_size=True),
        opening=opening,
        comparisons={comparison.k: comparison for comparison in data.manifest.comparisons},
        figures={
            part: {name: each for name, each in named.items() if name in rows}
            for part, named in figures.PARTS.items()
        },
        tables=tables,
        measures={name: measure_name(name) for name in measures},
        has_genes=not data.signatures.empty,
        paragraph=paragraph,
        references=references,
        payload=payload(data, rows, tables["cohorts"] | tables["details"]),
        vega=vega_script(),
        **_summary_context(data),
    )
