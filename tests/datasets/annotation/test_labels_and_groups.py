import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_label_file_changes_nothing(seed, matrix, y, write, check):
    table = pd.DataFrame({"label": [" tumor", "normal", "Tumor ", "tumor", "NORMAL", "normal"]}, y.index)
    table.loc["S9"] = table.loc["S8"] = "normal"
    shuffled = load_dataset(matrix, write("l.csv", table.sample(frac=1, random_state=seed).to_csv()))
    assert "differ only in case" in check(shuffled)
    assert shuffled.notices == load_dataset(matrix, write("l.csv", table.to_csv())).notices


def test_a_label_file_needs_no_header_and_may_have_its_ids_anywhere(matrix, y, write, check):
    check(load_dataset(matrix, write("l.csv", y.to_csv(header=False))))
    table = pd.DataFrame({"tissue": y.to_numpy(), "chip": y.index})
    check(load_dataset(matrix, write("l.csv", table.to_csv(index=False))))


def test_ids_that_r_rewrote_are_matched_both_ways(X, y, write, check):
    real = ["1A-2", "B 1", "_c", "D-4", "5", "F"]
    rewritten = ["X1A.2", "B.1", "X_c", "D.4", "X5", "F"]
    dataset = load_dataset(write("m.csv", X.set_axis(rewritten).T.to_csv()), y.set_axis(real))
    assert "Matched 5 samples by their rewritten IDs" in check(dataset, X.set_axis(real))
    check(load_dataset(X.set_axis(real), y.set_axis(rewritten)), X.set_axis(real))


def test_a_rewritten_id_with_two_origins_is_not_guessed(X, y):
    labels = pd.concat([y.rename({"S1": "1-a"}), pd.Series({"1+a": "normal"})])
    dataset = load_dataset(X.rename(index={"S1": "X1.a"}), labels)
    assert list(dataset.y.index) == ["S2", "S3", "S4", "S5", "S6"]


def test_unmatched_samples_and_labels_are_named(matrix, X, y, write, check):
    notices = check(load_dataset(matrix, write("l.csv", y.rename({"S1": "S7"}).to_csv())), X[1:], y[1:])
    assert "1 sample without a label: S1." in notices
    assert "1 sample that the matrix lacks: S7." in notices


def test_no_match_shows_ids_of_both_sides(matrix, y):
    with pytest.raises(InputError, match=r"\(P1, P2, P3 and 3 more\).*columns are S1, S2, S3.*rows are TP53"):
        load_dataset(matrix, y.rename(lambda name: name.replace("S", "P")))


def test_numbered_genes_do_not_pass_for_numbered_samples(X, y, write, check):
    X = X.set_axis(list("654321")).set_axis(list("12345678"), axis=1)
    y = y.set_axis(X.index)
    path, labels = (
        write("m.csv", X.T.to_csv()),
        write("l.csv", y.rename_axis("sample").reset_index().to_csv()),
    )
    check(load_dataset(path, labels), X, y)
    square = write("m.csv", X.iloc[:, :6].T.to_csv())
    with pytest.raises(InputError, match="samples_in"):
        load_dataset(square, labels)
    check(load_dataset(square, labels, samples_in="columns"), X.iloc[:, :6], y)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("codes", [{}, {"tumor": "1", "normal": "0"}])
def test_labels_groups_and_clinical_columns_leave_the_features(transposed, codes, X, y, write, check):
    y = y.replace(codes)
    table = X.assign(relapse_5y=y, donor_no=[1, 1, 2, 3, 4, 4], age=range(50, 56), site=list("ababab"))
    path = write("m.csv", (table.T if transposed else table).to_csv())
    dataset = load_dataset(path, label_column="relapse_5y", groups="donor_no")
    assert "not as features: relapse_5y, donor_no, site." in check(dataset, y=y)
    assert list(dataset.samples["age"]) == list(range(50, 56))
    assert list(dataset.groups) == list("112344")


def test_a_matrix_without_ids_keeps_its_first_gene(X, y, write, check):
    counts = (X * 1000).round().astype(int)
    for values in (X, counts):
        path = write("m.csv", values.assign(Class=y).to_csv(index=False))
        rows = [f"row_{n}" for n in range(1, 7)]
        check(load_dataset(path, transform="none"), values.set_axis(rows))


def test_a_copy_of_the_labels_in_the_matrix_leaves_but_a_gene_of_that_name_stays(X, y, check):
    labels = pd.DataFrame({"responder": y, "ESR1": y, "ki67": np.linspace(0.1, 0.9, 6)})
    data = X.assign(responder=(y == "tumor").astype(int), ki67=labels["ki67"])
    for column in ("responder", "ESR1"):
        assert "label table has them: responder, ki67." in check(
            load_dataset(data, labels, label_column=column)
        )


def test_an_unknown_clinical_column_can_be_ignored(X, y, check):
    data = X.assign(packs=[0, 10, 20, 0, 5, 40])
    notices = check(load_dataset(data, y, ignore=["packs", "S1"]), X[1:], y[1:])
    assert notices == "Left out, as asked: packs, S1."
    with pytest.raises(InputError, match="no row or column pack to ignore"):
        load_dataset(data, y, ignore=["pack"])


def test_a_pattern_takes_the_classes_from_the_ids(X, y, write, check):
    X = X.set_axis([f"{label}_{n}" for n, label in enumerate(y)])
    for table in (X, X.T):
        check(load_dataset(write("m.csv", table.to_csv()), label_pattern=r"(\w+)_\d"), X)


def test_classes_and_positive(X):
    three = pd.Series(list("aabbcc"), X.index)
    assert load_dataset(X, three, classes=["C", "a"]).y.to_dict() == {
        "S1": "a",
        "S2": "a",
        "S5": "c",
        "S6": "c",
    }
    assert list(load_dataset(X, three, positive="b").y) == ["rest", "rest", "b", "b", "rest", "rest"]
    assert list(load_dataset(X, [0, 0, 1, 1, 2.0, 2], classes=[1, 2]).y) == ["1", "1", "2", "2"]


def test_a_missing_label_is_no_class_but_none_is(X):
    assert (
        list(load_dataset(X, ["None", "None", "drug", "drug", "[Not Available]", None]).y)
        == ["None"] * 2 + ["drug"] * 2
    )


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        ("aaaaaa", {}, r"only one class \(a\)"),
        ("aabbbc", {}, 'only one sample of the class "c"; keep the others with the option classes: a, b'),
        ("aaabbb", {"classes": ["a", "x"]}, 'no class "x"; it has a, b'),
        ("aaabbb", {"positive": "x"}, 'no class "x"; it has a, b'),
        ("aaabbb", {"label_column": "subtyp"}, 'no column "subtyp"; it has sample, label'),
        ("aaabbb", {"groups": "patient"}, 'no column "patient"'),
        ("aaabbb", {"label_pattern": "ALL"}, "fits none of S1"),
        ("aaabbb", {"label_pattern": "("}, "not a regular expression"),
        ("aaabbb", {"tranform": "log2"}, 'did you mean "transform"'),
        ("aaabbb", {"floor": 5, "ceiling": 1}, "must be below ceiling"),
    ],
)
def test_labels_that_cannot_be_used(classes, options, message, matrix, X, write):
    labels = write("l.csv", pd.Series(list(classes), X.index, name="label").to_csv())
    with pytest.raises(InputError, match=message):
        load_dataset(matrix, labels, **options)


def test_several_possible_label_columns_are_not_guessed(X, y):
    with pytest.raises(InputError, match="label_column to one of er, pr"):
        load_dataset(X, pd.DataFrame({"er": y, "pr": y}))


def test_repeated_ids(X, y, check):
    check(load_dataset(X, pd.concat([y, y[:2]])))
    with pytest.raises(InputError, match='differ in "label" for S1'):
        load_dataset(X, pd.concat([y, pd.Series({"S1": "normal"})]))
    with pytest.raises(InputError, match="more than one sample S1"):
        load_dataset(X.rename(index={"S3": "S1"}), y)


def test_patients_are_groups_by_default(X, y):
    table = pd.DataFrame({"label": y, "Patient ID": ["p1", "p1", "p2", "", "NA", "p2"]})
    assert list(load_dataset(X, table).groups) == ["p1", "p1", "p2", "S4", "S5", "p2"]
    assert load_dataset(X, table, groups="none").groups is None


def test_groups_from_python_go_by_id_or_by_order(X, y):
    groups = pd.Series(list("aabccd"), X.index)
    for given in (groups[::-1], list(groups), groups.to_dict()):
        assert list(load_dataset(X, y, groups=given).groups) == list(groups)
    with pytest.raises(InputError, match="none of its sample IDs"):
        load_dataset(X, y, groups=groups.add_prefix("other"))


def test_copies_of_a_sample_are_named_and_join_their_groups(X, y):
    X.loc["S3"] = X.loc["S1"]
    assert load_dataset(X, y).groups.nunique() == 5
    dataset = load_dataset(X, y, groups=list("aabbcd"))
    assert list(dataset.groups) == list("aaaacd")
    assert "S1 = S3" in " ".join(dataset.notices)


@pytest.mark.parametrize("counter", ["", "No.", "index"])
@pytest.mark.parametrize("name", ["id", "patient", "Sample ID"])
def test_row_numbers_do_not_pass_for_numbered_samples(counter, name, X, y, write, check):
    X = X.set_axis(list("415263"))
    table = pd.DataFrame({counter: range(1, 7), name: X.index, "label": y.to_numpy()})
    check(load_dataset(X, write("l.csv", table.to_csv(index=False))), X)
    with pytest.raises(InputError, match='and "mouse" could be'):
        load_dataset(X, write("l.csv", table.rename(columns={name: "mouse"}).to_csv(index=False)))


def test_row_numbers_serve_if_no_other_column_names_the_samples(X, y, write, check):
    X = X.set_axis(list("123456"))
    table = pd.DataFrame({"label": y.to_numpy(), "patient": list("112233")}, X.index)
    check(load_dataset(X, write("l.csv", table.to_csv())), X)
    table = table.assign(patient=list("415263")).rename_axis("sample")
    check(load_dataset(X, write("l.csv", table.to_csv())), X)


def test_ids_after_the_classes_may_be_numbers_or_lack_a_header(matrix, X, y, write, check):
    table = pd.DataFrame({"tissue": y.to_numpy(), "mouse": y.index})[::-1]
    check(load_dataset(matrix, write("l.csv", table.to_csv(index=False, header=False))))
    X, table = X.rename(lambda name: f"10{name[1]}"), table.replace("^S", "10", regex=True)
    check(load_dataset(X, write("l.csv", table.to_csv(index=False))), X)


@pytest.mark.parametrize("prefix", ["S", "10"])
def test_a_frame_with_a_column_of_ids_is_not_taken_in_order(prefix, X, y, check):
    X, y = (part.rename(lambda name: prefix + name[1]) for part in (X, y))
    table = pd.DataFrame({"name": y.index[::-1], "label": y.to_numpy()[::-1]})
    check(load_dataset(X, table.replace(f"{prefix}1", f"{prefix}7")), X[1:], y[1:])
    with pytest.raises(InputError, match=rf"none of its sample IDs \({prefix}6x"):
        load_dataset(X, table.assign(name=table["name"] + "x"))


def test_a_column_taken_for_its_name_is_told_from_the_others_with_classes(X, y, check):
    table = pd.DataFrame({"age": range(50, 56), "tissue": list("aaabbb"), "status": y})
    assert check(load_dataset(X, table)) == (
        'Took the outcome from "status". The option label_column names another: tissue.'
    )
    assert check(load_dataset(X, table, label_column="status")) == ""


def test_usual_clinical_columns_are_no_genes(X, y, check):
    assert "../x" in load_dataset(X.rename(columns={"MYC": "../x"}), y).X
    names = ["No.", "X", "futime", "fustat", "RIN", "mouse_id", "label_num", "Tumor size (cm)", "follow_up"]
    names += ["X.1", "Unnamed: 0.1"]
    dataset = load_dataset(X.assign(**dict.fromkeys(names, range(40, 46)), case_id=list("112233")), y)
    check(dataset)
    assert list(dataset.groups) == list("112233")


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!"])
def test_a_spreadsheets_error_in_the_first_column_is_no_comment(error, matrix, y, write, check):
    table = pd.DataFrame({"age": [error, 51, 52, 53, 54, error], "sample": y.index, "label": y.to_numpy()})
    check(load_dataset(matrix, write("l.csv", table.to_csv(index=False))))
