"""Weka's ARFF, dense or sparse."""

import re
from dataclasses import replace
from pathlib import Path

from featstab.datasets.readers.delimited import read_values
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.records import SEPARATOR, Record, Records
from featstab.datasets.readers.text import Text
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import LABEL
from featstab.support.errors import InputError
from featstab.support.notices import Notice

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_VALUE = rf"{_QUOTED}|[^\s,{{}}]+"
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE})\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_WEIGHT = re.compile(r",?\s*\{\s*([\d.eE+-]+)\s*\}$")
_NUMERIC = ("numeric", "real", "integer")


def read_arff(text: Text, options: DatasetOptions) -> Grid:
    """Read the samples in rows. The class is the attribute named so, or else the last nominal one."""
    path = text.path
    content = (Record(n, line) for n, line in enumerate(map(_without_comment, text.lines), 1) if line)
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
    weights: set[str] = set()
    rows = (Record(row.line, _cells(path, _without_weight(row, weights), zeros)) for row in content)
    grid = read_values(Records(path, rows, ",", text.budget, text.notices), names, options, "ARFF")
    weighted = (Notice(f"{path.name} gives its samples weights, which are not used."),) if weights else ()
    other = [name for name, type in zip(names, types, strict=True) if not type.lower().startswith(_NUMERIC)]
    return replace(
        grid,
        samples_in="rows",
        notices=(*grid.notices, *weighted),
        annotation=frozenset(other),
        verbatim={at: texts for at, texts in grid.verbatim.items() if names[at] in other},
        label_column=next((name for name in [*(n for n in names if n in LABEL), *reversed(nominal)]), None),
    )


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _without_weight(row: Record, weights: set[str]) -> Record:
    """Move the weight in which a row may end, as in {2}, to `weights`."""
    found = _WEIGHT.search(row.text, max(0, len(row.text) - 50))
    if found is None:
        return row
    weights.add(found[1])
    return Record(row.line, row.text[: found.start()].rstrip())


def _cells(path: Path, row: Record, zeros: list[str]) -> str:
    if not row.text.startswith("{"):
        if re.search(r"""['"\s]""", row.text):
            return SEPARATOR.join(_values(row.text))
        return row.text.replace(",", SEPARATOR)
    cells, pairs = zeros.copy(), _values(row.text)
    try:
        for position, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[range(len(cells)).index(int(position))] = value
    except ValueError:
        raise InputError(
            f"{path}, line {row.line}: expected pairs of an attribute's number and a value"
        ) from None
    return SEPARATOR.join(cells)


def _values(text: str) -> list[str]:
    return [_unquoted(value) for value in re.findall(_VALUE, text)]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
