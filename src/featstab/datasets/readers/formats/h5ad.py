"""AnnData's file format, h5ad."""

import warnings
from pathlib import Path
from typing import Any

from featstab.datasets.limits import check_cells
from featstab.datasets.readers.frames import anndata_matrix
from featstab.datasets.readers.grid import Grid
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

    def check_size(_: str, item: Any) -> None:
        check_cells(path, getattr(item, "size", None) or 0)

    # anndata has error classes of its own, some private, for a file that is damaged or newer than itself.
    # Its warnings are about the file's age and the parts that are not used.
    with reading(path, Exception), warnings.catch_warnings(action="ignore"), h5py.File(path) as file:
        file.visititems(check_size)
        data = anndata.read_h5ad(path, backed="r" if "X" in file else None)
        try:
            return anndata_matrix(str(path), data, options.sheet).grid(str(path), "h5ad", options)
        finally:
            data.file.close()
