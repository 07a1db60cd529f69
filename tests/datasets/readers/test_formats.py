import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from featstab.datasets.load import load_dataset
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

CLS = "6 2 1\n# tumor normal\n0 1 0 0 1 1\n"


def tabs(frame, **options):
    return frame.to_csv(sep="\t", lineterminator="\n", **options)


def test_a_workbook_with_a_title_a_margin_and_other_sheets(X, y, tmp_path, check):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["About this file"]).to_excel(book, sheet_name="Notes")
        X.T.to_excel(book, sheet_name="RMA", startrow=3, startcol=1)
        book.sheets["RMA"]["A1"] = "Table S1"
        y.to_excel(book, sheet_name="Samples")
        (X.T[:3] + 1).to_excel(book, sheet_name="Other")
    assert '"RMA" was read' in check(load_dataset(path, path))
    check(
        load_dataset(path, path, sheet="Other", label_sheet="Samples"),
        X.iloc[:, :3].map(lambda v: float(f"{v + 1:.16g}")),
    )
    with pytest.raises(InputError, match='no sheet "rma"; it has Notes, RMA'):
        load_dataset(path, path, sheet="rma")


def test_a_workbook_date_is_noticed(X, y, tmp_path):
    X.rename(columns={"MYC": pd.Timestamp("2024-09-02")}).T.to_excel(tmp_path / "m.xlsx")
    assert "into dates: 2024-09-02" in " ".join(load_dataset(tmp_path / "m.xlsx", y).notices)


def test_a_number_in_the_format_of_a_date_is_that_number(X, y, tmp_path, check):
    X.iloc[1, 2], X.iloc[2, 2] = 59, 3e6
    with pd.ExcelWriter(tmp_path / "m.xlsx") as book:
        X.T.to_excel(book)
        sheet = book.sheets["Sheet1"]
        for cell in (sheet["B2"], *sheet[4][1:]):
            cell.number_format = "d-mmm"
    check(load_dataset(tmp_path / "m.xlsx", y, transform="none"), X)


def test_a_date_that_a_spreadsheet_made_of_a_decimal_is_refused(X, y, tmp_path):
    table = X.T.astype(object)
    table.iloc[3, 1] = pd.Timestamp("2024-05-01")
    table.to_excel(tmp_path / "m.xlsx")
    with pytest.raises(InputError, match='line 5, column "S2": "2024-05-01" is not a number'):
        load_dataset(tmp_path / "m.xlsx", y)


def test_the_content_decides_between_text_and_a_workbook(X, y, write, tmp_path, check):
    X.T.to_excel(tmp_path / "m.xlsx")
    book = (tmp_path / "m.xlsx").read_bytes()
    for name, content in {"text.xls": tabs(X.T), "book.xls": book, "m.xlsx.gz": gzip.compress(book)}.items():
        check(load_dataset(write(name, content), y))


def test_a_damaged_h5ad_gets_a_message(X, y, write):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    path = write("m.h5ad", b"gene,a,b")
    with pytest.raises(InputError, match=r"m\.h5ad: cannot be read"):
        load_dataset(path, y)
    anndata.AnnData(X).write_h5ad(path)
    with h5py.File(path, "a") as file:
        file["obs"].attrs["encoding-version"] = "99.0"
    with pytest.raises(InputError, match=r"m\.h5ad: cannot be read"):
        load_dataset(path, y)


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
def test_matrix_market_takes_its_names_from_the_files_beside_it(store, X, y, write, tmp_path, check):
    mmwrite(tmp_path / "matrix.mtx", store(X.T.to_numpy()))
    path = write("run/GSE1_matrix.mtx.gz", gzip.compress((tmp_path / "matrix.mtx").read_bytes()))
    with pytest.raises(InputError, match=r"GSE1_features\.tsv is not beside it.*h5ad"):
        load_dataset(path, y)
    write("run/GSE1_genes.tsv", "".join(f"{gene}\tG{n}\n" for n, gene in enumerate(X)))
    write("run/GSE1_barcodes.tsv", "\n".join(X.index))
    dataset = load_dataset(path, y)
    check(dataset)
    assert dataset.symbols["ESR1"] == "G1"
    write("run/GSE1_barcodes.tsv", "S1\nS2\n")
    with pytest.raises(InputError, match="is 8 x 6, but"):
        load_dataset(path, y)


@pytest.mark.parametrize(
    ("kind", "entries"),
    [
        ("integer", "1 2 1\n2 1 1\n"),
        ("real", "  1   2\t1.0 \r\n  2\t1  1e0\r\n\r\n"),
        ("pattern", "1 2\n2 1"),
    ],
)
def test_the_forms_of_matrix_market(kind, entries, write):
    write("features.tsv", "a\nb\n")
    write("barcodes.tsv", "S1\nS2\nS3\n")
    path = write("matrix.mtx", f"%%MatrixMarket matrix coordinate {kind} general\n% x\n\n2 3 2\n{entries}")
    assert read_grid(path, DatasetOptions()).values.tolist() == [[0, 1, 0], [1, 0, 0]]


def test_only_the_gene_rows_of_10x_and_h5ad_are_features(X, y, write, tmp_path, check):
    anndata = pytest.importorskip("anndata")
    types = pd.Series(["Gene Expression"] * 6 + ["Antibody Capture", "Multiplexing Capture"], X.columns)
    write("run/features.tsv", "".join(f"{gene}\t{gene}\t{type}\n" for gene, type in types.items()))
    write("run/barcodes.tsv", "\n".join(X.index))
    mmwrite(tmp_path / "run/matrix.mtx", sparse.coo_array(X.T.to_numpy()))
    data = anndata.AnnData(sparse.csr_matrix(X), X[[]], types.to_frame("feature_types"))
    data.write_h5ad(tmp_path / "m.h5ad")
    for given in (tmp_path / "run", tmp_path / "m.h5ad", data):
        assert "(Antibody Capture, Multiplexing Capture): KRAS" in check(
            load_dataset(given, y), X.iloc[:, :6]
        )
        check(load_dataset(given, y, keep="KR*", ignore="IFN*"), X.iloc[:, :7])
    check(load_dataset(anndata.AnnData(X, var=types.to_frame("pathway")), y))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_the_raw_of_anndata_has_its_own_genes(store, X, y, tmp_path, check):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(store(X.to_numpy()), y.to_frame(), X.T[[]])
    data.raw = data
    data = data[:, :3].copy()
    data.write_h5ad(tmp_path / "m.h5ad")
    for given in (data, tmp_path / "m.h5ad"):
        check(load_dataset(given), X.iloc[:, :3])
        check(load_dataset(given, sheet="raw"))


def test_an_h5ad_without_x_names_its_layers(X, y, tmp_path, check):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(None, y.to_frame(), X.T[[]], layers={"rma": X.to_numpy()}).write_h5ad(tmp_path / "m.h5ad")
    with pytest.raises(InputError, match="has no X; set the option sheet to one of rma"):
        load_dataset(tmp_path / "m.h5ad")
    check(load_dataset(tmp_path / "m.h5ad", sheet="rma"))


def test_parquet_with_ids_as_index_or_as_a_column(X, y, tmp_path, check):
    y.reset_index().to_parquet(tmp_path / "l.parquet")
    for table in (X, X.T, X.reset_index(), X.T.reset_index()):
        table.to_parquet(tmp_path / "m.parquet")
        check(load_dataset(tmp_path / "m.parquet", tmp_path / "l.parquet"))


def test_gct_and_res(X, write, check):
    table = X.T.copy()
    table.insert(0, "Description", range(8))
    cls = write("c.cls", CLS)
    check(load_dataset(write("m.gct", "#1.2\t\t\n8\t6\t\n" + tabs(table, index_label="Name")), cls))
    with pytest.raises(InputError, match="declares 9 rows and 6 samples but has 8 and 6"):
        load_dataset(write("m.gct", "#1.2\n9\t6\n" + tabs(table, index_label="Name")), cls)
    rows = "".join(f"about {gene}\t{gene}" + "".join(f"\t{v}\tP" for v in X[gene]) + "\n" for gene in X)
    header = "Description\tAccession\t" + "\t\t".join(X.index) + "\n\tscale 1\n8\n"
    check(load_dataset(write("m.res", header + rows), cls))


def test_gct_1_3_carries_its_labels(X, y, write, check):
    table = pd.concat([pd.DataFrame({"kind": y, "ki67": range(6)}).T, X.T])
    table.insert(0, "gc_share", ["na", "na", *np.linspace(0, 1, 8)])
    check(
        load_dataset(
            write("m.gct", "#1.3\n8\t6\t1\t2\n" + tabs(table, index_label="id")), label_column="kind"
        )
    )


@pytest.mark.parametrize(
    "content",
    [
        "# tumor normal\ntumor normal tumor tumor normal normal",
        "#tumor normal\nT N T T N N",
        "# normal tumor\n1 0 1 1 0 0",
    ],
)
def test_the_forms_of_cls(content, matrix, write, check):
    notices = check(load_dataset(matrix, write("c.cls", f"6 2 1\n{content}\n")))
    assert ("GSEA would take 1 as normal" in notices) == ("1 0" in content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#numeric\n#age\n1 2 3", "continuous"),
        ("6 2 1\n# a b\n0 1", "declares 6"),
        ("4 2 1\n# a b\n0 0 1 1", "4 labels for 6 samples"),
        ("", "line 1"),
    ],
)
def test_a_wrong_cls(content, message, matrix, write):
    with pytest.raises(InputError, match=message):
        load_dataset(matrix, write("c.cls", content))


def test_cbioportal_joins_patients_to_samples(X, y, write, check):
    table = X.T.copy()
    table.insert(0, "Entrez_Gene_Id", range(8))
    data = write("data_mrna.txt", tabs(table, index_label="Hugo_Symbol"))
    comments = "#Patient Identifier\tSample Identifier\n#Identifier.\tAbout it\n#STRING\tSTRING\n#1\t1\n"
    patients = pd.Series(["p1", "p2", "p1", "p3", "p4", "p5"], name="PATIENT_ID")
    samples = write(
        "data_clinical_sample.txt",
        comments + tabs(patients.to_frame().assign(SAMPLE_ID=X.index), index=False),
    )
    by_patient = write(
        "data_clinical_patient.txt",
        comments + tabs(y.set_axis(patients).rename("SUBTYPE").groupby(level=0).first()),
    )
    for labels in (samples, by_patient):
        dataset = load_dataset(data, labels)
        check(dataset)
        assert list(dataset.groups) == list(patients)


def test_a_tcga_patient_labels_its_tumours_but_not_its_normal_tissue(X, write, check):
    X = X.set_axis([f"TCGA-A1-000{end}" for end in ("1-01", "1-06", "2-01", "3-01", "4-01", "4-11")])
    rows = "".join(f"TCGA-A1-000{n}\t{label}\n" for n, label in zip("1234", "aabb", strict=True))
    dataset = load_dataset(X, write("patients.txt", "bcr_patient_barcode\tSUBTYPE\n" + rows))
    check(dataset, X[:5], "aaabb")
    assert dataset.groups.nunique() == 4


def test_featurecounts(X, y, write, check):
    counts = (X * 100).round().astype(int)
    about = pd.DataFrame(
        {"Chr": "22;22", "Start": ["1;5"] + ["7"] * 7, "End": 9, "Strand": "-", "Length": 900}, X.columns
    )
    table = pd.concat([about, counts.T.rename(columns="/data/run 1/{}.bam".format)], axis=1)
    path = write(
        "counts.txt", '# Program:featureCounts; Command:"a" "-p"\n' + tabs(table, index_label="Geneid")
    )
    check(load_dataset(path, y, transform="none"), counts)
    assert load_dataset(path, y, transform="getmm").transform == "getmm"


def test_the_tallies_of_htseq_are_no_genes(X, y, check):
    assert "__no_feature" in check(load_dataset(X.assign(__no_feature=1e6).T, y))


@pytest.mark.parametrize("dense", [True, False])
def test_arff(dense, X, y, write, check):
    X.iloc[0, :2] = [0, np.nan]
    y = y.replace({"tumor": "a, b"})
    lines = ["% comment", "@RELATION x", "@attribute id string", *(f"@ATTRIBUTE '{gene}' REAL" for gene in X)]
    lines += ["@attribute er {0,1}", "@attribute tissue {'a, b', normal}", "", "@data"]
    for sample, row in X.iterrows():
        cells = [sample, *(str(value).replace("nan", "?") for value in row), "1", f"'{y[sample]}'"]
        pairs = (f"{at} {cell}" for at, cell in enumerate(cells) if cell not in ("0.0", "'a, b'"))
        lines.append(",".join(cells) if dense else "{" + ", ".join(pairs) + "}")
    check(load_dataset(write("m.arff", "\n".join(lines))), X, y)


@pytest.mark.parametrize("row", ["{},{},{}, {{2.5}} % it's odd", "{{0 {}, 1 {}, 2 {}}},{{3}}", "{},{},{} %x"])
def test_arff_with_weights_and_trailing_comments(row, X, y, write, check):
    X, y = X.iloc[:, :2], y.replace({"tumor": "50%"})
    header = "@relation x\n@attribute TP53 real % log2\n@attribute ESR1 real\n@attribute k {'50%',normal} % k"
    rows = [row.format(*X.loc[sample], f"'{y[sample]}'") for sample in X.index]
    dataset = load_dataset(write("m.arff", "\n".join([header, "@data % below", *rows])))
    np.testing.assert_array_equal(dataset.X, X)
    assert list(dataset.y) == list(y)
    assert ("weights, which are not used" in " ".join(dataset.notices)) == ("{{" in row)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_in_memory_and_in_a_file(store, X, y, tmp_path, check):
    anndata = pytest.importorskip("anndata")
    obs, var = y.astype("category").to_frame("cell type"), pd.DataFrame(index=X.columns)
    data = anndata.AnnData(store(X.to_numpy()), obs, var, layers={"double": store(2 * X.to_numpy())})
    data.write_h5ad(tmp_path / "m.h5ad")
    for given in (data, tmp_path / "m.h5ad"):
        check(load_dataset(given, label_column="cell type"))
        check(load_dataset(given, sheet="double"), 2 * X)


def test_dataframes_in_any_layout(X, y, check):
    X.iloc[0, 1] = np.nan
    for data in (
        X,
        X.T,
        X.reset_index(),
        X.astype(str),
        X.astype("Float64"),
        X.assign(label=y.astype("category")),
    ):
        for labels in (y[::-1], y.to_dict(), y.reset_index(), list(y), y.reset_index(drop=True)):
            check(load_dataset(data, labels))


def test_an_array_takes_its_labels_in_order_whatever_their_index(X, y, check):
    numbered = X.set_axis(list("012345")).set_axis(list("01234567"), axis=1)
    for data in (X.to_numpy(), sparse.csr_array(X.to_numpy()), X.to_numpy().tolist()):
        for labels in (y, y.to_numpy(), y.set_axis([5, 3, 1, 0, 2, 4])):
            check(load_dataset(data, labels), numbered)


def test_numbered_frames_follow_their_index_unless_it_numbers_genes(X, y, check):
    order = [5, 3, 1, 0, 2, 4]
    shuffled = X.reset_index(drop=True).loc[order]
    check(load_dataset(shuffled, y.reset_index(drop=True)), shuffled.rename(index=str), y.iloc[order])
    check(
        load_dataset(X.T.reset_index(drop=True), y.reset_index(drop=True)),
        X.set_axis(list("01234567"), axis=1),
    )


def test_the_callers_data_is_left_alone(X, y):
    before = X.copy()
    dataset = load_dataset(X, y, transform="log2", floor=7)
    pd.testing.assert_frame_equal(X, before)
    assert dataset.X.to_numpy().flags.c_contiguous


@pytest.mark.parametrize("header", ["ids", "numbers"])
def test_the_three_files_of_the_metastasis_set(header, X, y, write, check):
    codes = (y == "tumor").astype(int)
    chain = np.eye(8, k=1) + np.eye(8, k=-1)
    data = write("GEO_HG_PPI.csv", X.T.assign(probe=X.columns).to_csv(index=False))
    row = codes.to_frame().T if header == "ids" else pd.DataFrame([list(codes)])
    adjacency = pd.DataFrame(chain, columns=X.columns if header == "ids" else None)
    network = write("HPRD_PPI.csv", adjacency.to_csv(index=False))
    dataset = load_dataset(data, write("labels_GEO_HG.csv", row.to_csv(index=False)), network=network)
    check(dataset, y=codes.astype(str))
    np.testing.assert_array_equal(dataset.network.toarray(), chain)
