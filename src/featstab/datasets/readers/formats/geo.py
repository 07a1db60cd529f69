"""GEO's series matrix, GDS and platform files, with the annotation that they carry."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import Record, Records, text_records, told_apart, unquoted
from featstab.datasets.readers.text import Text
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError

SERIES_START = ("!series_", "!sample_")
SOFT_START = "^"
# A line break inside a field of a series.
_INNER_BREAK = re.compile(r'\n(?![^\S\n]*"?!(series|sample)_)', re.IGNORECASE)
_SAMPLE_FIELD = re.compile(
    r"!Sample_(title|geo_accession|source_name|description|characteristics)(?:_ch1|(_ch\d+))?"
)
_GDS_TITLE = re.compile(r"^#(GSM\S*) = .*?: (.*?)(?:; src:|$)", re.MULTILINE)
_GDS_SUBSET = re.compile(r"^!subset_(\w+) *= *(.*)", re.MULTILINE)
# Where the next characteristic starts in "age: 50; sex: F" or "age=50, sex=F".
_NEXT_KEY = r"[;,|]\s*(?=[^\W\d][^:=;,|()]{{0,40}}{mark}(?!//))"


def read_series_matrix(text: Text, options: DatasetOptions) -> Grid:
    """Read a series matrix. Each characteristic, such as "tissue: liver", becomes a column of the samples."""
    head, records = _parted(text, "series_matrix")
    fields = _fields(head)
    if len(records.head()) < 2:
        files = [cells[1] for cells in fields if cells[0] == "!Series_supplementary_file" and cells[1:]]
        raise InputError(
            f"{records.path}: this GEO series has no table of values, as is usual for sequencing; its counts "
            f"are in the supplementary files ({', '.join(files) or 'see its page at GEO'}). "
            "Give one of those as data, and this file as labels"
        )
    grid = _table(records, options, "GEO series matrix")
    return replace(grid, samples=_series_samples(text, fields))


def read_series_samples(text: Text) -> pd.DataFrame:
    """Read only the sample annotation of a series matrix."""
    return _series_samples(text, _fields(_parted(text, "series_matrix")[0]))


def _fields(head: str) -> list[list[str]]:
    """Return the cells of each field above the table of a series.

    GEO puts quotes round what the submitters typed and escapes nothing, so a cell may hold a lone quote or
    a line break.
    """
    fields = []
    for line in _INNER_BREAK.sub(" ", head).split("\n"):
        key, _, rest = line.rstrip().partition("\t")
        cells = list(map(unquoted, rest.split("\t")))
        if any(cell.count('"') % 2 for cell in cells) and '"\t"' in rest and rest[0] == rest[-1] == '"':
            cells = [cell.strip() for cell in rest[1:-1].split('"\t"')]  # A cell may hold a tab as well.
        fields.append([unquoted(key), *cells])
    return fields


def _parted(text: Text, kind: str) -> tuple[str, Records]:
    """Return the text above the table of that kind, and the table's rows, which are none if it has none."""
    head = list(takewhile(lambda line: not line.lstrip(' "').startswith(f"!{kind}_table_begin"), text.lines))
    table, end = text_records(text, "\t"), f"!{kind}_table_end"

    def rows() -> Iterator[Record]:
        for row in table.rows:
            if row.text.lstrip().startswith(end):
                return
            yield Record(row.line + len(head) + 1, row.text)
        raise InputError(f"{text.path}: is cut short, since it lacks the line {end}; download it again")

    return "\n".join(head), replace(table, rows=rows()) if table.head() else table


def _series_samples(text: Text, fields: list[list[str]]) -> pd.DataFrame:
    ids = next((cells[1:] for cells in fields if cells[0] == "!Sample_geo_accession"), None)
    if ids is None:
        raise InputError(f"{text.path}: has no line !Sample_geo_accession; download the series matrix again")
    # Samples list their characteristics in any order, so each one's are gathered before they are lined up.
    samples: list[list[tuple[str, str]]] = [[] for _ in ids]
    for key, *cells in fields:
        if (field := _SAMPLE_FIELD.fullmatch(key)) is None:
            continue
        if len(cells) > len(ids):
            raise InputError(
                f"{text.path}: {key} has {len(cells):,} cells for {len(ids):,} samples; "
                "download the series matrix again"
            )
        name, channel = field[1], field[2] or ""
        cells += [""] * (len(ids) - len(cells))
        found = [_characteristics(cell) if name == "characteristics" else [] for cell in cells]
        keyless = any(cell and not pairs for cell, pairs in zip(cells, found, strict=True))
        for sample, cell, pairs in zip(samples, cells, found, strict=True):
            sample += [(characteristic + channel, value) for characteristic, value in pairs]
            sample += [(name + channel, "" if pairs else cell)] if keyless else []
    rows = [
        dict(zip(told_apart([name for name, _ in pairs]), (value for _, value in pairs), strict=True))
        for pairs in samples
    ]
    return pd.DataFrame(rows, index=ids, dtype=object).fillna("")


def _characteristics(cell: str) -> list[tuple[str, str]]:
    """Return the keys and values in a cell, which are none if it is plain text."""
    mark = ":" if ":" in cell else "="
    if mark not in cell:
        return []
    parts = [part.partition(mark) for part in re.split(_NEXT_KEY.format(mark=mark), cell)]
    return [
        (key.strip(), value.strip(" ;")) if keyed else ("characteristics", key) for key, keyed, value in parts
    ]


def read_platform(text: Text) -> Records:
    """Return the table of probes in a platform's annotation (GPL97.annot) or in its SOFT file."""
    _, table = _parted(text, "platform")
    if not table.head():
        raise InputError(f"{text.path}: has no table of probes; give GEO's file of a platform (GPL)")
    return table


def read_gds(text: Text, options: DatasetOptions) -> Grid:
    """Read a GDS. Each type of subset, such as "disease state", becomes a column of the samples."""
    head, records = _parted(text, "dataset")
    head = "\n".join(map(unquoted, head.split("\n")))
    if re.search(r"^\^(SERIES|PLATFORM|SAMPLE|Annotation)", head, re.MULTILINE):
        raise InputError(
            f"{records.path}: only the SOFT file of a GDS holds a table of values; "
            "give the series matrix as data, and a platform's file as features"
        )
    columns = {"title": dict(_GDS_TITLE.findall(head))}
    for block in head.split("^SUBSET")[1:]:
        subset = defaultdict(str, _GDS_SUBSET.findall(block))
        members = subset["sample_id"].replace(",", " ").split()
        columns.setdefault(subset["type"], {}).update(dict.fromkeys(members, subset["description"]))
    grid = _table(records, options, "GDS SOFT")
    annotation = frozenset(name for name in grid.columns if not name.startswith("GSM"))
    return replace(grid, samples=pd.DataFrame(columns, dtype=object).fillna(""), annotation=annotation)


def _table(records: Records, options: DatasetOptions, format: str) -> Grid:
    header = next(records.rows, Record(0, "")).cells
    grid = read_values(records, header, options, format)
    return replace(grid, samples_in="columns", rows=grid.verbatim.get(0), annotation=frozenset(header[:1]))
