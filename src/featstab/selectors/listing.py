"""How a built-in selector is listed: where its class is, what it does, and whom to cite for it."""

from dataclasses import dataclass
from typing import NamedTuple


class Paper(NamedTuple):
    """A paper as a sentence cites it, and as a list of references gives it."""

    short: str
    reference: str


@dataclass(frozen=True)
class Listing:
    """`place` is module:class below `featstab.selectors`; `libraries` are those that only it needs."""

    place: str
    description: str
    papers: tuple[Paper, ...] = ()
    libraries: tuple[str, ...] = ()
