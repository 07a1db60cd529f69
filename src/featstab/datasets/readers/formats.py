"""Which reader takes which expression file."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from featstab.datasets.readers.arff import read_arff
from featstab.datasets.readers.delimited import read_delimited
from featstab.datasets.readers.frames import frame_grid, read_h5ad, read_parquet
from featstab.datasets.readers.genepattern import read_gct, read_res
from featstab.datasets.readers.geo import read_gds, read_series_matrix
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import Records, is_text, open_records, text_records
from featstab.datasets.readers.text import kind, open_lines
from featstab.datasets.spec import DatasetOptions

PARQUET = (".parquet", ".pq")


def read_grid(path: Path, options: DatasetOptions) -> Grid:
    """The matrix in a file. Binary formats are known by their suffix, and text formats by how they start."""
    if path.suffix.lower() in PARQUET:
        return frame_grid(read_parquet(path), options, str(path), "Parquet")
    if path.suffix.lower() == ".h5ad":
        return read_h5ad(path, options)
    if not is_text(path):
        with open_records(path, options.sheet) as records:
            return _read_table(records, options)
    with open_lines(path) as lines:
        start, lines = first_line(lines)
        if start.startswith(("!series_", "!sample_")):
            return read_series_matrix(text_records(path, lines, "\t"), options)
        if start.startswith("^"):
            return read_gds(text_records(path, lines, "\t"), options)
        if kind(path) == ".arff" or start.startswith("@relation"):
            return read_arff(path, lines, options)
        return _read_table(text_records(path, lines), options)


def first_line(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is no comment, in lower case, and all the lines again."""
    head = []
    for line in islice(lines, 1000):
        head.append(line)
        if line.strip()[:1] not in ("", "%", "#"):
            break
    return "".join(head[-1:]).strip().lstrip('"').lower(), chain(head, lines)


def _read_table(records: Records, options: DatasetOptions) -> Grid:
    first = next((row.cells for row in records.head()), [""])
    if first in (["#1.2"], ["#1.3"]):
        return read_gct(records, options)
    if len(first) > 3 and first[:2] == ["Description", "Accession"] and not any(first[3::2]):
        return read_res(records, options)
    return read_delimited(records, options)
