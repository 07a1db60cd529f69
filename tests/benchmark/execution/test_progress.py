import time
from types import SimpleNamespace

import pytest

from featstab.benchmark.execution import progress
from featstab.benchmark.execution.pace import Pace


@pytest.mark.parametrize("shown", [True, False])
def test_a_log_gets_lines_with_the_time_that_the_remaining_work_takes(shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(progress.Task, "elapsed", 600)
    said = ""
    with progress.Reporter(shown).progress("Fitting", 2000) as advance:
        advance(1500, (2, 6))
        for _ in range(1000 if shown else 5):
            time.sleep(0.02)
            if "left" in (said := said + capsys.readouterr().err):
                break
    assert (
        ("Fitting: 1,500 of 2,000 after 10 minutes; about 30 minutes left.\n" in said) if shown else not said
    )


def test_the_time_left_follows_each_selectors_own_pace_and_not_its_compiling():
    quick, slow, waiting = ([SimpleNamespace(method=name, cost=10)] for name in ("quick", "slow", "waiting"))
    pace = Pace(quick * 12 + slow * 12 + waiting * 10)
    for jobs, seconds in ((quick, 500), (slow, 500), (waiting, 500), (quick, 1), (slow, 30), (slow, 0)):
        pace.finish(jobs, seconds)
    assert pace.seconds_spent == pytest.approx(1531, abs=1)
    assert pace.seconds_left == pytest.approx(10 * 1 + 9 * 30 + 9 * 10, abs=1)


def test_a_day_long_step_fills_no_log():
    elapsed, lines = 0, 0
    while elapsed < 24 * 3600:
        elapsed, lines = elapsed + progress.pause_after(elapsed), lines + 1
    assert 24 < lines < 200
