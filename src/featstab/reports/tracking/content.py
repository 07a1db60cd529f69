"""What the parent run and each child run hold, apart from how it is sent. Nothing is drawn here."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.text import csv_bytes
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData
from featstab.reports.exports import matrices
from featstab.reports.exports.typeset import markdown_text
from featstab.reports.html.report import REPORT, page_and_figures
from featstab.reports.text import decimal, printable
from featstab.support.files import file_name

CELL = "featstab.cell"
_CURVES = "Sort by the headline_ metrics. The per_size ones are for charts: their step is the list's size."
#: The columns of summary.csv that are logged at every size, and those that are only at the headline size.
_PLOTTED = ("confirmed", "replication", "earned", "stability", "excess", "performance", "random")
_SORTED_BY = ("recommended", "samples_needed", "strength", "auc")
_DESCRIBED = ("confirmed", "replication", "performance")
_TABLES = ("confirmation", "replication", "stability", "performance", "comparison")
_ROLES = {
    "recommended": "is the recommended selector",
    "tied": "is as good as the recommended selector",
    "control": "is a control",
    "reference": "is a given list, and only a reference",
    "": "is not recommended",
}

Metric = tuple[str, float, int]


@dataclass(frozen=True)
class RunContent:
    """A run to log.

    Attributes:
        identity: The tags that find it again.
        description: Paragraphs of Markdown, the most important first.
        datasets: The name of each of its datasets, with a digest of its values.
        metrics: Each is (key, value, step).
    """

    name: str
    identity: dict[str, str]
    description: list[str]
    datasets: dict[str, str]
    params: dict[str, Any]
    files: Callable[[], dict[str, bytes]]
    tags: dict[str, str] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)
    failed: bool = False


def key(text: str) -> str:
    """Make any text fit for a part of an MLflow key. One key that is refused loses its whole batch."""
    return text if re.fullmatch(r"\w{1,100}", text, re.ASCII) else file_name(text).replace("~", "-")


def has_report(folder: Folder) -> bool:
    """Tell whether the folder holds a report that featstab wrote."""
    return REPORT in folder.owned() and (folder.path / REPORT).is_file()


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested settings one by one, under dotted names."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key(name)}.")
        else:
            yield f"{prefix}{key(name)}", value


def _metrics(row: dict[str, Any], summary: pd.DataFrame, stability: pd.DataFrame) -> Iterator[Metric]:
    """Name one selector's figures: those of its headline `row`, and its curves over the list sizes.

    MLflow shows a metric's last step as its value. For a curve that is the longest list's, so the two kinds
    have different names.
    """
    for name in (*_SORTED_BY, *_PLOTTED, row["metric"]):
        yield f"headline_{name}", row.get(name, math.nan), row["size"]
    for each in summary.drop_duplicates("size").to_dict("records"):
        yield from ((f"per_size/{name}", each[name], each["size"]) for name in _PLOTTED)
    for other in stability[stability["measure"] != "nogueira"].itertuples():
        yield f"per_size/{other.measure}", other.value, other.k


def _warnings(data: ReportData, rows: pd.DataFrame) -> str:
    """List the warnings of one selector's summary rows, each with the sizes at which it was raised."""
    sizes = defaultdict(list)
    for row in rows.itertuples():
        for warning, selectors in data.findings[row.dataset, row.k].warnings.items():
            if row.selector in selectors:
                sizes[warning].append(str(row.size))
    return "; ".join(f"{warning} (k = {', '.join(dict.fromkeys(ks))})" for warning, ks in sizes.items())


def _standing(row: dict[str, Any]) -> list[str]:
    """Word one selector's verdict and its main metrics in Markdown, from its row of the summary."""
    titles = {name: QUANTITY_WORDS[name].title for name in _DESCRIBED if math.isfinite(row[name])}
    if "performance" in titles:
        titles["performance"] += f" ({PREDICTION_BY_METRIC[row['metric']].title})"
    if "replication" in titles:
        titles["replication"] += " (beyond chance)"
    figures = (f"- {title}, `headline_{name}`: {decimal(row[name])}" for name, title in titles.items())
    role = f"{row['selector']} {_ROLES[row['role']]} for the top {row['size']} genes of {row['dataset']}."
    return [*_markdown(role), "\n".join(figures)]


def _markdown(*texts: str) -> list[str]:
    return [markdown_text(printable(text)) for text in texts if text]


@dataclass(eq=False)
class RunTree:
    """The runs of one set of results. What they share is in the parent; files are read when they are sent.

    `is_outside` says that the store is not the folder's own, and that `data` lacks single patients.
    """

    data: ReportData
    folder: Folder
    is_outside: bool = False

    @cached_property
    def parent(self) -> RunContent:
        manifest = self.data.manifest
        params = dict(_flat(manifest.suite)) | {
            "datasets": ", ".join(self.data.sizes),
            "selectors": ", ".join(scope.selectors(self.data)),
            "headline_k": manifest.headline_k,
        }
        description = _markdown(
            *self._comparison,
            *map(self._findings, self.data.sizes),
            "Each selector has a run of its own on each dataset, under the + beside this one in the table.",
        )
        tags = {f"version.{key(name)}": version for name, version in manifest.versions.items()}
        identity = {"featstab.results": manifest.results_id}
        return RunContent(
            manifest.name, identity, description, manifest.data_hashes, params, self._parent_files, tags
        )

    @cached_property
    def children(self) -> list[RunContent]:
        records = {record.label: record for record in self.data.manifest.selectors}
        headline = self.data.at_headline(self.data.summary)
        return [self._child(row, records[row["selector"]]) for row in headline.to_dict("records")]

    @cached_property
    def _comparison(self) -> list[str]:
        """The answer of a comparison, or of a run on several datasets."""
        return [*self.data.headline.sentences, *self.data.headline.caveats]

    @cached_property
    def _matrices(self) -> dict[str, dict[str, bytes]]:
        """The files of `matrices/`, by the folder that holds them."""
        folders: dict[str, dict[str, bytes]] = defaultdict(dict)
        for name, content in matrices.matrix_files(self.data).items():
            place, _, file = name.rpartition("/")
            folders[place][file] = content
        return folders

    def _findings(self, dataset: str) -> str:
        k = self.data.headline_sizes[dataset]
        return f"{dataset}, top {k} genes: {' '.join(self.data.findings[dataset, k].sentences)}"

    def _report_files(self) -> dict[str, bytes]:
        """Give the page and its figures. Outside the folder, they are only those that `data` can make."""
        paths = {name: self.folder.path / name for name in self.folder.owned()}
        pictures = [
            name for name in paths if re.fullmatch(r"figures/.*\.png", name) and paths[name].is_file()
        ]
        if self.is_outside:
            page, figures = page_and_figures(self.data)
            pictures = [name for name in pictures if paths[name].stem in figures]
        else:
            page = paths[REPORT].read_bytes()
        return {REPORT: page} | {name: paths[name].read_bytes() for name in pictures}

    def _parent_files(self) -> dict[str, bytes]:
        files = self._report_files() if has_report(self.folder) else {}
        files["summary.csv"] = csv_bytes(self.data.summary)
        frames = {name: getattr(self.data, name) for name in _TABLES}
        files |= {f"{name}.csv": csv_bytes(frame) for name, frame in frames.items() if len(frame)}
        for dataset, k in self.data.headline_sizes.items():
            shared = self._matrices[place := f"matrices/{file_name(dataset)}"]
            files |= {f"{place}/{name}": shared[name] for name in shared if name.endswith(f"_k{k}.csv")}
        return files

    def _child(self, row: dict[str, Any], record: SelectorRecord) -> RunContent:
        data, dataset, label = self.data, row["dataset"], record.label

        def own(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[(frame["dataset"] == dataset) & (frame["selector"] == label)]

        params = {"dataset": dataset, "selector": label, "method": record.name, "headline_k": row["size"]}
        params |= {"permutations": record.permutations, "repeats": record.repeats}
        about = data.datasets.set_index("dataset").loc[dataset]
        facts = ("samples", "features", "outcome", "classes", "transform", "design", "batch", "covariates")
        params |= {name: about[name] for name in facts if about[name]}
        params |= dict(_flat(record.parameters, "selector."))
        fits, summary = own(data.fits), own(data.summary)
        metrics = [*_metrics(row, summary, own(data.stability))]
        metrics.append(("seconds_per_fit", fits["seconds"].dropna().median(), 0))
        troubled = fits[fits["status"] != "ok"]
        status, reason = troubled[["status", "reason"]].iloc[0] if len(troubled) else ("ok", "")
        warnings, verdict = _warnings(data, summary), data.manifest.verdict
        description = _standing(row) + _markdown(
            warnings and f"Warnings: {warnings}.",
            reason,
            *(self._comparison if verdict and verdict.selector == label else ()),
            _CURVES,
        )
        tags = {"status": status, "reason": reason, "warnings": warnings}
        cell = f"{file_name(dataset)}/{file_name(label)}"
        return RunContent(
            name=f"{label} / {dataset}",
            identity={CELL: cell},
            description=description,
            datasets={dataset: data.manifest.data_hashes.get(dataset, "")},
            params=params,
            files=lambda: {
                f"matrices/{name}": file for name, file in self._matrices[f"matrices/{cell}"].items()
            },
            tags={name: printable(text) for name, text in tags.items() if text},
            metrics=[metric for metric in metrics if math.isfinite(metric[1])],
            failed=status == "failed",
        )
