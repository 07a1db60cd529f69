"""R's saved objects as pandas objects: vectors, data frames, matrices and Bioconductor's experiments.

rdata parses the file into a tree. Its own converter is not used, since that drops the names of character
vectors and stops at any function, promise or matrix column.
"""

import tempfile
import weakref
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.missing import R_INT_NA, mask_na_values
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, parse_data
from rdata.parser._xdr import ParserXDR
from scipy import sparse

from featstab.datasets.limits import Budget, check_cells, check_text_size
from featstab.datasets.readers.frames import AnnotatedMatrix, as_texts
from featstab.datasets.readers.records import told_apart
from featstab.datasets.readers.sparse import BLOCK_ENTRIES, Entries, StreamedMatrix, compressed_rows
from featstab.datasets.readers.text import read_whole
from featstab.support.errors import InputError

# What rdata needs for one string or element of a list.
OBJECT_BYTES = 400
# R's NA among the 64-bit integers that data.table makes of large whole numbers.
MISSING_INTEGER64 = -(2**63)


# When cells are summed, a vector of this many numbers waits on disk. No table of cells is that long.
SPOOLED_LENGTH = 2**23


class _SpooledVector:
    """A vector that is copied from a stream into a nameless temporary file, and gives slices."""

    def __init__(self, stream: Any, dtype: Any, length: int) -> None:
        self.dtype, self.length = np.dtype(dtype).newbyteorder(">"), length
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        for start in range(0, length, 2**20):
            self.file.write(stream.read(min(2**20, length - start) * self.dtype.itemsize))
        if self.file.tell() != length * self.dtype.itemsize:
            raise EOFError("it ends within a vector")

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> np.ndarray:
        start, stop, _ = part.indices(self.length)
        self.file.seek(start * self.dtype.itemsize)
        values = np.frombuffer(self.file.read((stop - start) * self.dtype.itemsize), self.dtype)
        return values.astype(self.dtype.newbyteorder("="))


class _BoundedParser(ParserXDR):
    """Parses a stream, and checks the length that each vector declares before it is unpacked."""

    def __init__(self, stream: Any, budget: Budget, spool: bool) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        self.file, self.budget, self.spool, self.spooled_bytes = stream, budget, spool, 0

    def _checked(self, length: int, item_bytes: int) -> int:
        if not 0 <= length <= 2**20:  # R writes -1 before a length that needs more than 31 bits.
            check_cells(self.budget.source, length % 2**32)
        self.budget.spend(length * item_bytes)
        return length

    def _parse_array(self, dtype: Any) -> Any:
        length, item_bytes = self.parse_int(), np.dtype(dtype).itemsize
        if not self.spool or length < SPOOLED_LENGTH:
            return self._parse_array_values(dtype, self._checked(length, item_bytes))
        self.spooled_bytes += length * item_bytes
        check_text_size(self.budget.source, self.spooled_bytes)
        return _SpooledVector(self.file, dtype, length)

    def parse_nullable_int_array(self, *, fill_value: Any = R_INT_NA) -> Any:
        values = self._parse_array(np.int32)
        return values if isinstance(values, _SpooledVector) else mask_na_values(values, fill_value=fill_value)

    def _parse_vector_value(self, *known: Any) -> list[RObject]:
        return [self.parse_R_object(*known) for _ in range(self._checked(self.parse_int(), OBJECT_BYTES))]

    def parse_string(self, length: int) -> bytes:
        self.budget.spend(length)
        return super().parse_string(length)

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> Any:
        if state.info.type.name != "REAL":
            return super().expand_altrep_to_object(info, state)
        length, start, step = state.value  # A sequence such as 1:n. rdata cuts short one that descends.
        self.budget.spend(int(length) * OBJECT_BYTES)
        kind, values = super().expand_altrep_to_object(info, state)
        return kind, (start + step * np.arange(length)).astype(values.dtype)


def read_r(path: Path, stream: Any, spool: bool = False) -> Any:
    """Read the object of an rds file, or the dict of those in an RData file.

    With `spool`, large matrices wait on disk, and can only be streamed.
    """
    budget = Budget(path)
    if stream.peek(3).startswith((b"RDX", b"RDA", b"RDB")):
        stream.read(len("RDX3\n"))
    if stream.peek(2).startswith(b"X\n"):
        stream.read(2)
        try:
            parsed = _BoundedParser(stream, budget, spool).parse_all()
        except NotImplementedError:
            raise InputError(
                f"{path}: holds objects that only R can read; save the matrix and its tables alone"
            ) from None
        stream.read(1)  # At its end, a packed file is checked against its sum.
    else:  # It was saved with ascii = TRUE or xdr = FALSE.
        parsed = parse_data(read_whole(stream, budget).getvalue(), extension=".rds")
    return _Converter(budget, parsed.extra.encoding or "utf-8").convert(parsed.object)


class _Converter:
    """Makes lists dicts, vectors Series, and matrices DataFrames. What holds no data becomes None."""

    def __init__(self, budget: Budget, encoding: str) -> None:
        self.budget, self.encoding = budget, encoding
        self.environments: dict[int, SimpleNamespace] = {}

    def convert(self, item: RObject) -> Any:
        item = item.referenced_object or item
        match item.info.type.name:
            case _ if isinstance(item.value, _SpooledVector):
                return _spooled(item.value, self._named(item.attributes))
            case "LGL" | "INT" | "REAL" | "STR":
                return _array(self._values(item), self._named(item.attributes))
            case "VEC":
                return self._list([self.convert(part) for part in item.value], self._named(item.attributes))
            case "LIST":
                return self._named(item)
            case "S4":
                return self._s4(self._named(item.attributes))
            case "PROM":
                return self.convert(item.value[0])
            case "ENV":
                return self._environment(item)
        return None

    def _text(self, item: RObject) -> Any:
        return convert_char(item, default_encoding=self.encoding)

    def _values(self, item: RObject) -> np.ndarray:
        if item.info.type.name == "STR":
            return np.array([self._text(text) for text in item.value], dtype=object)
        return item.value

    def _named(self, pairs: RObject | None) -> dict[str, Any]:
        """Convert a pairlist, which is how R stores attributes, slots and the objects of a workspace."""
        found = {}
        while pairs is not None and pairs.tag is not None:
            name = self._text((pairs.tag.referenced_object or pairs.tag).value)
            value, pairs = pairs.value
            found[name] = self.convert(value)
        return found

    def _environment(self, item: RObject) -> SimpleNamespace:
        if id(item) not in self.environments:  # An environment may hold itself.
            self.environments[id(item)] = content = SimpleNamespace()
            for pairs in [item.value.frame, *(item.value.hash_table.value or ())]:
                vars(content).update(self._named(pairs))
        return self.environments[id(item)]

    def _list(self, parts: list[Any], attributes: dict[str, Any]) -> Any:
        names = as_texts(attributes.get("names", [""] * len(parts)))
        if "row.names" not in attributes:
            keys = told_apart([name or str(at) for at, name in enumerate(names, 1)])
            return dict(zip(keys, parts, strict=True))
        rows = attributes["row.names"]
        if len(rows) == 2 and pd.isna(rows[0]):  # R's short way to write 1 to n.
            return _data_frame(zip(names, parts, strict=True), self._numbers(abs(rows[1])))
        return _data_frame(zip(names, parts, strict=True), pd.Index(rows))

    def _numbers(self, rows: Any) -> pd.Index:
        self.budget.spend(int(rows) * 8)
        return pd.RangeIndex(1, int(rows) + 1)

    def _s4(self, slots: dict[str, Any]) -> Any:
        """Know an S4 object by its slots, so that the classes derived from it are read too."""
        if {"listData", "nrows"} <= slots.keys():  # DataFrame
            rows = (
                self._numbers(slots["nrows"][0]) if slots["rownames"] is None else pd.Index(slots["rownames"])
            )
            return _data_frame(slots["listData"].items(), rows)
        if {"values", "lengths"} <= slots.keys():  # Rle
            self._numbers(slots["lengths"].sum())
            return slots["values"].repeat(slots["lengths"])
        if "Dim" in slots and not {"uplo", "diag"} & slots.keys():
            return _sparse_matrix(slots)
        if "assayData" in slots:
            return _expression_set(slots)
        if "colData" in slots and "assays" in slots:
            return _summarized_experiment(slots)
        return SimpleNamespace(**slots)


def _array(values: np.ndarray, attributes: dict[str, Any]) -> pd.Series | pd.DataFrame | None:
    """Convert a vector or a matrix. Factors and dates become what R prints for them."""
    classes = set(attributes.get("class", ()))
    if np.ma.isMA(values):
        values = np.ma.filled(values.astype(object if values.dtype == bool else float), np.nan)
    if "integer64" in classes:
        values = np.where(values.view(np.int64) == MISSING_INTEGER64, np.nan, values.view(np.int64))
    shape = list(attributes.get("dim", [len(values)]))
    names = list((attributes.get("dimnames") or {"": attributes.get("names")}).values())
    if len(shape) > 2:
        return None
    if len(shape) == 2:
        return pd.DataFrame(values.reshape(shape, order="F"), *map(_index, names), copy=False)
    vector = pd.Series(values, _index(names[0]))
    if "factor" in classes:
        return vector.map(dict(enumerate(attributes["levels"], 1))).astype("category")
    if classes & {"Date", "POSIXct"}:
        return pd.to_datetime(vector, unit="D" if "Date" in classes else "s", errors="coerce")
    return vector


def _spooled(vector: _SpooledVector, attributes: dict[str, Any]) -> Any:
    """Convert a dense matrix that waits on disk. A bare vector is a part of a sparse one, and stays."""
    if len(attributes.get("dim", ())) != 2:
        return vector
    rows, columns = map(int, attributes["dim"])

    def read() -> Iterator[Entries]:
        for start in range(0, len(vector), BLOCK_ENTRIES):
            block = vector[start : start + BLOCK_ENTRIES]
            column, row = np.divmod(start + np.flatnonzero(block), rows)
            yield Entries(row, column, block[block != 0])

    return _with_names(StreamedMatrix((rows, columns), read), attributes.get("dimnames"))


def _with_names(values: Any, dimnames: dict[str, Any] | None) -> AnnotatedMatrix:
    sides = (
        pd.DataFrame(index=range(size) if names is None else _index(names))
        for size, names in zip(values.shape, dimnames.values() if dimnames else [None] * 2, strict=True)
    )
    return AnnotatedMatrix(values, *sides)


def _index(names: Any) -> pd.Index | None:
    return pd.Index(as_texts(names), dtype=object) if isinstance(names, pd.Series) else None


def _data_frame(parts: Any, rows: pd.Index) -> pd.DataFrame:
    columns = list(_columns(parts))
    frame = pd.DataFrame({at: column.array for at, (_, column) in enumerate(columns)}, rows)
    return frame.set_axis([name for name, _ in columns], axis=1)


def _columns(parts: Any) -> Iterator[tuple[str, pd.Series]]:
    """Yield a data frame's columns. One that is a matrix gives its own, and one that is a list none."""
    for name, part in parts:
        if isinstance(part, pd.Series):
            yield name, part
        elif isinstance(part, pd.DataFrame):
            for inner, column in part.items():
                own = inner if isinstance(inner, str) else f"{name}.{inner + 1}"
                yield name if part.shape[1] == 1 else own, column


def _sparse_matrix(slots: dict[str, Any]) -> AnnotatedMatrix:
    """Convert a general matrix of the package Matrix. One that only marks its entries has no x."""
    rows, columns = map(int, slots["Dim"])
    parts: list[Any] = [slots.get(name) for name in "ijpx"]
    i, j, p, x = (part.to_numpy() if isinstance(part, pd.Series) else part for part in parts)
    x = np.broadcast_to(1.0, len(j if i is None else i)) if x is None else x
    if p is not None and i is None:
        values: Any = StreamedMatrix((rows, columns), partial(compressed_rows, x, j, p))
    elif p is not None:
        values = StreamedMatrix((columns, rows), partial(compressed_rows, x, i, p)).transposed()
    elif i is not None:
        values = sparse.coo_array((x[:], (i[:], j[:])), (rows, columns))
    else:
        values = x[:].reshape((rows, columns), order="F")
    return _with_names(values, slots["Dimnames"])


def _expression_set(slots: dict[str, Any]) -> dict[str, AnnotatedMatrix]:
    assays = slots["assayData"] if isinstance(slots["assayData"], dict) else vars(slots["assayData"])
    ordered = sorted(assays.items(), key=lambda assay: assay[0] != "exprs")
    return _assays(dict(ordered), slots["featureData"].data, slots["phenoData"].data)


def _summarized_experiment(slots: dict[str, Any]) -> dict[str, AnnotatedMatrix]:
    features, names = slots["elementMetadata"], slots["NAMES"]
    if ranges := slots.get("rowRanges"):
        features = ranges.elementMetadata
        names = (ranges.partitioning if hasattr(ranges, "partitioning") else ranges.ranges).NAMES
    # Before 2019 the assays lay in the environment of a reference class.
    assays = getattr(slots["assays"], ".xData", slots["assays"]).data.listData
    return _assays(assays, features if names is None else features.set_axis(_index(names)), slots["colData"])


def _assays(
    assays: dict[str, Any], features: pd.DataFrame, samples: pd.DataFrame
) -> dict[str, AnnotatedMatrix]:
    """Give each assay that is a matrix the experiment's two tables."""
    if not isinstance(features, pd.DataFrame) or not isinstance(samples, pd.DataFrame):
        raise ValueError("an experiment lacks its tables")
    matrices = {
        name: assay.values if isinstance(assay, AnnotatedMatrix) else assay for name, assay in assays.items()
    }
    return {
        name: AnnotatedMatrix(matrix, features, samples, "columns")
        for name, matrix in matrices.items()
        if hasattr(matrix, "shape")
    }
