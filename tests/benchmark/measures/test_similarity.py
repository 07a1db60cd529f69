import numpy as np
import pandas as pd
import pytest

import featstab


def test_names_match_whatever_their_case_or_version_and_a_warning_says_so():
    lists = {"a": ["TP53", "ENSG00000091831.24", "MYC", "AR"], "b": ["Tp53", "ENSG00000091831", "PGR", "KIT"]}
    with pytest.warns(UserWarning, match="Matched 2 names .*Tp53 = TP53"):
        assert featstab.similarity(lists, n_features=100).to_dict("list") == {"a": [1, 0.5], "b": [0.5, 1]}


def test_names_that_one_list_tells_apart_stay_apart():
    lists = [["dl", "Dl", "wg"], ["Dl", "wg", "hh"]]
    assert featstab.similarity(lists, 100, "jaccard").loc["list 1", "list 2"] == 2 / 4


def test_padded_columns_of_numbered_ids_match_text():
    frame = pd.DataFrame({"a": [7157, 4609, np.nan], "b": ["7157", "4609 ", "367"]})
    assert featstab.similarity(frame, 100, "jaccard").loc["a", "b"] == pytest.approx(2 / 3)


def test_files_are_read_as_the_command_reads_them(tmp_path):
    for name, genes in (("a", "TP53\nMYC\n"), ("b", "TP53\nESR1\n")):
        (tmp_path / f"{name}.txt").write_text(genes)
    with pytest.warns(UserWarning, match="Read 2 lists"):
        assert featstab.similarity(sorted(tmp_path.iterdir()), 100).loc["a", "b"] == 0.5


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"a": "TP53", "b": ["TP53"]}, "not a str"),
        ({"a": pd.Series({"TP53": 0.3, "MYC": 0.2}), "b": ["TP53"]}, "0.3"),
        (pd.DataFrame([["AR", "MYC", "AR"]], columns=["a", "a", "b"]), "same name"),
    ],
)
def test_what_is_no_list_of_genes_is_refused(lists, message):
    with pytest.raises(featstab.InputError, match=message):
        featstab.similarity(lists, 100)


def test_the_number_of_features_must_be_given():
    with pytest.raises(featstab.InputError, match="n_features is the whole number"):
        featstab.similarity([["AR"], ["MYC"]], None)
