"""Which reader takes which expression file."""

from pathlib import Path

from featstab.datasets.readers.delimited import read_delimited
from featstab.datasets.readers.formats import geo
from featstab.datasets.readers.formats.arff import read_arff
from featstab.datasets.readers.formats.genepattern import read_gct, read_res
from featstab.datasets.readers.formats.h5ad import read_h5ad
from featstab.datasets.readers.formats.matrix_market import read_matrix_market
from featstab.datasets.readers.formats.per_sample import read_per_sample
from featstab.datasets.readers.formats.workspaces import MATRIX_COLUMNS, WORKSPACES, read_workspace
from featstab.datasets.readers.frames import PARQUET, frame_grid, read_parquet
from featstab.datasets.readers.gene_sets import SET_FORMATS
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import Records, open_records, text_records
from featstab.datasets.readers.text import kind, open_text
from featstab.datasets.readers.workbook import is_workbook
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import is_number


def read_grid(path: Path, options: DatasetOptions) -> Grid:
    """Read the matrix in a file or folder. Binary formats are known by suffix, and text by how it starts."""
    if path.is_dir():
        sparse = [file for file in path.iterdir() if kind(file) == ".mtx"]
        return read_grid(sparse[0], options) if len(sparse) == 1 else read_per_sample(path, options)
    if path.suffix.lower() in PARQUET:
        return frame_grid(read_parquet(path), options, str(path), "Parquet")
    if path.suffix.lower() == ".h5ad":
        return read_h5ad(path, options)
    if kind(path) in WORKSPACES:
        return read_workspace(path, options)
    if kind(path) == ".mtx":
        return read_matrix_market(path, options)
    if is_workbook(path):
        with open_records(path, options.sheet) as records:
            return _read_table(records, options)
    with open_text(path, options.encoding) as text:
        start = text.start()
        if start.startswith(geo.SERIES_START):
            return geo.read_series_matrix(text, options)
        if start.startswith(geo.SOFT_START):
            return geo.read_gds(text, options)
        if kind(path) == ".arff" or start.startswith("@relation"):
            return read_arff(text, options)
        return _read_table(text_records(text), options)


def holds_matrix(path: Path) -> bool:
    """Tell expression values from lists of genes: by their format, or by rows with many numbers."""
    if path.is_dir() or kind(path) in (
        *PARQUET,
        *WORKSPACES,
        ".h5ad",
        ".mtx",
        ".gct",
        ".res",
        ".arff",
        ".soft",
    ):
        return True
    if kind(path) in SET_FORMATS:
        return False
    with open_records(path) as records:
        rows = records.sample()
    wide = [row for row in rows if sum(map(is_number, row)) >= MATRIX_COLUMNS]
    return len(wide) > 1 or any(row[0].lower().startswith(geo.SERIES_START) for row in rows[:1])


def _read_table(records: Records, options: DatasetOptions) -> Grid:
    first = next((row.cells for row in records.head()), [""])
    if first in (["#1.2"], ["#1.3"]):
        return read_gct(records, options)
    if len(first) > 3 and first[:2] == ["Description", "Accession"] and not any(first[3::2]):
        return read_res(records, options)
    return read_delimited(records, options)
