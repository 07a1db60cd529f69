"""What a panel holds, and its file."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from featstab.benchmark.measures.genes import genes_confirmed
from featstab.datasets.preprocessing.distribution import spaced, whole_share
from featstab.datasets.preprocessing.scale import PER_MILLION, Scale
from featstab.datasets.readers.text import reading
from featstab.panel.model import LockedModel, Part
from featstab.panel.performance import Measured, in_words
from featstab.panel.record import not_ours
from featstab.stats.outcome import Kind
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.errors import InputError
from featstab.support.files import write_file, writing
from featstab.support.wording import count, examples, listing

FORMAT, FORMAT_VERSION = "featstab panel", 3
MOST_BYTES = 256 * 2**20
#: What the raw values were, as far as others could pass for them: TPM for counts, or counts for TPM.
RawValues = Literal["whole counts", "estimated counts", "decimal intensities", "other"]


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
    batch: str | None = None
    covariates: tuple[str, ...] = ()


class Expected(Part):
    """From a run on the training samples, and for as many new ones.

    They would confirm the share `confirmed` of the genes, and `genes_back` of the genes would come back.
    Of a list that was given, `confirmed` is the share that the training samples confirm.
    """

    design: str
    performance: dict[str, Measured]
    confirmed: Measured | None = None
    replication: Measured | None = None
    genes_back: Measured | None = None


class Platform(Part):
    """What the training samples looked like, to tell other data from them and to adapt those.

    A sample's median distance from the `means` of the `landmarks` may be `shift` either way, and that from
    the means of the panel's genes `distance` SDs. A cohort's landmarks may have offsets of `offset` SDs,
    which earlier panels do not know. `sds` is each landmark's spread between samples. `class_means` has each
    class's standardised genes, and `gene_sds` their spread apart from the classes, if the panel knows it.
    """

    landmarks: tuple[Gene, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]
    shift: float
    distance: float
    offset: float | None = None
    class_means: tuple[tuple[float, ...], ...]
    gene_sds: tuple[float, ...] = ()
    raw_values: RawValues


class Panel(Part):
    """Genes, preprocessing and a linear model, locked, with what to expect of them on new samples.

    `genes` are in the selector's order, each with an `id` and a `symbol`. `expected.performance` holds each
    metric's `value`, `low`, `high` and `random`, and `expected.confirmed` and `expected.replication` the
    first three. For survival, a score above `cutoff` is high risk. Printing a panel describes it.
    """

    dataset: str
    #: The cohorts that were pooled, if any. The first is its platform, and `expected` was measured in each.
    cohorts: tuple[str, ...] = ()
    samples: int
    outcome: Kind
    classes: tuple[str, ...]
    selector: str
    parameters: dict[str, Any]
    #: The genes were given as a list, and not chosen.
    fixed: bool = False
    seed: int
    expected: Expected
    notices: tuple[str, ...]
    genes: Annotated[tuple[Gene, ...], Field(min_length=1)]
    #: Each gene's effect in training and its highest class, as in `signatures`. Earlier panels have neither.
    effects: tuple[float | None, ...] = ()
    highest: tuple[str, ...] = ()
    model: LockedModel
    cutoff: float | None
    labels: Labels
    versions: dict[str, str]
    merge: Literal["mean", "median"]
    missing: list[str] | None
    platform: Platform
    #: The `fingerprints` of all training samples, in sorted order.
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
            and all(len(each) == columns for each in (model.intercepts, *model.weights))
            and len(model.calibration) == len(self.classes),
            "effects": len(self.effects) == len(self.highest) in (0, len(self.genes)),
            "platform": len(platform.means) == len(platform.sds) == len(platform.landmarks)
            and len(platform.class_means) == len(self.classes)
            and len(platform.gene_sds) in (0, len(self.genes)),
            "scale": all(len(each) in (0, len(scale.features)) for each in by_feature)
            and len(set(scale.features)) == len(scale.features)
            and probes <= set(scale.features),
        }.items():
            if not sound:
                raise ValueError(f'"{part}" does not fit the rest')
        return self

    @property
    def checksum(self) -> str:
        """A digest that changes with anything in the panel."""
        return _checksum(self._content())

    def _content(self) -> dict[str, Any]:
        return {"format": FORMAT, "format_version": FORMAT_VERSION} | self.model_dump(mode="json")

    def save(self, path: str | Path) -> None:
        """Write the panel as JSON. Another panel at that path is kept beside it; other files are refused."""
        path = Path(path).expanduser()
        earlier = panel_at(path)
        if earlier == self:
            return
        if earlier is not None:
            kept = path.with_name(f"{path.stem}.earlier-{earlier.checksum[:8]}{path.suffix}")
            if panel_at(kept) not in (None, earlier):
                raise not_ours(kept)
            with writing(kept):
                write_file(kept, path.read_bytes(), like=path)
        content = self._content() | {"checksum": self.checksum}
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        write_file(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
        if earlier is not None:
            warnings.warn(f"{path} held another panel, which is now {kept}.", stacklevel=2)

    @property
    def promise(self) -> str:
        """The performance to expect, in words, and on which samples."""
        where = "another cohort, once it is adapted" if self.cohorts else "new samples like the panel's own"
        figures = in_words(self.outcome, self.expected.performance, self.labels.batch, bool(self.cohorts))
        return f"Expected on {where}: {figures}."

    def __str__(self) -> str:
        expected, how = self.expected, PREDICTIONS[self.outcome]
        what = listing(self.classes) or ("survival" if self.outcome == "survival" else "a measured value")
        origin, tested = f"chosen by {self.selector}", "The genes were chosen anew in each split"
        if self.fixed:
            origin = f"given as {self.selector} and weighted"
            tested = "That is honest only if the list was not chosen on these samples"
        lines = [
            f"A panel of {count(len(self.genes), 'gene')} for {what}, {origin} on "
            f"{count(self.samples, 'sample')} of {listing(self.cohorts) or self.dataset}: "
            f"{examples((gene.symbol or gene.id for gene in self.genes), 10)}.",
            f"{self.promise} {tested} ({expected.design}).",
        ]
        if (headline := expected.performance.get(how.headline)) and headline.random is not None:
            lines.append(f"As many random genes reach a {how.title} of {headline.random:.2f}.")
        return "\n".join([*lines, *self._of_its_genes()])

    def _of_its_genes(self) -> Iterator[str]:
        """Say how many genes are confirmed and come back, as measured or as forecast."""
        share, back, k = self.expected.confirmed, self.expected.genes_back, len(self.genes)
        study = f"new study of {self.samples:,} samples"
        if share and self.cohorts:
            ends = [None if end is None else k * end for end in (share.low, share.high)]
            yield f"A cohort that was left out confirmed on average {_genes(k * share.value, *ends)}."
        elif share and self.fixed:
            yield f"These samples confirm {_genes(k * share.value)}."
        elif share and share.low is not None and share.high is not None:
            confirmed = genes_confirmed(share.value, share.low, share.high, k)
            yield f"A {study} would confirm about {_genes(*confirmed)}."
        if back and self.cohorts:
            yield f"On average {_genes(back.value, back.low, back.high)} came back in that cohort's own list."
        elif back:
            yield f"About {_genes(back.value, back.low, back.high)} would come back in the list of a {study}."

    __repr__ = __str__


def _genes(number: float, low: float | None = None, high: float | None = None) -> str:
    return f"{number:.0f} of its genes" + ("" if None in (low, high) else f" ({low:.0f} to {high:.0f})")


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
        content = stream.read(MOST_BYTES + 1)
    return _parse(str(file), content)


def panel_at(path: Path) -> Panel | None:
    """Open the panel at a path that is to be written to. Refuse any other file that is not empty."""
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        return None
    with suppress(InputError):
        if path.is_file():
            return load_panel(path)
    raise not_ours(path)


def _parse(source: str, content: bytes) -> Panel:
    again = "use the file as `featstab panel` wrote it, or build the panel again"
    try:
        table = json.loads(content) if len(content) <= MOST_BYTES else None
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
    if version == 2:
        # A part that is missing is named by the validation below.
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            _from_format_2(table)
    try:
        return Panel.model_validate({key: table[key] for key in table.keys() - {"format", "format_version"}})
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:80]
        cause = f"{place}: {fault['msg']}" if place else fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: is damaged ({cause}); {again}") from None


def _from_format_2(table: dict[str, Any]) -> None:
    """Add what format 2 lacks. Its probabilities stay as they are, and its transform tells of counts."""
    table["model"]["calibration"] = [1] * len(table["classes"])
    # `typical` is a mean over some samples, so it tells whether their values were whole numbers.
    scale, averaged = table["scale"], len(range(table["samples"])[spaced(table["samples"], 50)])
    whole = whole_share((averaged * np.array(scale["typical"])).round(4)) > 0.9
    if scale["method"] in PER_MILLION and whole:
        table["platform"]["raw_values"] = "whole counts"
    else:
        # TMM was also used on intensities.
        table["platform"]["raw_values"] = "estimated counts" if scale["method"] == "log_cpm" else "other"


def _checksum(table: dict[str, Any]) -> str:
    """Digest the content alone, so that a tool may indent the file, sort it, or write 1.0 as 1."""
    uniform = json.loads(json.dumps(table), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(uniform, sort_keys=True, allow_nan=False).encode()).hexdigest()[:32]
