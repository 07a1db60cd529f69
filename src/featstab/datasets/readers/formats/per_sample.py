"""A folder with one file of counts for each sample: HTSeq, STAR, featureCounts, Salmon, kallisto, RSEM."""

import os
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.formats.companions import ABOUT_GENES
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.readers.headers import find_header
from featstab.datasets.readers.records import open_records
from featstab.datasets.readers.text import kind, reading, stem, unpacked
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import TALLY, Names, is_number
from featstab.support.errors import InputError
from featstab.support.notices import about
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


def read_per_sample(folder: Path, options: DatasetOptions) -> Grid:
    """Join the files' counts by gene. A sample is named after its file or subfolder."""
    paths = _sample_files(folder)
    tables = {}
    for path in paths:
        if (table := _read(path, options)) is not None:
            check_cells(folder, len(table) * len(paths))
            tables[path] = table
    if len(tables) < 2:
        raise InputError(
            f"{folder}: a dataset folder holds expression.csv(.gz) and labels.csv, or one file of counts for "
            "each sample; name the matrix file"
        )
    fullest = max(tables, key=lambda path: len(tables[path]))
    first = tables[fullest]
    for path, table in tables.items():
        _check_alike(path, table, fullest.name, first)
    counts = pd.concat(tables.values(), axis=1, sort=False)
    column = _strand(counts) if list(first.select_dtypes(float)) == STRANDS else first.columns[0]
    notices = [f'Joined {count(len(tables), "file")} of {folder.name}, taking "{column}" from each.']
    if skipped := examples(path.name for path in paths if path not in tables):
        notices.append(f"Skipped, since they hold no counts: {skipped}.")
    return Grid(
        str(folder),
        "one file for each sample",
        counts[column].to_numpy(),
        _sample_names(folder, list(tables)),
        word_table(),
        rows=list(counts.index),
        samples_in="columns",
        features=first.select_dtypes(exclude=float),
        notices=about("input", notices),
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


def _read(path: Path, options: DatasetOptions) -> pd.DataFrame | None:
    """Read one sample's counts, then any text about its genes. Return None for a table without numbers."""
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
    table = pd.DataFrame(grid.values[:, list(columns.values())], grid.texts("columns", 0), list(columns))
    for at, name in enumerate(grid.columns[1:], 1):
        if name in ABOUT_GENES and name not in columns:
            table[name] = grid.texts("columns", at)
    return table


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


def _check_alike(path: Path, table: pd.DataFrame, name: str, first: pd.DataFrame) -> None:
    """Refuse a file whose columns or genes are not those of the file of that name."""
    if list(table) != list(first):
        raise InputError(f"{path}: has other columns than {name}; keep the files of one program")
    genes, wanted = table.index, first.index
    if genes.equals(wanted):
        return
    if len(odd := genes.symmetric_difference(wanted)) or not (genes.is_unique and wanted.is_unique):
        raise InputError(
            f"{path}: has other genes than {name} ({examples(odd, 3) or 'some repeat'}); "
            "check that it is whole and was counted with the same annotation, or move it out of the folder"
        )


def _strand(counts: pd.DataFrame) -> str:
    """Choose among STAR's counts: the strand that has most reads in every sample, or else both strands."""
    is_gene = ~TALLY.among(counts.index)
    totals = {strand: counts.loc[is_gene, strand].sum().to_numpy() for strand in STRANDS[1:]}
    least = STRANDED * sum(totals.values())
    return next((strand for strand, reads in totals.items() if all(reads > least)), STRANDS[0])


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
