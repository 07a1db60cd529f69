"""The built-in selectors of this folder."""

from featstab.selectors.filters.listing import SMYTH, TUSHER
from featstab.selectors.listing import Listing

BUILT_IN = {
    "r_limma": Listing(
        "plugins.r.packages:RLimma", "the R package limma", (SMYTH,), libraries=("R", "limma")
    ),
    "r_sam": Listing("plugins.r.packages:RSAM", "the R package samr", (TUSHER,), libraries=("R", "samr")),
}
