"""Each form in which people save a table gives the same dataset as the clean file."""

import bz2
import csv
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featstab.datasets.load import load_dataset
from featstab.datasets.readers import records, text
from featstab.datasets.readers.sheets import read_labels
from featstab.support.errors import InputError


def each_line(change):
    return lambda content: "".join(change(line) + "\n" for line in content.splitlines())


def body_lines(change):
    return lambda content: content.partition("\n")[0] + "\n" + each_line(change)(content.partition("\n")[2])


FORMS = {
    "tabs": lambda t: t.replace(",", "\t"),
    "blanks": lambda t: t.replace(",", "   "),
    "bars": lambda t: t.replace(",", "|"),
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "decimal commas with tabs": lambda t: t.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(lambda s: ",".join(f'"{c.replace(".", ",")}"' for c in s.split(","))),
    "space after commas": lambda t: t.replace(",", ", "),
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "title": lambda t: "Table S1\nRMA values\n\n" + t,
    "padded title": lambda t: "Table S1" + "," * t.partition("\n")[0].count(",") + "\n" + t,
    "Excel's hint": lambda t: "sep=,\n" + t,
    "comments": lambda t: '# made by a, b, "c\n' + t.replace("\n", "\n# checked\n", 2),
    "a row commented out": lambda t: t + "# " + t.splitlines()[1] + "\n",
    "commented header": lambda t: "#" + t,
    "commented header below a comment": lambda t: "# Constructed from biom file\n#" + t,
    "commented header above its types": lambda t: "#" + t.replace("\n", "\n#q2:types,categorical\n", 1),
    "NumPy's header": lambda t: "# " + t.replace(",", " "),
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n,,\n"),
    "footnote": lambda t: t + "\nValues were exported on Monday\n",
    "trailing separator": each_line(lambda s: s + ","),
    "trailing separator below the header": body_lines(lambda s: s + ","),
    "empty first column": each_line(lambda s: "," + s),
    "R's short header": lambda t: t.partition(",")[2],
    "R's short header and a trailing separator": lambda t: each_line(lambda s: s + ",")(t.partition(",")[2]),
    "empty corner": lambda t: "," + t.partition(",")[2],
    "row numbers": lambda t: "".join(f'"{n or ""}",{s}\n' for n, s in enumerate(t.splitlines())),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_a_matrix_in_any_form_is_the_clean_one(form, genes_in_rows, X, labels, write, check):
    content = (X.T if genes_in_rows else X).to_csv(lineterminator="\n")
    check(load_dataset(write("messy.csv", FORMS[form](content)), labels))


@pytest.mark.parametrize("form", FORMS)
def test_labels_in_any_form_are_the_clean_ones(form, matrix, labels, write, check):
    check(load_dataset(matrix, write("messy.csv", FORMS[form](labels.read_text()))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_of_excel(encoding, X, y, write, check):
    y = y.replace({"tumor": "leucémie", "normal": "gesund \u2013 früh"})
    files = write("m.txt", X.T.to_csv(sep="\t"), encoding), write("l.csv", y.to_csv(), encoding)
    notices = check(load_dataset(*files), y=y)
    assert ("l.csv is not Unicode, and was read as Windows-1252" in notices) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("cp1251", "опухоль"), ("mac_roman", "leucémie"), ("gbk", "肿瘤"), ("utf-16-le", "ill")],
)
def test_a_named_encoding_serves_for_the_files_that_are_not_unicode(encoding, label, y, matrix, write, check):
    y = y.replace({"tumor": label})
    labels = write("l.csv", y.to_csv(), encoding)
    assert "Unicode" not in check(load_dataset(matrix, labels, encoding=encoding), y=y)


@pytest.mark.parametrize("corner", ["", "sample", None])
@pytest.mark.parametrize("variables", [1, 2, 9])
def test_a_label_table_may_have_its_samples_in_columns(corner, variables, y, matrix, write, check):
    table = y.to_frame("kind").assign(**{f"v{n}": n for n in range(1, variables)}).T.iloc[:, ::-1]
    path = write("l.csv", table.to_csv(index_label=False if corner is None else corner))
    check(load_dataset(matrix, path, label_column="kind"))


def test_a_first_row_that_recurs_is_no_header(write):
    sheet = read_labels(write("l.txt", "ctl\nctl\ndrug\ndrug\n"), {"S1"}, None, None)
    assert list(sheet.table.iloc[:, 0]) == ["ctl", "ctl", "drug", "drug"]


def test_a_class_may_be_called_as_a_header_is(y, matrix, write, check):
    y = y.replace({"tumor": "patient"})
    check(load_dataset(matrix, write("l.csv", y.to_csv(header=False))), y=y)


def test_numbered_samples_below_a_title_of_two_cells(X, y, write, check):
    X, y = X.set_axis(list("123456")), y.set_axis(list("123456"))
    check(load_dataset(write("m.csv", "Table S1,RMA\n" + X.T.to_csv(index_label="Protein")), y), X, y)


def test_a_lone_quote_between_tabs_is_text(X, labels, write, check):
    table = X.T.to_csv(sep="\t").splitlines()
    notes = ["note", "plain", '"5 prime', 'a 3" end', *["plain"] * 5]
    content = "\n".join(line.replace("\t", f"\t{note}\t", 1) for line, note in zip(table, notes, strict=True))
    check(load_dataset(write("m.tsv", content), labels))


@given(st.text("abc ,.1\néüßµ°±\u2013", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_windows_1252(tmp_path_factory, content, encoding):
    path = tmp_path_factory.getbasetemp() / "encoded.txt"
    path.write_bytes(content.encode(encoding))
    with text.open_text(path) as read:
        assert list(read.lines) == content.splitlines()


def test_a_character_on_the_edge_of_the_encoding_sample(matrix, labels, check, monkeypatch):
    monkeypatch.setattr(text, "ENCODING_SAMPLE", matrix.read_bytes().index("µ".encode()) + 1)
    with text.open_text(matrix) as read:
        assert list(read.lines)[-1].startswith("IFN-µ,")


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files(suffix, pack, matrix, labels, write, check):
    check(
        load_dataset(*(write(f"{f.name}.{suffix}", pack.compress(f.read_bytes())) for f in (matrix, labels)))
    )


def test_the_content_says_whether_a_file_is_packed(matrix, labels, write, check):
    files = write("m.csv.gz", matrix.read_bytes()), write("l.csv", gzip.compress(labels.read_bytes()))
    check(load_dataset(*files))


def test_a_zip_holds_one_file_beside_those_of_macos(matrix, labels, tmp_path, check):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.write(matrix, "folder/matrix.csv")
        archive.writestr("__MACOSX/folder/._matrix.csv", "x")
    check(load_dataset(tmp_path / "m.zip", labels))
    with zipfile.ZipFile(tmp_path / "m.zip", "a") as archive:
        archive.write(labels, "labels.csv")
    with pytest.raises(InputError, match=r"holds folder/matrix.csv, labels.csv; unpack"):
        load_dataset(tmp_path / "m.zip", labels)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_annotation_columns_are_no_samples(quoting, X, labels, write, check):
    table = X.T.copy()
    table.insert(0, "what it does", ['binds "DNA", and\nmore; too'] + ["5' end"] * 7)
    table.insert(1, "Entrez_Gene_Id", range(100, 108))
    table["Length"] = 1500
    notices = check(load_dataset(write("m.csv", table.to_csv(quoting=quoting)), labels))
    assert "not as samples: what it does, Entrez_Gene_Id, Length." in notices


@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_ids_stay_text(genes_in_rows, X, y, write, check):
    X = X.set_axis(["001", "1E5", "NA", "1", "nan", "2.50"]).set_axis(
        ["007", "1e3", "None", "NaN", "7", "inf", "#N/A", "1.10"], axis=1
    )
    y = y.set_axis(X.index)
    files = (
        write("m.csv", (X.T if genes_in_rows else X).to_csv()),
        write("l.csv", y.to_csv(index_label="sample")),
    )
    check(load_dataset(*files), X, y)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=8, max_size=8))
def test_every_number_is_read_exactly(tmp_path_factory, numbers):
    frame = pd.DataFrame(np.reshape(numbers, (2, 4)), ["g1", "g2"], list("abcd"))
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    frame.to_csv(path)
    with np.errstate(all="ignore"):
        assert load_dataset(path, list("xxyy"), transform="none").X.to_numpy().T.ravel().tolist() == numbers


def test_blocks_of_any_size_give_the_same(X, y, labels, write, check, monkeypatch):
    X.iloc[2, 6] = np.nan
    table = X.T.assign(note=[""] * 7 + ["late text"])
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", 100)
    check(load_dataset(write("m.csv", table.to_csv(na_rep="NA")), labels), X)


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ("+1.5\t\u22122\t 3 \t4E1", {}, [1.5, -2, 3, 40]),
        ("1,234.5\t2,000\t3\t4", {}, [1234.5, 2000, 3, 4]),
        ("1.234,5\t2,25\t3\t-4,5", {}, [1234.5, 2.25, 3, -4.5]),
        ("1,234\t2,000\t3\t4", {"decimal": "."}, [1234, 2000, 3, 4]),
        ("1,234\t2,000\t3.000\t4", {"decimal": ","}, [1.234, 2, 3000, 4]),
        ("12\u00a0672,5\t1\u202f000\u202f000\t3,5\t4,5", {}, [12672.5, 1e6, 3.5, 4.5]),
        ("NA\t\t#N/A\t4", {}, [np.nan, np.nan, np.nan, 4]),
    ],
)
def test_ways_to_write_a_number(row, options, expected, write):
    path = write("m.tsv", f"gene\ta\tb\tc\td\ng1\t{row}\ng2\t1\t2\t3\t4\n")
    np.testing.assert_array_equal(
        load_dataset(path, list("xxyy"), transform="none", **options).X["g1"], expected
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("g1;1;2;3;4\ng2;1;low;3;4", r'm.csv, line 3, column "b": "low" is not a number'),
        ("g1;1;x;3;4\ng2;1;x;3;4", r'line 2, column "b": "x" is not a number \(2 cells in all\)'),
        ("g1;1,5;2,5;3;4\ng2;1;2.500;3;4", r'line 3, column "b": "2.500" is not a number'),
        ("g1;1,234;2,000;350;4\ng2;120;2;3;4", r'"1,234" could mark decimals or thousands'),
        ("g1;1.234;2.000;350;4\ng2;120;2;3;4", r'"1.234" could mark decimals or thousands'),
        ("g1;1.234;2.000;350;400\n999;1.500;3.250;120;800", r'"1.234" could mark decimals or thousands'),
        ("g1;1;2;3;4\ng2;1;2;-Inf;4", r'line 3, column "c": the value is infinite'),
        ("g1;1;2;3;4\ng2;1;2;1e999;4", r'line 3, column "c": the value is infinite'),
        ("g1;1;2;3;4\ng2;1;2;3;4\ng3;1;2", "line 4: has 3 cells where the header has 5"),
        ("g1;1;2;3;4\ng2;1;2;3;4;5\ng3;1;2;3;4", "line 3: has 6 cells where the header has 5"),
        ('g1;1;2;3;4\n"g2;1;2;3;4\ng3;1;2;3;4', "line 3: a quote is not closed"),
        ("", "holds no table"),
    ],
)
def test_a_fault_is_named_with_its_place(rows, message, write):
    with pytest.raises(InputError, match=message):
        load_dataset(write("m.csv", f"gene;a;b;c;d\n{rows}\n"), dict(zip("abcd", "xxyy", strict=True)))


DAMAGED = {
    "empty.csv": (b"", "holds no table"),
    "headless.csv": (b"g1,1.5,2.5,3.5\ng2,1.5,2.5,3.5\ng3,1.5,2.5,3.5\n", "add a header"),
    "binary.csv": (bytes(range(256)), "is not"),
    "cut.csv.gz": (gzip.compress(b"gene,a,b\n" * 100)[:-12], "cannot be read"),
    "cut.xlsx": (b"PK\x03\x04", "cannot be read"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "save the table as CSV or xlsx"),
    "new.mat": (b"MATLAB 7.3 MAT-file", "the option -v7"),
    **{f"text.{end}": (b"gene,a,b\n", "cannot be read") for end in ("zip", "parquet", "mat", "rds", "RData")},
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_refused(name, write, labels):
    content, message = DAMAGED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_dataset(write(name, content), labels)


def test_a_missing_file_is_named(matrix, labels, tmp_path):
    for files in ((tmp_path / "absent.csv", labels), (matrix, tmp_path / "absent.csv")):
        with pytest.raises(InputError, match=r"absent\.csv: no such file"):
            load_dataset(*files)


def test_a_row_of_dashes_without_an_id_is_no_gene(matrix, labels, write, check):
    check(load_dataset(write("m.csv", matrix.read_text().replace("\n", "\n" + ",-" * 6 + "\n", 1)), labels))


def test_counts_with_their_ids_in_the_last_column(X, labels, write, check):
    counts = (X * 1000).round().astype(int)
    path = write("m.csv", counts.T.assign(gene=X.columns).to_csv(index=False))
    check(load_dataset(path, labels, transform="none"), counts)


def test_ids_match_across_case_and_unicode_forms(X, y, write, check):
    X, y = X.rename(index={"S1": "Sé"}), y.rename({"S1": "Sé"})
    path = write("m.csv", X.rename(index={"Sé": "Se\u0301", "S2": "s2"}).to_csv())
    assert "s2 as S2" in check(load_dataset(path, y), X, y)
