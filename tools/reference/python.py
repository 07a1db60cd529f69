"""The page of the Python names, from their signatures and docstrings."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import featstab
from tools.reference.markdown import parse, plain, table


def described(name: str, item: Any) -> Iterator[str]:
    """Give a function's call with its defaults, then a function's or class's docstring."""
    if not inspect.isclass(item):
        given = inspect.signature(item).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in given if each.name not in ("self", "cls")]
        yield f"`{name}{inspect.Signature(bare)}`"
    text, arguments, example = parse(item.__doc__)
    if other := re.search(r"options are those of `(\w+)`", text):
        shared = parse(getattr(featstab, other[1]).__doc__).arguments
        arguments = {name: meaning for name, meaning in arguments.items() if shared.get(name) != meaning}
    yield plain(text)
    yield table(["Argument", "Meaning"], [(f"`{name}`", meaning) for name, meaning in arguments.items()])
    yield example and f"```pycon\n{example}\n```"


def blocks() -> Iterator[str]:
    yield "# Python"
    yield "Every name is an attribute of `featstab`. Bad input raises `InputError`, and a failed fit warns."
    for name in sorted(featstab.__all__, key=lambda name: (name[0].isupper(), name)):
        item = getattr(featstab, name)
        yield f"## {name}"
        yield from described(name, item)
        for own, member in vars(item).items() if inspect.isclass(item) else ():
            if inspect.isfunction(member) and member.__doc__ and not own.startswith(("_", "set_")):
                yield f"### {name}.{own}"
                yield from described(own, member)
