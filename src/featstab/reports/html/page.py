"""The HTML page: text through Jinja, which escapes it, and the figures' rows as compressed JSON."""

import base64
import gzip
import json
from dataclasses import dataclass
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import WARNINGS
from featstab.reports import figures, overview, summary
from featstab.reports.exports import methods
from featstab.reports.figures.drawing import vega_script
from featstab.reports.text import chart_text, decimal, printable

# Rows of `signatures` that the gene table may hold; each adds about 8 bytes to the page.
GENE_ROWS = 400_000

_TEMPLATES = Environment(
    loader=PackageLoader("featstab.reports.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(printable=printable, chart_text=chart_text)


@dataclass(frozen=True)
class Section:
    """A plain table of the page."""

    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]


def _section(title: str, caption: str, frame: pd.DataFrame, **headings: str) -> Section:
    def text(value: Any) -> str:
        return decimal(value) if isinstance(value, float) else printable(str(value))

    rows = frame.reindex(columns=list(headings)).astype(object).to_numpy()
    return Section(title, caption, list(headings.values()), [[text(value) for value in row] for row in rows])


def _sections(tables: Tables) -> list[Section]:
    by_patient = tables.bias["kind"] == "patients"
    patients = tables.bias[by_patient].rename(columns={"k": "size"})
    cell = {"dataset": "Dataset", "selector": "Selector"}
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
    headline = {name: [k] for name, k in scope.headline_sizes(tables).items()}
    records = [(r.label, r.name, methods.settings(r)) for r in tables.manifest.selectors]
    sections = [
        _section(
            "The selectors' own models",
            "Mean ± standard error over the splits. Always guessing the largest class would score its share.",
            scores.assign(learned=scores["learned"].map({True: "yes", False: "no"})),
            **cell,
            train_accuracy="Training accuracy",
            accuracy="Held-out accuracy",
            f1_weighted="Weighted F1",
            majority="Largest class",
            learned="Learned",
        ),
        _section(
            "Are abundant or well-connected genes favoured?",
            "Spearman correlation of how often a gene is chosen with its mean expression or its degree.",
            pd.concat([scope.at_sizes(tables.bias[~by_patient], tables, headline), patients]),
            **cell,
            size="k",
            kind="Lists of",
            expression="Expression",
            **({"degree": "Degree"} if tables.bias["degree"].notna().any() else {}),
        ),
        _section(
            "Datasets",
            "Shared: the share of their samples that two compared training sets have in common.",
            tables.datasets,
            dataset="Dataset",
            samples="Samples",
            features="Features",
            class_counts="Classes",
            transform="Transform",
            design="Resampling",
            shared_samples="Shared",
        ),
        _section(
            "Selectors",
            "",
            pd.DataFrame(records, columns=["label", "name", "settings"]),
            label="Selector",
            name="Method",
            settings="Parameters",
        ),
    ]
    return [section for section in sections if section.rows]


def _gene_rows(tables: Tables) -> pd.DataFrame:
    """The lists that fit the page: those of the headline size first, then the shortest."""
    width, headline = scope.widths(tables), scope.headline_sizes(tables)
    rows = tables.signatures
    rows = rows[rows["k"] < rows["dataset"].map(width).astype(float)]
    sizes = {name: [k for k in ks if k < width[name]] for name, ks in scope.sizes(tables).items()}
    rows = scope.at_sizes(rows, tables, sizes)
    counts = rows.groupby(["dataset", "k"]).size()
    order = sorted(counts.index, key=lambda view: (view[1] != headline[view[0]], view[1]))
    fitting = counts[order].cumsum().loc[lambda total: total <= GENE_ROWS]
    rows = rows.merge(fitting.index.to_frame(index=False))
    return rows.drop(columns=["size", "rank"])


def _packed(rows: pd.DataFrame) -> dict[str, Any]:
    """Each column as its distinct values and a code per row; code -1 is a missing value."""
    columns = {}
    for name, column in figures.presentable(rows).round(6).items():
        codes, levels = pd.factorize(column)
        columns[name] = {"levels": levels.tolist(), "codes": codes.tolist()}
    return columns


def _payload(tables: Tables, rows: dict[str, pd.DataFrame]) -> str:
    charts = {}
    for name, frame in rows.items():
        figure = figures.FIGURES[name]
        key = figures.measure_key(figure)
        measures = frame[key].unique() if key else [""]
        specs = {measure: figures.template(figure.spec(tables, measure)) for measure in measures}
        charts[name] = {"keys": figure.keys, "measureKey": key, "specs": specs, "table": _packed(frame)}
    width, headline = scope.widths(tables), scope.headline_sizes(tables)
    datasets = [
        {"name": chart_text(name), "sizes": sizes, "headline": headline[name], "width": width[name]}
        for name, sizes in scope.sizes(tables).items()
    ]
    selectors = [chart_text(label) for label in scope.selectors(tables)]
    content = {
        "figures": charts,
        "datasets": datasets,
        "selectors": selectors,
        "genes": _packed(_gene_rows(tables)),
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _summary_context(tables: Tables) -> dict[str, Any]:
    return {
        "meanings": WARNINGS,
        "problems": summary.problems(tables),
        "notices": summary.notices(tables),
        "tally": " ".join(map(printable, tables.manifest.across)),
        "verdict": tables.manifest.verdict,
    }


def summary_html(tables: Tables) -> str:
    """The first screen without scripts or controls, for a notebook."""
    overviews = overview.overviews(tables, summary.headline_table(tables))
    return _TEMPLATES.get_template("notebook.html").render(overviews=overviews, **_summary_context(tables))


def report_html(tables: Tables, rows: dict[str, pd.DataFrame]) -> str:
    """The whole page. `rows` are the figures' rows, by name; a figure without any is left out."""
    paragraph, references = methods.describe(tables)
    measures = {
        key: list(
            dict.fromkeys(
                [first, *(m for frame in rows.values() for m in frame.get(key, pd.Series()).unique())]
            )
        )
        for key, first in figures.MEASURE_KEYS.items()
    }
    return _TEMPLATES.get_template("report.html").render(
        manifest=tables.manifest,
        overviews=overview.overviews(tables, summary.summary_table(tables, scope.sizes(tables))),
        opening=next(iter(scope.headline_sizes(tables).items())),
        figures={name: figures.FIGURES[name] for name in rows},
        measures=measures,
        has_genes=not tables.signatures.empty,
        sections=_sections(tables),
        paragraph=paragraph,
        references=references,
        payload=_payload(tables, rows),
        vega=vega_script(),
        **_summary_context(tables),
    )
