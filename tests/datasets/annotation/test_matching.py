"""A sample gets its own label, however its ID is written, or none."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError


@pytest.mark.parametrize(
    "decoration",
    [
        "{}.markdup.sorted.bam",
        "{}Aligned.sortedByCoord.out.bam",
        "out/{}/accepted_hits.bam",
        "D:\\ms\\{}.raw",
        "[{n}] {}.raw.PG.Quantity",
        "GSM90{n}_{}.CEL.gz",
        "{}_S{n}_L001",
    ],
)
def test_decorated_ids_are_matched_both_ways(decoration, measured, classes, load_table, check):
    X = measured()
    decorated = [decoration.format(name, n=n) for n, name in enumerate(X.index)]
    assert "Matched 24 samples" in check(load_table(X.set_axis(decorated), classes[::-1]), X, classes)
    check(load_table(X, classes.set_axis(decorated)[::-1]), X, classes)


def test_numbers_are_matched_by_the_decoration_that_all_share(measured, classes, load_table):
    numbers = [str(n) for n in range(24, 0, -1)]
    X = measured().set_axis([f"run_2/sample_{n}.bam" for n in numbers])
    dataset = load_table(X, classes.set_axis(numbers).rename_axis("sample").sort_index())
    assert list(dataset.y) == list(classes)
    with pytest.raises(InputError, match="none of its sample IDs"):
        load_dataset(measured().reset_index(drop=True), classes.set_axis([f"S_{n}" for n in numbers]))


def test_several_columns_for_one_id_are_refused_unless_the_id_is_a_patients(measured, classes, load_table):
    X = measured()
    table = pd.concat([X.rename("Intensity {}".format), (X + 1).rename("LFQ intensity {}".format)])
    with pytest.raises(InputError, match=r'2 kinds of measurement .* such as "Intensity \*"'):
        load_table(table)
    np.testing.assert_array_equal(load_table(table, ignore="Intensity *").X, X + 1)
    assert load_table(table, classes.rename_axis("patient")).groups.nunique() == 24


@pytest.mark.parametrize("mark", "-._")
def test_normal_tissue_takes_no_label_from_its_patient(mark, measured, classes, load_table):
    patients = [f"TCGA-AA-{n:04}" for n in range(24)]
    names = [f"{id}-{'01A' if n else '11A'}".replace("-", mark) for n, id in enumerate(patients)]
    dataset = load_table(measured().set_axis(names), classes.set_axis(patients))
    assert dataset.y.to_dict() == dict(zip(names[1:], classes[1:], strict=True))


@pytest.mark.parametrize("ending", ["", "-01", "-01A-11R-A00Z-07"])
def test_barcodes_at_another_level_of_detail(ending, measured, classes, load_table):
    patients = [f"TCGA-AA-{n:04}" for n in range(24)]
    tumours = classes.set_axis([f"{id}-01A-21D" for id in patients])
    labels = pd.concat([tumours, pd.Series("normal", [f"{id}-11A-21D" for id in patients], name="label")])
    assert list(load_table(measured().set_axis([id + ending for id in patients]), labels).y) == list(classes)


def test_a_column_of_ids_may_be_called_label(measured, classes, load_table, check):
    design = classes.to_frame("condition").rename_axis("label")[::-1]
    for options in ({}, {"label_column": "condition"}):
        check(load_table(measured(), design, **options), measured(), classes)


@pytest.mark.parametrize("first", [0, 1, 500])
def test_whole_number_ids_are_never_joined_by_position(first, measured, classes):
    ids = list(range(first, first + 24))
    X, y = measured().set_axis(ids), classes.set_axis(ids)
    shuffled = y.sample(frac=1, random_state=0).rename({first + 3: 999})
    for matrix in (X, X[::-1]):
        assert load_dataset(matrix, shuffled).y.to_dict() == y.drop(first + 3).rename(str).to_dict()
    assert load_dataset(X, y[2:]).y.to_dict() == y[2:].rename(str).to_dict()


def test_an_index_that_only_counts_rows_goes_by_order(measured, classes):
    X, y = measured().reset_index(drop=True), classes.reset_index(drop=True)
    for matrix, labels in ((X.set_axis(X.index + 1), y), (X, y.set_axis(y.index * 2)), (measured(), y)):
        assert list(load_dataset(matrix, labels).y) == list(y)
    with pytest.raises(InputError, match="numbered differently"):
        load_dataset(X.set_axis(X.index + 1)[::-1], y)
    with pytest.raises(InputError, match=r"index \(200, 201.*\(100, 101.* numbered differently"):
        load_dataset(X.set_axis(X.index + 100), y.set_axis(y.index + 200))


def test_repeated_rows_keep_what_they_agree_on(measured, classes, load_table):
    table = classes.to_frame().assign(sex=["F", "M"] * 12)
    dataset = load_table(measured(), pd.concat([table.assign(therapy="drug"), table.assign(therapy="rays")]))
    assert list(dataset.samples["sex"]) == list(table["sex"])
    assert dataset.samples["therapy"].isna().all()


@pytest.mark.parametrize(
    ("ours", "theirs"), [("{:03}", "{}"), ("S{:02}", "s{}"), ("out/S{}.sorted.bam", "S{}.fastq.gz")]
)
def test_leading_zeros_and_file_endings_make_no_difference(ours, theirs, measured, classes, load_table):
    numbers = np.random.default_rng(0).permutation(24) + 1
    labels = classes.set_axis(map(theirs.format, numbers)).rename_axis("sample").sort_index()
    dataset = load_table(measured().set_axis(map(ours.format, numbers)), labels)
    assert list(dataset.y) == list(classes)


@pytest.mark.parametrize("donors", [range(1, 13), "ABCDEFGHIJKL"])
def test_a_donors_number_is_not_sought_inside_paths(donors, measured, classes, load_table):
    donors = [str(donor) for donor in donors]
    names = [f"D:/ms/{31 + n // 2}_Slot-{43 + n}_{donors[n % 2]}_{5100 + n}.d" for n in range(24)]
    ids = pd.Index([f"{31 + n // 2}-{n % 2}x" for n in range(24)], name="name")
    table = pd.DataFrame({"label": classes.to_numpy(), "donor": np.repeat(donors, 2)}, ids)
    with pytest.raises(InputError, match=r"none of its sample IDs \(31-0x.*D:/ms/31_Slot"):
        load_table(measured().set_axis(names), table)
    visits = measured().set_axis([f"donor_{donor}_{visit}" for donor in donors for visit in ("pre", "post")])
    dataset = load_table(visits, table.drop_duplicates().set_index("donor"))
    assert (list(dataset.y), list(dataset.groups)) == (list(classes), list(table["donor"]))
