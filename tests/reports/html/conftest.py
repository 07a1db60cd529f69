import shutil
from contextlib import contextmanager
from html import escape

import pandas as pd
import pytest

from featstab.reports import figures
from featstab.reports.data import ReportData
from featstab.reports.html import page

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PHONE = 390
DRAWN = 'body[aria-busy="false"]'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium is on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


class Reader:
    """Someone with the report open. `page` is the tab, or the frame that the report lies in."""

    def __init__(self, tab, page):
        self.tab, self.page = tab, page

    def wait(self):
        self.page.wait_for_selector(DRAWN)

    def choose(self, menu, value):
        self.page.select_option(menu, value)
        self.wait()

    def unfold(self, *names):
        for name in names:
            self.page.click(f"#{name} > summary")
            self.page.wait_for_selector(f"#{name} :is(svg, td)")
        self.wait()

    def numbers(self, marks, name):
        """The value of this name in the tooltip of each of these marks."""
        labels = self.page.eval_on_selector_all(marks, "all => all.map(mark => mark.ariaLabel)")
        texts = (label.split(f"; {name}: ")[1].partition(";")[0] for label in labels)
        return [float(text.replace("\N{MINUS SIGN}", "-")) for text in texts]

    def search(self, text):
        """What the page says of each term, by heading."""
        self.page.fill("#search", text)
        self.wait()
        return dict(line.split(": ", 1) for line in self.page.locator("#searched li").all_inner_texts())

    def genes(self):
        headings, *rows = self.table("#listed")
        return pd.DataFrame(rows, columns=headings)

    def on_a_phone(self):
        """Reload at a phone's width. The page must not scroll sideways, nor its first table."""
        self.tab.set_viewport_size({"width": PHONE, "height": 740})
        self.tab.reload()
        self.wait()
        assert self.page.evaluate("document.documentElement.scrollWidth") <= PHONE
        assert not any(each.endswith("verdict") for each in self.cut_off(PHONE))

    def texts(self, figure):
        return [
            text.strip()
            for text in self.page.locator(f"#{figure} svg :is(text:not(:has(*)), tspan)").all_text_contents()
        ]

    def table(self, selector):
        """The rows of a table as text, its headings first."""
        script = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
        return self.page.eval_on_selector(selector, script)

    def save(self, button):
        """The name and the text of the file that this button saves."""
        with self.tab.expect_download() as download:
            self.page.click(button)
        return download.value.suggested_filename, download.value.path().read_bytes().decode()

    def cut_off(self, width):
        """What reaches beyond this width, or is hidden by the edge of a box that scrolls."""
        script = """width => [...document.querySelectorAll("table, figure svg, p, li, nav, .scroll, td")]
            .filter(node => {
                const scrolls = node.matches(".scroll, td") && getComputedStyle(node).overflowX !== "visible";
                const hides = scrolls && node.scrollWidth > node.clientWidth + 1;
                return hides || node.getBoundingClientRect().right > width + 1;
            })
            .map(node => `${node.tagName} in ${node.closest("[id]")?.id}`)"""
        return set(self.page.evaluate(script, width))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the page of some results without a network, and checks that it had no error and made no request.

    `only` limits the figures, to save time. `frame` is the width of a sandboxed frame like MLflow's.
    """

    @contextmanager
    def open_page(results, only=None, frame=None):
        data, file = ReportData.of(results), tmp_path / "report.html"
        rows = {name: rows for name, rows in figures.all_rows(data).items() if only is None or name in only}
        html = page.report_html(data, rows)
        if frame:
            html = f'<iframe sandbox="allow-scripts" width={frame} height=700 srcdoc="{escape(html)}">'
            html = f'<meta charset="utf-8">{html}</iframe>'
        file.write_text(html, "utf-8")
        with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
            tab, complaints, requests = context.new_page(), [], []
            tab.set_default_timeout(120_000)
            tab.on("console", lambda message: message.type == "error" and complaints.append(message.text))
            tab.on("pageerror", lambda error: complaints.append(error))
            tab.on("request", lambda request: requests.append(request.url))
            tab.goto(file.as_uri())
            reader = Reader(tab, tab.frames[1] if frame else tab)
            reader.wait()
            yield reader
        assert not complaints
        assert {url.partition("#")[0] for url in requests if not url.startswith(("blob:", "data:"))} == {
            file.as_uri()
        }

    return open_page
