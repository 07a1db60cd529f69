"""A finished chart in the size and the colours that a user asks for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from featstab.reports.figures.style import STRIP, Spec
from featstab.reports.text import chart_text
from featstab.support.errors import InputError, unknown

Colours = Mapping[str, str] | Sequence[str]
_COLOUR_CODE = re.compile(
    r"#([\da-f]{3,4}|[\da-f]{6}|[\da-f]{8})|(rgb|hsl)a?\(.+\)|transparent", re.IGNORECASE
)


def restyled(
    spec: Spec, width: int | None, height: int | None, colours: Colours | None, names: Mapping[str, str]
) -> Spec:
    """Give a copy of a chart with these changes; None changes nothing.

    Args:
        spec: The chart.
        width: Of each panel, in pixels.
        height: Likewise.
        colours: By selector, class or other name; or a list, which replaces the palette or the gradient.
        names: What the chart calls each selector.
    """
    # Panels share parts with other charts.
    spec = json.loads(json.dumps(spec))
    views = list(_views(spec))
    for side, pixels in (("width", width), ("height", height)):
        if pixels is not None and pixels <= 0:
            raise InputError(f"{side} is the size of a panel in pixels, and must be above 0")
        for view in views:
            if pixels and side in view and (side, view.get("name")) != ("height", STRIP):
                view[side] = pixels
    channels = (view.get("encoding", {}).get("color", {}) for view in views)
    scales = [channel["scale"] for channel in channels if "scale" in channel]
    if isinstance(colours, Mapping):
        _require_colours(colours.values())
        _colour_by_name(scales, colours, names)
    elif colours:
        _require_colours(palette := [colours] if isinstance(colours, str) else list(colours))
        _replace_palette(scales, palette)
    return spec


def _require_colours(colours: Iterable[str]) -> None:
    """Refuse what is no colour in CSS, since the lines in it would silently not be drawn."""
    import altair

    named = altair.ColorName.resolve_references()["enum"]
    for colour in colours:
        if str(colour).lower() not in named and not _COLOUR_CODE.fullmatch(str(colour)):
            raise unknown("colour", colour, named)


def _views(spec: Spec) -> Iterator[Spec]:
    """Yield a chart, and every panel and layer in it."""
    yield spec
    for key in ("layer", "hconcat", "vconcat"):
        for part in spec.get(key, ()):
            yield from _views(part)
    if "spec" in spec:
        yield from _views(spec["spec"])


def _is_gradient(scale: dict[str, Any]) -> bool:
    return not isinstance(scale["domain"][0], str)


def _colour_by_name(scales: list[Spec], colours: Mapping[str, str], names: Mapping[str, str]) -> None:
    labels = {chart_text(name): label for label, name in names.items()}
    known = []
    for scale in (scale for scale in scales if not _is_gradient(scale)):
        own = [labels.get(name, name) for name in scale["domain"]]
        scale["range"] = [colours.get(name, usual) for name, usual in zip(own, scale["range"], strict=True)]
        known += own
    if not known:
        raise InputError('this figure colours values, not names; give colours a list, as in ["white", "red"]')
    for name in colours:
        if name not in known:
            raise unknown("name in colours", name, dict.fromkeys(known))


def _replace_palette(scales: list[Spec], colours: list[str]) -> None:
    """Give the names the colours in turn. A gradient runs through them all, or from white to a single one."""
    gradients = [scale for scale in scales if _is_gradient(scale)]
    for scale in gradients:
        scale["range"] = colours if len(colours) > 1 else ["white", *colours]
        scale["domain"] = np.linspace(scale["domain"][0], scale["domain"][-1], len(scale["range"])).tolist()
    # The classes above a heatmap keep their colours.
    for scale in () if gradients else scales:
        scale["range"] = list(islice(cycle(colours), len(scale["domain"])))
