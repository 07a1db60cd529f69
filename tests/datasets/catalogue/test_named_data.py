"""Names, and downloads from a server of the test's own."""

import gzip
import hashlib
import io
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from scipy.io import savemat

from featstab.datasets.catalogue import collection, downloads
from featstab.datasets.describe import describe
from featstab.datasets.load import load_dataset
from featstab.datasets.spec import DatasetSpec
from featstab.support.errors import InputError

SERIES = "GSE12_series_matrix.txt.gz"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves `files` by name, logs `requests`, and promises `lost` bytes more than it sends."""
    state = SimpleNamespace(files={}, requests=[], lost=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            content = state.files.get(self.path[1:])
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"") + state.lost))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("FEATSTAB_MIRROR", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FEATSTAB_DATA", raising=False)
        yield state
        http.shutdown()


def cached(server):
    return [path.name for path in server.cache.iterdir() if path.suffix != ".lock"]


@pytest.fixture
def series(X, y):
    about = "!Sample_title\t" + "\t".join(y) + "\n!Sample_geo_accession\t" + "\t".join(y.index)
    table = X.T.to_csv(sep="\t")
    return gzip.compress(f"{about}\n!series_matrix_table_begin\n{table}!series_matrix_table_end\n".encode())


def test_a_series_is_downloaded_once_with_a_progress_bar(server, series, check, capsys):
    server.files[SERIES] = series
    check(load_dataset("geo:GSE12", label_column="title"))
    assert load_dataset("geo:gse12", label_column="title").name == "GSE12"
    assert server.requests == [f"/{SERIES}"]
    assert cached(server) == [SERIES]
    assert "Downloading GSE12" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["absent", "dropped", "cut", "page", "packed page"])
def test_a_broken_download_leaves_nothing_and_can_be_repeated(fault, server, series, check):
    page = b"<html>Please sign in</html>"
    sent = {
        "absent": None,
        "dropped": series,
        "cut": series[:-20],
        "page": page,
        "packed page": gzip.compress(page),
    }
    server.files[SERIES], server.lost = sent[fault], 50 * (fault == "dropped")
    with pytest.raises(InputError, match="could not be downloaded"):
        load_dataset("geo:GSE12", label_column="title")
    assert cached(server) == []
    server.files[SERIES], server.lost = series, 0
    check(load_dataset("geo:GSE12", label_column="title"))


def test_the_data_folder_comes_before_the_cache_and_the_network(
    server, series, X, y, write, check, monkeypatch
):
    write("cache/" + SERIES, b"stale")
    monkeypatch.setenv("FEATSTAB_DATA", str(write("data/" + SERIES, series).parent))
    write("data/golub/expression.csv", X.to_csv())
    write("data/golub/labels.csv", y.to_csv())
    write("data/networks/hprd.tsv", "TP53\tMYC\n")
    check(load_dataset("geo:GSE12", label_column="title"))
    check(load_dataset("golub", network="hprd"), X[["TP53", "MYC"]])
    assert server.requests == []


def test_tcga_is_checked_against_its_checksums(server, X, y, check, monkeypatch):
    X = X.set_axis([f"TCGA-A1-000{n}-01" for n in range(6)])
    patients = "".join(f"{sample[:12]}\tBRCA_{label}\n" for sample, label in zip(X.index, y, strict=True))
    server.files["data_clinical_patient.txt"] = (
        f"#a\tb\nPATIENT_ID\tSUBTYPE\n{patients}TCGA-A1-0009\t\n".encode()
    )
    server.files["data_mrna_seq_v2_rsem.txt"] = X.T.to_csv(sep="\t", index_label="Hugo_Symbol").encode()
    for name, content in server.files.items():
        with pytest.raises(InputError, match=f"{name}: its checksum is wrong"):
            load_dataset("tcga_brca")
        assert cached(server) == []
        monkeypatch.setitem(downloads.CHECKSUMS, name, hashlib.sha256(content).hexdigest())
    check(load_dataset("tcga_brca"), X)


def test_a_failed_download_of_tcga_points_to_the_archive_of_the_study(server):
    with pytest.raises(
        InputError, match=r"404.*brca_tcga_pan_can_atlas_2018\.tar\.gz.*label_column .*SUBTYPE"
    ):
        load_dataset("tcga_brca")


def test_what_a_killed_download_left_is_cleared(server, series, write):
    server.cache.mkdir()
    write("cache/unfinished/half", "")
    server.files[SERIES] = series
    load_dataset("geo:GSE12", label_column="title")
    assert cached(server) == [SERIES]


def test_a_cohort_of_the_collection_is_checked_and_downloaded_once(server, X, y, monkeypatch):
    saved = io.BytesIO()
    savemat(saved, {"X": X.to_numpy(), "Y": (y == "tumor").to_numpy(int)[:, None]})
    server.files["TOX-171.mat"] = saved.getvalue()
    with pytest.raises(InputError, match="its checksum is wrong"):
        load_dataset("standard:TOX-171")
    assert cached(server) == []
    monkeypatch.setitem(downloads.CHECKSUMS, "TOX-171.mat", hashlib.sha256(saved.getvalue()).hexdigest())
    for reference in ("standard:TOX-171", "standard:tox171"):
        dataset = load_dataset(reference)
        assert (dataset.name, dataset.X.to_numpy().tolist()) == ("TOX-171", X.to_numpy().tolist())
    assert len(server.requests) == 2


# Each cohort's features, and the sizes of its classes.
STANDARD = {
    "alon": (2000, [40, 22]),
    "chowdary": (22283, [62, 42]),
    "christensen": (1413, [113, 85, 19]),
    "golub": (7129, [47, 25]),
    "khan": (2308, [23, 20, 12, 8]),
    "nakayama": (22283, [21, 19, 16, 15, 15, 6, 4, 3, 3, 3]),
    "pomeroy": (7128, [39, 21]),
    "shipp": (7129, [58, 19]),
    "singh": (12600, [52, 50]),
    "sorlie": (456, [32, 15, 14, 13, 11]),
    "su": (5565, [28, 26, 25, 23]),
    "subramanian": (10100, [33, 17]),
    "west": (7129, [25, 24]),
    "GLIOMA": (4434, [15, 14, 14, 7]),
    "TOX-171": (5748, [45, 45, 42, 39]),
}


def test_standard_stands_for_fifteen_cohorts():
    assert collection.expand("standard") == [f"standard:{name}" for name in STANDARD]
    assert collection.expand("golub") == ["golub"]


@pytest.mark.parametrize("name", STANDARD)
def test_each_cohort_of_the_collection_has_its_checksum_and_shape(name, data_dir, server):
    file = collection.COLLECTION[name].file
    server.files[file] = (data_dir / "collection" / file).read_bytes()
    dataset = load_dataset(f"standard:{name}")
    assert (dataset.name, dataset.X.shape[1], list(dataset.y.value_counts())) == (name, *STANDARD[name])
    assert server.requests == [f"/{file}"]
    assert dataset.X.notna().all(axis=None)
    assert dataset.X.abs().max(axis=None) < 51


def test_a_platform_is_fetched_for_its_symbols(server, X, y):
    rows = "".join(f"{gene}\tG{n}\n" for n, gene in enumerate(X))
    content = f"^Annotation\n!platform_table_begin\nID\tGene symbol\n{rows}!platform_table_end\n"
    server.files["GPL1.annot.gz"] = gzip.compress(content.encode())
    assert load_dataset(X, y, features="geo:GPL1").symbols["ESR1"] == "G1"


def test_hprd_is_taken_from_its_archive(server, X, y, check):
    edges = b"TP53\t01\tNP_1\tMYC\t02\tNP_2\tin vivo\t1\n"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("FLAT_FILES_072010/BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt")
        member.size = len(edges)
        archive.addfile(member, io.BytesIO(edges))
    server.files["HPRD_FLAT_FILES_041310.tar.gz"] = packed.getvalue()
    check(load_dataset(X, y, network="hprd"), X[["TP53", "MYC"]])


def test_golub_is_assembled_from_the_tables_of_the_broad(data_dir, server, check):
    server.files = {path.name: path.read_bytes() for path in (data_dir / "formats/golub_broad").iterdir()}
    expected = load_dataset(data_dir / "golub", transform="none")
    check(load_dataset("golub", transform="none"), expected.X, expected.y)


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("GSE42872_series_matrix.txt.gz", "series/GSE42nnn/GSE42872/matrix"),
        ("GSE781-GPL97_series_matrix.txt.gz", "series/GSEnnn/GSE781/matrix"),
        ("GDS507.soft.gz", "datasets/GDSnnn/GDS507/soft"),
        ("GPL6244.annot.gz", "platforms/GPL6nnn/GPL6244/annot"),
    ],
)
def test_the_folders_of_geo(name, folder):
    assert downloads.geo_address(name) == f"{downloads.GEO}/{folder}"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("golup", "the names are.*golub_train"),
        ("geo:1297", "no GEO accession"),
        ("", "is empty"),
        ("standard:allon", 'did you mean "alon"'),
        ("standard", "names 15 datasets"),
    ],
)
def test_an_unknown_name(name, message, server):
    with pytest.raises(InputError, match=message):
        load_dataset(name)
    assert server.requests == []


def test_the_bundled_sets():
    golub, leukaemia = load_dataset("golub_train"), load_dataset("all_bcr_abl")
    assert (golub.X.shape, golub.y.value_counts().to_dict()) == ((38, 3051), {"ALL": 27, "AML": 11})
    assert (leukaemia.X.shape, leukaemia.y.value_counts().to_dict()) == (
        (79, 12625),
        {"NEG": 42, "BCR/ABL": 37},
    )
    assert all("named like a control" in notice for notice in golub.notices + leukaemia.notices)
    # Cystatin C marks AML, and a probe of ABL1 marks its fusion.
    assert golub.X.groupby(golub.y).mean().diff().iloc[1].idxmax() == "M27891_at"
    assert leukaemia.X.corrwith(leukaemia.y == "BCR/ABL").idxmax() == "1636_g_at"


def test_loading_imports_nothing_heavy():
    code = (
        "import sys; from featstab.datasets.load import load_dataset; load_dataset('golub_train');"
        "print([name for name in ('sklearn', 'numba', 'pooch', 'scipy.stats', 'openpyxl') "
        "if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_a_suite_resolves_paths_and_keeps_names(tmp_path, write):
    write("own/expression.csv", "")
    (tmp_path / "golub").mkdir()
    spec = DatasetSpec(data="own", labels="l.csv", network="hprd").relative_to(tmp_path)
    assert (spec.data, spec.labels, spec.network) == (str(tmp_path / "own"), str(tmp_path / "l.csv"), "hprd")
    for name in ("golub", "geo:GSE1"):
        named = DatasetSpec(data=name, network="coexpression")
        assert named.relative_to(tmp_path) == named


def test_the_description_says_what_was_understood(matrix, labels):
    rows = dict(describe(load_dataset(matrix, labels, network=[("TP53", "MYC")], floor=8, ceiling=8.5)))
    assert rows["Layout"].startswith('CSV, samples in columns and features in rows; classes from "label"')
    assert rows["Shape"] == "6 samples x 2 features"
    assert rows["Classes"].startswith("tumor 3, normal 3 (--label-column")
    assert rows["Features"] == "TP53, MYC (--ignore, --keep, --features)"
    assert rows["Network"] == "2 genes, 1 edge (--network)"
    assert rows["Scale"].startswith("8 to 8.5")
