from featstab.benchmark.suite import read_suite


def test_files_of_nested_selectors_are_found_beside_a_suite(tmp_path):
    members = "['sam', 'a:b', { name = 'mine.R:f', note = 'x.py:y' }]"
    text = f"selectors = [{{ name = 'ensemble', selectors = {members} }}]\r\ndatasets = ['golub_train']\r\n"
    (tmp_path / "s.toml").write_text(text, encoding="utf-8-sig")
    assert read_suite(tmp_path / "s.toml").selectors[0].selectors == [
        "sam",
        "a:b",
        {"name": f"{tmp_path / 'mine.R'}:f", "note": "x.py:y"},
    ]
