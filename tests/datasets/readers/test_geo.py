"""GEO's series matrices, data sets and platforms."""

import gzip

import pytest

from featstab.datasets.load import load_dataset
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError


def tabs(frame, **options):
    return frame.to_csv(sep="\t", lineterminator="\n", **options)


def series_matrix(X, y, rows=True):
    def line(key, cells):
        return "\t".join([f"!Sample_{key}", *(f'"{cell}"' for cell in cells)]) + "\n"

    # The samples give their characteristics in different orders, as they do in GEO.
    pairs = [[f"tissue: {label}", "age: 50"][:: (-1) ** n] for n, label in enumerate(y)]
    return (
        '!Series_title\t"A, b; c"\n!Series_supplementary_file\t"GSE1_counts.txt.gz"\n\n'
        + line("title", [f"{label} rep{n}" for n, label in enumerate(y)])
        + line("geo_accession", X.index)
        + "".join(line("characteristics_ch1", cells) for cells in zip(*pairs, strict=True))
        + "!series_matrix_table_begin\n"
        + tabs(X.T if rows else X.T[:0], index_label="ID_REF")
        + "!series_matrix_table_end\n"
    )


def test_a_geo_series_by_characteristic_or_by_title(X, y, write, check):
    path = write("GSE1_series_matrix.txt.gz", gzip.compress(series_matrix(X, y).encode()))
    check(load_dataset(path, label_column="tissue"))
    check(load_dataset(path, label_pattern=r"(\w+) rep"))
    with pytest.raises(InputError, match="label_column to one of title, tissue, age"):
        load_dataset(path)


def test_a_geo_series_without_values_points_to_its_files_and_can_label_them(X, y, matrix, write, check):
    path = write("GSE1.txt", series_matrix(X, y, rows=False))
    with pytest.raises(InputError, match=r"no table of values.*supplementary files \(GSE1_counts.txt.gz\)"):
        load_dataset(path, label_column="tissue")
    check(load_dataset(matrix, path, label_column="tissue"))


def test_a_geo_series_that_is_cut_short(X, y, write):
    with pytest.raises(InputError, match="cut short"):
        load_dataset(write("GSE1.txt", series_matrix(X, y).partition("KRAS")[0]), label_column="tissue")


def test_gds_soft(X, y, write, check):
    subsets = "".join(
        f"^SUBSET = x\n!subset_description = {label}\n!subset_sample_id = "
        f"{','.join('GSM' + y.index[y == label])}\n"
        "!subset_type = disease state\n"
        for label in set(y)
    )
    X = X.rename(index="GSM{}".format)
    table = X.T.copy()
    table.insert(0, "IDENTIFIER", [*"ABCDE", "AI805069", "T53175", "--Control"])
    values = tabs(table, index_label="ID_REF")
    content = f"^DATABASE = Geo\n{subsets}!dataset_table_begin\n{values}!dataset_table_end\n"
    dataset = load_dataset(write("GDS1.soft", content))
    check(dataset, X)
    assert list(dataset.symbols) == [*"ABCDE", "", "", ""]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([("ch1", "liver"), ("ch1", "{}")], {"characteristics": "liver", "characteristics#2": "tumor"}),
        ([("ch1", "age: 5; tissue: {}, left;")], {"age": "5", "tissue": "tumor, left"}),
        ([("ch1", "age=5, tissue={}")], {"age": "5", "tissue": "tumor"}),
        ([("ch1", "dose: a"), ("ch1", "dose: {}")], {"dose": "a", "dose#2": "tumor"}),
        ([("ch1", "tissue: pool"), ("ch2", "tissue: {}")], {"tissue": "pool", "tissue_ch2": "tumor"}),
        ([("ch2", "{}")], {"characteristics_ch2": "tumor"}),
        ([("ch1", "height: 5'11\""), ("ch1", "tissue: {}")], {"height": "5'11\"", "tissue": "tumor"}),
        ([("ch1", "note: one\ntwo"), ("ch1", "tissue: {}")], {"note": "one two", "tissue": "tumor"}),
        ([("ch1", "note: {}\tleft")], {"note": "tumor\tleft"}),
    ],
)
def test_every_characteristic_is_a_column(fields, expected, X, y, write):
    lines = ['!Series_summary\t"A 3" probe\nand more"', "\t".join(["!Sample_geo_accession", *X.index])]
    for channel, cell in fields:
        lines.append("\t".join([f"!Sample_characteristics_{channel}", *(f'"{cell.format(k)}"' for k in y)]))
    content = "\n".join([*lines, "!series_matrix_table_begin", tabs(X.T), "!series_matrix_table_end"])
    grid = read_grid(write("GSE1.txt", content), DatasetOptions())
    assert grid.samples.loc["S1"].to_dict() == {"geo_accession": "S1", **expected}
    assert grid.values[:, 1:].tolist() == X.T.to_numpy().tolist()


def test_a_fault_in_the_table_is_named_by_its_line_in_the_file(X, y, write):
    content = series_matrix(X, y).replace(str(X.iloc[0, 0]), "low")
    with pytest.raises(InputError, match='line 10, column "S1": "low"'):
        load_dataset(write("GSE1.txt", content), label_column="tissue")


@pytest.mark.parametrize(
    ("above", "header", "row", "below"),
    [
        ("^Annotation\n#ID = x\n!platform_table_begin\n", "Gene symbol", "G{}", "!platform_table_end\n"),
        (
            "^PLATFORM = GPL1\n!platform_table_begin\n",
            "GENE_SYMBOL",
            "G{}",
            "!platform_table_end\n^SAMPLE = 1",
        ),
        ("#ID = x\n#Gene Title = y\n", "gene_assignment", "NM_1 // G{} // a gene /// NM_2 // X // b", ""),
    ],
    ids=["annot", "soft", "full table"],
)
def test_a_platform_gives_symbols_and_descriptions(above, header, row, below, X, y, write):
    rows = "".join(f'{gene}\t"{n} prime end\t{row.format(n)}\n' for n, gene in enumerate(X))
    dataset = load_dataset(
        X, y, features=write("GPL1.txt", f"{above}ID\tGene title\t{header}\n{rows}{below}")
    )
    assert list(dataset.symbols) == [f"G{n}" for n in range(8)]
    assert dataset.descriptions["ESR1"] == '"1 prime end'
