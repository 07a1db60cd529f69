import shutil
from contextlib import contextmanager
from html import escape

import pytest

from featstab.reports import figures
from featstab.reports.data import ReportData
from featstab.reports.exports.paper_tables import cohort_tables
from featstab.reports.html import page

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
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
        html = page.report_html(data, rows, cohort_tables(data))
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
