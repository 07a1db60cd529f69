import time

import pytest

from featstab.benchmark.execution import progress


@pytest.mark.parametrize("shown", [True, False])
def test_a_log_gets_lines_with_the_time_that_the_remaining_work_takes(shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(progress.Task, "elapsed", 600)
    said = ""
    with progress.Reporter(shown).progress("Fitting", 2000, work=8) as advance:
        advance(1500, 2)
        for _ in range(1000 if shown else 5):
            time.sleep(0.02)
            if "left" in (said := said + capsys.readouterr().err):
                break
    assert (
        ("Fitting: 1,500 of 2,000 after 10 minutes; about 30 minutes left.\n" in said) if shown else not said
    )


def test_a_day_long_step_fills_no_log():
    elapsed, lines = 0, 0
    while elapsed < 24 * 3600:
        elapsed, lines = elapsed + progress.pause_after(elapsed), lines + 1
    assert 24 < lines < 200
