"""One piece of finished work as bytes: a line of JSON, compressed arrays, and a checksum of both."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa

from featstab.selectors.fit import Fit
from featstab.stats.ranking import top_midranks

CHECKSUM_BYTES = 32
#: It shrinks ranks and sparse importances severalfold, and passes quickly over what it cannot shrink.
CODEC = "zstd"


@dataclass(frozen=True, eq=False)
class Entry:
    """Named arrays and a few facts that fit in JSON. An `.npz` file takes twenty times as long to read."""

    arrays: dict[str, np.ndarray]
    facts: dict[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        arrays = {name: np.asarray(array) for name, array in self.arrays.items()}
        if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
            raise ValueError(f"the array {objects[0]} holds Python objects, which are not stored")
        layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
        header = json.dumps([layout, self.facts], default=lambda value: np.asarray(value).tolist())
        values = b"".join(array.tobytes() for array in arrays.values())
        body = b"".join([header.encode(), b"\n", pa.compress(values, CODEC, asbytes=True)])
        return body + hashlib.sha256(body).digest()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Read an entry, or raise `ValueError` if the content is not as it was written."""
        if hashlib.sha256(memoryview(content)[:-CHECKSUM_BYTES]).digest() != content[-CHECKSUM_BYTES:]:
            raise ValueError("the entry is damaged")
        end = content.index(b"\n")
        layout, facts = json.loads(content[:end])
        size = sum(np.dtype(dtype).itemsize * math.prod(shape) for dtype, shape in layout.values())
        values = pa.decompress(content[end + 1 : -CHECKSUM_BYTES], size, CODEC, asbytes=True)
        start, arrays = 0, {}
        for name, (dtype, shape) in layout.items():
            arrays[name] = np.frombuffer(values, dtype, math.prod(shape), start).reshape(shape).copy()
            start += arrays[name].nbytes
        return cls(arrays, facts)

    def fit(self, tie_seed: int) -> Fit:
        """Rebuild the fit that `pack` put in this entry."""
        if "depth" in self.facts:
            scores = np.full(self.facts["width"], np.nan)
            scores[self.arrays["features"]] = -self.arrays["steps"].cumsum(dtype=float) / 2
            return Fit(scores, tie_seed=tie_seed)
        rows = iter(self.arrays["scores"])

        def unpack(rule: Any, members: list[Any], sizes: list[int], seed: int = 0) -> Fit:
            scores = next(rows)
            return Fit(scores, rule, tuple(unpack(*member) for member in members), seed, tuple(sizes))

        rule, members, sizes = self.facts["shape"]
        return unpack(rule, members, sizes, tie_seed)


def pack(fit: Fit, depth: int | None = None) -> Entry:
    """Store a fit as one row of scores for itself and each member, with the tree of their rules.

    A plain ranking keeps just the order of its first `depth` features, and of those that tie with the next.
    """
    n_features = len(fit.scores)
    if fit.rule == "top" and not fit.members and depth is not None and depth < n_features:
        ranks = top_midranks(fit.scores, depth + 1)
        top = np.flatnonzero((ranks <= np.partition(ranks, depth)[depth]) & ~np.isnan(fit.scores))
        top = top[np.argsort(ranks[top], kind="stable")]
        # Twice the step from one mid-rank to the next is a whole number, and nearly always the same one.
        whole_numbers = {"features": top, "steps": np.diff(2 * ranks[top], prepend=0).astype(np.intp)}
        kept = {name: v.astype(np.min_scalar_type(v.max(initial=0))) for name, v in whole_numbers.items()}
        return Entry(kept, {"depth": depth, "width": n_features})
    rows = []

    def walk(node: Fit) -> list[Any]:
        rows.append(node.scores)
        return [node.rule, [walk(member) for member in node.members], node.sizes]

    shape = walk(fit)
    return Entry({"scores": np.stack(rows, dtype=float)}, {"shape": shape})
