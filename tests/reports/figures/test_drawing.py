import os
import pickle
import struct
import subprocess
import sys

import pytest

from featstab.reports import cache
from featstab.reports.figures import renderer
from featstab.reports.figures.drawing import draw
from featstab.reports.html import page
from featstab.reports.html.report import write_report


def square(side):
    return {"data": {"values": [{}]}, "mark": "point", "width": side, "height": side, "padding": 0}


def test_a_large_picture_is_bounded_and_a_bad_chart_costs_only_itself():
    files, trouble = draw({"bad": {"mark": "nothing"}, "small": square(144), "large": square(3000)}.items())
    small, large = (struct.unpack(">II", files[f"{name}.png"][16:24]) for name in ("small", "large"))
    assert small[0] == pytest.approx(2 * renderer.DOTS_PER_INCH, abs=10)
    assert large[0] * large[1] == pytest.approx(renderer.MOST_PIXELS, rel=0.01)
    assert len(files) == 6 and trouble.startswith("1 figure could not be saved")


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v is enforced on Linux")
def test_with_limited_address_space_only_the_saved_figures_are_missing(make_results, tmp_path):
    results = make_results(selectors=("sam",), sizes=(10,))
    code = """
import pickle, sys
from featstab.benchmark.storage.folder import Folder
from featstab.reports.html.report import write_report
with Folder("out").locked() as folder:
    write_report(pickle.load(sys.stdin.buffer), folder)
print(*folder.notices)
"""
    said = subprocess.check_output(
        ["sh", "-c", 'ulimit -v 8000000; exec "$0" -c "$1"', sys.executable, code],
        input=pickle.dumps(results),
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
    ).decode()
    assert "`ulimit -v` allows 8 GB" in said and "featstab report" in said
    assert "vegaEmbed" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/summary.tex").exists() and not (tmp_path / "out/figures").exists()


def test_a_current_report_is_built_again_only_when_asked(make_results, folder, monkeypatch):
    results, built = make_results(selectors=("sam",), sizes=(10,)), []
    monkeypatch.setattr(page, "report_html", lambda *_: built.append(1) or "page")
    monkeypatch.setattr("featstab.reports.figures.headline_charts", lambda *_: ())
    counts = []
    for rebuild in (False, False, True):
        write_report(results, folder, rebuild)
        counts.append(len(built))
    assert counts == [1, 1, 2]


def test_a_cached_file_is_made_again_if_it_is_damaged_or_cannot_be_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    assert [cache.remembered("x", "numpy", made.encode) for made in "ab"] == [b"a", b"a"]
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-3])
    assert cache.remembered("x", "numpy", lambda: b"c") == b"c"
    monkeypatch.setattr("pooch.os_cache", lambda _: file / "below a file")
    assert [cache.remembered("x", "numpy", made.encode) for made in "de"] == [b"d", b"e"]
