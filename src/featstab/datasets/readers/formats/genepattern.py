"""GenePattern's and GSEA's formats: GCT and RES for values, CLS for classes."""

import re
from dataclasses import replace
from pathlib import Path

from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import Records
from featstab.datasets.readers.text import open_text
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError
from featstab.support.notices import Notice

_COUNT = re.compile(r"\d{1,12}")
# The number of samples among others, perhaps the classes' names after #, and each sample's class.
_CLS = re.compile(r"\s*(\d{1,12})[ \t]+\d[ \t\d]*\n\s*(?:#([^\n]*))?(.*)", re.DOTALL)


def read_gct(records: Records, options: DatasetOptions) -> Grid:
    """Read GCT 1.2, or 1.3 with its rows and columns of annotation."""
    head = [row.cells for row in records.head()[:3]]
    if len(head) < 3 or len(head[1]) not in (2, 4) or not all(map(_COUNT.fullmatch, head[1])):
        raise InputError(f"{records.path}, line 2: a GCT file gives its numbers of rows and samples here")
    features, samples, about_features, about_samples = [*map(int, head[1]), 1, 0][:4]
    records.skip(3)
    grid = read_values(records, head[2], options, "GCT")
    _check_shape(
        grid, (len(grid.values) - about_samples, len(head[2]) - about_features - 1), (features, samples)
    )
    ids = grid.texts("columns", 0).tolist()
    annotation = frozenset([*head[2][: about_features + 1], *ids[:about_samples]])
    return replace(grid, samples_in="columns", rows=ids, annotation=annotation)


def read_res(records: Records, options: DatasetOptions) -> Grid:
    """Read RES, whose rows have a description, an accession, then a value and a call for each sample."""
    head = [row.cells for row in records.head()[:3]]
    at = next((at for at, cells in enumerate(head) if _COUNT.fullmatch(" ".join(cells))), None)
    if not at:
        raise InputError(f"{records.path}, line 3: a RES file gives its number of rows here")
    samples = head[0][2::2]
    records.skip(at + 1)
    header = ["Description", "Accession", *(name for sample in samples for name in (sample, "call"))]
    grid = read_values(records, header, options, "RES")
    _check_shape(grid, (len(grid.values), len(samples)), (int(head[at][0]), len(samples)))
    return replace(grid, samples_in="columns", rows=grid.texts("columns", 1).tolist())


def _check_shape(grid: Grid, found: tuple[int, int], declared: tuple[int, int]) -> None:
    if found != declared:
        raise InputError(
            f"{grid.source}: declares {declared[0]:,} rows and {declared[1]:,} samples but has "
            f"{found[0]:,} and {found[1]:,}; check that the file is whole, or correct those numbers"
        )


def read_cls(path: Path, encoding: str | None) -> tuple[list[str], tuple[Notice, ...]]:
    """Read the class of each sample, in the order of the matrix, and any notices."""
    with open_text(path, encoding) as text:
        found = _CLS.fullmatch("\n".join(text.lines))
    if found is None:
        raise InputError(
            f"{path}, line 1: a CLS file starts with its numbers of samples and classes; "
            "one of continuous values is not read"
        )
    declared, names, codes = int(found[1]), (found[2] or "").split(), found[3].split()
    if len(codes) != declared:
        raise InputError(f"{path}: declares {declared} samples but labels {len(codes)}; correct the file")
    seen = list(dict.fromkeys(codes))
    if not names or set(seen) <= set(names):
        return codes, text.notices
    meaning = {str(code): name for code, name in enumerate(names)}
    if set(seen) <= set(meaning):
        pairs = ", ".join(f"{code} as {name}" for code, name in meaning.items())
        notice = f"{path.name}: read {pairs}, as GenePattern does. GSEA would take {seen[0]} as {names[0]}."
        doubts = () if seen == sorted(seen, key=int) else (Notice(notice),)
        return [meaning[code] for code in codes], (*text.notices, *doubts)
    if len(seen) != len(names):
        raise InputError(f"{path}: names {len(names)} classes but uses {len(seen)}; correct the file")
    return [names[seen.index(code)] for code in codes], text.notices
