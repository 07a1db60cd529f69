"""AnnData's file format, h5ad."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.frames import anndata_grid
from featstab.datasets.readers.grid import Grid
from featstab.datasets.readers.sparse import Entries, StreamedMatrix, compressed_rows, dense_rows
from featstab.datasets.readers.text import reading
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError


def read_h5ad(path: Path, options: DatasetOptions) -> Grid:
    """Read X, or the layer that the option sheet names, if the file's arrays are within the limits."""
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError(f"{path}: reading h5ad needs anndata; run pip install anndata") from None

    # anndata has error classes of its own, some private, for a file that is damaged or newer than itself.
    # Its warnings are about the file's age and the parts that are not used.
    with reading(path, Exception), warnings.catch_warnings(action="ignore"), h5py.File(path) as file:
        # Before 2020 the tables were no groups, and only anndata's reader of whole files knows that form.
        if options.pseudobulk and isinstance(file["obs"], h5py.Group):
            return anndata_grid(_in_place(path, file), str(path), "h5ad", options)
        _check_sizes(path, file)
        data = anndata.read_h5ad(path, backed="r" if "X" in file and not options.pseudobulk else None)
        try:
            return anndata_grid(data, str(path), "h5ad", options)
        finally:
            data.file.close()


def _check_sizes(path: Path, group: Any) -> None:
    group.visititems(lambda _, item: check_cells(path, getattr(item, "size", None) or 0))


def _in_place(path: Path, file: Any) -> SimpleNamespace:
    """Stand in for AnnData, with its tables read and all its matrices left in the file."""
    from anndata.io import read_elem

    def table(name: str) -> Any:
        _check_sizes(path, file[name])
        return read_elem(file[name])

    return SimpleNamespace(
        obs=table("obs"),
        var=table("var"),
        X=_stored(path, file["X"]) if "X" in file else None,
        layers={name: _stored(path, item) for name, item in file.get("layers", {}).items()},
        raw=SimpleNamespace(X=_stored(path, file["raw/X"]), var=table("raw/var"))
        if "raw/X" in file
        else None,
    )


def _stored(path: Path, item: Any) -> StreamedMatrix:
    """Give a dense or sparse matrix that opens the file again when it is read."""
    import h5py

    name, is_dense = item.name, isinstance(item, h5py.Dataset)
    rows, columns = map(int, item.shape if is_dense else item.attrs["shape"])

    def read() -> Iterator[Entries]:
        with h5py.File(path) as file:
            if is_dense:
                yield from dense_rows(file[name])
            else:
                yield from compressed_rows(*(file[name][part] for part in ("data", "indices", "indptr")))

    if is_dense or item.attrs["encoding-type"] == "csr_matrix":
        return StreamedMatrix((rows, columns), read)
    return StreamedMatrix((columns, rows), read).transposed()
