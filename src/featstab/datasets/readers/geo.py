"""GEO's series matrix and GDS SOFT files, with the sample annotation that they carry."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import Records, Row
from featstab.datasets.spec import DatasetOptions
from featstab.errors import InputError


def read_series_matrix(records: Records, options: DatasetOptions) -> Grid:
    """A series matrix. Each characteristic, such as "tissue: liver", becomes a column of the samples."""
    fields = [row.cells for row in _until(records, "!series_matrix_table_begin")]
    table = next(records.rows, None)
    head = records.head()
    if table is None or not head or head[0].text.startswith("!"):
        files = [cells[1] for cells in fields if cells[0] == "!Series_supplementary_file" and cells[1:]]
        raise InputError(
            f"{records.path}: this GEO series has no table of values, as is usual for sequencing; its counts "
            f"are in the supplementary files ({', '.join(files) or 'see its page at GEO'}). "
            "Give one of those as data, and this file as labels"
        )
    grid = _table(records, table, "!series_matrix_table_end", options, "GEO series matrix")
    return replace(grid, samples=_series_samples(records, fields))


def read_series_samples(records: Records) -> pd.DataFrame:
    """Only the sample annotation of a series matrix."""
    return _series_samples(records, [row.cells for row in _until(records, "!series_matrix_table_begin")])


def _series_samples(records: Records, fields: list[list[str]]) -> pd.DataFrame:
    ids = next((cells[1:] for cells in fields if cells[0] == "!Sample_geo_accession"), None)
    if ids is None:
        raise InputError(
            f"{records.path}: has no line !Sample_geo_accession; download the series matrix again"
        )
    columns: dict[str, dict[str, str]] = {}
    for key, *cells in fields:
        name = key.removeprefix("!Sample_").removesuffix("_ch1")
        for sample, cell in zip(ids, cells, strict=False):
            # Samples list their characteristics in any order, so a row can mix several.
            characteristic, colon, value = cell.partition(":")
            if name.startswith("characteristics") and colon:
                channel = name.removeprefix("characteristics")
                columns.setdefault(characteristic.strip() + channel, {}).setdefault(sample, value.strip())
            elif name in ("title", "geo_accession", "source_name", "description", "characteristics") and cell:
                columns.setdefault(name, {}).setdefault(sample, cell)
    return pd.DataFrame(columns, index=ids, dtype=object).fillna("")


def read_gds(records: Records, options: DatasetOptions) -> Grid:
    """A GDS SOFT file. Each type of subset, such as "disease state", becomes a column of the samples."""
    subsets: list[dict[str, str]] = []
    columns: dict[str, dict[str, str]] = {"title": {}}
    for row in _until(records, "!dataset_table_begin"):
        key, _, value = (part.strip() for part in row.cells[0].partition("="))
        if key in ("^SERIES", "^PLATFORM", "^SAMPLE"):
            raise InputError(
                f"{records.path}: only the SOFT file of a GDS is read; use the series matrix instead"
            )
        if key == "^SUBSET":
            subsets.append({})
        elif key.startswith("!subset_") and subsets:
            subsets[-1][key.removeprefix("!subset_")] = value
        elif key.startswith("#GSM"):
            columns["title"][key[1:]] = value.partition(": ")[2].partition("; src:")[0]
    for subset in subsets:
        members = (sample.strip() for sample in subset.get("sample_id", "").split(","))
        columns.setdefault(subset.get("type", ""), {}).update(
            dict.fromkeys(members, subset.get("description", ""))
        )
    table = next(records.rows, None)
    if table is None:
        raise InputError(f"{records.path}: has no table of values; download it again")
    grid = _table(records, table, "!dataset_table_end", options, "GDS SOFT")
    annotation = frozenset(name for name in grid.columns if not name.startswith("GSM"))
    return replace(grid, samples=pd.DataFrame(columns, dtype=object).fillna(""), annotation=annotation)


def _until(records: Records, marker: str) -> list[Row]:
    rows = []
    for row in records.rows:
        if row.text.lstrip().startswith(marker):
            break
        rows.append(row)
    return rows


def _table(records: Records, header: Row, end: str, options: DatasetOptions, format: str) -> Grid:
    def rows() -> Iterator[Row]:
        for row in records.rows:
            if row.text.lstrip().startswith(end):
                return
            yield row
        raise InputError(f"{records.path}: is cut short, since it lacks the line {end}; download it again")

    grid = read_values(replace(records, rows=rows()), header.cells, options, format)
    return replace(
        grid, samples_in="columns", rows=grid.verbatim.get(0), annotation=frozenset(header.cells[:1])
    )
