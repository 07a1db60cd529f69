"""A chart as SVG, PNG and PDF. `drawing` runs this file as a script, so it imports nothing of featstab."""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import vl_convert

ENDINGS = ("svg", "png", "pdf")
# More than the 300 dpi that journals ask for, up to the pixels of an A4 page at that resolution.
DOTS_PER_INCH = 360
MOST_PIXELS = 9_000_000


def render(spec: dict[str, Any], endings: tuple[str, ...] = ENDINGS) -> dict[str, bytes]:
    """Draw the chart as files, by ending."""
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    convert: dict[str, Callable[[str], bytes]] = {
        "svg": str.encode,
        "png": _png,
        "pdf": vl_convert.svg_to_pdf,
    }
    return {ending: convert[ending](svg) for ending in endings}


def _png(svg: str) -> bytes:
    size = ElementTree.fromstring(svg[: svg.index(">")] + "/>").attrib
    square_inches = float(size["width"]) * float(size["height"]) / 72**2
    return vl_convert.svg_to_png(svg, ppi=min(DOTS_PER_INCH, math.sqrt(MOST_PIXELS / square_inches)))


def main(folder: Path) -> None:
    """Draw each JSON file that the input names, and remove it once its pictures are whole."""
    # The engine and the fonts load while the first chart is being made.
    render({"data": {"values": []}, "mark": "point", "title": "."}, ("svg",))
    for chart in (folder / name.strip() for name in sys.stdin):
        try:
            for ending, content in render(json.loads(chart.read_bytes())).items():
                chart.with_suffix(f".{ending}").write_bytes(content)
            chart.unlink()
        except ValueError as error:
            print(error, file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
