"""The HTML page. Text goes through Jinja, which escapes it."""

from functools import partial
from itertools import product
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import WARNING_MEANINGS
from featstab.reports import figures, overview, summary
from featstab.reports.data import ReportData
from featstab.reports.exports import methods
from featstab.reports.exports.paper_tables import selector_table
from featstab.reports.figures.drawing import vega_script
from featstab.reports.figures.style import measure_name
from featstab.reports.html.payload import payload
from featstab.reports.table import TextTable, text_table
from featstab.reports.text import chart_text, decimal, printable

_TEMPLATES = Environment(
    loader=PackageLoader("featstab.reports.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(printable=printable, chart_text=chart_text)
# The tables across cohorts that the page opens with. The others unfold on a click.
_OPEN = ("confirmed", "earned", "performance", "wins", "friedman")


def _details(data: ReportData) -> list[TextTable]:
    cell = {"dataset": "Dataset", "selector": "Selector"}
    by_patient = data.bias["kind"] == "patients"
    patients = data.bias[by_patient].rename(columns={"k": "size"})
    errors = [f" ± {decimal(se)}" if pd.notna(se) else "" for se in data.models["se"]]
    scores = data.models.assign(text=data.models["value"].map(decimal).astype(object) + errors)
    scores = scores.pivot(index=[*cell, "majority", "learned"], columns="metric", values="text")
    scores = scores.fillna("").reset_index()
    headline = {name: [k] for name, k in data.headline_sizes.items()}
    details = [
        text_table(
            "The selectors' own models",
            "Mean ± standard error over the splits. Always guessing the largest class would score its share.",
            scores.assign(learned=scores["learned"].map({True: "yes", False: "no"})),
            cell
            | {"train_accuracy": "Training accuracy", "accuracy": "Held-out accuracy"}
            | {"f1_weighted": "Weighted F1", "majority": "Largest class", "learned": "Learned"},
        ),
        text_table(
            "Are abundant or well-connected genes favoured?",
            "Spearman correlation of how often a gene is chosen with its mean expression or its degree.",
            pd.concat([scope.at_sizes(data.bias[~by_patient], data, headline), patients]),
            cell
            | {"size": "k", "kind": "Lists of", "expression": "Expression"}
            | ({"degree": "Degree"} if data.bias["degree"].notna().any() else {}),
        ),
        text_table(
            "Datasets",
            "Shared: the share of their samples that two compared training sets have in common.",
            data.datasets,
            {"dataset": "Dataset", "samples": "Samples", "features": "Features", "class_counts": "Outcome"}
            | {"transform": "Transform", "design": "Resampling", "shared_samples": "Shared"},
        ),
        selector_table(data),
    ]
    return [each for each in details if each.cells]


def _summary_context(tables: Tables) -> dict[str, Any]:
    return {
        "meanings": WARNING_MEANINGS,
        "methods": {
            r.label: printable(r.description or ("" if r.name == r.label else r.name))
            for r in tables.manifest.selectors
        },
        "problems": summary.problems(tables),
        "notices": summary.notices(tables),
        "across": tables.manifest.across,
        "verdict": tables.manifest.verdict,
    }


def summary_html(tables: Tables) -> str:
    """Render the first screen without scripts or controls, for a notebook."""
    overviews = overview.overviews(ReportData.of(tables))
    return _TEMPLATES.get_template("notebook.html").render(overviews=overviews, **_summary_context(tables))


def _comparison(data: ReportData, dataset: str, k: int) -> Comparison:
    """Choose the comparison to show beside a dataset at one size.

    The headline one stands in where that of the size says nothing, as in results of an earlier format.
    """
    at_k = next(each for each in data.manifest.comparisons if each.k == k)
    has_words = dataset in at_k.by_dataset if data.manifest.verdict else at_k.sentences
    return at_k if has_words and k != data.headline_sizes[dataset] else data.headline


def report_html(data: ReportData, rows: dict[str, pd.DataFrame], cohorts: dict[str, TextTable]) -> str:
    """Render the whole page, from the figures' rows and the tables across cohorts, both by name."""
    paragraph, references = methods.describe(data)
    measures = ["nogueira"]
    for key, frame in product(figures.MEASURE_KEYS, rows.values()):
        if key in frame:
            measures.extend(frame[key].unique())
    return _TEMPLATES.get_template("report.html").render(
        manifest=data.manifest,
        overviews=overview.overviews(data, every_size=True),
        opening=next(iter(data.headline_sizes.items())),
        several=len(data.sizes) > 1,
        comparison_at=partial(_comparison, data),
        figures={
            part: {name: each for name, each in named.items() if name in rows}
            for part, named in figures.PARTS.items()
        },
        measures={name: measure_name(name) for name in measures},
        has_genes=not data.signatures.empty,
        cohorts=[each for name, each in cohorts.items() if name in _OPEN],
        more_cohorts=[each for name, each in cohorts.items() if name not in _OPEN],
        details=_details(data),
        paragraph=paragraph,
        references=references,
        payload=payload(data, rows),
        vega=vega_script(),
        **_summary_context(data),
    )
