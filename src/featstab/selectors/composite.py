"""What the registry knows of a selector that is made of others."""

from featstab.selectors.base import Selector


class Composite(Selector):
    """A selector that fits other selectors. It is a plug-in if one of them is."""

    def members(self) -> list[Selector]:
        """List the selectors that it fits."""
        raise NotImplementedError

    def resolve_members(self) -> None:
        """Replace its members' references by selectors, which no longer depend on any file."""
        raise NotImplementedError
