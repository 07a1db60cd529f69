"""What the page's script draws from, as compressed JSON."""

import base64
import gzip
import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.verdict.wording.terms import GENE_WORDS
from featstab.reports import figures
from featstab.reports.data import ReportData
from featstab.reports.figures.style import ReportFigure
from featstab.reports.html.tables import PageTable
from featstab.reports.text import chart_text

# Rows of `signatures` that the gene table may hold; each adds about 8 bytes to the page.
GENE_ROWS = 400_000
# Rows that the forest plots may hold, at about 12 bytes each. Those of the listed genes come first.
FOREST_ROWS = 150_000
# IDs are gene symbols if this share of them still differ without their digits. Probe IDs do not.
SYMBOL_STEMS = 0.1
_FACTS = [
    "dataset",
    "feature",
    "symbol",
    "description",
    "effect",
    "highest",
    "mean",
    "fdr",
    "cohorts_confirming",
]
_ENTRIES = ["dataset", "k", "selector", "feature", "rank", "tied", "consensus"]
# Rounded, these take few distinct values. `lasting` is the share of `effect` that is `expected_effect`.
_SHARES = ["confirmed", "lasting", "replication", "frequency"]
_EFFECTS = {
    "continuous": "Effect is the gene's slope on the outcome.",
    "survival": "Effect is the log hazard ratio per unit; above 0, more of the gene means more risk.",
    "classes": "Effect is the mean of {} less that of {}: a log fold change, if the values are logs.",
}


def payload(data: ReportData, rows: dict[str, pd.DataFrame], tables: dict[str, PageTable]) -> str:
    """Pack the figures' rows and charts, the tables, the datasets and the genes, as gzip in base64."""
    texts = dict[str, int]()
    width, genes = scope.feature_counts(data), gene_rows(data)
    genes["lasting"] = (genes["expected_effect"] / genes["effect"]).mask(genes["expected_effect"] == 0, 0)
    if "forest" in rows:
        rows = rows | {"forest": _forest_rows(rows["forest"])}
    effects = data.cohort_effects.query("cohort != ''").merge(genes[["dataset", "feature"]].drop_duplicates())
    content = {
        "figures": {name: _figure(data, figures.FIGURES[name], frame, texts) for name, frame in rows.items()},
        "tables": {name: table.packed() for name, table in tables.items()},
        "measures": figures.MEASURE_KEYS,
        "words": {name: words._asdict() for name, words in GENE_WORDS.items()},
        "selectors": [
            {
                "label": chart_text(record.label),
                "name": chart_text(data.names[record.label]),
                "judged": record.label == data.judged,
                "votes": not record.control,
                "given": record.fixed,
            }
            for record in data.manifest.selectors
        ],
        "datasets": [
            {
                "name": chart_text(name),
                "sizes": sizes,
                "ranked": [[*map(chart_text, data.findings[name, k].ranked)] for k in sizes],
                "signal": data.findings[name, data.headline_sizes[name]].case != "no signal",
                "headline": data.headline_sizes[name],
                "width": width[name],
                "symbols": _has_symbols(data, name),
                "effect": chart_text(_effect(data, name)),
            }
            for name, sizes in data.sizes.items()
        ],
        "facts": _packed(genes[_FACTS].drop_duplicates(_FACTS[:2]), texts),
        "entries": _packed(genes[_ENTRIES + _SHARES].round(3), texts),
        "effects": _packed(effects[["dataset", "feature", "cohort", "effect", "confirms"]], texts),
        "measured": _measured(data),
        "texts": list(texts),
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _figure(
    data: ReportData, figure: ReportFigure, rows: pd.DataFrame, texts: dict[str, int]
) -> dict[str, Any]:
    """Pack a figure's rows, each with the number of its chart among `specs`."""
    look = rows.groupby(list(figure.looks)).ngroup().to_numpy() if figure.looks else 0
    rows = rows.assign(look=look)
    firsts = rows.drop_duplicates("look").sort_values("look")
    specs = [figure.spec(data, *figures.looks(figure, firsts.iloc[n:])) for n in range(len(firsts))]
    return {
        "keys": figure.keys,
        "narrowedBy": figure.narrowed_by,
        "specs": [*map(figures.template, specs)],
        "table": _packed(rows, texts),
    }


def _packed(rows: pd.DataFrame, texts: dict[str, int]) -> dict[str, Any]:
    """Give each column as its distinct values and a code per row; code -1 is a missing value.

    Text stands once in the page, in `texts`, and a column gives the numbers of its own.
    """
    columns = {}
    for name, column in figures.presentable(rows).items():
        codes, distinct = pd.factorize(column.mask(np.isinf(column)) if column.dtype.kind == "f" else column)
        if column.dtype.kind in "biuf":
            levels = [float(f"{each:.6g}") if isinstance(each, float) else each for each in distinct.tolist()]
            columns[name] = {"levels": levels, "codes": codes.tolist()}
        else:
            columns[name] = {
                "texts": [texts.setdefault(each, len(texts)) for each in distinct],
                "codes": codes.tolist(),
            }
    return columns


def _forest_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the genes that fit the page, with three digits of each figure."""
    rows = rows[
        rows.groupby(["dataset", "gene"], sort=False).ngroup() < FOREST_ROWS // rows["study"].nunique()
    ]
    figures = rows.select_dtypes(float).map(lambda value: float(f"{value:.3g}"))
    return rows.assign(**figures)


def _has_symbols(data: ReportData, dataset: str) -> bool:
    """Tell whether a gene can be found by its symbol, in a column of its own or as the ID."""
    genes = data.signatures if data.measured_genes.empty else data.measured_genes
    genes = genes[genes["dataset"] == dataset]
    if (genes["symbol"] != "").any():
        return True
    ids = genes["feature"].unique()
    stems = set("\0".join(ids).translate(dict.fromkeys(b"0123456789")).split("\0"))
    words = sum(re.fullmatch(r"[A-Za-z][A-Za-z.-]+", stem) is not None for stem in stems)
    return words > max(1, SYMBOL_STEMS * len(ids))


def _measured(data: ReportData) -> list[dict[str, Any]]:
    """Give the names of all measured genes, once for the datasets that have the same ones."""
    platforms = defaultdict(list)
    for dataset, rows in data.measured_genes.groupby("dataset", sort=False):
        columns = ("\0".join(rows[name].tolist()) for name in ("feature", "symbol", "description"))
        platforms[tuple(columns)].append(chart_text(dataset))
    return [{"datasets": datasets, "columns": columns} for columns, datasets in platforms.items()]


def gene_rows(data: ReportData) -> pd.DataFrame:
    """Choose the lists that fit the page: those of the headline size first, then the shortest."""
    headline = data.headline_sizes
    rows = data.selecting(scope.at_sizes(data.selecting(data.signatures), data, data.sizes))
    counts = rows.groupby(["dataset", "k"]).size()
    order = sorted(counts.index, key=lambda view: (view[1] != headline[view[0]], view[1]))
    fitting = counts[order].cumsum().loc[lambda total: total <= GENE_ROWS]
    return rows.merge(fitting.index.to_frame(index=False))


def _effect(data: ReportData, dataset: str) -> str:
    """Say what `effect` means in this dataset."""
    samples, datasets = data.gene_samples, data.datasets.set_index("dataset")
    classes = samples["label"][samples["dataset"] == dataset].unique()
    sides = ["the class in which the gene is highest", "the others"]
    if len(classes) == 2:
        # The second class, unless the option `positive` turned the sign.
        genes = data.signatures[(data.signatures["dataset"] == dataset) & (data.signatures["highest"] != "")]
        is_turned = np.sign(genes["effect"].where(genes["highest"] == classes[0], -genes["effect"])).sum() > 0
        sides = classes if is_turned else classes[::-1]
    return _EFFECTS[datasets["outcome"][dataset] or "classes"].format(*sides)
