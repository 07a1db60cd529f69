import json
from pathlib import Path

import pandas as pd
import pytest

import featstab
from featstab.panel import stored

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("name", ["panel2", "panel2_counts", f"panel{stored.FORMAT_VERSION}"])
def test_a_released_panel_gives_the_calls_that_it_gave(name):
    """These files are never rewritten."""
    folder = RELEASED / name
    found = featstab.apply_panel(folder / "panel.json", folder / "new.csv").table
    pd.testing.assert_frame_equal(found, pd.read_csv(folder / "calls.csv"), check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", ["panel2", "panel2_counts"])
def test_a_panel_of_format_2_opens_whole(name, tmp_path):
    old = json.loads((RELEASED / name / "panel.json").read_text())
    featstab.load_panel(RELEASED / name / "panel.json").save(tmp_path / "panel.json")
    new = json.loads((tmp_path / "panel.json").read_text())
    old, new = (pd.json_normalize(table).iloc[0].drop(["format_version", "checksum"]) for table in (old, new))
    assert old.to_dict().items() <= new.to_dict().items()


def test_a_panel_of_format_2_knows_that_it_was_built_on_counts():
    counts = pd.read_csv(RELEASED / "panel2_counts" / "new.csv", index_col=0)
    with pytest.raises(featstab.InputError, match="not the raw read counts"):
        featstab.apply_panel(RELEASED / "panel2_counts" / "panel.json", counts * 0.987)


def test_a_panel_that_is_in_the_way_is_kept_and_that_is_said(panel, tmp_path):
    (file := tmp_path / "panel.json").write_bytes(old := (RELEASED / "panel2" / "panel.json").read_bytes())
    with pytest.warns(UserWarning, match="held another panel") as said:
        panel.save(file)
    panel.save(file)
    [kept] = set(tmp_path.iterdir()) - {file}
    assert kept.read_bytes() == old and kept.name in str(said[0].message)
    assert featstab.load_panel(file) == panel


def test_a_panel_survives_its_file_and_a_tool_that_reformats_it(panel, tmp_path):
    panel.save(file := tmp_path / "panel.json")
    panel.save(file)
    text = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True)
    file.write_text(text.replace(".0,\n", ",\n"), encoding="utf-8-sig", newline="\r\n")
    assert featstab.load_panel(file) == panel


def test_another_file_is_not_replaced_and_that_is_said_first(tmp_path):
    (file := tmp_path / "panel.json").write_text('{"mine": 1}')
    with pytest.raises(featstab.InputError, match="would be overwritten"):
        featstab.build_panel("absent.csv", out=file)
    assert file.read_text() == '{"mine": 1}'


def relocked(table, **changes):
    content = {key: value for key, value in (table | changes).items() if key != "checksum"}
    return json.dumps(content | {"checksum": stored._checksum(content)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: json.dumps(table)[:500], "cut short"),
        (lambda table: "[" * 100_000, "not JSON"),
        (lambda table: "[1]", "not a featstab panel"),
        (lambda table: json.dumps(table | {"format_version": 4}), "newer featstab"),
        (lambda table: json.dumps(table | {"classes": ["tumour", "normal"]}), "edited or damaged"),
        (lambda table: json.dumps(table | {"cutoff": float("nan")}), "edited or damaged"),
        (lambda table: relocked(table, genes=table["genes"][1:]), '"model" does not fit'),
        (lambda table: relocked(table, scale=table["scale"] | {"typical": [1]}), '"scale" does not fit'),
        (lambda table: relocked(table, format_version=2, model=None), "is damaged"),
        (lambda table: relocked(table, model="import os"), r"damaged \(model"),
    ],
)
def test_a_damaged_file_gets_a_message(panel, tmp_path, change, message):
    panel.save(file := tmp_path / "panel.json")
    file.write_text(change(json.loads(file.read_text())))
    with pytest.raises(featstab.InputError, match=f"panel.json: .*{message}"):
        featstab.load_panel(file)


def test_a_path_that_is_no_file_gets_a_message(tmp_path):
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(featstab.InputError, match=path.name):
            featstab.load_panel(path)
