import shutil
from contextlib import contextmanager
from html import escape
from pathlib import Path

import pytest

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import Verdict
from featstab.reports import figures
from featstab.reports.html import page
from featstab.reports.text import printable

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


def html_of(results):
    rows = {name: figure.rows(results, scope.sizes(results)) for name, figure in figures.FIGURES.items()}
    return page.report_html(results, {name: frame for name, frame in rows.items() if len(frame)})


@contextmanager
def opened(browser, html, folder):
    """The page in a tab without a network. Leaving checks that it had no error and made no request."""
    file = folder / "report.html"
    file.write_text(html, "utf-8")
    with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
        tab, complaints, requests = context.new_page(), [], []
        tab.set_default_timeout(120_000)
        tab.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(file.as_uri())
        yield tab
    assert not complaints
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [file.as_uri()]


def choose(tab, menu, value):
    tab.select_option(menu, value)
    tab.wait_for_selector(DRAWN)


def texts(tab, figure):
    return [text.strip() for text in tab.locator(f"#{figure} svg text").all_text_contents()]


def test_the_controls_change_what_is_drawn(browser, make_results, tmp_path):
    results = make_results({"a": 200, "b": 40}, (*"wxyz",), stochastic=("x",), failed=("z",), patients=("w",))
    results.manifest.verdict = Verdict(selector="w", k=50, sentences=["It is the most stable."])

    def shows_matrix(**view):
        matrix = results.matrix(**view).to_numpy()
        return {f"{value:.2f}" for value in matrix[matrix < 1]} <= set(texts(tab, "inter"))

    with opened(browser, html_of(results), tmp_path) as tab:
        tab.wait_for_selector(DRAWN)
        assert tab.locator("figure svg").count() == len(figures.FIGURES) - 1  # no ranks: b has no k = 50
        assert tab.locator(".overview:visible h2").all_inner_texts() == ["a: top 50 genes"]
        warning = tab.locator(".overview:visible table mark")
        assert warning.inner_text() == "failed" and warning.bounding_box()["y"] < 768
        assert "It is the most stable." in tab.inner_text("#verdict")
        assert shows_matrix(dataset="a", k=50)

        choose(tab, "#dataset", "b")
        assert tab.locator("#k option").all_inner_texts() == ["10", "all (40)"]
        assert tab.locator(".overview:visible h2").all_inner_texts() == ["b: top 10 genes"]
        assert "Excess (2 datasets)" in texts(tab, "ranks")
        choose(tab, "#similarity", "jaccard")
        assert shows_matrix(dataset="b", k=10, measure="jaccard") and not shows_matrix(dataset="b", k=10)
        choose(tab, "#measure", "kuncheva")
        assert "Stability (Kuncheva)" in texts(tab, "stability")
        choose(tab, "#pair [data-key=other]", "y")
        assert {"Agreement of w with y", "b (40 / 40 / 2)"} <= set(texts(tab, "pair"))

        genes = results.signatures.query("dataset == 'b' and k == 10")
        assert tab.locator("#genes tbody tr").count() == genes["feature"].nunique()
        symbol = genes["symbol"].max()
        tab.fill("#search", symbol.lower())
        rows = [row.locator("td").all_inner_texts() for row in tab.locator("#genes tbody tr").all()]
        assert {row[0] for row in rows} == set(genes["feature"][genes["symbol"].str.contains(symbol)])
        for feature, _, votes, *cells in rows:
            chosen = genes[(genes["feature"] == feature) & ~genes["tied"]]
            assert int(votes) == len(chosen)
            assert [cell for cell in cells if "%" in cell] == [
                f"{share:.0%}" for share in chosen["frequency"]
            ]

        with tab.expect_download() as download:
            tab.click("#inter [data-ending=svg]")
        assert "Jaccard" in Path(download.value.path()).read_text("utf-8")
        choose(tab, "#k", "40")
        assert "nothing to draw" in tab.inner_text("#overview") and "all 40 genes" in tab.inner_text(
            ".overview:visible"
        )


def test_names_stay_text_also_in_a_sandboxed_frame_like_mlflows(browser, hostile, tmp_path):
    framed = '<meta charset="utf-8"><iframe sandbox="allow-scripts" width=1300 height=700 '
    framed += f'srcdoc="{escape(html_of(hostile))}"></iframe>'
    with opened(browser, framed, tmp_path) as tab:
        frame = tab.frames[1]
        frame.wait_for_selector(DRAWN)
        names = {printable(label) for label in scope.selectors(hostile)}
        assert set(frame.locator(".summary td:first-child").all_text_contents()) == names
        short = {name for name in names - {"<b>broken"} if len(name) < 20}
        for figure in ("overview", "tradeoff", "stability", "overlay", "times"):
            assert short <= set(texts(frame, figure)), figure
        assert frame.locator("#inter .mark-rect path").count() >= 9 * 8
        assert frame.locator("#genes td").first.inner_text().endswith("</i>&\\x07")
        frame.locator("#subnetwork .mark-symbol path").first.hover(force=True)
        assert "=<i>" in frame.inner_text("#vg-tooltip-element")
        assert frame.locator("img, i, u, li b").count() == 0 and frame.evaluate("window.hacked") is None


def test_a_run_in_which_every_fit_failed_still_has_a_page_that_says_so(browser, make_results, tmp_path):
    with opened(browser, html_of(make_results(selectors=("sam",), failed=("sam",))), tmp_path) as tab:
        tab.wait_for_selector(DRAWN)
        assert "ValueError: sam broke" in tab.inner_text(".problems") and not tab.locator("figure").count()
