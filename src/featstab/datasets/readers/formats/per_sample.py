"""A folder with one file of counts for each sample: HTSeq, STAR, featureCounts, Salmon, kallisto, RSEM."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.formats.companions import ABOUT_GENES
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.headers import find_header
from featstab.datasets.readers.records import open_records
from featstab.datasets.readers.text import kind, reading, stem, unpacked
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import Names, is_number
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import count, examples

# How the programs' files of counts end, among their logs and other tables. Genes come before transcripts.
ENDINGS = (
    "quant.genes.sf",
    "quant.sf",
    "abundance.tsv",
    "genes.results",
    "isoforms.results",
    "ReadsPerGene.out.tab",
)
NO_SAMPLE = Names("labels|features|readme|manifest|annotations")
COUNTS = Names("numreads|est_counts|expected_count|((raw|read)_?)?counts?|unstranded")
STRANDS = ["unstranded", "stranded_first", "stranded_second"]
# The share of the reads that one strand has in a stranded library.
STRANDED = 0.8
_TALLY = re.compile(
    r"__\w+|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


@dataclass(frozen=True)
class _File:
    """One sample's table. `counts` are the columns that could be wanted, by name."""

    path: Path
    ids: pd.Index
    counts: dict[str, np.ndarray]
    about: dict[str, np.ndarray]


def read_per_sample(folder: Path, options: DatasetOptions) -> Grid:
    """Join the files' counts by gene. A sample is named after its file or subfolder."""
    paths = _sample_files(folder)
    files, skipped = [], []
    for path in paths:
        if file := _read(path, options):
            check_cells(str(folder), len(file.ids) * len(paths))
            files.append(file)
        else:
            skipped.append(path.name)
    if len(files) < 2:
        raise InputError(
            f"{folder}: a dataset folder holds expression.csv(.gz) and labels.csv, or one file of counts for "
            "each sample; name the matrix file"
        )
    first = max(files, key=lambda file: len(file.ids))
    orders = [_order(file, first) for file in files]
    tallies = frozenset(filter(_TALLY.fullmatch, first.ids))
    column = _strand(files, tallies) if list(first.counts) == STRANDS else next(iter(first.counts))
    values = np.column_stack([file.counts[column][order] for file, order in zip(files, orders, strict=True)])
    notices = [f'Joined {count(len(files), "file")} of {folder.name}, taking "{column}" from each.']
    notices += [f"Skipped, since they hold no counts: {examples(skipped)}."] if skipped else []
    return Grid(
        str(folder),
        "one file for each sample",
        values,
        _sample_names(folder, [file.path for file in files]),
        word_table(),
        rows=list(first.ids),
        samples_in="columns",
        annotation=tallies,
        features=pd.DataFrame(first.about, index=first.ids, dtype=object),
        notices=tuple(map(Notice, notices)),
    )


def _sample_files(folder: Path) -> list[Path]:
    """Find the files of a known program, or else those of the commonest suffix, here or one folder down."""
    with reading(folder):
        found = sorted(path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in folder.glob(pattern))
        paths = [path for path in found if path.is_file() and stem(path) not in NO_SAMPLE]
    for ending in ENDINGS:
        if known := [path for path in paths if unpacked(path).name.endswith(ending)]:
            return known
    suffixes = Counter(map(kind, paths)).most_common(1)
    return [path for path in paths if kind(path) == suffixes[0][0]]


def _read(path: Path, options: DatasetOptions) -> _File | None:
    """Read one sample's file. Return None for a table without numbers, such as a sheet of the samples."""
    with open_records(path, None, options.encoding) as records:
        sample = records.sample()
        if not sample:
            raise InputError(f"{path}: is empty; count that sample again, or remove the file")
        if not any(is_number(cell) for cells in sample[1:] for cell in cells[1:]):
            return None
        header, start = find_header(records, lambda cells, _: all(map(is_number, cells[1:])), None)
        width = len(sample[-1])
        unnamed = {2: ["count"], 4: STRANDS}.get(width, [f"column {n + 2}" for n in range(width - 1)])
        records.skip(start)
        grid = read_values(records, header or ["gene", *unnamed], options, "counts")
    columns = _count_columns(path, grid.columns, options.sheet)
    grid.check_numbers(columns.values())
    counts = {name: grid.values[:, at].copy() for name, at in columns.items()}
    about = {
        name: grid.texts("columns", at) for at, name in enumerate(grid.columns) if at and name in ABOUT_GENES
    }
    return _File(path, pd.Index(grid.texts("columns", 0)), counts, about)


def _count_columns(path: Path, header: list[str], asked: str | None) -> dict[str, int]:
    names = (
        [asked] if asked else STRANDS if {*STRANDS} <= {*header} else [n for n in header if n in COUNTS][:1]
    )
    if names and {*names} <= {*header}:
        return {name: header.index(name) for name in names}
    # featureCounts, and a table of two columns, name the counts after the sample.
    if not asked and (len(header) == 2 or (header[0], len(header)) == ("Geneid", 7)):
        return {"count": len(header) - 1}
    fault = f'no column "{asked}"' if asked else "cannot tell which column holds the counts"
    raise InputError(f"{path}: {fault}; set the option sheet to one of {examples(header[1:], 12)}")


def _order(file: _File, first: _File) -> np.ndarray:
    """Find where the genes of the first file are in this one."""
    if list(file.counts) != list(first.counts):
        raise InputError(
            f"{file.path}: has other columns than {first.path.name}; keep the files of one program"
        )
    if file.ids.equals(first.ids):
        return np.arange(len(first.ids))
    if len(odd := file.ids.symmetric_difference(first.ids)) or not (
        file.ids.is_unique and first.ids.is_unique
    ):
        raise InputError(
            f"{file.path}: has other genes than {first.path.name} ({examples(odd, 3) or 'some repeat'}); "
            "check that it is whole and was counted with the same annotation, or move it out of the folder"
        )
    return file.ids.get_indexer(first.ids)


def _strand(files: list[_File], tallies: frozenset[str]) -> str:
    """Choose among STAR's counts: the strand that has most reads in every sample, or else both strands."""
    totals = np.array(
        [
            [np.nansum(file.counts[strand][~file.ids.isin(tallies)]) for strand in STRANDS[1:]]
            for file in files
        ]
    )
    stranded = (totals > STRANDED * totals.sum(axis=1, keepdims=True)).all(axis=0)
    return STRANDS[1 + stranded.argmax()] if stranded.any() else STRANDS[0]


def _sample_names(folder: Path, paths: list[Path]) -> list[str]:
    """Name the samples by their files, less the extensions that all share, or else by their folders."""
    names = [unpacked(path).name for path in paths]
    if len(set(names)) < len(names):
        return [
            "/".join(path.relative_to(folder).parts[: -1 if len(set(names)) == 1 else None]) for path in paths
        ]
    shared = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = re.search(rf"[._]?({'|'.join(map(re.escape, ENDINGS))})$|\..*", shared)
    return [name.removesuffix(ending[0] if ending else "") for name in names]
