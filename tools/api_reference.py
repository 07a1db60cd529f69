"""Print docs/api.md from the signatures and docstrings: `python tools/api_reference.py > docs/api.md`."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import featstab

HEAD = """# Python reference

Every name is an attribute of `featstab`. This page is made from the code by `tools/api_reference.py`.
"""


def signature(name: str, item: Any) -> str:
    """Write the call with its defaults. The types are left to the editor."""
    given = inspect.signature(item).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name not in ("self", "cls")]
    return f"`{name}{inspect.Signature(bare)}`"


def prose(item: Any) -> str:
    """Turn a docstring into Markdown: its arguments into a list, and its example into a block."""
    text, _, example = (inspect.getdoc(item) or "").partition("Example:\n")
    text, _, arguments = text.partition("Args:\n")
    if other := re.search(r"options are those of `(\w+)`", text):
        shared = set(inspect.getdoc(getattr(featstab, other[1])).splitlines())
        arguments = "\n".join(line for line in arguments.splitlines() if line not in shared)
    items = re.sub(r"^    (\w+): ", r"- `\1`: ", re.sub(r"\n {8}", " ", arguments), flags=re.MULTILINE)
    block = example and f"```pycon\n{inspect.cleandoc(chr(10) + example)}\n```"
    return "\n\n".join(part.strip() for part in (text, items, block) if part.strip())


def sections() -> Iterator[str]:
    for name in sorted(featstab.__all__, key=lambda name: (name[0].isupper(), name)):
        item = getattr(featstab, name)
        if not inspect.isclass(item):
            yield f"## {name}\n\n{signature(name, item)}\n\n{prose(item)}\n"
            continue
        yield f"## {name}\n\n{prose(item)}\n"
        for own, member in vars(item).items():
            if inspect.isfunction(member) and member.__doc__ and not own.startswith(("_", "set_")):
                yield f"### {name}.{own}\n\n{signature(own, member)}\n\n{prose(member)}\n"


def page() -> str:
    return "\n".join([HEAD, *sections()])


if __name__ == "__main__":
    print(page(), end="")
