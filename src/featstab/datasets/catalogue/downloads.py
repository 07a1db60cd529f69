"""Fetching named data into the cache. An entry appears there whole and checked, or not at all."""

import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pooch
from filelock import FileLock

from featstab.datasets.catalogue.collection import COLLECTION
from featstab.datasets.limits import Budget
from featstab.datasets.networks.read import read_graph
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.sheets import read_sheet
from featstab.datasets.readers.text import open_bytes, open_text, read_whole, reading
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import is_missing
from featstab.support.errors import InputError

BROAD = "https://pubs.broadinstitute.org/mpr/projects/Leukemia"
# The checksums belong to this commit of cBioPortal's datahub.
DATAHUB = (
    "https://media.githubusercontent.com/media/cBioPortal/datahub/165bd77077b03038f9c2ee104959eb474770b2a9"
    "/public/brca_tcga_pan_can_atlas_2018"
)
TRY_AGAIN = "Try again, or fetch the file yourself and give its path"
USE_ARCHIVE = (
    "cBioPortal has moved its large files. Fetch and unpack the study's archive, "
    "https://datahub.assets.cbioportal.org/brca_tcga_pan_can_atlas_2018.tar.gz; then give its "
    "data_mrna_seq_v2_rsem.txt as data and its data_clinical_patient.txt as labels, "
    "with the option label_column set to SUBTYPE"
)
# hprd.org no longer answers; OmniPath keeps a copy of its files.
HPRD = "https://rescued.omnipathdb.org"
HPRD_EDGES = "BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt"
GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_FOLDERS = {"GSE": ("series", "matrix"), "GDS": ("datasets", "soft"), "GPL": ("platforms", "annot")}
CHECKSUMS = {
    "data_mrna_seq_v2_rsem.txt": "aba030e1f04a196ee6c2118ed37e777b533f7fd24ffd1bcbde908dcee33b2eb5",
    "data_clinical_patient.txt": "13c939025794ce21905ccb3409865fa08506b2283b432f8e3a3022f60a4c7682",
    **{cohort.file: cohort.sha256 for cohort in COLLECTION.values()},
}


def cache_folder() -> Path:
    return Path(os.environ.get("FEATSTAB_CACHE") or pooch.os_cache("featstab")).expanduser()


def fetch(name: str) -> Path:
    """Return the cached "golub", "tcga_brca", "hprd", or file of GEO or the collection; fetch it first."""
    builders = {"golub": _golub, "tcga_brca": _tcga_brca, "hprd": _hprd}
    entry = cache_folder() / ("hprd.txt" if name == "hprd" else name)
    if entry.exists():
        return entry
    # One download runs at a time, and it starts by clearing what a killed one left.
    staging = cache_folder() / "unfinished"
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / "download.lock"):
            shutil.rmtree(staging, ignore_errors=True)
            try:
                if not entry.exists():
                    (builders[name](staging) if name in builders else _file(staging, name)).replace(entry)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except InputError as error:
        raise InputError(f"{name} could not be downloaded: {error}") from None
    except OSError as error:
        raise InputError(
            f"{entry}: cannot be written ({error}); set FEATSTAB_CACHE to another folder"
        ) from None
    return entry


def _download(staging: Path, address: str, name: str, remedy: str = TRY_AGAIN) -> Path:
    url = f"{os.environ.get('FEATSTAB_MIRROR', '').rstrip('/') or address}/{name}"
    path = staging / name
    staging.mkdir(exist_ok=True)
    print(f"Downloading {name}", file=sys.stderr)
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(url, path, None)
    except OSError as error:
        raise InputError(f"{url}: {error}. {remedy}") from None
    if name in CHECKSUMS and pooch.file_hash(str(path)) != CHECKSUMS[name]:
        raise InputError(f"{url}: its checksum is wrong. {remedy}")
    return path


def _golub(staging: Path) -> Path:
    """Join the Broad's training and test tables into one dataset folder, with patients S01 to S72."""
    with open_text(_download(staging, BROAD, "table_ALL_AML_samples.txt")) as text:
        classes = dict(re.findall(r"^(\d+)[ \t]+(ALL|AML)", "\n".join(text.lines), re.MULTILINE))
    parts, samples = [], []
    for split, name in (
        ("train", "data_set_ALL_AML_train.txt"),
        ("test", "data_set_ALL_AML_independent.txt"),
    ):
        grid = read_grid(_download(staging, BROAD, name), DatasetOptions())
        part = pd.DataFrame(grid.values, pd.Index(grid.texts("columns", 1), name="feature"), grid.columns)
        part = part.loc[:, part.columns.isin(classes)].dropna(axis=1, how="all")
        parts.append(part.rename(columns=lambda patient: f"S{int(patient):02d}"))
        samples += [(f"S{int(patient):02d}", classes[patient], split) for patient in part.columns]
    if len(samples) != len(classes) or not classes or not parts[0].index.equals(parts[1].index):
        raise InputError("the Broad's tables do not agree on the patients and probes; try again later")
    folder = staging / "golub"
    folder.mkdir()
    pd.concat(parts, axis=1).sort_index(axis=1).to_csv(folder / "expression.csv.gz", float_format="%.10g")
    pd.DataFrame(sorted(samples), columns=["sample", "label", "split"]).to_csv(
        folder / "labels.csv", index=False
    )
    pd.DataFrame({"description": grid.texts("columns", 0)}, parts[0].index).to_csv(folder / "features.csv")
    return folder


def _tcga_brca(staging: Path) -> Path:
    """Fetch cBioPortal's RSEM values with the PAM50 subtypes of their patients."""
    patients = read_sheet(_download(staging, DATAHUB, "data_clinical_patient.txt", USE_ARCHIVE), ()).table
    patients = patients[~patients["SUBTYPE"].map(is_missing)]
    subtypes = patients["SUBTYPE"].str.removeprefix("BRCA_")
    folder = staging / "tcga_brca"
    folder.mkdir()
    labels = {
        "patient": patients["PATIENT_ID"],
        "label": subtypes,
        "luma_vs_rest": subtypes.where(subtypes == "LumA", "rest"),
    }
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)
    _download(staging, DATAHUB, "data_mrna_seq_v2_rsem.txt", USE_ARCHIVE).replace(folder / "expression.txt")
    return folder


def _hprd(staging: Path) -> Path:
    """Fetch the binary interactions of release 9."""
    packed, edges = _download(staging, HPRD, "HPRD_FLAT_FILES_041310.tar.gz"), staging / "hprd.txt"
    with reading(packed, tarfile.TarError), tarfile.open(packed) as archive:
        member = next((member for member in archive if Path(member.name).name == HPRD_EDGES), None)
        if member is None or not member.isfile():
            raise InputError(f"{packed.name} lacks {HPRD_EDGES}; give a network file instead")
        content = read_whole(archive.extractfile(member), Budget(packed))
    edges.write_bytes(content.getvalue())
    read_graph(edges)
    return edges


def geo_address(name: str) -> str:
    """Return the folder at GEO of a file such as GSE1297_series_matrix.txt.gz."""
    accession = re.split("[-_.]", name)[0]
    kind, part = GEO_FOLDERS[accession[:3]]
    return f"{GEO}/{kind}/{accession[:3]}{accession[3:-3]}nnn/{accession}/{part}"


def _file(staging: Path, name: str) -> Path:
    for cohort in COLLECTION.values():
        if name == cohort.file:
            return _download(staging, cohort.source.address, name)
    hints = {
        "GSE": "A series of several platforms is named as in geo:GSE781-GPL97. ",
        "GPL": "GEO has not annotated every platform; the full table on its page serves too. ",
    }
    path = _download(staging, geo_address(name), name, hints.get(name[:3], "") + TRY_AGAIN)
    with open_text(path) as text:
        if not text.start().startswith(("!", "^")):
            raise InputError(f"{name} is no GEO file; try again later")
    with open_bytes(path) as stream:
        stream.seek(0, os.SEEK_END)  # At its end, gzip checks its sum.
    return path
