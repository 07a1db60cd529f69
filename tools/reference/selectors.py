"""The page of the built-in selectors, from their catalogue and their classes' docstrings."""

import inspect
import json
from collections.abc import Iterator
from importlib import import_module

from featstab.benchmark.planning.expansion import DEFAULTS, SETS
from featstab.selectors.base import Selector
from featstab.selectors.catalogue import BUILT_IN
from tools.reference.markdown import code, parse, plain, table

#: Every selector has the first two, and a run sets the last.
COMMON = ("k", "random_state", "network")
CLASSES = {
    name: getattr(import_module(f"featstab.selectors.{module}"), attribute)
    for name, listing in BUILT_IN.items()
    for module, attribute in [listing.place.split(":")]
}


def needs(name: str) -> str:
    """List what a selector needs besides log values and featstab."""
    kind = CLASSES[name]
    data = {"a network": kind.needs_network is True, "read counts": kind.takes_counts is True}
    return ", ".join([*(what for what, needed in data.items() if needed), *BUILT_IN[name].libraries])


def outcomes(kind: type[Selector]) -> str:
    return ", ".join(kind.outcomes) if isinstance(kind.outcomes, tuple) else "as its members"


def families(kind: type[Selector]) -> list[type]:
    """Find the classes that a selector shares with others, and whose docstrings describe it further."""
    shared = [base for base in kind.__mro__[1:] if issubclass(base, Selector) and base is not Selector]
    return [base for base in shared if base not in CLASSES.values() and "\n\n" in (base.__doc__ or "")]


def parameters(kind: type[Selector]) -> Iterator[tuple[str, str, str]]:
    """Give each parameter's name, default and meaning, which the nearest docstring that has it supplies."""
    meanings = {}
    for base in reversed(kind.__mro__):
        meanings |= parse(base.__doc__).arguments
    for name, parameter in inspect.signature(kind).parameters.items():
        if name not in COMMON:
            default = "" if parameter.default is None else f"`{json.dumps(parameter.default)}`"
            yield f"`{name}`", default, meanings.get(name, "")


def section(name: str) -> Iterator[str]:
    """Describe one selector. What it shares with others stands under the first of them."""
    kind = CLASSES[name]
    yield f"## {name}"
    yield plain(parse(kind.__doc__).text)
    relatives = {}
    for family in families(kind):
        first, *others = (other for other in CLASSES if issubclass(CLASSES[other], family))
        if name != first:
            relatives[first] = f"[`{first}`](#{first})"
            continue
        yield f"**Shared with {code(others)}.** {plain(parse(family.__doc__).text)}"
    if relatives:
        yield f"See {' and '.join(relatives.values())} for what they share."
    yield table(["Parameter", "Default", "Meaning"], parameters(kind))
    yield "\n".join(f"- {plain(paper.reference)}" for paper in BUILT_IN[name].papers)


def blocks() -> Iterator[str]:
    yield "# Selectors"
    yield (
        "A selector gives every feature a score, and a higher score is better. "
        "[What all selectors share](plug-ins.md#what-all-selectors-share) covers ties, classes and "
        "covariates, and [a suite](../how-to/suites.md) sets their parameters."
    )
    yield table(
        ["Name", "Method", "Outcomes", "Needs"],
        [
            (f"[`{name}`](#{name})", listing.description, outcomes(CLASSES[name]), needs(name))
            for name, listing in BUILT_IN.items()
        ],
    )
    yield "## Defaults and sets"
    yield "A selector that does not suit a dataset is skipped there, with the reason."
    defaults = [(f"By default, for {kind}", code(names)) for kind, names in DEFAULTS.items()]
    yield table(["Set", "Selectors"], defaults + [(f"`{name}`", code(names)) for name, names in SETS.items()])
    for name in BUILT_IN:
        yield from section(name)
