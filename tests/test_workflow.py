"""What a run refuses to call a success."""

import pytest

import featstab

QUICK = {
    "sizes": [5],
    "resampling": {"folds": 2},
    "permutations": 0,
    "halves": 0,
    "random_sets": 2,
    "jobs": 1,
}


def test_a_run_in_which_every_selector_is_skipped_is_refused_and_writes_nothing(cli, small_data, tmp_path):
    said = cli("run --data data --selectors cox,voom --out out", status=2).stderr
    assert (
        "no selector can run" in said and "cox on data: takes survival" in said and "raw read counts" in said
    )
    assert not (tmp_path / "out").exists()
    with pytest.raises(featstab.InputError, match="no selector can run"):
        featstab.run(small_data, "cox", **QUICK)


def test_a_comparison_needs_the_judged_selector_and_a_run_needs_any(small_data):
    with pytest.raises(featstab.InputError, match="nothing to compare"):
        featstab.compare("cox", small_data, against="anova", **QUICK)
    assert set(featstab.run(small_data, ["cox", "anova"], **QUICK).fits["status"]) == {"ok", "skipped"}
