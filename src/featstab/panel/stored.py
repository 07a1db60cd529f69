"""What a panel holds, and its file."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from featstab.datasets.preprocessing.scale import Scale
from featstab.datasets.readers.text import reading
from featstab.panel import files
from featstab.panel.model import Model, Part
from featstab.panel.performance import Figure, in_words
from featstab.stats.outcome import Kind
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.errors import InputError
from featstab.support.wording import count, examples, listing

FORMAT, FORMAT_VERSION = "featstab panel", 2


class Gene(Part):
    """`probes` are the IDs in the data that give its value: its own, or those that were collapsed into it."""

    id: str
    symbol: str = ""
    probes: Annotated[tuple[str, ...], Field(min_length=1)]


class Labels(Part):
    """How the outcome was read, which is the default for the labels of new samples."""

    columns: tuple[str, ...] = ()
    event_value: list[str] | None = None
    positive: str | None = None
    #: The study had other classes too.
    chosen_classes: bool = False
    groups: str | None = None


class Expected(Part):
    """From a run on the training samples. `genes_back` of the genes would come back with as many new ones."""

    design: str
    performance: dict[str, Figure]
    replication: Figure | None = None
    genes_back: Figure | None = None


class Platform(Part):
    """What the training samples looked like, to tell other data from them and to adapt those.

    A sample's median distance from the `means` of the `landmarks` may be `shift` either way, and that from
    the means of the panel's genes `distance` SDs. `sds` is each landmark's spread between samples, and
    `class_means` has each class's standardised genes.
    """

    landmarks: tuple[Gene, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]
    shift: float
    distance: float
    class_means: tuple[tuple[float, ...], ...]


class Panel(Part):
    """Genes, preprocessing and a linear model, locked, with what to expect of them on new samples.

    `genes` are in the selector's order, each with an `id` and a `symbol`. `expected.performance` holds each
    metric's `value`, `low`, `high` and `random`, and `expected.replication` the first three. For survival, a
    score above `cutoff` is high risk. Printing a panel describes it.
    """

    dataset: str
    samples: int
    outcome: Kind
    classes: tuple[str, ...]
    selector: str
    parameters: dict[str, Any]
    seed: int
    expected: Expected
    notices: tuple[str, ...]
    genes: Annotated[tuple[Gene, ...], Field(min_length=1)]
    model: Model
    cutoff: float | None
    labels: Labels
    versions: dict[str, str]
    merge: Literal["mean", "median"]
    missing: list[str] | None
    platform: Platform
    #: A fingerprint of each training sample.
    trained_on: tuple[str, ...]
    scale: Scale

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, scale, platform, columns = self.model, self.scale, self.platform, len(self.classes) or 1
        by_gene = (model.medians, model.means, model.sds, model.weights, *platform.class_means)
        by_feature = (scale.typical, scale.reference, scale.kilobases)
        probes = {probe for gene in (*self.genes, *platform.landmarks) for probe in gene.probes}
        for part, sound in {
            "classes": (columns > 1) == (self.outcome == "classes") == bool(self.classes),
            "cutoff": (self.cutoff is not None) == (self.outcome == "survival"),
            "model": all(len(each) == len(self.genes) for each in by_gene)
            and all(len(each) == columns for each in (model.intercepts, *model.weights)),
            "platform": len(platform.means) == len(platform.sds) == len(platform.landmarks)
            and len(platform.class_means) == len(self.classes),
            "scale": all(len(each) in (0, len(scale.features)) for each in by_feature)
            and len(set(scale.features)) == len(scale.features)
            and probes <= set(scale.features),
        }.items():
            if not sound:
                raise ValueError(f'"{part}" does not fit the rest')
        return self

    @property
    def checksum(self) -> str:
        """It changes with anything in the panel."""
        return _checksum(self._content())

    def _content(self) -> dict[str, Any]:
        return {"format": FORMAT, "format_version": FORMAT_VERSION} | self.model_dump(mode="json")

    def save(self, path: str | Path) -> None:
        """Write the panel as JSON. Of existing files, only another panel is replaced."""
        require_free(path := Path(path).expanduser())
        content = self._content() | {"checksum": self.checksum}
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        files.write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())

    def __str__(self) -> str:
        expected, how = self.expected, PREDICTIONS[self.outcome]
        what = listing(self.classes) or ("survival" if self.outcome == "survival" else "a measured value")
        lines = [
            f"A panel of {count(len(self.genes), 'gene')} for {what}, chosen by {self.selector} on "
            f"{count(self.samples, 'sample')} of {self.dataset}: "
            f"{examples((gene.symbol or gene.id for gene in self.genes), 10)}.",
            f"Expected on new samples like these: {in_words(self.outcome, expected.performance)}. "
            f"The genes were chosen anew in each split ({expected.design}).",
        ]
        if (headline := expected.performance.get(how.headline)) and headline.random is not None:
            lines.append(f"As many random genes reach a {how.title} of {headline.random:.2f}.")
        if back := expected.genes_back:
            spread = "" if None in (back.low, back.high) else f" ({back.low:.0f} to {back.high:.0f})"
            lines.append(
                f"About {back.value:.0f} of its genes{spread} would be chosen again from "
                f"{self.samples:,} new patients."
            )
        return "\n".join(lines)

    __repr__ = __str__


def load_panel(path: str | Path) -> Panel:
    """Open a panel of this or any earlier release. One that was edited or damaged is refused.

    Args:
        path: The panel's JSON file.

    Example:
        >>> import featstab
        >>> _ = featstab.build_panel("golub_train", "limma", k=10, out="ten.json", progress=False)
        >>> featstab.load_panel("ten.json").classes
        ('ALL', 'AML')
    """
    file = Path(path).expanduser()
    with reading(file), file.open("rb") as stream:
        content = stream.read(files.MOST_BYTES + 1)
    return _parse(str(file), content)


def require_free(path: Path) -> None:
    """Refuse to write a panel over anything but a panel."""

    def is_panel(content: bytes) -> bool:
        try:
            return bool(_parse(str(path), content))
        except InputError:
            return False

    files.require_free(path, is_panel)


def fingerprints(samples: list[str], X: np.ndarray) -> list[str]:
    """For each sample, a digest of its ID with the values of the panel's genes."""
    texts = (" ".join([name, *(f"{x:.5g}" for x in row)]) for name, row in zip(samples, X + 0.0, strict=True))
    return [hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts]


def _parse(source: str, content: bytes) -> Panel:
    again = "use the file as `featstab panel` wrote it, or build the panel again"
    try:
        table = json.loads(content) if len(content) <= files.MOST_BYTES else None
    except (ValueError, RecursionError):
        raise InputError(f"{source}: is not JSON, or was cut short; {again}") from None
    if not isinstance(table, dict) or table.get("format") != FORMAT:
        raise InputError(f"{source}: is not a featstab panel; make one with `featstab panel`")
    if isinstance(version := table.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{source}: has the panel format {version}, from a newer featstab; upgrade to open it"
        )
    try:
        intact = table.pop("checksum", None) == _checksum(table)
    except (ValueError, RecursionError):
        intact = False
    if not intact:
        raise InputError(f"{source}: was edited or damaged after it was locked; {again}")
    if version == 1 and isinstance(platform := table.get("platform"), dict):
        # It kept the distribution of a sample's values, in place of the landmarks' spreads.
        platform.pop("quantiles", None)
        platform["sds"] = [0] * len(platform.get("means", ()))
    try:
        return Panel.model_validate({key: table[key] for key in table.keys() - {"format", "format_version"}})
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:80]
        cause = f"{place}: {fault['msg']}" if place else fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: is damaged ({cause}); {again}") from None


def _checksum(table: dict[str, Any]) -> str:
    """Of the content alone, so that a tool may indent the file, sort it, or write 1.0 as 1."""
    uniform = json.loads(json.dumps(table), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(uniform, sort_keys=True, allow_nan=False).encode()).hexdigest()[:32]
