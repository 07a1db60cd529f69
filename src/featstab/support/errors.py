"""The errors that reach a user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place, the cause and the way out."""


class StorageError(OSError):
    """The results folder could not be written. What it already holds stays valid."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for a wrong name, with the nearest match if there is one.

    Args:
        kind: What the name is of, such as "measure".
        name: What the user gave.
        known: The names to choose from.
    """
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f' (did you mean "{nearest[0]}"?)' if nearest else ""
    return InputError(f'unknown {kind} "{name}"{hint}; choose from {", ".join(names)}')
