"""The page of the commands, from their help."""

from collections.abc import Iterator
from typing import Any

from tools.reference.markdown import code, parse, plain, table
from tools.reference.options import COMMANDS, SECTIONS, is_flag_of, spelling


def usage(name: str, command: Any) -> str:
    """Write a command with its arguments and the flags that it cannot do without."""
    words = [f"featstab {name}"]
    for parameter in command.params:
        if parameter.required or parameter.param_type_name == "argument":
            words.append(spelling(parameter) if parameter.required else f"[{spelling(parameter)}]")
    return f"`{' '.join(words)} [OPTIONS]`"


def meaning(parameter: Any) -> str:
    """Give a parameter's help, with its default if that is a value."""
    has_default = parameter.default not in (None, False, True)
    return (parameter.help or "") + (f" Default: `{parameter.default}`." if has_default else "")


def blocks() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`featstab COMMAND -h` prints a command's help. The exit status is 0 for success, 1 if a fit or a "
        "write failed, and 2 for bad input, which is refused before any fit."
    )
    for name, command in COMMANDS.items():
        yield f"## {name}"
        yield usage(name, command)
        yield plain(parse(command.help).text)
        own, links = list(command.params), []
        for section in SECTIONS:
            if shared := [parameter for parameter in own if is_flag_of(parameter, section.fields)]:
                links.append(f"- {section.link}: {code(parameter.opts[0] for parameter in shared)}")
                own = [parameter for parameter in own if parameter not in shared]
        yield table(["Parameter", "Meaning"], [(f"`{spelling(each)}`", meaning(each)) for each in own])
        yield "\n".join(links)
