"""The options that a panel has besides those of a run. The command line loads this module for its help."""

from typing import Any

from pydantic import Field

from featstab.support.options import Options

DEFAULT_SIZE = 20


class PanelOptions(Options):
    """How a panel's genes and its model are chosen."""

    selector: Any = Field(
        default=None,
        description="The one selector that chooses the genes. Default: limma, or cox for survival.",
    )
    k: int = Field(default=DEFAULT_SIZE, ge=1, description="The number of genes.")
    classifier: str | None = Field(
        default=None, description="For classes: logistic (the default), tuned_logistic or centroid."
    )
