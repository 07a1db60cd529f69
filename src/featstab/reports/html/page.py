"""The HTML page. Text goes through Jinja, which escapes it."""

from functools import partial
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import WARNING_MEANINGS
from featstab.reports import figures, overview, summary
from featstab.reports.exports import methods
from featstab.reports.exports.exhibits import Exhibit, exhibit, selector_exhibit
from featstab.reports.figures.drawing import vega_script
from featstab.reports.figures.style import measure_name
from featstab.reports.html.payload import payload
from featstab.reports.material import Material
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
_OPEN = ("earned", "performance", "wins", "friedman")


def _details(material: Material) -> list[Exhibit]:
    tables, cell = material.tables, {"dataset": "Dataset", "selector": "Selector"}
    by_patient = tables.bias["kind"] == "patients"
    patients = tables.bias[by_patient].rename(columns={"k": "size"})
    models = tables.models
    errors = models["se"].map(lambda se: "" if pd.isna(se) else f" ± {decimal(se)}")
    scores = models.assign(
        text=[decimal(value) + error for value, error in zip(models["value"], errors, strict=True)]
    )
    scores = (
        scores.pivot(index=[*cell, "majority", "learned"], columns="metric", values="text")
        .fillna("")
        .reset_index()
    )
    headline = {name: [k] for name, k in material.headline_sizes.items()}
    exhibits = [
        exhibit(
            "The selectors' own models",
            "Mean ± standard error over the splits. Always guessing the largest class would score its share.",
            scores.assign(learned=scores["learned"].map({True: "yes", False: "no"})),
            cell
            | {"train_accuracy": "Training accuracy", "accuracy": "Held-out accuracy"}
            | {"f1_weighted": "Weighted F1", "majority": "Largest class", "learned": "Learned"},
        ),
        exhibit(
            "Are abundant or well-connected genes favoured?",
            "Spearman correlation of how often a gene is chosen with its mean expression or its degree.",
            pd.concat([scope.at_sizes(tables.bias[~by_patient], tables, headline), patients]),
            cell
            | {"size": "k", "kind": "Lists of", "expression": "Expression"}
            | ({"degree": "Degree"} if tables.bias["degree"].notna().any() else {}),
        ),
        exhibit(
            "Datasets",
            "Shared: the share of their samples that two compared training sets have in common.",
            tables.datasets,
            {"dataset": "Dataset", "samples": "Samples", "features": "Features", "class_counts": "Outcome"}
            | {"transform": "Transform", "design": "Resampling", "shared_samples": "Shared"},
        ),
        selector_exhibit(tables),
    ]
    return [each for each in exhibits if each.cells]


def _summary_context(tables: Tables) -> dict[str, Any]:
    return {
        "meanings": WARNING_MEANINGS,
        "methods": {
            r.label: printable(r.description or r.name * (r.name != r.label))
            for r in tables.manifest.selectors
        },
        "problems": summary.problems(tables),
        "notices": summary.notices(tables),
        "across": tables.manifest.across,
        "verdict": tables.manifest.verdict,
    }


def summary_html(tables: Tables) -> str:
    """The first screen without scripts or controls, for a notebook."""
    overviews = overview.overviews(tables, summary.headline_table(tables))
    return _TEMPLATES.get_template("notebook.html").render(overviews=overviews, **_summary_context(tables))


def _comparison(material: Material, dataset: str, k: int) -> Comparison:
    """Choose the comparison to show beside a dataset at one size.

    The headline one stands in where that of the size says nothing, as in results of an earlier format.
    """
    manifest = material.tables.manifest
    at_k = next(each for each in manifest.comparisons if each.k == k)
    has_words = dataset in at_k.by_dataset if manifest.verdict else at_k.sentences
    return at_k if has_words and k != material.headline_sizes[dataset] else material.comparison


def report_html(material: Material, rows: dict[str, pd.DataFrame], cohorts: dict[str, Exhibit]) -> str:
    """The whole page, from the figures' rows and the tables across cohorts, both by name."""
    tables = material.tables
    paragraph, references = methods.describe(tables)
    found = (
        m
        for key in figures.MEASURE_KEYS
        for frame in rows.values()
        if key in frame
        for m in frame[key].unique()
    )
    return _TEMPLATES.get_template("report.html").render(
        manifest=tables.manifest,
        overviews=overview.overviews(tables, material.summary),
        opening=next(iter(material.headline_sizes.items())),
        several=len(material.sizes) > 1,
        comparison_at=partial(_comparison, material),
        figures={
            part: {name: each for name, each in named.items() if name in rows}
            for part, named in figures.PARTS.items()
        },
        measures={name: measure_name(name) for name in ["nogueira", *found]},
        has_genes=not tables.signatures.empty,
        cohorts=[each for name, each in cohorts.items() if name in _OPEN],
        more_cohorts=[each for name, each in cohorts.items() if name not in _OPEN],
        details=_details(material),
        paragraph=paragraph,
        references=references,
        payload=payload(material, rows),
        vega=vega_script(),
        **_summary_context(tables),
    )
