"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import SEPARATOR, Records, Row
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import LABEL
from featstab.errors import InputError

_VALUE = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s,{}]+"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE})\s*(\S.*)", re.IGNORECASE)
_NUMERIC = ("numeric", "real", "integer")


def read_arff(path: Path, lines: Iterator[str], options: DatasetOptions) -> Grid:
    """Samples in rows. The class is the attribute named so, or else the last nominal one."""
    content = (Row(n, line.strip()) for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "%"))
    names, types = [], []
    for number, line in content:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]))
            types.append(attribute[2])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"{path}, line {number}: expected @attribute or @data; correct the line")
    if not names:
        raise InputError(f"{path}: declares no attributes; check that the file is whole")

    nominal = {name: type for name, type in zip(names, types, strict=True) if type.startswith("{")}
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [(_values(nominal.get(name, "0")) or [""])[0] for name in names]
    rows = (Row(row.line, _cells(path, row, zeros)) for row in content)
    grid = read_values(Records(path, rows, ","), names, options, "ARFF")
    other = [name for name, type in zip(names, types, strict=True) if not type.lower().startswith(_NUMERIC)]
    return replace(
        grid,
        samples_in="rows",
        annotation=frozenset(other),
        verbatim={at: texts for at, texts in grid.verbatim.items() if names[at] in other},
        label_column=next((name for name in [*(n for n in names if n in LABEL), *reversed(nominal)]), None),
    )


def _cells(path: Path, row: Row, zeros: list[str]) -> str:
    if not row.text.startswith("{"):
        if re.search(r"""['"\s]""", row.text):
            return SEPARATOR.join(_values(row.text))
        return row.text.replace(",", SEPARATOR)
    cells, pairs = zeros.copy(), _values(row.text)
    try:
        for position, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[int(position)] = value
    except (ValueError, IndexError):
        raise InputError(
            f"{path}, line {row.line}: expected pairs of an attribute's number and a value"
        ) from None
    return SEPARATOR.join(cells)


def _values(text: str) -> list[str]:
    return [_unquoted(value) for value in re.findall(_VALUE, text)]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
