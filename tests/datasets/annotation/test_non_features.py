"""What is no measurement leaves the features wherever it lies, and no gene goes with it."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

RNG = np.random.default_rng(4)
WHOLE = RNG.integers(30, 80, 24)
CODES = np.tile([0, 1, 1], 8)
COPY = np.repeat([0, 1], 12)


def with_column(table, name, values, at=30):
    table = table.copy()
    table.insert(at, name, values)
    return table


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("logs", WHOLE),
        ("logs", CODES),
        ("logs", RNG.uniform(6, 10, 24).round(1)),
        ("logs", RNG.uniform(100, 3000, 24).round(2)),
        ("logs", np.where(CODES, WHOLE, np.nan)),
        ("linear", WHOLE),
        ("counts", RNG.uniform(18, 35, 24).round(1)),
        ("counts", CODES),
        ("logs", COPY * 1.37 + 7.11),
        ("linear", COPY),
        ("counts", COPY + 1),
    ],
)
@pytest.mark.parametrize("at", [0, 30, 60])
def test_a_column_that_is_no_measurement_is_set_aside_wherever_it_lies_and_keep_restores_it(
    kind, values, at, measured, load_table
):
    table = with_column(measured(kind), "q7", values, at)
    dataset = load_table(table)
    pd.testing.assert_frame_equal(dataset.X, load_table(measured(kind)).X)
    np.testing.assert_array_equal(dataset.samples["q7"], values)
    assert ": q7. The option keep restores them." in " ".join(dataset.notices)
    assert list(load_table(table, keep="q?", transform="none").X) == list(table)


@pytest.mark.parametrize("kind", ["logs", "linear", "counts"])
def test_a_gene_stays_whatever_it_is_called(kind, measured, load_table):
    names = dict(zip(measured().columns[-6:], ["rin", "os", "Pmi", "NO", "Dss", "X"], strict=True))
    table = measured(kind).rename(columns=names | {"GN20": "age", "GN30": "total"})
    dataset = load_table(table)
    assert list(dataset.X) == list(table)
    assert "like the others': age, total." in " ".join(dataset.notices)


@pytest.mark.parametrize("kind", ["logs", "linear", "counts"])
def test_genes_that_are_silent_huge_or_on_in_one_class_stay(kind, measured, load_table):
    table = measured(kind)
    huge = table["GN01"] + 8 if kind == "logs" else table["GN01"] * 5003
    table = table.assign(OFF=0, RPS4Y1=table["GN00"] * COPY, RARE=np.eye(24)[3] * table["GN02"], HBB=huge)
    assert list(load_table(table, transform="none").X) == list(table)


def test_whole_numbers_are_no_sign_where_they_are_natural(measured, load_table):
    estimated = measured("linear")
    estimated.iloc[:, ::4] = estimated.iloc[:, ::4].round()
    sparse = pd.DataFrame(
        RNG.poisson(np.geomspace(0.2, 300, 60), (24, 60)), estimated.index, estimated.columns
    )
    four_digits = measured("linear").assign(ALB=WHOLE * 1234.5).map(lambda value: float(f"{value:.4g}"))
    for table in (estimated, sparse, np.log2(sparse + 1), four_digits):
        assert list(load_table(table, transform="none").X) == list(table)


def test_rarely_read_genes_may_match_three_against_three_by_chance():
    counts = np.random.default_rng(0).poisson(np.geomspace(0.1, 500, 3000), (6, 3000))
    assert (counts.T == [0, 0, 0, 1, 1, 1]).all(axis=1).any()
    assert load_dataset(counts, list("aaabbb")).X.shape == (6, 3000)


def test_among_counts_a_clinical_name_at_the_edge_decides(measured, classes):
    table = measured("counts").assign(age=WHOLE, os_days=WHOLE * 31, __no_feature=WHOLE * 9000)
    table = with_column(with_column(table, "No.", range(1, 25), 0), "N_unmapped", WHOLE)
    assert list(load_dataset(table, classes).X) == list(measured())


def test_clinical_columns_beside_intensities(measured, classes):
    clinical = {
        "_site": ["a", "b"] * 12,
        "_t-tau": WHOLE * 9,
        "_ratio": RNG.uniform(0.02, 0.3, 24),
        "_MMSE": WHOLE,
    }
    assert list(load_dataset((measured("linear") * 300).assign(**clinical), classes).X) == list(measured())


def test_a_copy_of_a_quantity_a_time_an_event_or_a_finer_class(measured):
    X, value = measured(), RNG.lognormal(2, 0.1, 24)
    survival = pd.DataFrame({"time": value, "event": CODES}, X.index)
    three = pd.Series(list("abc") * 8, X.index)
    for copy, labels, options in (
        (np.log(value) * 4, value, {}),
        (-value + 16, survival, {}),
        (CODES * 0.37 + 8.21, survival, {}),
        (np.tile([7.13, 8.27, 9.41], 8), three, {"positive": "a"}),
    ):
        dataset = load_dataset(with_column(X, "q7", copy), labels, **options)
        assert list(dataset.X) == list(X)
        assert "copy the outcome: q7." in " ".join(dataset.notices)


@pytest.mark.parametrize("kind", ["logs", "counts"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_matrix_may_hold_its_own_survival_or_quantity(kind, transposed, measured, write):
    time = RNG.uniform(5, 11, 24).round(2)
    for columns, name in (({"os_time": time, "os_event": CODES}, "time"), ({"target": time}, "value")):
        table = measured(kind).assign(**columns)
        dataset = load_dataset(write("m.csv", (table.T if transposed else table).to_csv()))
        assert list(dataset.X) == list(measured())
        np.testing.assert_array_equal(pd.DataFrame(dataset.y)[name], time)


def test_control_probes_are_named_with_the_wildcards_that_leave_them_out(measured, load_table):
    names = {"GN00": "ERCC-00002", "GN01": "ERCC1", "GN02": "POS_A(128)", "GN03": "AFFX-BioB-5_at"}
    table = measured("counts").rename(columns=names)
    assert 'ignore to "ERCC-*", "POS_*", "AFFX-*".' in " ".join(load_table(table).notices)
    dataset = load_table(table, ignore=["ERCC-*", "POS_*", "AFFX-*"])
    pd.testing.assert_frame_equal(dataset.X, load_table(table.iloc[:, [1, *range(4, 60)]]).X)
    assert "AFFX-BioB-5_at" in load_table(table, ignore=["AFFX*", "POS*"], keep="AFFX-BioB-5_at").X
    with pytest.raises(InputError, match=r"no row or column NEG_\* to keep"):
        load_table(table, keep="NEG_*")


def test_words_and_codes_for_missing_values(measured, load_table):
    X = measured()
    gap = (X.index[2], "GN05")
    expected = load_table(
        X.mask(X.index.to_series().eq(gap[0]).to_numpy()[:, None] & (X.columns == gap[1]))
    ).X

    def with_cell(cell, **options):
        table = X.astype(object)
        table.loc[gap] = cell
        return load_table(table, **options).X

    with pytest.raises(InputError, match=r'line 7, column "ctl3": "Filtered" .* option missing'):
        with_cell("Filtered")
    for read in (
        with_cell("Filtered", missing="filtered"),
        with_cell("#DIV/0!"),
        with_cell(-1, missing=-1),
        with_cell(-666),
        with_cell(-999, floor=1),
    ):
        pd.testing.assert_frame_equal(read, expected)


def test_zero_as_the_matrix_code_for_missing_is_still_a_class(measured, classes, load_table):
    table = measured().assign(GN00=lambda X: X["GN00"] * CODES)
    dataset = load_table(table, (classes == "drug").astype(int), missing=0)
    assert dataset.X["GN00"].isna().sum() == 8
    assert dataset.y.value_counts().to_dict() == {"0": 12, "1": 12}


def test_a_block_of_clinical_columns_is_found_past_one_that_looks_like_a_gene(measured, classes):
    block = {"q1": WHOLE, "q2": CODES, "q3": measured("linear")["GN07"][::-1].to_numpy(), "q4": WHOLE * 7}
    assert list(load_dataset(measured("linear").assign(**block), classes).X)[59:] == ["GN59", "q3"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("age", WHOLE), ("sex", CODES)],
)
def test_a_clinical_column_in_the_middle_of_counts_is_set_aside(name, values, measured, load_table):
    rng = np.random.default_rng(0)
    counts = measured("counts").assign(RARE=rng.poisson(4, 24))
    counts = counts.mul(rng.uniform(0.4, 2, 24), axis=0).round()
    dataset = load_table(with_column(counts, name, values))
    assert list(dataset.X) == list(counts)
    assert list(dataset.samples[name]) == list(values)
    assert name in load_table(counts.rename(columns={"GN30": name})).X
