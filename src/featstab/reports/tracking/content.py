"""What the parent run and each child run hold, apart from how it is sent."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pandas as pd

from featstab.benchmark.storage.folder import Folder, file_name
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import figures, scope, summary
from featstab.reports.exports import matrices
from featstab.reports.html.report import REPORT, write_report
from featstab.reports.text import printable

_SUITE_KEYS = ("sizes", "measures", "permutations", "repeats", "seed", "classifier", "consensus_equation")
_NOTE = (
    "The report and the summary are under Artifacts. There is a child run for each dataset and selector, "
    "in which a metric's step is the number of genes, k."
)
_HEADLINE = ("stability", "null", "excess", "balanced_accuracy", "random", "tied")


@dataclass(frozen=True)
class Run:
    """A run to log. `identity` is the tags that find it again; a metric is (key, value, step)."""

    name: str
    identity: dict[str, str]
    params: dict[str, Any]
    files: Callable[[], dict[str, bytes]]
    tags: dict[str, str] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)
    failed: bool = False


def key(text: str) -> str:
    """Any text as a part of an MLflow key, of which one that is refused loses its whole batch."""
    return text if re.fullmatch(r"\w{1,100}", text, re.ASCII) else file_name(text).replace("~", "-")


def _stepped(rows: pd.DataFrame, name: str, columns: list[str]) -> Iterator[tuple[str, float, int]]:
    for column in columns:
        for what, value, k in zip(rows[name], rows[column], rows["k"], strict=True):
            yield what if column == "value" else f"{what}_{column}", value, k


@dataclass(eq=False)
class Content:
    """The runs of one set of results. Files are made only for a run that is really sent."""

    tables: Tables
    folder: Folder

    def parent(self) -> Run:
        manifest = self.tables.manifest
        params = {name: manifest.suite[name] for name in _SUITE_KEYS}
        params |= {f"resampling.{name}": value for name, value in manifest.suite["resampling"].items()}
        params |= {
            "datasets": ", ".join(scope.widths(self.tables)),
            "selectors": ", ".join(scope.selectors(self.tables)),
            "headline_k": manifest.headline_k,
        }
        tags = {f"version.{key(name)}": version for name, version in manifest.versions.items()}
        tags["mlflow.note.content"] = _NOTE
        return Run(manifest.name, {"featstab.results": manifest.results_id}, params, self._parent_files, tags)

    def children(self) -> Iterator[Run]:
        records = {record.label: record for record in self.tables.manifest.selectors}
        for row in summary.headline_table(self.tables).to_dict("records"):
            yield self._child(row, records[row["selector"]])

    @property
    def has_report(self) -> bool:
        return REPORT in self.folder.owned()

    @cached_property
    def _saved(self) -> set[str]:
        """The folder's outputs, with the report brought up to date if there is one."""
        if self.has_report:
            write_report(self.tables, self.folder)
        return self.folder.owned()

    def _parent_files(self) -> dict[str, bytes]:
        shared = [name for name in self._saved if name == REPORT or re.fullmatch(r"figures/.*\.png", name)]
        files = {name: (self.folder.path / name).read_bytes() for name in shared}
        return files | {
            "summary.csv": csv_bytes(summary.summary_table(self.tables, scope.sizes(self.tables))),
            "stability.csv": csv_bytes(self.tables.stability),
            "performance.csv": csv_bytes(self.tables.performance),
        }

    def _child(self, row: dict[str, Any], record: SelectorRecord) -> Run:
        tables, dataset = self.tables, row["dataset"]

        def own(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[(frame["dataset"] == dataset) & (frame["selector"] == record.label)]

        about = tables.datasets.set_index("dataset").loc[dataset]
        params = {
            "dataset": dataset,
            "selector": record.label,
            "method": record.name,
            "headline_k": row["size"],
        }
        params |= {"permutations": record.permutations, "repeats": record.repeats}
        params |= {name: about[name] for name in ("samples", "features", "classes", "transform", "design")}
        params |= {f"selector.{key(name)}": value for name, value in record.parameters.items()}
        fits = own(tables.fits)
        metrics = [
            *_stepped(own(tables.stability), "measure", ["value", "ci_low", "ci_high", "null", "excess"]),
            *_stepped(own(tables.performance), "metric", ["value", "random"]),
            # MLflow's table of runs shows a metric's last step, which is the longest list.
            *((f"headline_{name}", row[name], row["size"]) for name in _HEADLINE),
            ("seconds_per_fit", fits["seconds"].dropna().median(), 0),
        ]
        troubled = fits[fits["status"] != "ok"]
        status, reason = troubled[["status", "reason"]].iloc[0] if len(troubled) else ("ok", "")
        tags = {"status": status, "reason": reason, "warnings": row["warnings"]}
        return Run(
            name=f"{dataset} / {record.label}",
            identity={"featstab.cell": f"{file_name(dataset)}/{file_name(record.label)}"},
            params=params,
            files=partial(self._child_files, dataset, record.label),
            tags={name: printable(text) for name, text in tags.items() if text},
            metrics=[metric for metric in metrics if math.isfinite(metric[1])],
            failed=status == "failed",
        )

    @cached_property
    def _headline(self) -> dict[str, list[int]]:
        return {name: [k] for name, k in scope.headline_sizes(self.tables).items()}

    @cached_property
    def _matrices(self) -> dict[str, bytes]:
        return matrices.matrix_files(self.tables)

    @cached_property
    def _rows(self) -> dict[str, pd.DataFrame]:
        return {kind: figures.FIGURES[kind].rows(self.tables, self._headline) for kind in matrices.KINDS}

    def _picture(self, kind: str, dataset: str, **view: str) -> bytes | None:
        at = {"dataset": dataset, "k": self._headline[dataset][0], **view}
        chart = figures.chart(self.tables, figures.FIGURES[kind], self._rows[kind], at)
        return None if chart is None else figures.render(chart, ("png",))["png"]

    @cached_property
    def _inter_pictures(self) -> dict[str, bytes | None]:
        saved = {dataset: f"{figures.figure_stem('inter', dataset)}.png" for dataset in self._headline}
        return {
            dataset: (self.folder.path / name).read_bytes()
            if name in self._saved
            else self._picture("inter", dataset)
            for dataset, name in saved.items()
        }

    def _child_files(self, dataset: str, selector: str) -> dict[str, bytes]:
        """The dataset's inter-method matrices and the selector's own, at the headline size."""
        shared = f"matrices/{file_name(dataset)}"
        files: dict[str, bytes | None] = {}
        for name, content in self._matrices.items():
            place, _, file = name.rpartition("/")
            at_headline = file.endswith(f"_k{self._headline[dataset][0]}.csv")
            if place == f"{shared}/{file_name(selector)}" or (place == shared and at_headline):
                files[f"matrices/{file}"] = content
        files["matrices/inter.png"] = self._inter_pictures[dataset]
        files |= {
            f"matrices/{kind}.png": self._picture(kind, dataset, selector=selector)
            for kind in ("intra", "seed")
        }
        return {name: content for name, content in files.items() if content}
