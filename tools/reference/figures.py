"""The page of the report's figures, from their titles and captions."""

from collections.abc import Iterator

from featstab.reports.figures import FIGURES
from tools.reference.markdown import table


def blocks() -> Iterator[str]:
    yield "# Figures"
    yield (
        "A figure's name is that of its file under `figures/`, and the first argument of "
        "[`Results.chart`](python.md#resultschart). A figure for which a run has no data is left out."
    )
    yield table(
        ["Name", "Title", "How to read it"],
        [(f"`{name}`", figure.title, figure.caption) for name, figure in FIGURES.items()],
    )
