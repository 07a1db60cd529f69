"""Datasets and networks by name: shipped, in FEATSTAB_DATA, in the cache, or downloaded."""

import os
import re
from pathlib import Path
from typing import Any

from featstab.datasets.catalogue.collection import COLLECTION, STANDARD, cohort
from featstab.datasets.readers.text import reading, stem
from featstab.datasets.spec import is_name
from featstab.support.errors import InputError
from featstab.support.wording import examples

BUNDLED = Path(__file__).parents[1] / "bundled"
DOWNLOADABLE = {"data": ("golub", "tcga_brca"), "network": ("hprd",), "features": ()}
_ACCESSION = re.compile(r"geo:(GSE\d+(?:-GPL\d+)?|GDS\d+|GPL\d+)", re.IGNORECASE)
_GEO_ENDINGS = {"GSE": "_series_matrix.txt.gz", "GDS": ".soft.gz", "GPL": ".annot.gz"}


def member(folder: Path, stem: str) -> Path | None:
    """Find a dataset folder's file of that stem, such as expression.csv.gz."""
    files = sorted(path for path in folder.glob(f"{stem}.*") if path.is_file())
    if len(files) > 1:
        raise InputError(
            f"{folder}: holds {examples(file.name for file in files)}; keep one, or name the file"
        )
    return files[0] if files else None


def locate(reference: str | Path, what: str) -> Path:
    """Find "data", "features" or a "network". A file or dataset folder of that name comes first."""
    if reference == "":
        raise InputError(f"{what} is empty; give a path or a name")
    with reading(Path(reference)):
        return _locate(reference, what)


def _locate(reference: str | Path, what: str) -> Path:
    path = Path(reference).expanduser()
    if isinstance(reference, Path) or not is_name(reference) or os.path.isfile(path):
        return path
    if what == "data" and member(path, "expression"):
        return path
    if what == "data" and reference == STANDARD and not os.path.isdir(path):
        raise InputError(
            f'"{STANDARD}" names {len(COLLECTION)} datasets, and one is wanted here; name it as in '
            f"{STANDARD}:alon. They are {examples(COLLECTION, 20)}"
        )
    name = reference if what == "network" else _file_name(reference)
    roots = [BUNDLED, *(Path(root).expanduser() for root in [os.environ.get("FEATSTAB_DATA")] if root)]
    for root in roots:
        if found := _find(root, name, what):
            return found
    if name in DOWNLOADABLE[what] or name != reference:
        from featstab.datasets.catalogue.downloads import fetch

        return fetch(name)
    if os.path.isdir(path) or what == "features":
        return path
    known = {*DOWNLOADABLE[what], *(("geo:GSE...", STANDARD) if what == "data" else ("coexpression",))}
    if what == "data":
        known |= {file.parent.name for root in roots for file in root.glob("*/expression.*")}
    raise InputError(
        f"{reference}: no such file, folder or name; the names are {examples(sorted(known), 30)}"
    )


def _file_name(reference: str) -> str:
    """Return the name of the file of a GEO accession or of a cohort of the collection. Other names stay."""
    if found := cohort(reference):
        return found.file
    if not reference.lower().startswith("geo:"):
        return reference
    accession = _ACCESSION.fullmatch(reference)
    if accession is None:
        raise InputError(
            f"{reference}: is no GEO accession; write geo:GSE1297, geo:GSE781-GPL97, geo:GDS507 or geo:GPL97"
        )
    return accession[1].upper() + _GEO_ENDINGS[accession[1][:3].upper()]


def _find(root: Path, name: str, what: str) -> Path | None:
    if what == "network":
        return member(root / "networks", name) or member(root, name)
    if member(root / name, "expression"):
        return root / name
    return next((file for file in [root / name, *sorted(root.glob(f"*/{name}"))] if file.is_file()), None)


def locate_features(features: Any) -> Any:
    """Find the file of a feature table that is given by path or by name. A Python object stays as it is."""
    return locate(features, "features") if isinstance(features, str | Path) else features


def files_of(data: str | Path, labels: Any, features: Any) -> tuple[str, Path, Any, Any]:
    """Find a dataset's name and files. Its folder supplies those that were not given."""
    path = locate(data, "data")
    if os.path.isdir(path):
        labels = member(path, "labels") if labels is None else labels
        if (matrix := member(path, "expression")) is None:
            return path.resolve().name or "data", path, labels, features
        path = matrix
    if stem(path) != "expression":
        return stem(path).removesuffix("_series_matrix"), path, labels, features
    features = member(path.parent, "features") if features is None else features
    return path.resolve().parent.name or "data", path, labels, features
