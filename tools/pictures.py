"""Make the manual's pictures: `python -m tools.pictures`, or with the names of some of them.

`report` needs Chromium, and `make demo` before it. `chereda` needs the results of suites/chereda.toml, and is
made only when named.
"""

import shutil
import sys
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import featstab
from tools.examples import run_page

ROOT = Path(__file__).parent.parent
PICTURES = ROOT / "docs" / "pictures"
#: Charts have few colours, and a palette makes their files several times smaller.
COLOURS = 256
#: So many rows of the report's table are as high as the matrix beside them.
REPORT_ROWS = 9

#: The drawing's genes, by their place in the first study, each with its place in the new one.
PLACES = {"A": 1, "B": 7, "C": 3, "D": 9, "E": 13}
#: In the new study, the genes down to this place have p below 0.05.
SIGNIFICANT, ROWS = 10, 14
BLUE, PALE, ORANGE, GREY = "#0072B2", "#56B4E9", "#D55E00", "#666666"


def save(image: Image.Image, name: str) -> None:
    """Write an image into the manual, with a palette."""
    small = image.convert("RGB").quantize(COLOURS, dither=Image.Dither.NONE)
    small.save(PICTURES / f"{name}.png", optimize=True)


def save_chart(results: featstab.Results, figure: str, name: str, **view: str | int) -> None:
    """Write one of the report's figures into the manual."""
    results.chart(figure, **view).save(png := BytesIO(), format="png", scale_factor=1.5)
    save(Image.open(png), name)


def drawing() -> None:
    """Draw five listed genes, and where a new study ranks them."""
    left, right, k = 110, 330, len(PLACES)

    def y(place: float) -> float:
        return 46 + 22 * place

    def text(x: float, place: float, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y(place) + 5}" {style}>{words}</text>'

    def band(x: int, width: int, first: int, last: int, colour: str) -> str:
        box = f'x="{x - 26}" y="{y(first - 0.5)}" width="{width}" height="{y(last) - y(first - 1)}"'
        return f'<rect {box} fill="{colour}" opacity="0.16"/>'

    parts = [band(left, 52, 1, k, BLUE), band(right, 400, 1, SIGNIFICANT, PALE), band(right, 400, 1, k, BLUE)]
    for x, title in ((left, "Your study"), (right, "A new study")):
        parts.append(text(x, -0.9, title, 'text-anchor="middle" font-weight="bold" font-size="16"'))
        parts += [f'<circle cx="{x}" cy="{y(row)}" r="4" fill="#bbb"/>' for row in range(1, ROWS + 1)]
    for first, (gene, new) in enumerate(PLACES.items(), start=1):
        colour, middle = BLUE if new <= SIGNIFICANT else ORANGE, (left + right) / 2
        curve = f"M{left} {y(first)}C{middle} {y(first)} {middle} {y(new)} {right} {y(new)}"
        parts.append(f'<path d="{curve}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for x, place in ((left, first), (right, new)):
            parts.append(f'<circle cx="{x}" cy="{y(place)}" r="10" fill="{colour}"/>')
            parts.append(text(x, place, gene, 'text-anchor="middle" fill="white" font-weight="bold"'))
    back, confirmed = (sum(new <= last for new in PLACES.values()) for last in (k, SIGNIFICANT))
    for place, title, meaning in (
        (2.5, f"{back} of {k} genes come back", f"They are in its own top {k}."),
        (7.5, f"{confirmed} of {k} genes are confirmed", "They have p below 0.05, as do those above."),
        (12.5, f"{k - confirmed} is not confirmed", "Luck put it in your list, or its effect is weak."),
    ):
        parts += [text(right + 40, place, title, 'font-weight="bold"'), text(right + 40, place + 1, meaning)]
    parts += [text(left - 36, 3, "Your list", 'text-anchor="end"')]
    parts += [text(left - 26, ROWS + 1.3, "Each column ranks all genes, strongest first.", f'fill="{GREY}"')]
    head = (
        'xmlns="http://www.w3.org/2000/svg" width="720" height="400" font-family="sans-serif" font-size="14"'
    )
    lines = [f"<svg {head}>", '<rect width="720" height="400" fill="white"/>', *parts, "</svg>\n"]
    (PICTURES / "confirmation.svg").write_text("\n".join(lines), encoding="utf-8")


def start() -> None:
    """Follow the first analysis, and save the figures that it shows."""
    with TemporaryDirectory() as folder, chdir(folder):
        run_page(ROOT / "docs" / "start" / "first-analysis.md")
        results = featstab.load_results("results")
        save_chart(results, "overview", "overview")
        save_chart(results, "gene", "gene", gene="1636_g_at", height=150)


def report() -> None:
    """Photograph the top of the demo's report, and its similarity matrix beside that."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 820, "height": 1000})
        page.goto((ROOT / "featstab-demo" / "report.html").as_uri())
        page.wait_for_selector('body[aria-busy="false"]')
        last_row = page.locator("#verdict tbody tr:visible").nth(REPORT_ROWS - 1).bounding_box()
        box = {"x": 0, "y": 0, "width": 820, "height": last_row["y"] + last_row["height"]}
        verdict = Image.open(BytesIO(page.screenshot(clip=box)))
        page.locator("#inter").scroll_into_view_if_needed()
        matrix = Image.open(BytesIO(page.locator("#inter svg").screenshot()))
    size = (verdict.width + matrix.width + 20, max(verdict.height, matrix.height))
    both = Image.new("RGB", size, "white")
    both.paste(verdict)
    both.paste(matrix, (verdict.width + 20, 0))
    save(both, "report")


def chereda() -> None:
    """Save the paper's Figure 1, as featstab gives it."""
    results = featstab.load_results(ROOT / "results" / "chereda")
    save_chart(results, "components", "chereda_components", dataset="subtypes")


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in (drawing, start, report, chereda)}
    for name in sys.argv[1:] or ("drawing", "start", "report"):
        makers[name]()
