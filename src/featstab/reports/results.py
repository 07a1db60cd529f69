"""`Results`: the tables of a run, with its summary, matrices and charts."""

import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.files import save_tables
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.reports import summary
from featstab.reports.exports import matrices
from featstab.reports.saving import require_room, write_outputs
from featstab.reports.terminal import print_summary
from featstab.support.errors import InputError, unknown
from featstab.support.options import takes_options

if TYPE_CHECKING:
    import altair


@dataclass(frozen=True, eq=False, repr=False)
class Results(Tables):
    """What a run found: the tables as DataFrames (`stability`, `similarity`, ...) and the `manifest`.

    Wherever a method takes `k`, it is one of the run's sizes or "all", and the headline size by default.
    `dataset` can be left out if there is only one.
    """

    def summary(self, k: int | str | None = None, dataset: str | None = None) -> pd.DataFrame:
        """Give a row per dataset and selector, best first: genes confirmed, prediction, warnings and more."""
        names = scope.feature_counts(self) if dataset is None else [scope.choose_dataset(self, dataset)]
        return summary.summary_table(self, {name: [scope.choose_size(self, name, k)] for name in names})

    def matrix(
        self,
        kind: str = "inter",
        k: int | str | None = None,
        dataset: str | None = None,
        selector: str | None = None,
        measure: str = "overlap",
    ) -> pd.DataFrame:
        """Give a square similarity matrix, by "overlap" or "jaccard".

        "inter" compares the selectors, "intra" one selector's resamples and "seed" its repeated fits.
        """
        if kind not in matrices.KINDS:
            raise unknown("kind of matrix", kind, matrices.KINDS)
        dataset = scope.choose_dataset(self, dataset)
        size = scope.choose_size(self, dataset, k)
        if kind == "inter":
            pairs = self.similarity[(self.similarity["dataset"] == dataset) & (self.similarity["k"] == size)]
        else:
            pairs = matrices.within_selector(self, {dataset: [size]})
            pairs = pairs[pairs["selector"] == scope.choose_selector(self, selector)]
        pairs = pairs[pairs["kind"] == kind]
        if pairs.empty:
            raise InputError(
                f'{dataset} has no "{kind}" matrix at k = {size}: it needs {matrices.KINDS[kind]}'
            )
        if measure not in set(pairs["measure"]):
            raise unknown("measure", measure, pairs["measure"].unique())
        return matrices.matrix_of(pairs[pairs["measure"] == measure], self)

    @takes_options()
    def chart(
        self,
        name: str = "overview",
        k: int | str | None = None,
        dataset: str | None = None,
        *,
        measure: str | None = None,
        selector: str | None = None,
        other: str | None = None,
        patient: str | None = None,
        gene: str | None = None,
        width: int | None = None,
        height: int | None = None,
        colours: Mapping[str, str] | Sequence[str] | None = None,
    ) -> "altair.TopLevelMixin":
        """Give a figure of the report as an Altair chart, which a notebook shows and `.save` writes.

        Args:
            name: The figure, such as "overview", "stability" or "inter".
            k: One of the run's sizes. Default: the headline size.
            dataset: Needed only if there are several.
            measure: The stability or similarity measure, for a figure that has a choice.
            selector: The selector, for a figure of one.
            other: The second selector, for a figure of two.
            patient: The sample, for a sample's subnetwork.
            gene: The feature's ID, for the figure "gene".
            width: That of each panel, in pixels.
            height: That of each panel, in pixels.
            colours: By selector, class or other name in the legend. A list replaces the whole palette, or a
                heatmap's gradient.

        Example:
            >>> import featstab
            >>> results = featstab.run("golub_train", ["limma", "sam"], sizes=20, progress=False)
            >>> results.chart("inter", measure="jaccard").save("inter.svg")
            >>> results.chart("overview", width=250, colours={"limma": "crimson"}).save("overview.pdf")
        """
        given = {"measure": measure, "selector": selector, "other": other, "patient": patient, "gene": gene}
        view = {key: value for key, value in given.items() if value is not None}
        import altair

        from featstab.reports import figures

        return altair.Chart.from_dict(
            figures.named_chart(self, name, k, dataset, view, width, height, colours)
        )

    def save(self, out: str | Path, report: bool = True) -> None:
        """Write a results folder in today's format, which `load_results` and the commands open.

        Other results in that folder move to its subfolder `earlier`. No fits are stored, so a run into the
        folder starts anew. `featstab log` sends it to MLflow.

        Args:
            out: The folder.
            report: Whether to write report.html and the figures too.

        Example:
            >>> import featstab
            >>> featstab.run("golub_train", "limma", sizes=20, progress=False).save("kept", report=False)
            >>> featstab.load_results("kept").manifest.headline_k
            20
        """
        # A column that the caller has added would make a table that no longer opens.
        tables = Tables(self.manifest, **{name: getattr(self, name)[[*SCHEMAS[name]]] for name in SCHEMAS})
        folder = Folder(out)
        require_room(folder, report)
        with folder.locked():
            save_tables(tables, folder)
            write_outputs(tables, folder, report)
        for notice in folder.notices:
            warnings.warn(notice, stacklevel=2)

    def methods(self) -> str:
        """Write a methods paragraph that says what was run, followed by its references."""
        from featstab.reports.exports.methods import describe

        paragraph, references = describe(self)
        return "\n".join([paragraph, "", *references])

    def _repr_html_(self) -> str:
        from featstab.reports.html.page import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        text = io.StringIO()
        print_summary(self, Console(file=text, width=110, color_system=None, force_jupyter=False))
        return "\n".join(line.rstrip() for line in text.getvalue().strip().splitlines())
