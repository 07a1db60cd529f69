from pathlib import Path

import pytest

import featstab

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("source", ["format1", "format2", None])
def test_saved_results_open_with_the_same_numbers_and_words(
    source, make_results, assert_same_tables, tmp_path
):
    results = featstab.load_results(RELEASED / source) if source else make_results()
    results.save(tmp_path, report=False)
    saved = featstab.load_results(tmp_path)
    assert_same_tables(results, saved)
    assert (repr(saved), saved.methods()) == (repr(results), results.methods())
    assert saved.manifest.computed_in_format == results.manifest.format_version
    assert (tmp_path / "summary.csv").exists() and list((tmp_path / "lists").iterdir())


def test_saving_keeps_other_results_and_other_peoples_files(make_results, tmp_path):
    first, second = make_results(sizes=(10,)), make_results(sizes=(10,), seed=1)
    first.save(tmp_path, report=False)
    second.signatures["remark"] = "mine"
    with pytest.warns(UserWarning, match="moved to .*earlier"):
        second.save(tmp_path, report=False)
    assert featstab.load_results(tmp_path).stability.equals(second.stability)
    assert featstab.load_results(tmp_path / "earlier/1").stability.equals(first.stability)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(featstab.InputError, match="not written by featstab"):
        first.save(tmp_path)
    assert featstab.load_results(tmp_path).stability.equals(second.stability)
